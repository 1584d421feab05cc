"""Choose narrations for people to rate: a first sample, a verification, and a later round's."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from evalsuite.core.errors import InputError
from generation.narration.arrays import Floats, Genes
from generation.narration.evolution import GROUP_SIZE, Evolution
from generation.narration.kernels import kernels_for
from generation.narration.space import METRICS, Narration, Space, metrics_of

CANDIDATES = 500
#: The paper's nine cells: whether each metric is HIGH (0.5 or more). A low DOF goes with a high
#: CC, and CPR is never below CP.
CELLS = [
    (*order, *cast)
    for order, cast in product(
        [(False, True), (True, False), (True, True)], [(False, False), (False, True), (True, True)]
    )
]
#: Lets the information matrix be inverted before there are as many narrations as terms.
RIDGE = 1e-3


@dataclass(frozen=True)
class Sample:
    #: The original is not among them.
    narrations: list[Narration]
    #: The cells that no candidate fell in, such as "DOF high, CC high, CP low, CPR low".
    empty_cells: list[str]


def spread_sample(space: Space, *, size: int = 9, seed: int = 0, quadratic: bool = False) -> Sample:
    """One narration from each cell, chosen so that a regression on them is well conditioned.

    Places beyond the cells, or left by empty ones, go wherever they tell the regression most.
    """
    pool = candidates(space, seed)
    if not pool:
        raise InputError("This story can be told in only one way. Add events or participants.")
    metrics = metrics_of(pool)
    by_cell = [np.flatnonzero(((metrics.T >= 0.5) == cell).all(axis=1)) for cell in CELLS]
    options = [members for members in by_cell if len(members)][:size]
    options += [np.arange(len(pool))] * (min(size, len(pool)) - len(options))
    terms, known = _terms(metrics, quadratic), _terms(metrics_of([space.original()]), quadratic)

    chosen: list[int] = []
    for place in list(range(len(options))) * 3:  # Exchange each choice for the best, in turn.
        others = chosen[:place] + chosen[place + 1 :]
        free = np.setdiff1d(options[place], others)
        gain = _uncertainty(terms[free], np.vstack((known, terms[others])))
        chosen[place : place + 1] = [int(free[gain.argmax()])]
    empty = [
        _cell_name(cell) for cell, members in zip(CELLS, by_cell, strict=True) if not len(members)
    ]
    return Sample([pool[index] for index in chosen], empty)


def candidates(space: Space, seed: int) -> list[Narration]:
    """Distinct narrations, with a chosen number of chains and of participants moved.

    Wholly random genomes would almost never keep half of a large cast in place.
    """
    rng = np.random.default_rng(seed)
    kernels = kernels_for(CANDIDATES * space.length)
    drawn = (space.decode(_candidate(space, rng), kernels) for _ in range(CANDIDATES))
    return [narration for narration in dict.fromkeys(drawn) if not narration.is_original]


def varied(narrations: Sequence[Narration], count: int, *, first: int = 0) -> list[Narration]:
    """Up to `count` narrations, each as far as it can be from those before, in metric space."""
    points = metrics_of(narrations).T
    nearest = np.full(len(points), np.inf)
    chosen, pick = [], first
    for _ in range(min(count, len(points))):
        chosen.append(narrations[pick])
        nearest = np.minimum(nearest, np.linalg.norm(points - points[pick], axis=1))
        nearest[pick] = -1
        pick = int(nearest.argmax())
    return chosen


def best_evolved(evolution: Evolution, *, besides: Sequence[Narration] = ()) -> list[Narration]:
    """Varied narrations of the front, and runners-up where it has too few.

    The original is rated beside them, so it is never one of them.
    """
    front, spare = (
        [each for each in narrations if not each.is_original and each not in besides]
        for narrations in (evolution.front, evolution.runners_up)
    )
    return [*varied(front, GROUP_SIZE, first=best_overall(evolution, front)), *spare][:GROUP_SIZE]


def verification_sample(evolution: Evolution) -> tuple[list[Narration], list[Narration]]:
    """Varied narrations from the best random ones, and from the evolved ones."""
    evolved = best_evolved(evolution)
    random = [each for each in evolution.initial if not each.is_original and each not in evolved]
    initial = varied(random, GROUP_SIZE, first=best_overall(evolution, random))
    if not initial or not evolved:
        raise InputError(
            "Evolution found nothing that random narrations had not, so there is nothing to "
            "verify. The story is too small, or the run too short."
        )
    return initial, evolved


def improves_on(evolution: Evolution, narrations: Sequence[Narration]) -> bool:
    """Whether the front is predicted to beat one of these on an objective, and lose on none."""
    front, old = (
        evolution.objectives.scores(metrics_of(group))[evolution.objectives.rows]
        for group in (evolution.front, narrations)
    )
    gains = front[:, :, None] - old[:, None, :]
    return bool(((gains >= 0).all(axis=0) & (gains > 0).any(axis=0)).any())


def most_uncertain(
    pool: Sequence[Narration], rated: Floats, count: int, *, quadratic: bool
) -> list[Narration]:
    """Those whose predictions are least sure, given the metrics of all that people have rated.

    Each pick counts as rated for the next, so that the picks differ.
    """
    terms, known = _terms(metrics_of(pool), quadratic), _terms(rated, quadratic)
    chosen: list[int] = []
    for _ in range(min(count, len(pool))):
        gain = _uncertainty(terms, np.vstack((known, terms[chosen])))
        gain[chosen] = -1
        chosen.append(int(gain.argmax()))
    return [pool[index] for index in chosen]


def best_overall(evolution: Evolution, narrations: Sequence[Narration]) -> int:
    """Which of them has the highest sum of its objectives."""
    scores = evolution.objectives.scores(metrics_of(narrations))[evolution.objectives.rows]
    return int(scores.sum(axis=0).argmax()) if narrations else 0


def _candidate(space: Space, rng: np.random.Generator) -> Genes:
    # Noise on the places moves anything from no chain to all; reversal reaches the lowest CC.
    places = np.arange(space.chains) * rng.choice([1, 1, -1])
    order = np.argsort(places + rng.normal(size=space.chains) * space.chains * rng.random() ** 2)
    cast = np.arange(space.actors)
    moved = rng.permutation(space.actors)[: rng.integers(space.actors + 1)]
    # Half of the time keep roles, or CPR could never be told apart from CP.
    keep_roles = rng.random() < 0.5
    circles: dict[tuple[int, int], list[int]] = {}
    for slot in moved:
        circles.setdefault((space.groups[slot], space.roles[slot] * keep_roles), []).append(slot)
    for circle in circles.values():
        cast[circle] = np.roll(circle, 1)
    return space.encode(order.tolist(), int(rng.integers(space.layers)) + 1, cast.tolist())


def _terms(metrics: Floats, quadratic: bool) -> Floats:
    centred = metrics - 0.5
    return np.vstack([np.ones(metrics.shape[1]), centred, *([centred**2] if quadratic else [])]).T


def _uncertainty(terms: Floats, known: Floats) -> Floats:
    """The variance of a least-squares prediction at each row, in units of the raters' noise."""
    information = known.T @ known + RIDGE * np.eye(known.shape[1])
    variance: Floats = (terms @ np.linalg.inv(information) * terms).sum(axis=1).round(9)
    return variance


def _cell_name(cell: tuple[bool, ...]) -> str:
    levels = ("high" if high else "low" for high in cell)
    return ", ".join(f"{metric} {level}" for metric, level in zip(METRICS, levels, strict=True))
