"""Four NSGA-II engines on one problem. Each returns its last population's scores, a row each.

Every engine calls our compiled repair and evaluation on whole batches. The peers breed with
their own operators, and look for no duplicates, which would slow them down.
"""

import random
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks._peers import use_peer
from generation.narration.arrays import Floats, Genes
from generation.narration.compiled import COMPILED
from generation.narration.objectives import Objectives
from generation.narration.population import Population
from generation.narration.settings import EvolutionSettings
from generation.narration.space import Space

PAPER = EvolutionSettings()


@dataclass(frozen=True)
class Problem:
    space: Space
    objectives: Objectives

    def score(self, genomes: Genes) -> Floats:
        """Repairs the genomes in place."""
        return self.objectives.scores(self.space.evaluate(genomes, COMPILED)).T

    def start(self, seed: int) -> Genes:
        return self.space.random_genomes(PAPER.population, np.random.default_rng([seed, 0]))


Engine = Callable[[Problem, int, int], Floats]


def install_peers() -> None:
    use_peer("pymoors", "pymoors==0.2.6")
    use_peer("deap", "deap==1.4.4")
    use_peer(
        "pymoo",
        "pymoo==0.6.2",
        "autograd",
        "Deprecated",
        "wrapt",
        "alive_progress",
        "about-time",
        "graphemeu",
    )


def ours(problem: Problem, generations: int, seed: int) -> Floats:
    population = Population(problem.space, problem.objectives, PAPER, COMPILED, seed=seed)
    population.advance(generations)
    return problem.score(population.genomes)


def pymoors(problem: Problem, generations: int, seed: int) -> Floats:
    """It has no hook for repair, so a repaired genome is scored but not written back."""
    from pymoors import InversionMutation, Nsga2, OrderCrossover, PermutationSampling

    search = Nsga2(
        sampler=PermutationSampling(),
        crossover=OrderCrossover(),
        mutation=InversionMutation(),
        fitness_fn=lambda genes: np.ascontiguousarray(
            -problem.score(genes.astype(np.uint16, order="C"))
        ),
        num_vars=problem.space.length,
        population_size=PAPER.population,
        num_offsprings=PAPER.population,
        num_iterations=generations,
        crossover_rate=PAPER.crossover,
        mutation_rate=PAPER.mutation,
        verbose=False,
        seed=seed,
    )
    search.run()
    return -np.asarray(search.population.fitness, dtype=np.float64)


def deap(problem: Problem, generations: int, seed: int) -> Floats:
    """With its fastest sort and crossover, no deep copies, and unchanged children not rescored."""
    from deap import base, tools

    fitness = type(
        "Fitness", (base.Fitness,), {"weights": (1.0,) * len(problem.objectives.criteria)}
    )
    individual: Any = type("Individual", (array,), {})

    def scored(genomes: list[Any]) -> list[Any]:
        batch = np.array(genomes, dtype=np.uint16)
        rated = []
        for scores, genome in zip(problem.score(batch).tolist(), batch, strict=True):
            rated.append(individual("H", genome.tobytes()))
            rated[-1].fitness = fitness(scores)
        return rated

    random.seed(seed)
    population = tools.selNSGA2(scored(list(problem.start(seed))), PAPER.population, nd="log")
    for _ in range(generations):
        parents = tools.selTournamentDCD(population, PAPER.population)
        changed, same = [], []
        for pair in zip(parents[::2], parents[1::2], strict=True):
            children = [parent[:] for parent in pair]
            if crossed := random.random() < PAPER.crossover:
                tools.cxPartialyMatched(*children)
            for parent, child in zip(pair, children, strict=True):
                if mutated := random.random() < PAPER.mutation:
                    tools.mutInversion(child)
                if crossed or mutated:
                    changed.append(child)
                else:
                    same.append(individual("H", child))
                    same[-1].fitness = fitness(parent.fitness.values)
        population = tools.selNSGA2(population + scored(changed) + same, PAPER.population, nd="log")
    return np.array([each.fitness.values for each in population])


def pymoo(problem: Problem, generations: int, seed: int) -> Floats:
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.problem import Problem as Base
    from pymoo.operators.crossover.ox import OrderCrossover
    from pymoo.operators.mutation.inversion import InversionMutation
    from pymoo.optimize import minimize

    def evaluate(
        _: object, genes: Genes, out: dict[str, object], *args: object, **options: object
    ) -> None:
        # Writing `X` repairs the individuals, so that one pass does both jobs, as it does for us.
        genomes = genes.astype(np.uint16)
        out["F"], out["X"] = -problem.score(genomes), genomes

    wrapped = type("Narrations", (Base,), {"_evaluate": evaluate})
    search = NSGA2(
        pop_size=PAPER.population,
        sampling=problem.start(seed),
        crossover=OrderCrossover(prob=PAPER.crossover),
        # This operator applies its chance twice.
        mutation=InversionMutation(prob=PAPER.mutation**0.5),
        eliminate_duplicates=False,
    )
    sizes = {"n_var": problem.space.length, "n_obj": len(problem.objectives.criteria)}
    result = minimize(wrapped(**sizes), search, ("n_gen", generations + 1), seed=seed)
    return -np.asarray(result.pop.get("F"), dtype=np.float64)


PEERS: dict[str, Engine] = {"pymoors": pymoors, "deap": deap, "pymoo": pymoo}
