"""The answer in plain sentences: who is ahead, by how much, how sure, and what is left open."""

from collections.abc import Iterator, Mapping
from math import comb
from statistics import median

from analysis.importers.tally import counted
from analysis.planning.review import BestResult
from analysis.reports.pairs import POWER, can_reach
from analysis.reports.results import Criterion, LikertFindings, Pair, PairwiseFindings
from analysis.reports.wording import joined, level_name, number, p_clause, percent
from analysis.stats.compare import MIN_RATERS

#: Krippendorff's floor for tentative conclusions about single units.
LOW_AGREEMENT = 0.667


def leader(found: Criterion) -> str | None:
    """The system that is shown to be ahead of all the others, if there is one."""
    first = next(iter(found.systems))
    return first if len(found.systems) > 1 and found.systems[first].rank_high == 1 else None


def criterion_headline(found: Criterion, level: float) -> str:
    return " ".join([*_answer(found, level), *_scope(found)])


def overall_headline(criteria: Mapping[str, Criterion]) -> str:
    """One sentence or two for the whole report."""
    if not criteria:
        return "There are no ratings to report yet."
    found = list(criteria.values())
    if all(len(each.systems) == 1 for each in found):
        return "Only one system was rated, so there is nothing to compare."
    if not any(pair.significant is not None for each in found for pair in each.pairs):
        return "There is no verdict yet."
    led: dict[str, list[str]] = {}
    for name, each in criteria.items():
        if (first := leader(each)) is not None:
            led.setdefault(first, []).append(name)
    claims = [
        f"{system} is ahead on {_criteria(names, len(found))}" for system, names in led.items()
    ]
    sentences = [f"{'; '.join(claims)}."] if claims else []
    if undecided := [name for name, each in criteria.items() if leader(each) is None]:
        sentences.append(_undecided(undecided, criteria))
    narrow = [name for name, each in criteria.items() if each.scope == "these raters"]
    if narrow:
        where = "This" if len(narrow) == len(found) else f"On {joined(narrow)}, this"
        sentences.append(f"{where} holds for these raters only.")
    return " ".join(sentences)


def search_headline(best: BestResult) -> str:
    """For a study that set out to find the best system, and tests no pairs."""
    if not best.found:
        return f"The search has not singled out the best on {best.criterion}."
    verb = "is" if len(best.systems) == 1 else "are"
    within = " or within the stated margin of it" if best.margin else ""
    narrow = "" if best.rater_aware else " This holds for these raters only."
    return (
        f"With {level_name(best.confidence)} confidence, {joined(best.systems)} {verb} the best on "
        f"{best.criterion}{within}.{narrow}"
    )


def _criteria(names: list[str], total: int) -> str:
    if len(names) == total > 1:
        return "both criteria" if total == 2 else f"all {total} criteria"
    return joined(names)


def _undecided(names: list[str], criteria: Mapping[str, Criterion]) -> str:
    where = _criteria(names, len(criteria))
    if any(_separates(criteria[name]) for name in names):
        return f"On {where}, some systems differ, but none is shown to be ahead of all the rest."
    return f"On {where}, the data do not show a difference between systems."


def _separates(found: Criterion) -> bool:
    ranks = (system.rank_low or 1 for system in found.systems.values())
    return any(pair.significant for pair in found.pairs) or max(ranks) > 1


def _scope(found: Criterion) -> Iterator[str]:
    if found.scope == "these raters":
        why = (
            "the ratings do not say who gave them"
            if found.raters is None
            else f"{counted(found.raters, 'rater')} cannot stand for raters in general"
        )
        yield f"This holds for these raters only: {why}."


