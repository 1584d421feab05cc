"""What the data cannot tell, and what a reader could mistake, in plain sentences."""

from collections.abc import Iterator
from math import comb
from statistics import median

from analysis.importers.tally import counted
from analysis.reports.conclusions import all_level, doubt, is_doubted, margin_text
from analysis.reports.pairs import POWER, can_reach
from analysis.reports.results import Criterion, LikertFindings, Pair
from analysis.reports.wording import joined, number, percent
from analysis.stats.compare import MIN_RATERS

#: Krippendorff's floor for tentative conclusions about single units.
LOW_AGREEMENT = 0.667


def limits(found: Criterion, alpha: float) -> list[str]:
    return [
        *_of_design(found),
        *_of_tests(found, alpha),
        *_of_strengths(found),
        *_of_raters(found),
        *_of_diagnostics(found, alpha),
    ]


def _of_design(found: Criterion) -> Iterator[str]:
    if found.slots:
        yield (
            f"The rater ids seem to number up to {counted(found.slots, 'rating')} of each item, "
            "not to name people, so nothing allows for differing tastes."
            + " The mixed model and the two-way ICC take those numbers for raters."
            * isinstance(found, LikertFindings)
        )
    elif found.raters is None:
        yield "The ratings do not say who gave them, so nothing allows for differing tastes."
    elif found.raters < MIN_RATERS:
        yield (
            f"{counted(found.raters, 'rater')} cannot stand for raters in general: it takes at "
            f"least {MIN_RATERS} to allow for differing tastes."
        )
    elif found.scope == "these raters":
        yield f"A pair was settled on the answers of fewer than {MIN_RATERS} raters."
    if found.unit != "prompt":
        counts = "raters" if found.unit == "rater" else "single answers, taken as independent"
        yield f"There is one prompt, so the tests count {counts}, and say nothing of other prompts."
    if unpaired := sum(pair.test == "Mann-Whitney U" for pair in found.pairs):
        yield (
            f"In {counted(unpaired, 'pair')} the systems share too few {found.unit}s to be paired, "
            f"so the Mann-Whitney U test is used. It assumes that {found.unit}s were assigned to "
            "systems at random."
        )
    elif isinstance(found, LikertFindings) and any(
        system.prompts < found.prompts for system in found.systems.values()
    ):
        yield (
            "Not every system was rated on every prompt. Each pair is tested on the prompts that "
            "both have, so a gap can differ from the gap between the two means."
        )
    if missing := comb(len(found.systems), 2) - len(found.pairs):
        yield f"{counted(missing, 'pair')} of systems never met, and cannot be tested directly."


def _of_tests(found: Criterion, alpha: float) -> Iterator[str]:
    pairs = [pair for pair in found.pairs if pair.significant is False and pair.status is None]
    if unplanned := [pair for pair in found.pairs if pair.significant and pair.declared is False]:
        yield f"{_some(unplanned, found)}: not declared in advance, so the verdict is exploratory."
    if apart := [pair for pair in pairs if pair.confounded]:
        yield f"{_some(apart, found)}: no rater scored both, so the gap may be between raters."
    if small := [pair for pair in pairs if not can_reach(pair.n, alpha / len(found.pairs))]:
        most = counted(max(pair.n for pair in small), found.unit)
        yield (
            f"{_some(small, found)}: with no more than {most}, even a unanimous result cannot "
            f"reach p < {alpha / len(found.pairs):.2g}, which the first significant pair must."
        )
    if doubted := [pair for pair in pairs if is_doubted(pair, alpha)]:
        yield f"{_some(doubted, found)}: not significant. The rank test passes, but {doubt(found)}."
    bare = [p for p in found.pairs if p.low is None and not (p.status or p.confounded)]
    if single := [pair for pair in bare if pair.n == 1]:
        yield f"{_some(single, found)}: there is no interval from a single {found.unit}."
    if flat := [pair for pair in bare if pair.n > 1]:
        yield (
            f"{_some(flat, found)}: there is no interval, because the difference never varies or "
            "rests on one rater."
        )
    if sizes := [pair.detectable for pair in pairs if pair.detectable and not pair.equivalent]:
        size = median(sizes)
        gap = (
            f"a gap of about {number(size)} points"
            if isinstance(found, LikertFindings)
            else f"a win rate of about {percent((1 + size) / 2)}"
        )
        yield (
            f"Not significant does not mean equal: the study had an {percent(POWER)} chance of "
            f"finding {gap}, and could well miss a smaller difference."
        )
    if found.margin is not None and (
        tested := [p for p in found.pairs if p.equivalent is not None]
    ):
        same = [pair for pair in tested if pair.equivalent]
        claim = f"shown to be equivalent within {margin_text(found)}"
        yield f"{_some(same, found)}: {claim}." if same else f"No pair is {claim}."


def _some(pairs: list[Pair], found: Criterion) -> str:
    if len(pairs) <= 2:
        return "; ".join(f"{pair.a} against {pair.b}" for pair in pairs)
    which = "All" if len(pairs) == len(found.pairs) else f"{len(pairs):,} of the"
    return f"{which} {len(found.pairs):,} pairs"


def _of_strengths(found: Criterion) -> Iterator[str]:
    if found.obstacle == "unbeaten":
        yield (
            f"{joined(found.obstacle_groups[0])} never lost to or tied with the rest, so "
            "Bradley-Terry strengths have no finite estimate. Those shown are regularised."
        )
    elif found.obstacle == "split":
        groups = joined([f"({joined(group, 3)})" for group in found.obstacle_groups], 4)
        yield f"Bradley-Terry strengths have no estimate, because nothing links {groups}."


def _of_raters(found: Criterion) -> Iterator[str]:
    alpha = found.alpha
    if alpha.units == 0:
        yield "Nothing was rated twice, so agreement between raters is unknown."
    elif alpha.value is not None and alpha.value < LOW_AGREEMENT:
        low = f"Agreement is under {LOW_AGREEMENT}"
        if alpha.value <= 0:
            low = "Raters agree no more than by chance"
        yield (
            f"{low} (alpha = {number(alpha.value)}), so a single rating is a poor guide to an "
            f"output.{' The tests of systems allow for that noise.' * bool(found.pairs)}"
        )
    if found.repeats:
        yield (
            f"In {counted(found.repeats, 'answer')}, a rater judged the same thing again. Repeats "
            "are counted, and can overstate agreement. To drop them, give --first-per."
        )
    if found.constant_raters and not all_level(found):
        yield (
            f"{counted(found.constant_raters, 'rater')} gave the same answer every time. Those "
            "answers are kept."
        )


def _of_diagnostics(found: Criterion, alpha: float) -> Iterator[str]:
    for effect in found.effects:
        if effect.value is None and effect.name == "position":
            yield "Systems were always shown in one order, so a gap may be a liking for a place."
        elif effect.p is not None and effect.p < alpha / len(found.effects):
            size = effect.value or 0
            shown = number(size) if isinstance(found, LikertFindings) else percent(size, 1)
            yield f"Answers vary with {effect.name}. {effect.meaning}: {shown}."
    if found.with_excluded and (changes := found.with_excluded.changes):
        yield f"Counting the excluded answers too would change {counted(len(changes), 'verdict')}."
