"""Decide a family of comparisons at planned looks. Live studies, reports and plans all use this.

Nothing is remembered from one look to the next: every decision is a function of the valid
judgments in the order in which they arrived. So if some are excluded later, the rule is simply
applied to those that remain.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, copysign
from typing import Literal

import numpy as np
from scipy.special import ndtri

from analysis.planning.boundaries import boundary
from analysis.stats.arrays import Codes
from analysis.stats.clustered import Estimate, as_family
from analysis.stats.compare import Comparison, verdicts
from analysis.stats.rank_tests import holm

#: "open" wants more judgments. "unsettled" had its last look.
Status = Literal["open", "settled", "futile", "unsettled"]
#: A study that has closed takes a look for which it has this share of the judgments.
NEARLY = 0.9


@dataclass(frozen=True)
class Rule:
    looks: int = 1
    alpha: float = 0.05
    futility: float = 0.0
    #: Whether a look before the last needs enough raters to stand for raters in general.
    needs_raters: bool = True


@dataclass(frozen=True)
class Evidence:
    """One comparison at one look."""

    #: The normal deviate with the p of the report's verdict; positive favours the first system.
    z: float
    difference: Estimate
    prompts: int
    rater_aware: bool


@dataclass(frozen=True)
class Decision:
    status: Status
    p: float
    p_holm: float
    #: The look that the estimate is from, counted from 0: the one that settled it, or the latest.
    look: int | None


#: One comparison's evidence at each look so far.
Track = Sequence[Evidence]


def for_early_look(estimate: Estimate, *, slack: float = 1) -> Estimate:
    """Raters who look alike by chance are given more degrees of freedom than their number, and
    repeated looks would pick such a moment out. So their number, times `slack`, is the limit."""
    if estimate.df is None or estimate.components is None:
        return estimate
    return replace(estimate, df=min(estimate.df, slack * estimate.components.raters_df))


def weigh(comparison: Comparison, *, last: bool) -> Evidence:
    """The smallest level at which a report would call this comparison significant, as a z."""
    if comparison.rater_aware and not last:
        comparison = replace(comparison, difference=for_early_look(comparison.difference))
    [verdict] = verdicts([comparison], alpha=1.0)
    p = max(verdict.p_holm, verdict.p_interval_holm, 1e-300) if verdict.significant else 1.0
    z = copysign(float(ndtri(p / 2)), comparison.difference.value)
    return Evidence(z, comparison.difference, comparison.n, comparison.rater_aware)


def weigh_family(family: Sequence[Sequence[Comparison]], rule: Rule) -> list[Track]:
    """Weigh each pair at each of its looks. As in a report, pairs that have reached the same
    look share what they show of how much raters differ."""
    tracks: list[list[Evidence]] = [[] for _ in family]
    for look in range(max(map(len, family), default=0)):
        reached = {k: looks[look] for k, looks in enumerate(family) if look < len(looks)}
        estimates = as_family([each.difference for each in reached.values()])
        for (k, comparison), estimate in zip(reached.items(), estimates, strict=True):
            pooled = replace(comparison, difference=estimate)
            tracks[k].append(weigh(pooled, last=look == rule.looks - 1))
    return list(tracks)


def decide(tracks: Sequence[Track], rule: Rule) -> list[Decision]:
    """Holm's correction of sequential p-values, and which of the rest are worth going on with."""
    limits = boundary(rule.looks)
    sizes = np.zeros((len(tracks), rule.looks))
    for row, track in zip(sizes, tracks, strict=True):
        for look, evidence in enumerate(track):
            if _counts(evidence, look, rule):
                row[look] = abs(evidence.z)
    heights = sizes * limits.weights
    p = limits.p(heights.max(axis=1))
    p_holm = holm(p)
    unsettled = max(int((p_holm >= rule.alpha).sum()), 1)
    floors = limits.futile_below(rule.alpha / unsettled, rule.futility)

    decisions = []
    for index, track in enumerate(tracks):
        look = len(track) - 1
        status: Status = "open"
        if p_holm[index] < rule.alpha:
            status, look = "settled", int(heights[index].argmax())
        elif len(track) == rule.looks:
            status = "unsettled"
        elif track and _counts(track[look], look, rule) and sizes[index, look] < floors[look]:
            status = "futile"
        shown = look if track else None
        decisions.append(Decision(status, float(p[index]), float(p_holm[index]), shown))
    return decisions


def repeated_interval(
    evidence: Evidence, look: int, rule: Rule, within: tuple[float, float] = (-np.inf, np.inf)
) -> tuple[float, float] | tuple[None, None]:
    """These cover at all looks at once, and so at whichever look the study stopped."""
    if not _counts(evidence, look, rule):
        return None, None
    level = 1 - float(boundary(rule.looks).nominal(rule.alpha)[look])
    return evidence.difference.interval(level, within)


def look_size(planned: int, look: int, looks: int) -> int:
    """The judgments that a look waits for. Looks count from 0."""
    return ceil(planned * (look + 1) / looks)


def look_ends(
    prompt: Codes, *, judges: int, planned: int, looks: int, closed: bool = False
) -> list[int]:
    """How many of these judgments, in order of arrival, belong to each look that they reach.

    A judgment beyond a prompt's `judges` is overlap: it is used, but brings no look nearer.
    """
    counted = np.flatnonzero(repeats(prompt) < judges)
    ends = []
    for look in range(looks):
        size = look_size(planned, look, looks)
        if len(counted) < size:
            passed = look_size(planned, look - 1, looks)
            if closed and len(counted) >= max(NEARLY * size, (passed + size) / 2):
                ends.append(len(prompt))
            break
        ends.append(int(counted[size - 1]) + 1)
    return ends


def repeats(codes: Codes) -> Codes:
    """How many times each code has occurred before."""
    order = np.argsort(codes, kind="stable")
    ordered = codes[order]
    earlier = np.empty_like(order)
    earlier[order] = np.arange(len(codes)) - np.searchsorted(ordered, ordered)
    return earlier


def _counts(evidence: Evidence, look: int, rule: Rule) -> bool:
    """The first few raters might share a taste, so they alone must not end a comparison."""
    return evidence.rater_aware or not rule.needs_raters or look == rule.looks - 1