def _answer(found: Criterion, level: float) -> Iterator[str]:
    first, *others = found.systems
    if not others:
        yield f"Only {first} was rated, so there is nothing to compare: {_standing(found, first)}."
    elif _all_level(found):
        what = "score" if isinstance(found, LikertFindings) else "choice"
        same = "the same" if isinstance(found, LikertFindings) else "a tie"
        yield f"Every {what} is {same}, so no system is ahead."
    elif isinstance(found, PairwiseFindings) and found.obstacle == "split":
        yield (
            f"The systems fall into {len(found.obstacle_groups)} groups that were never compared "
            "with each other, so they have no overall order."
        )
        yield from _direct_results(found, level)
    elif all(pair.status == "not tested" for pair in found.pairs):
        yield f"{_first_place(found)}. Single pairs are not tested under this study's rule."
    elif all(pair.significant is None for pair in found.pairs):
        yield f"So far {_first_place(found)}. There is no verdict, and the order may change."
    elif found.ranks_from == "strengths":
        yield from _by_strength(found, level)
    else:
        yield from _by_verdicts(found, level)


def _all_level(found: Criterion) -> bool:
    if isinstance(found, PairwiseFindings):
        return found.sides["tie"] == found.n
    systems = found.systems.values()
    return len({each.median for each in systems}) == 1 and all((s.sd or 0) < 1e-12 for s in systems)


def _standing(found: Criterion, system: str) -> str:
    if isinstance(found, LikertFindings):
        return f"its mean is {number(found.systems[system].mean)}"
    return f"it wins {percent(found.systems[system].win_rate)} of its comparisons"


def _first_place(found: Criterion) -> str:
    """Who is first by the bare figures, which claims nothing."""
    names = list(found.systems)
    tied = [name for name in names if found.systems[name].rank == found.systems[names[0]].rank]
    if len(tied) > 1:
        return f"{joined(tied)} share first place"
    return f"{names[0]} ranks first ({_standing(found, names[0])})"


def _by_verdicts(found: Criterion, level: float) -> Iterator[str]:
    first, *others = found.systems
    own = {pair.other(first): pair for pair in found.pairs if first in (pair.a, pair.b)}
    unbeaten = [name for name in others if name not in own or own[name].winner != first]
    if not unbeaten:
        rest = others[0] if len(others) == 1 else f"all {len(others)} other systems"
        yield f"{first} is ahead of {rest.replace('all 2 other', 'both other')}."
    elif len(unbeaten) < len(others):
        beaten = [name for name in others if name not in unbeaten]
        yield (
            f"{_first_place(found)}. {first} is ahead of {joined(beaten)}, but is not shown to be "
            f"ahead of {joined(unbeaten)}."
        )
    else:
        rivals = others[0] if len(others) == 1 else "any other system"
        yield f"{_first_place(found)}, but the data do not show that {first} is ahead of {rivals}."
    if (nearest := next((own[name] for name in others if name in own), None)) is not None:
        yield from _gap(found, nearest, first, level)
    if len(found.pairs) > 1:
        yield _count_of_verdicts(found)


def _by_strength(found: Criterion, level: float) -> Iterator[str]:
    first = next(iter(found.systems))
    could = [name for name, each in found.systems.items() if each.rank_low == 1 and name != first]
    if leader(found):
        yield f"By Bradley-Terry strength, {first} is ahead of all the other systems."
    elif could:
        yield f"By Bradley-Terry strength, {_first_place(found)}, but {joined(could)} could be too."
    else:
        yield f"By Bradley-Terry strength, {_first_place(found)}, but its lead is not certain."
    yield from _direct_results(found, level)


def _direct_results(found: Criterion, level: float) -> Iterator[str]:
    if any(pair.significant is not None for pair in found.pairs):
        yield _count_of_verdicts(found)
    decided = [(pair, winner) for pair in found.pairs if (winner := pair.winner) is not None]
    for pair, winner in decided if len(decided) <= 3 else []:
        yield from _gap(found, pair, winner, level)


