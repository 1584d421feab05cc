"""Learn a plan's assumptions from a pilot or an earlier study."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

import numpy as np

from analysis.planning.assumptions import Assumptions, Kind
from analysis.planning.sequential import repeats
from analysis.planning.tables import choices_by_pair, scores_by_system, valid_rows
from analysis.ratings import Ratings
from analysis.stats.arrays import Codes, crossed, totals
from analysis.stats.clustered import Estimate, clustered_mean
from analysis.stats.compare import Sample, sampled_raters
from evalsuite.core.errors import InputError, listing, suggestion

MIN_ANSWERS = 10
# The pairs of answers that it takes to say anything about each correlation. Taste is a small one.
_MIN_PAIRS = {"agreement": 20, "taste": 200}
_MAX_SYSTEMS = 20

Group = tuple[str, ...]


@dataclass(frozen=True)
class Pilot:
    assumptions: Assumptions
    criterion: str
    #: The pair whose difference was taken, and that difference.
    pair: Group
    difference: Estimate
    answers: int
    #: The assumptions that the pilot could not estimate, which keep their defaults.
    defaults: list[str]


def learn(ratings: Ratings, *, criterion: str | None = None, pair: Sequence[str] = ()) -> Pilot:
    """Spreads are pooled over all pairs. The difference is one pair's: by default the top two's."""
    kinds: dict[str, Kind] = {str(name): "likert" for name in ratings.scores["criterion"].unique()}
    kinds |= {str(name): "pairwise" for name in ratings.choices["criterion"].unique()}
    title = ratings.source.title
    if not kinds:
        raise InputError(f"{title} has no ratings yet, so there is nothing to plan from.")
    criterion = criterion or next(iter(kinds))
    if criterion not in kinds:
        raise InputError(f"{title} has no criterion {criterion!r}. {suggestion(criterion, kinds)}")
    kind, chosen = kinds[criterion], tuple(sorted(pair))
    if kind == "pairwise":
        answers = choices_by_pair(valid_rows(ratings.choices, criterion))
    else:
        answers = _differences(scores_by_system(valid_rows(ratings.scores, criterion)), chosen)
    answers = {group: sample for group, sample in answers.items() if len(sample.score) > 1}
    count = sum(len(sample.score) for sample in answers.values())
    if count < MIN_ANSWERS or not any(sample.score.std() for sample in answers.values()):
        raise InputError(
            f"{title} has too few comparisons of two systems on one prompt, or they are all alike. "
            f"A plan needs at least {MIN_ANSWERS} that vary: state the assumptions instead."
        )
    chosen = chosen or _top_pair(answers)
    if chosen not in answers:
        known = listing(",".join(group) for group in answers)
        raise InputError(f"{title} does not compare {listing(chosen)}. It compares {known}.")
    own = answers[chosen]
    difference = clustered_mean(own.score, own.prompt, sampled_raters(own.rater))
    assumptions, defaults = _spreads(kind, list(answers.values()))
    assumptions = replace(assumptions, difference=abs(difference.value))
    return Pilot(assumptions, criterion, chosen, difference, count, defaults)


def _differences(scores: Mapping[Group, Sample], chosen: Group) -> dict[Group, Sample]:
    best = sorted(
        scores, key=lambda system: (system[0] not in chosen, -scores[system].score.mean())
    )
    pairs = combinations(sorted(best[:_MAX_SYSTEMS]), 2)
    return {(*a, *b): _subtract(scores[a], scores[b]) for a, b in pairs}


def _subtract(first: Sample, second: Sample) -> Sample:
    """Pair each rater's scores on a prompt or, if few rated both outputs, any two raters'."""
    prompt, split = np.concatenate([first.prompt, second.prompt]), len(first.prompt)

    def matched(within: Codes) -> tuple[Codes, Codes]:
        keys = crossed(prompt, within)
        return np.intersect1d(keys[:split], keys[split:], return_indices=True)[1:]

    own, other = matched(np.concatenate([repeats(first.prompt), repeats(second.prompt)]))
    if first.rater is not None and second.rater is not None:
        mine, theirs = matched(np.concatenate([first.rater, second.rater]))
        if 2 * len(mine) >= len(own):
            return replace(first.where(mine), score=first.score[mine] - second.score[theirs])
    return Sample(first.score[own] - second.score[other], first.prompt[own])


def _top_pair(answers: Mapping[Group, Sample]) -> Group:
    leads = defaultdict(list)
    for (a, b), sample in answers.items():
        leads[a].append(sample.score.mean())
        leads[b].append(-sample.score.mean())
    strength = {system: fmean(own) for system, own in leads.items()}
    return max(answers, key=lambda pair: min(strength[system] for system in pair))


def _spreads(kind: Kind, samples: Sequence[Sample]) -> tuple[Assumptions, list[str]]:
    """By moments: the mean product of two answers' deviations, where they share something."""
    squares, products, pairs = 0.0, defaultdict[str, float](float), defaultdict[str, float](float)
    for sample in samples:
        centred, raters = sample.score - sample.score.mean(), sampled_raters(sample.rater)
        # Subtracting the sample's own mean takes that mean's variance off every product.
        lost = (clustered_mean(sample.score, sample.prompt, raters).se or 0) ** 2
        squares += float(centred @ centred) + lost * len(centred)
        for name, codes in (("agreement", sample.prompt), ("taste", raters)):
            if codes is not None:
                sums, sizes = totals(codes, centred), totals(codes)
                count = float(sizes @ (sizes - 1))
                products[name] += float(sums @ sums - centred @ centred) + lost * count
                pairs[name] += count
    everything = np.concatenate([sample.score for sample in samples])
    variance, usual = squares / len(everything), Assumptions()
    found = {
        name: max(products[name] / pairs[name] / variance, 0.0)
        for name, needed in _MIN_PAIRS.items()
        if pairs[name] >= 2 * needed
    }
    taste = min(found.get("taste", usual.taste), 0.5)
    agreement = min(found.get("agreement", usual.agreement), 0.9 - taste)
    ties = min(float((everything == 0).mean()), 0.95)
    learnt = Assumptions(kind, ties=ties, sd=variance**0.5, agreement=agreement, taste=taste)
    return learnt, [name for name in _MIN_PAIRS if name not in found]
