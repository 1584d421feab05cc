"""Prediction-powered intervals on hanna, whose stories five language models rated too.

Prompts are drawn with replacement from hanna's 96, so the truth is people's mean over those.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from analysis.importers import read_ratings
from analysis.planning import ppi
from analysis.stats.arrays import Floats
from analysis.stats.compare import Sample

#: The prompts that people rate, and those that the model does.
SIZES = ((32, 96), (48, 960))
USELESS = "useless"


def measure(folder: Path, *, quick: bool) -> dict[str, object]:
    people, _ = _table(folder / "hanna" / "ratings.csv")
    models, names = _table(folder / "hanna" / "llm_ratings.csv")
    judges = {name.lower(): models[..., k] for k, name in enumerate(names)}
    judges["average"] = models.mean(axis=-1)
    rng, figures = np.random.default_rng(5), {}
    for size in SIZES:
        found: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
        for _ in range(12 if quick else 80):
            for criterion, human in enumerate(people):
                own = {name: values[criterion] for name, values in judges.items()}
                _draw(human, own, size, rng, found)
        for name, rows in found.items():
            covered, width, plain = np.array(rows).T
            key = f"judge_{size[0]}_of_{size[1]}_{name}"
            figures[f"{key}_coverage"] = fmean(covered)
            if USELESS in name:
                figures[f"{key}_widening"] = float(width.sum() / plain.sum()) - 1
            else:
                figures[f"{key}_saving"] = 1 - float(width @ width / (plain @ plain))
    return dict(figures)


def _table(path: Path) -> tuple[Floats, list[str]]:
    """Scores by criterion, system, prompt and rater, and the raters' names."""
    scores = read_ratings([path]).scores
    axes = ["criterion", "system", "prompt", "rater"]
    shape = [scores[axis].nunique() for axis in axes]
    raters = [str(name) for name in scores["rater"].cat.categories]
    return scores.sort_values(axes)["score"].to_numpy(float).reshape(shape), raters


def _draw(
    human: Floats,
    judges: dict[str, Floats],
    size: tuple[int, int],
    rng: np.random.Generator,
    found: dict[str, list[tuple[float, float, float]]],
) -> None:
    systems, prompts, raters = human.shape
    drawn = rng.integers(prompts, size=size[1])
    prompt = np.repeat(np.arange(size[0]), raters)
    samples = [Sample(own[drawn[: size[0]]].ravel(), prompt) for own in human]
    truth = human.mean(axis=(1, 2))
    values = {name: own[:, drawn] for name, own in judges.items()}
    values[USELESS] = rng.permuted(values["average"], axis=1)

    def record(name: str, targets: Sequence[ppi.Target], truths: Floats) -> None:
        weight = ppi.tune(targets)
        for target, true in zip(targets, truths, strict=True):
            estimate = ppi.corrected(target, weight)
            margin, plain = estimate.margin() or 0, target.people_alone.margin() or 0
            found[name].append((abs(estimate.value - true) <= margin, margin, plain))

    for name, model in values.items():
        record(name, [ppi.Target([samples[k]], model[k]) for k in range(systems)], truth)
    # A study of two systems fits the weight on its one difference, which is the hardest case.
    order = rng.permutation(systems)
    for name in ("average", USELESS):
        for a, b in zip(order[::2], order[1::2], strict=False):
            target = ppi.difference_target(
                samples[a], samples[b], values[name][a] - values[name][b]
            )
            record(f"{name}_difference", [target], truth[[a]] - truth[b])