def _count_of_verdicts(found: Criterion) -> str:
    count, total = sum(bool(pair.significant) for pair in found.pairs), len(found.pairs)
    if count == total:
        return f"All {total:,} pairs that were compared differ significantly."
    verb = "differs" if count <= 1 else "differ"
    return f"Of {counted(total, 'pair')} compared, {count or 'none'} {verb} significantly."


def _gap(found: Criterion, pair: Pair, system: str, level: float) -> Iterator[str]:
    value, low, high = pair.lead_of(system)
    if value is None:
        return
    likert, other = isinstance(found, LikertFindings), pair.other(system)

    def show(difference: float) -> str:
        return number(difference) if likert else percent((1 + difference) / 2)

    details = []
    if low is not None and high is not None:
        details.append(f"{level_name(level)} interval {show(low)} to {show(high)}")
    if pair.p_holm is not None:
        details.append(f"{'corrected ' * (len(found.pairs) > 1)}{p_clause(pair.p_holm)}")
    aside = f" ({'; '.join(details)})" if details else ""
    if likert:
        yield f"The gap from {system} to {other} is {show(value)} points{aside}."
    else:
        yield f"Against {other}, {system} has a win rate of {show(value)}{aside}."
    if pair.equivalent:
        yield f"The two are equivalent within {_margin(found)}."


def _margin(found: Criterion) -> str:
    margin = found.margin or 0
    if isinstance(found, LikertFindings):
        return f"{margin:g} points"
    return f"a win rate of {100 * (0.5 - margin):g}% to {100 * (0.5 + margin):g}%"


def limits(found: Criterion, alpha: float) -> list[str]:
    """What the data cannot tell, and what a reader could mistake."""
    return [
        *_of_design(found),
        *_of_tests(found, alpha),
        *_of_strengths(found),
        *_of_raters(found),
        *_of_diagnostics(found, alpha),
    ]


def _of_design(found: Criterion) -> Iterator[str]:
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
    if small := [pair for pair in pairs if not can_reach(pair.n, alpha / len(found.pairs))]:
        most = counted(max(pair.n for pair in small), found.unit)
        yield (
            f"{_some(small, found)}: with no more than {most}, even a unanimous result is too "
            "little to be sure of significance."
        )
    doubted = [pair for pair in pairs if pair.p_holm is not None and pair.p_holm < alpha]
    if doubted:
        why = (
            "the interval, which allows for raters' differing tastes, does not bear it out"
            if found.unit == "prompt" and found.scope == "raters in general"
            else "the interval of the mean difference does not bear it out"
        )
        yield f"{_some(doubted, found)}: the rank test passes, but {why}. That is not significant."
    if bare := [p for p in found.pairs if p.low is None and p.status is None and p.n > 1]:
        yield (
            f"{_some(bare, found)}: there is no interval, because the difference never varies or "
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
            f"Not significant does not mean equal: the study would find {gap} "
            f"{percent(POWER)} of the time, and could well miss a smaller one."
        )
    if found.margin is not None and (
        tested := [p for p in found.pairs if p.equivalent is not None]
    ):
        same = [pair for pair in tested if pair.equivalent]
        which = _some(same, found) if same else "no pair"
        yield f"Shown to be equivalent within {_margin(found)}: {which}."


def _some(pairs: list[Pair], found: Criterion) -> str:
    if len(pairs) <= 2:
        return "; ".join(f"{pair.a} against {pair.b}" for pair in pairs)
    return f"{len(pairs):,} of the {len(found.pairs):,} pairs"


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
        yield (
            f"Agreement is under {LOW_AGREEMENT} (alpha = {number(alpha.value)}), so a single "
            "rating is a poor guide to an output. The tests of systems allow for that noise."
        )
    if found.constant_raters and not _all_level(found):
        yield (
            f"{counted(found.constant_raters, 'rater')} gave the same answer every time. Those "
            "answers are kept."
        )
    if found.raters is not None and found.raters < MIN_RATERS and found.unit == "prompt":
        yield f"It takes at least {MIN_RATERS} raters to allow for differing tastes."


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
