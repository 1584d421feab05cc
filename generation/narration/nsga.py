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

MAX_POINTS = 20_000
Ranker = Callable[[Floats, Genes, Floats], None]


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
        if columns.ndim != 2 or columns.shape[1] > MAX_POINTS or not np.isfinite(columns).all():
            raise ValueError(f"Objectives must be a table of up to {MAX_POINTS} finite rows.")
        count, size = columns.shape
        tables = np.zeros((2 * count + 5, size), dtype=np.uint16)
        (ranker or rank)(columns, tables, np.zeros((3, size)))
        self.order: Ints = tables[0].astype(np.int64)
        self.fronts: Genes = tables[1]


def rank(columns: Floats, tables: Genes, sums: Floats) -> None:
    """Write the order of merit to `tables[0]` and the fronts to `tables[1]`; the rest is scratch.

    `columns` has a row per objective, and the other two arrays start as zeros.
    """
    count, size = columns.shape
    order, fronts, copies, spare = tables[0], tables[1], tables[2], tables[3]
    by_objective, levels = tables[5 : 5 + count], tables[5 + count :]
    for point in range(size):
        order[point] = point
    # Stable sorts from the last objective to the first leave `order` lexicographic.
    for objective in range(count - 1, -1, -1):
        _sort_descending(order, columns[objective], spare)
        copy_into(by_objective[objective], order)

    distinct = _count_copies(columns, order, copies)
    _find_levels(columns, by_objective, copies, levels, spare)
    _find_fronts(levels, distinct, tables[4], spare)
    place = -1
    for point in order:
        place += int(copies[point] == 0)
        fronts[point] = tables[4, place]

    merit = sums[0]
    for objective in range(count):
        _add_crowding(columns[objective], by_objective[objective], fronts, copies, sums, spare)
    for point in range(size):
        crowding = min(merit[point], count + 1.0) if copies[point] == 0 else copies[point] / -size
        merit[point] = crowding - fronts[point] * (count + 3.0)
    _sort_descending(order, merit, spare)


def copy_into(target: Genes, source: Genes) -> None:
    for index in range(len(source)):
        target[index] = source[index]


def _sort_descending(order: Genes, keys: Floats, spare: Genes) -> None:
    """A stable merge sort, without branches on the keys and without allocating."""
    size, width = len(order), 1
    while width < size:
        for start in range(0, size, 2 * width):
            middle, end = min(start + width, size), min(start + 2 * width, size)
            left, right, out = start, middle, start
            while left < middle and right < end:
                first, second = order[left], order[right]
                overtakes = int(keys[second] > keys[first])
                spare[out] = second if overtakes else first
                right += overtakes
                left += 1 - overtakes
                out += 1
            rest = left if left < middle else right
            for offset in range(end - out):
                spare[out + offset] = order[rest + offset]
        copy_into(order, spare)
        width *= 2


def _count_copies(columns: Floats, order: Genes, copies: Genes) -> int:
    """Number the copies of each point from 0, and return how many points are distinct."""
    distinct = min(len(order), 1)
    for place in range(1, len(order)):
        point, before = order[place], order[place - 1]
        differences = 0
        for objective in range(len(columns)):
            differences += int(columns[objective, point] != columns[objective, before])
        copies[point] = 0 if differences else copies[before] + 1
        distinct += int(differences > 0)
    return distinct


def _find_levels(
    columns: Floats, by_objective: Genes, copies: Genes, levels: Genes, spare: Genes
) -> None:
    """Replace the distinct points' values by small integers, 0 the best, which compare faster."""
    for objective in range(1, len(columns)):
        level, last = 0, np.inf
        for point in by_objective[objective]:
            level += int(columns[objective, point] < last)
            last = columns[objective, point]
            spare[point] = level
        place = 0
        for point in by_objective[0]:
            levels[objective, place] = spare[point]
            place += int(copies[point] == 0)


def _find_fronts(levels: Genes, distinct: int, fronts: Genes, spare: Genes) -> None:
    """In lexicographic order only earlier points can dominate, and the worst one sets the front."""
    for place in range(distinct):
        for other in range(place):
            spare[other] = fronts[other] + 1
        for objective in range(1, len(levels)):
            row = levels[objective]
            own = row[place]
            for other in range(place):
                spare[other] *= row[other] <= own
        front = np.uint16(0)
        for other in range(place):
            front = max(front, spare[other])
        fronts[place] = front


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
