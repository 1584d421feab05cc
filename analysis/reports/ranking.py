"""The order of the systems, and the ranks that each could hold."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import TypeVar

import numpy as np

from analysis.reports.results import Pair, System
from analysis.stats.bradley_terry import Strengths, Uncertainty
from analysis.stats.rank_tests import holm

AnySystem = TypeVar("AnySystem", bound=System)
#: For each system, the best and the worst rank that the data allow.
RankIntervals = dict[str, tuple[int, int]]


def ranks_from_verdicts(names: list[str], pairs: list[Pair]) -> RankIntervals:
    """These hold for all systems at once, because the verdicts do."""
    decided = [
        (winner, pair.other(winner)) for pair in pairs if (winner := pair.winner) is not None
    ]
    wins, losses = Counter(won for won, _ in decided), Counter(lost for _, lost in decided)
    return {name: (1 + losses[name], len(names) - wins[name]) for name in names}


def ranks_from_strengths(names: list[str], uncertainty: Uncertainty, alpha: float) -> RankIntervals:
    """Each holds for its own system, by Holm's correction over that system's rivals."""
    k = len(names)
    lead, p = np.zeros((k, k)), np.ones((k, k))
    for first, second in combinations(range(k), 2):
        found = uncertainty.estimate(first, second)
        lead[first, second], lead[second, first] = found.value, -found.value
        p[first, second] = p[second, first] = 1.0 if found.p is None else found.p
    intervals = {}
    for own, name in enumerate(names):
        clear = np.delete(lead[own], own)[holm(np.delete(p[own], own)) < alpha]
        intervals[name] = (1 + int((clear < 0).sum()), k - int((clear > 0).sum()))
    return intervals


def ranked(
    systems: Mapping[str, AnySystem], merit: Mapping[str, float], intervals: RankIntervals | None
) -> dict[str, AnySystem]:
    """Best first. Equal merit shares a rank.

    With missing cells, the highest mean can belong to a system that loses on the prompts it
    shares with another, so a rank is kept inside its interval.
    """
    level = {name: float(f"{value:.11e}") + 0.0 for name, value in merit.items()}
    placed = {}
    for name, system in systems.items():
        rank = 1 + sum(other > level[name] for other in level.values())
        low, high = intervals[name] if intervals else (None, None)
        if low is not None and high is not None:
            rank = min(max(rank, low), high)
        placed[name] = replace(system, rank=rank, rank_low=low, rank_high=high)
    return dict(sorted(placed.items(), key=lambda entry: (entry[1].rank, -level[entry[0]])))


def with_strengths(systems: Mapping[str, AnySystem], fit: Strengths) -> dict[str, AnySystem]:
    """`systems` are in code-point order. Groups that never met have no common scale at all."""
    if len(systems) < 2 or fit.obstacle == "split":
        return dict(systems)
    rows = zip(systems.items(), fit.shares.tolist(), fit.log.tolist(), strict=True)
    return {
        name: replace(system, regularised_strength=share)
        if fit.obstacle
        else replace(system, strength=share, log_strength=log)
        for (name, system), share, log in rows
    }


def obstacle_groups(names: list[str], fit: Strengths) -> list[list[str]]:
    if fit.obstacle is None:
        return []
    masks = (
        [fit.unbeaten] if fit.obstacle == "unbeaten" else np.unique(fit.group)[:, None] == fit.group
    )
    return [[names[code] for code in np.flatnonzero(mask)] for mask in masks]
