"""The selection of NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002). Higher is better.

A population is kept in order, best first, so that survival is a cut and a tournament is won by
the lower index. These are plain functions; `kernels` compiles the same ones for narration.

Equal points are crowded as one, and their copies come last in their front, evenly. Otherwise
copies would take each other's crowding distance away, and a front would lose points to clones.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from generation.narration.arrays import Floats, Genes, Ints

MAX_POINTS, MAX_OBJECTIVES = 20_000, 100
#: Sort keys hold a front, a crowding distance in fixed point, and a place, from the top bit down.
PLACE_BITS, FRACTION_BITS, FRONT_SHIFT = 15, 24, 48
Ranker = Callable[[Floats, Ints, Genes, Floats, Ints], None]


def survivors(objectives: ArrayLike, size: int) -> Ints:
    """The rows (individuals by objectives) that survive, best first: by front, then crowding."""
    return Ranking(objectives).order[:size]


def tournament(size: int, count: int, rng: np.random.Generator) -> Ints:
    """Pick `count` parents by binary tournament from `size` individuals in `survivors` order."""
    winners: Ints = rng.integers(size, size=(2, count)).min(axis=0)
    return winners


def pareto_front(objectives: ArrayLike) -> Ints:
    """The rows that no other row dominates, in their own order."""
    points = np.asarray(objectives, dtype=np.float64)
    beaten = [((points >= row).all(axis=1) & (points > row).any(axis=1)).any() for row in points]
    return np.flatnonzero(np.logical_not(beaten))


class Ranking:
    """Each row's front (from 0), and all rows in order of merit."""

    def __init__(self, objectives: ArrayLike, ranker: Ranker | None = None) -> None:
        columns = np.ascontiguousarray(np.asarray(objectives, dtype=np.float64).T)
        count, size = columns.shape
        if not 0 < count <= MAX_OBJECTIVES or size > MAX_POINTS or not np.isfinite(columns).all():
            raise ValueError(f"Give up to {MAX_POINTS} rows of {MAX_OBJECTIVES} finite objectives.")
        tables = np.zeros((2 * count + 5, size + 1), dtype=np.uint16)
        keys = np.empty(size, dtype=np.int64)
        (ranker or rank)(columns, columns.argsort(axis=1), tables, np.zeros((3, size)), keys)
        keys.sort()
        self.order: Ints = tables[0].take(keys & (1 << PLACE_BITS) - 1).astype(np.int64)
        self.fronts: Genes = tables[1, :size]


def rank(columns: Floats, ascending: Ints, tables: Genes, sums: Floats, keys: Ints) -> None:
    """Write the lexicographic order to `tables[0]`, a key for each, and the fronts to `tables[1]`.

    `columns` has a row per objective. NumPy does the two real sorts, before and after, in ways
    that leave nothing to how it breaks ties. `tables` and `sums` start as zeros.
    """
    count, size = columns.shape
    order, fronts, copies, spare = tables[0, :size], tables[1], tables[2], tables[3]
    by_objective, levels = tables[5 : 5 + count], tables[5 + count :]
    for point in range(size):
        order[point] = point
    # Stable sorts from the last objective to the first leave `order` lexicographic.
    for objective in range(count - 1, -1, -1):
        _find_levels(columns[objective], ascending[objective], levels[objective])
        _sort_by_level(order, levels[objective], by_objective[objective], spare)
        copy_into(order, by_objective[objective, :size])

    distinct = _keep_distinct(levels, order, copies, spare)
    _find_fronts(levels, distinct, tables[4], spare)
    place = -1
    for point in order:
        place += int(copies[point] == 0)
        fronts[point] = tables[4, place] - 1

    for objective in range(count):
        _add_crowding(
            columns[objective], by_objective[objective, :size], fronts, copies, sums, spare[:size]
        )
    for place in range(size):
        point = order[place]
        crowding = min(sums[0, point], count + 1.0) * int(copies[point] == 0)
        lack = int((count + 1 - crowding) * (1 << FRACTION_BITS)) + int(copies[point])
        keys[place] = (int(fronts[point]) << FRONT_SHIFT) + (lack << PLACE_BITS) + place


def copy_into(target: Genes, source: Genes) -> None:
    for index in range(len(source)):
        target[index] = source[index]


def _find_levels(values: Floats, ascending: Ints, levels: Genes) -> None:
    """Replace values by small integers, 0 the best, which sort and compare faster."""
    level, last = -1, np.inf
    for point in ascending[::-1]:
        level += int(values[point] < last)
        last = values[point]
        levels[point] = level


def _sort_by_level(order: Genes, levels: Genes, result: Genes, starts: Genes) -> None:
    """A stable counting sort."""
    for level in range(len(starts)):
        starts[level] = 0
    for point in order:
        starts[levels[point] + 1] += 1
    for level in range(1, len(starts)):
        starts[level] += starts[level - 1]
    for point in order:
        result[starts[levels[point]]] = point
        starts[levels[point]] += 1


def _keep_distinct(levels: Genes, order: Genes, copies: Genes, spare: Genes) -> int:
    """Number each point's copies from 0, and pack the first copies' levels in `order`."""
    for place in range(1, len(order)):
        point, before = order[place], order[place - 1]
        same = 1
        for objective in range(len(levels)):
            same &= int(levels[objective, point] == levels[objective, before])
        copies[point] = same * (copies[before] + 1)
    distinct = 0
    for objective in range(len(levels)):
        distinct = 0
        for point in order:
            spare[distinct] = levels[objective, point]
            distinct += int(copies[point] == 0)
        copy_into(levels[objective], spare[:distinct])
    return distinct


def _find_fronts(levels: Genes, distinct: int, fronts: Genes, spare: Genes) -> None:
    """Number fronts from 1. Only earlier points can dominate, and the worst sets the front."""
    last, none = len(levels) - 1, np.uint16(0)
    # Up to three objectives take a single pass, which the compiler turns into vector code.
    second, third = levels[min(1, last)], levels[min(2, last)]
    for place in range(distinct):
        rivals = fronts
        for objective in range(3, len(levels)):
            row = levels[objective]
            for other in range(place):
                spare[other] = rivals[other] * (row[other] <= row[place])
            rivals = spare
        worst, own_second, own_third = none, second[place], third[place]
        for other in range(place):
            front = rivals[other]
            dominates = (second[other] <= own_second) & (third[other] <= own_third)
            worst = max(worst, front if dominates else none)
        fronts[place] = worst + 1


def _add_crowding(
    values: Floats, order: Genes, fronts: Genes, copies: Genes, sums: Floats, previous: Genes
) -> None:
    """Add one objective's share of the crowding distance to `sums[0]`, for all fronts at once."""
    crowding, highest, lowest = sums[0], sums[1], sums[2]
    for point in order:
        lowest[fronts[point]] = values[point]
    for place in range(len(order) - 1, -1, -1):
        highest[fronts[order[place]]] = values[order[place]]
        previous[place] = MAX_POINTS
    for point in order:
        front = fronts[point]
        extent = highest[front] - lowest[front]
        if copies[point] > 0 or extent == 0:
            continue
        before = previous[front]
        if before == MAX_POINTS:
            crowding[point] = np.inf
        else:
            gap = (values[before] - values[point]) / extent
            crowding[point] += gap
            crowding[before] += gap
        previous[front] = point
    for point in previous:
        if point != MAX_POINTS:
            crowding[point] = np.inf
