"""Narration's NSGA-II beside pymoors, DEAP and pymoo, in CPU time, at the paper's population."""

import time
from itertools import product
from statistics import fmean, median

import numpy as np

from analysis.surrogates import surrogate_from_json
from benchmarks.evolution.problems import CONFLICTING, layered_story
from generation.narration.evolution import evolve
from generation.narration.objectives import Objectives
from generation.narration.space import Space

#: Chains, layers and participants.
SMALL, LARGE = (40, 12, 15), (400, 120, 150)


def run(*, quick: bool) -> dict[str, object]:
    from benchmarks.evolution import engines

    engines.install_peers()
    criteria = {name: {"coefficients": own} for name, own in CONFLICTING.items()}
    objectives = Objectives(surrogate_from_json({"criteria": criteria}))
    figures: dict[str, float] = {}
    for size, generations, seeds in (
        (SMALL, 200 if quick else 500, 3 if quick else 5),
        (LARGE, 40 if quick else 150, 2 if quick else 3),
    ):
        figures |= _race(size, objectives, generations, seeds)
    figures["hypervolume_vs_pymoo"] = min(figures[f"hypervolume_vs_pymoo_{n}"] for n in (40, 400))

    space, seconds = Space(layered_story(*SMALL, seed=0)), []
    for seed in range(3):
        start = time.process_time()
        evolve(space, objectives, engines.PAPER.model_copy(update={"seed": seed}))
        seconds.append(time.process_time() - start)
    return {**figures, "paper_run_seconds": median(seconds)}


def _race(
    size: tuple[int, int, int], objectives: Objectives, generations: int, seeds: int
) -> dict[str, float]:
    """Each seed has its own network, which all engines take in turn."""
    import moocore

    from benchmarks.evolution.engines import PEERS, Problem, ours

    engines, chains = {"ours": ours, **PEERS}, size[0]
    worst = objectives.scores(np.array([*product((0.0, 1.0), repeat=4)]).T).min(axis=1)
    speeds: dict[str, list[float]] = {name: [] for name in engines}
    volumes: dict[str, list[float]] = {name: [] for name in engines}
    for seed in range(seeds):
        problem = Problem(Space(layered_story(*size, seed=seed)), objectives)
        for name, engine in engines.items():
            if seed == 0:  # Imports and compilation are not timed.
                engine(problem, 1, seed)
            start = time.process_time()
            scores = engine(problem, generations, seed)
            speeds[name].append(generations / (time.process_time() - start))
            volumes[name].append(moocore.hypervolume(scores, ref=worst, maximise=True))
    speed = {name: median(own) for name, own in speeds.items()}
    volume = {name: fmean(own) for name, own in volumes.items()}
    return {
        f"vs_fastest_{chains}": speed["ours"] / max(speed[name] for name in PEERS),
        **{f"{name}_generations_per_second_{chains}": speed[name] for name in engines},
        **{f"hypervolume_vs_{name}_{chains}": volume["ours"] / volume[name] for name in PEERS},
    }
