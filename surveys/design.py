"""Who sees what, in which order. Plain functions of a seeded random generator.

Orders come from Williams squares (Williams, 1949): over a square's rows, each output takes each
position equally often and follows each other output equally often.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import gcd
from random import Random

from surveys.spec import StudySpec

Page = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class PlannedSlot:
    item: int
    place: int
    position: float
    #: Indexes into the item's page, in display order.
    order: Sequence[int]


def williams_row(size: int, row: int) -> list[int]:
    """One row of the square. An odd size needs twice the rows, the second half mirrored."""
    order = [(row + (-(k // 2) if k % 2 == 0 else k // 2 + 1)) % size for k in range(size)]
    return order[::-1] if size % 2 and row // size % 2 else order


def plan_pages(
    spec: StudySpec, systems_by_prompt: Sequence[Sequence[str]], rng: Random
) -> Iterator[tuple[int, Page]]:
    """Yield each page as its prompt's index and the sorted systems on it."""
    everyone = sorted({system for systems in systems_by_prompt for system in systems})
    for prompt, systems in enumerate(systems_by_prompt):
        if spec.kind == "pairwise":
            yield from ((prompt, pair) for pair in _pairs(spec, sorted(systems)))
            continue
        # The cut rotates round a circle of the systems, drawn anew after each full turn, so that
        # no system has regular neighbours to be contrasted with.
        if prompt % len(everyone) == 0:
            rank = dict(zip(everyone, rng.sample(range(len(everyone)), len(everyone)), strict=True))
        shuffled = sorted(systems, key=rank.__getitem__)
        rotated = [shuffled[index] for index in williams_row(len(shuffled), prompt)]
        size = spec.per_page or len(everyone)
        for start in range(0, len(rotated), size):
            yield prompt, tuple(sorted(rotated[start : start + size]))


def _pairs(spec: StudySpec, systems: Sequence[str]) -> Iterator[Page]:
    if spec.baseline:
        wanted = {frozenset((spec.baseline, system)) for system in systems}
    elif spec.pairs != "all":
        wanted = {frozenset(pair) for pair in spec.pairs}
    else:
        return combinations(systems, 2)
    present = set(systems)
    return iter(sorted(tuple(sorted(p)) for p in wanted if len(p) == 2 and p <= present))


def plan_slots(
    pages: Sequence[Page], judges: range, *, places: bool, rng: Random
) -> Iterator[PlannedSlot]:
    """One slot for each page and judge. Judges count from 0, and later ones may be added."""
    turns = _reading_turns(len(pages), judges, rng) if places else None
    for item, judge, order in _display_orders(pages, len(judges), rng):
        if turns is None:
            # Every item gets one judgment before any gets two, so a study cut short is still even.
            yield PlannedSlot(item, 0, (judge + rng.random()) / len(judges), order)
        else:
            yield PlannedSlot(item, judges[judge] + 1, turns[judge][item] / len(pages), order)


def _display_orders(
    pages: Sequence[Page], judges: int, rng: Random
) -> Iterator[tuple[int, int, Sequence[int]]]:
    """Deal a square's rows so that each item, each judge and the whole study get an even share."""
    items_by_page: dict[Page, list[int]] = defaultdict(list)
    for item, page in enumerate(pages):
        items_by_page[page].append(item)
    for page, items in items_by_page.items():
        size = len(page)
        # The square is over shuffled systems and items, so that order gives nothing away.
        labels = rng.sample(range(size), size)
        rng.shuffle(items)
        square = [[labels[k] for k in williams_row(size, row)] for row in range(2 * size)]
        # After this many items each judge would meet the same rows again, so the deal shifts.
        period = size // gcd(size, judges)
        for turn, item in enumerate(items):
            for judge in range(judges):
                row = turn * judges + (judge + turn // period) % judges
                yield item, judge, square[row % len(square)]


def _reading_turns(items: int, judges: range, rng: Random) -> list[dict[int, int]]:
    """For each judge, the turn at which they read each item."""
    shuffled = rng.sample(range(items), items)
    turns = []
    for judge in range(len(judges)):
        # With fewer judges than rows, spread them out: neighbouring rows are nearly one order.
        row = judge * items // len(judges) if len(judges) < items else judge
        turns.append({shuffled[k]: turn for turn, k in enumerate(williams_row(items, row))})
    return turns
