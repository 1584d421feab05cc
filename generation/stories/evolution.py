"""Evolve an author's settings towards a surrogate, with NSGA-II's selection."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from generation.narration.nsga import pareto_front, survivors, tournament
from generation.stories.authors import Gene, Genome

Floats = NDArray[np.float64]

#: A mutation's standard deviation, as a share of the gene's range.
_MUTATION = 0.15


@dataclass(frozen=True)
class Individual:
    genome: dict[str, float]
    #: One for each criterion. Higher is better.
    objectives: list[float]


def evolve(
    genes: Mapping[str, Gene],
    fitness: Callable[[Genome], list[float]],
    *,
    population: int,
    generations: int,
    seed: int,
) -> list[Individual]:
    """The last Pareto front. `fitness` is called `population * (generations + 1)` times.

    The defaults are in the first population, so nothing on the front is dominated by them unless
    crowding has thinned it.
    """
    rng = np.random.default_rng(seed)
    low = np.array([min(gene.low, gene.default) for gene in genes.values()], dtype=float)
    high = np.array([max(gene.high, gene.default) for gene in genes.values()], dtype=float)

    def genome(row: Floats) -> dict[str, float]:
        values = zip(genes.items(), row.tolist(), strict=True)
        return {name: round(value) if gene.whole else value for (name, gene), value in values}

    def judged(rows: Floats) -> Floats:
        return np.array([fitness(genome(row)) for row in rows])

    rows = rng.uniform(low, high, size=(population, len(genes)))
    rows[0] = [gene.default for gene in genes.values()]
    objectives = judged(rows)
    for _ in range(generations):
        kept = survivors(objectives, population)
        children = np.clip(_offspring(rows[kept], high - low, rng), low, high)
        rows = np.concatenate([rows[kept], children])
        objectives = np.concatenate([objectives[kept], judged(children)])
    return [Individual(genome(rows[i]), objectives[i].tolist()) for i in pareto_front(objectives)]


def _offspring(parents: Floats, ranges: Floats, rng: np.random.Generator) -> Floats:
    """Blend two winners of tournaments, reaching a little past both, then mutate about one gene."""
    count, width = parents.shape
    mothers, fathers = (parents[tournament(count, count, rng)] for _ in range(2))
    blend = rng.uniform(-0.25, 1.25, size=parents.shape)
    mutated = rng.random(parents.shape) < 1 / width
    nudges = rng.normal(0, _MUTATION * ranges, size=parents.shape)
    children: Floats = mothers + blend * (fathers - mothers) + mutated * nudges
    return children
