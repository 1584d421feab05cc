"""Our statistics beside their peers', and the whole `analyze` command, on simulated judgments.

Both sides start from the same data frame, with text for ids. A peer that needs another shape gets
it ready-made, outside the timing. Our intervals are closed forms of what the peers resample, so
each ratio comes with a check that the two answers agree.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np
import pandas as pd

import evalsuite
from benchmarks._crowds import Design, named, simulate
from benchmarks._peers import use_peer

T = TypeVar("T")
Figures = dict[str, float | bool | None]

RESAMPLES = 1000
SIZES = {"20k": 20_000, "1m": 1_000_000}
FEATURES = ["x1", "x2", "x3", "x4"]


def run(*, quick: bool) -> Figures:
    use_peer(
        "statistics", "evalica==0.4.2", "krippendorff==0.9.0", "crowd-kit==1.4.2", "attrs", "nltk"
    )
    rng, patience = np.random.default_rng(0), 3 if quick else 10
    tasks = {"ols": _ols, "alpha": _alpha, "bradley_terry": _strengths, "dawid_skene": _labels}
    figures: Figures = {}
    for name, task in tasks.items():
        for label, size in SIZES.items():
            found = task(size, rng, patience)
            figures |= {f"{name}_{label}{key and '_'}{key}": value for key, value in found.items()}
            print(name, label, found)
    least = {name: min(figures[f"{name}_{label}"] or 0 for label in SIZES) for name in tasks}
    return least | figures | _commands(rng)


def _best(action: Callable[[], T], *, seconds: float = 1) -> tuple[float, T]:
    """The shortest of up to five runs, or of as many as start within `seconds`."""
    times: list[float] = []
    while not times or (len(times) < 5 and sum(times) < seconds):
        start = time.perf_counter()
        result = action()
        times.append(time.perf_counter() - start)
    return min(times), result


def _scaled(action: Callable[[int], T], full: int, *, patience: float) -> tuple[float, T, bool]:
    """The time for `full` repeats of a step, extrapolated if that would outlast `patience`.

    The estimate is a line through two runs, so that set-up is counted once and not multiplied.
    """
    few = max(2, full // 100) if _best(lambda: action(2), seconds=0)[0] < patience / 20 else 2
    short, _ = _best(lambda: action(few), seconds=0.3)
    count = min(full, max(3 * few, int(few * patience / short)))
    long, result = _best(lambda: action(count))
    if count == full:
        return long, result, False
    estimate = long + max(long - short, 0) * (full - count) / (count - few)
    if estimate < 4 * patience:
        return *_best(lambda: action(full)), False
    return estimate, result, True


def _compared(ours: float, theirs: float, *, extrapolated: bool = False) -> Figures:
    return {
        "": theirs / ours,
        "seconds": ours,
        "peer_seconds": theirs,
        "extrapolated": extrapolated,
    }


def _scores(size: int, rng: np.random.Generator, systems: int = 5) -> pd.DataFrame:
    """Each rater gives about 50 scores."""
    design = Design("likert", size // 50, 0.2, systems, prompts=size // (3 * systems), lead=0.4)
    return simulate(design, rng).frame()


def _choices(size: int, rng: np.random.Generator) -> pd.DataFrame:
    design = Design("pairwise", size // 50, 0.2, 10, prompts=size // (3 * 45), lead=0.4)
    return simulate(design, rng).frame()


def _ols(size: int, rng: np.random.Generator, patience: float) -> Figures:
    import statsmodels.api as sm

    frame = _scores(size, rng)
    output = frame.groupby(["prompt", "system"]).ngroup().to_numpy()
    quality = frame.groupby(output)[["score"]].mean().to_numpy()
    frame[FEATURES] = (rng.normal(size=(len(quality), 4)) + 0.3 * quality)[output]
    ours, fits = _best(lambda: evalsuite.fit_raters(frame, features=FEATURES))

    def loop(count: int) -> dict[object, float]:
        groups = zip(range(count), frame.groupby("rater"), strict=False)
        found: dict[object, float] = {}
        for _, (rater, rows) in groups:
            fit = sm.OLS(rows["score"], sm.add_constant(rows[FEATURES])).fit()
            found[rater] = fit.rsquared
        return found

    theirs, r2, extrapolated = _scaled(loop, len(fits), patience=patience)
    whole, _ = _best(lambda: evalsuite.fit_surrogate(frame, features=FEATURES))
    return _compared(ours, theirs, extrapolated=extrapolated) | {
        "largest_r2_gap": float((pd.Series(r2) - fits["r2"]).abs().max()),
        "whole_surrogate_seconds": whole,
    }


def _alpha(size: int, rng: np.random.Generator, patience: float) -> Figures:
    import evalica
    import krippendorff

    frame = _scores(size, rng)
    ours, found = _best(lambda: evalsuite.krippendorff_alpha(frame))
    # The peers' cheapest shapes: three rows of scores, and a table of counts.
    place = frame.groupby(["prompt", "system"]).cumcount()
    wide = frame.assign(place=place).pivot(
        index="place", columns=["prompt", "system"], values="score"
    )
    counts = (wide.to_numpy()[:, :, None] == np.arange(1, 6)).sum(axis=0)

    def by_krippendorff(resamples: int) -> list[float]:
        draws = (counts[rng.integers(len(counts), size=len(counts))] for _ in range(resamples))
        return [krippendorff.alpha(value_counts=d, level_of_measurement="ordinal") for d in draws]

    def by_evalica(resamples: int) -> float:
        return float(evalica.alpha_bootstrap(wide, "ordinal", n_resamples=resamples).alpha)

    slow, draws, slow_scaled = _scaled(by_krippendorff, RESAMPLES, patience=patience)
    fast, value, fast_scaled = _scaled(by_evalica, RESAMPLES, patience=patience)
    theirs, extrapolated = min((slow, slow_scaled), (fast, fast_scaled))
    return _compared(ours, theirs, extrapolated=extrapolated) | {
        "krippendorff_seconds": slow,
        "evalica_seconds": fast,
        "value_gap": abs((found.value or 0) - value),
        "width_over_bootstrap": ((found.high or 0) - (found.low or 0))
        / (3.92 * float(np.std(draws, ddof=1))),
        "bootstrap_resamples": len(draws),
    }


def _strengths(size: int, rng: np.random.Generator, patience: float) -> Figures:
    import evalica

    frame = _choices(size, rng)
    ours, table = _best(lambda: evalsuite.bradley_terry(frame))
    clustered, _ = _best(lambda: evalsuite.bradley_terry(frame, prompt="prompt", rater="rater"))
    codes = {"left": evalica.Winner.X, "right": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    games = (frame["left"].tolist(), frame["right"].tolist(), [codes[w] for w in frame["winner"]])

    def resample(resamples: int) -> pd.DataFrame:
        found = evalica.bootstrap(
            evalica.bradley_terry, *games, n_resamples=resamples, bootstrap_method="percentile"
        )
        return pd.DataFrame(np.log(found.distribution))

    theirs, draws, extrapolated = _scaled(resample, RESAMPLES, patience=patience)
    spread = draws.sub(draws.mean(axis="columns"), axis="index").std().mean()
    scores = evalica.bradley_terry(*games).scores
    return _compared(ours, theirs, extrapolated=extrapolated) | {
        "clustered_seconds": clustered,
        "value_gap": float((scores / scores.sum() - table["strength"]).abs().max()),
        "width_over_bootstrap": float((table["high"] - table["low"]).mean() / (3.92 * spread)),
        "bootstrap_resamples": len(draws),
    }


def _labels(size: int, rng: np.random.Generator, patience: float) -> Figures:
    from crowdkit.aggregation.classification.dawid_skene import DawidSkene

    # Five answers to each item, from raters who know it between 40% and 95% of the time.
    truth, care = rng.integers(3, size=size // 5), rng.uniform(0.4, 0.95, size // 50)
    task, worker = np.repeat(np.arange(len(truth)), 5), rng.integers(len(care), size=size)
    label = np.where(rng.random(size) < care[worker], truth[task], rng.integers(3, size=size))
    frame = pd.DataFrame(
        {"task": named("t", task), "worker": named("w", worker), "label": named("", label)}
    )
    ours, found = _best(lambda: evalsuite.dawid_skene(frame, item="task", rater="worker"))
    theirs, peer = _best(lambda: DawidSkene().fit(frame), seconds=patience)
    return _compared(ours, theirs) | {
        "iterations": found.iterations,
        "peer_iterations": len(peer.loss_history_),
        "same_labels": float((peer.labels_.reindex(found.labels.index) == found.labels).mean()),
    }


def _commands(rng: np.random.Generator) -> Figures:
    """From starting Python to the last byte of the page and of the JSON."""
    figures: Figures = {}
    with TemporaryDirectory() as scratch:
        files = {name: Path(scratch, f"{name}.csv") for name in ("1m_scores", "1m_choices")}
        _scores(SIZES["1m"], rng, systems=11).to_csv(files["1m_scores"], index=False)
        _choices(SIZES["1m"], rng).to_csv(files["1m_choices"], index=False)
        files["hanna"] = Path(os.environ.get("REFERENCE_DATA", scratch), "hanna", "ratings.csv")
        for name, file in files.items():
            seconds, megabytes = _analyze(file, Path(scratch)) if file.exists() else (None, None)
            figures |= {f"analyze_{name}_seconds": seconds, f"analyze_{name}_mb": megabytes}
    return figures


def _analyze(file: Path, folder: Path) -> tuple[float, float]:
    # A child's peak memory starts at its parent's, so a small process stands in between.
    watcher = (
        "import resource, subprocess, sys; "
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-m", "evalsuite", "analyze", str(file), "--json"]
    command += ["--out", str(folder / "report.html")]
    start = time.perf_counter()
    peak = int(subprocess.check_output([sys.executable, "-c", watcher, *command]))
    return time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10)
