"""One seeded run of NSGA-II over narrations."""

import numpy as np

from generation.narration import operators
from generation.narration.arrays import Floats, Genes, Ints
from generation.narration.kernels import Kernels
from generation.narration.nsga import Ranking
from generation.narration.objectives import Objectives
from generation.narration.settings import EvolutionSettings
from generation.narration.space import Space, distance_from_original

#: Worse than any score, so that a narration too near the original loses to all that are not.
TOO_NEAR = -1e12


def fitness(metrics: Floats, objectives: Objectives, min_distance: float) -> Floats:
    """The pursued scores, a row each. Of two narrations too near, the farther one is fitter."""
    scores = objectives.scores(metrics)[objectives.rows]
    if min_distance == 0:
        return scores
    shortfall = min_distance - distance_from_original(metrics)
    return np.where(shortfall > 1e-12, TOO_NEAR * (1 + shortfall), scores)


class Population:
    """Genomes in order of merit. They and the generation's number are a run's whole state."""

    def __init__(
        self,
        space: Space,
        objectives: Objectives,
        settings: EvolutionSettings,
        kernels: Kernels,
        *,
        seed: int,
        generation: int = 0,
        genomes: Genes | None = None,
    ) -> None:
        self.space, self.objectives, self.settings = space, objectives, settings
        self.kernels, self.generation = kernels, generation
        size, pairs = settings.population, (settings.population + 1) // 2
        self._draws = np.empty((pairs, operators.DRAWS))
        self._rng = np.random.Generator(
            np.random.PCG64([seed, 1]).advance(generation * self._draws.size)
        )
        self._spare = np.zeros(2 * space.length + 1, dtype=np.uint16)
        self._clones = np.zeros(2 * pairs, dtype=np.uint16)
        # Children come first and so win ties, which lets a run drift across equal scores.
        self._pool = np.zeros((2 * pairs + size, space.length), dtype=np.uint16)
        self._children, self.genomes = self._pool[:-size], self._pool[-size:]
        if genomes is None:
            genomes = space.random_genomes(size, np.random.default_rng([seed, 0]))
            genomes = genomes[Ranking(self._assess(genomes).T, kernels.rank).order]
        self.genomes[:] = genomes
        self._fitness = self._assess(self.genomes)

    def advance(self, generations: int) -> None:
        for _ in range(generations):
            children, clones = self._breed(self._rng, self.settings.mutation)
            self._children[len(children) :] = self.genomes.take(clones, axis=0)
            parts = (self._assess(children), self._fitness.take(clones, axis=1), self._fitness)
            pooled = np.concatenate(parts, axis=1)
            best = Ranking(pooled.T, self.kernels.rank).order[: len(self.genomes)]
            self.genomes[:] = self._pool.take(best, axis=0)
            self._fitness = pooled.take(best, axis=1)
        self.generation += generations

    def front(self) -> Genes:
        return self.genomes[self._on_front()]

    def front_scores(self) -> bytes:
        """Equal for two generations exactly when their fronts have the same points."""
        return np.unique(self._fitness.T[self._on_front()], axis=0).tobytes()

    def mutants(self) -> Genes:
        """A brood that is all mutated: runners-up, for a run that ends in clones."""
        return self._breed(np.random.default_rng(self.generation), mutation=1.0)[0]

    def _on_front(self) -> Ints:
        return np.flatnonzero(Ranking(self._fitness.T, self.kernels.rank).fronts == 0)

    def _breed(self, rng: np.random.Generator, mutation: float) -> tuple[Genes, Genes]:
        """The new children, and the parents that were merely copied."""
        rng.random(out=self._draws)
        rates = float(self.settings.crossover), float(mutation)
        born = self.kernels.breed(
            self.genomes, self._children, self._draws, *rates, self._clones, self._spare
        )
        return self._children[:born], self._clones[: len(self._clones) - born]

    def _assess(self, genomes: Genes) -> Floats:
        metrics = self.space.evaluate(genomes, self.kernels)
        return fitness(metrics, self.objectives, self.settings.min_distance)
