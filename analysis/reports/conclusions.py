"""The answer in plain sentences: who is ahead, by how much, and how sure."""

from collections.abc import Iterator, Mapping

from analysis.importers.tally import counted
from analysis.planning.review import BestResult
from analysis.reports.pairs import can_reach
from analysis.reports.results import Criterion, LikertFindings, Pair, PairwiseFindings
from analysis.reports.wording import joined, level_name, number, p_clause, percent


def leader(found: Criterion) -> str | None:
    """The system that is shown to be ahead of all the others, if there is one."""
    first = next(iter(found.systems))
    return first if len(found.systems) > 1 and found.systems[first].rank_high == 1 else None


def criterion_headline(found: Criterion, level: float) -> str:
    narrow = ["This holds for these raters only."] if found.scope == "these raters" else []
    return " ".join([*_answer(found, level), *narrow])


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
    found = [criteria[name] for name in names]
    if any(each.ranks_from == "strengths" for each in found):
        claim = "no system is shown to be ahead of all the rest."
    elif any(pair.significant for each in found for pair in each.pairs):
        claim = "some systems differ, but none is shown to be ahead of all the rest."
    else:
        claim = "the data do not show a difference between systems."
    if len(criteria) == 1:
        return claim.capitalize()
    return f"On {_criteria(names, len(criteria))}, {claim}"


def _answer(found: Criterion, level: float) -> Iterator[str]:
    first, *others = found.systems
    if not others:
        yield f"Only {first} was rated, so there is nothing to compare: {_standing(found, first)}."
    elif all_level(found):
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


def all_level(found: Criterion) -> bool:
    if isinstance(found, PairwiseFindings):
        return found.sides["tie"] == found.n
    systems = found.systems.values()
    return len({each.median for each in systems}) == 1 and all((s.sd or 0) < 1e-12 for s in systems)


def _standing(found: Criterion, system: str) -> str:
    if isinstance(found, LikertFindings):
        return f"its mean is {number(found.systems[system].mean)}"
    ties = ", a tie counting half" if found.systems[system].ties else ""
    return f"its win rate is {percent(found.systems[system].win_rate)}{ties}"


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
        rest = joined(others) if len(others) <= 2 else f"all {len(others)} other systems"
        yield f"{first} is ahead of {rest}."
    elif len(unbeaten) < len(others):
        beaten = [name for name in others if name not in unbeaten]
        yield (
            f"{_first_place(found)}. {first} is ahead of {joined(beaten)}, but is not shown to be "
            f"ahead of {joined(unbeaten, word='or')}."
        )
    else:
        rivals = others[0] if len(others) == 1 else "any other system"
        yield f"{_first_place(found)}, but the data do not show that {first} is ahead of {rivals}."
    if (nearest := next((own[name] for name in others if name in own), None)) is not None:
        yield from _gap(found, nearest, first, level)
    if len(found.pairs) > 1:
        yield _count_of_verdicts(found, level)


def _by_strength(found: Criterion, level: float) -> Iterator[str]:
    first = next(iter(found.systems))
    could = [name for name, each in found.systems.items() if each.rank_low == 1 and name != first]
    if leader(found):
        yield f"By Bradley-Terry strength, {first} is ahead of all the other systems."
    elif could:
        yield f"By Bradley-Terry strength, {_first_place(found)}."
        yield f"The data do not rule out that first place belongs to {joined(could, word='or')}."
    else:
        yield f"By Bradley-Terry strength, {_first_place(found)}, but its lead is not certain."
    yield from _direct_results(found, level)


def _direct_results(found: Criterion, level: float) -> Iterator[str]:
    if any(pair.significant is not None for pair in found.pairs):
        yield _count_of_verdicts(found, level)
    decided = [(pair, winner) for pair in found.pairs if (winner := pair.winner) is not None]
    for pair, winner in decided if len(decided) <= 3 else []:
        yield from _gap(found, pair, winner, level)


def _count_of_verdicts(found: Criterion, level: float) -> str:
    count, total = sum(bool(pair.significant) for pair in found.pairs), len(found.pairs)
    if count == total:
        return f"All {total:,} pairs compared head to head differ significantly."
    verb = "differs" if count <= 1 else "differ"
    compared = f"{counted(total, 'pair')} compared head to head"
    if not count and not any(can_reach(pair.n, (1 - level) / total) for pair in found.pairs):
        return f"Of {compared}, none has enough {found.unit}s for a significant result."
    return f"Of {compared}, {count or 'none'} {verb} significantly."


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
        test = pair.test.split()[0] if pair.status is None else "sequential"
        details.append(f"{'corrected ' * (len(found.pairs) > 1)}{test} {p_clause(pair.p_holm)}")
    aside = f" ({'; '.join(details)})" if details else ""
    if likert:
        yield f"The gap from {system} to {other} is {show(value)} points{aside}."
    else:
        yield f"Against {other}, {system} has a win rate of {show(value)}{aside}."
    if pair.confounded:
        yield "No rater scored both, so that may be a gap between raters."
    if is_doubted(pair, 1 - level):
        yield f"The rank test passes, but {doubt(found)}."
    if pair.equivalent:
        yield f"The two are equivalent within {margin_text(found)}."


def is_doubted(pair: Pair, alpha: float) -> bool:
    passes = pair.p_holm is not None and pair.p_holm < alpha
    return passes and pair.significant is False and pair.status is None and not pair.confounded


def doubt(found: Criterion) -> str:
    if found.unit == "prompt" and found.scope == "raters in general":
        return "the gap does not survive an allowance for raters' differing tastes"
    return "the interval of the mean difference does not bear it out"


def margin_text(found: Criterion) -> str:
    margin = found.margin or 0
    if isinstance(found, LikertFindings):
        return f"{margin:g} points"
    return f"a win rate of {100 * (0.5 - margin):g}% to {100 * (0.5 + margin):g}%"
