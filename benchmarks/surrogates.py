"""Whether a surrogate's verdicts and standard errors can be believed, and how long it takes.

All raters here are simulated.
"""

import time
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

import evalsuite
from analysis.ratings import Ratings
from analysis.surrogates import fit_surrogate, like_minded
from benchmarks._studies import stories

FEATURES = ["pace", "tension", "clarity", "warmth"]
SLOPES = np.array([0.6, -0.3, 0.2, 0.0])
#: Prompts, systems, raters, and the ratings that each gives.
DESIGNS = {"one_prompt": (1, 10, 42, 10), "many_prompts": (40, 5, 30, 20)}


def simulate(
    design: tuple[int, int, int, int], *, slopes: np.ndarray, taste: float, seed: int
) -> Ratings:
    """Scores from shared slopes, each rater's taste and leniency, each output's luck, and noise."""
    prompts, systems, raters, each = design
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(prompts * systems, len(FEATURES)))
    outputs = pd.DataFrame(features, columns=FEATURES).assign(
        prompt=[f"p{k // systems}" for k in range(len(features))],
        system=[f"s{k % systems}" for k in range(len(features))],
    )
    rater = np.repeat(np.arange(raters), each)
    output = np.concatenate([rng.choice(len(features), each, replace=False) for _ in range(raters)])
    tastes = slopes + rng.normal(0, taste, (raters, len(FEATURES)))
    score = (tastes[rater] * features[output]).sum(axis=1) + rng.normal(0, 0.7, len(rater))
    score += rng.normal(0, 0.3, raters)[rater] + rng.normal(0, 0.4, len(features))[output]
    scores = outputs[["prompt", "system"]].iloc[output].reset_index(drop=True)
    names = np.array([f"r{number}" for number in range(raters)])
    return Ratings(
        scores.assign(criterion="quality", rater=names[rater], score=score), outputs=outputs
    )


def calibration(design: tuple[int, int, int, int], studies: int) -> dict[str, float]:
    counts: Counter[str] = Counter()
    probe = pd.DataFrame([[1.0, -1.0, 1.0, -1.0]], columns=FEATURES)
    truth = float(probe.to_numpy()[0] @ SLOPES)
    for seed in range(studies):
        noise = fit_surrogate(simulate(design, slopes=0 * SLOPES, taste=0, seed=seed)).using("best")
        counts["noise_said_to_win"] += noise.criteria["quality"].verdict == "wins"
        counts["noise_passes_gate"] += not noise.losing

        surrogate = fit_surrogate(simulate(design, slopes=SLOPES, taste=0.2, seed=seed))
        counts["signal_passes_gate"] += not surrogate.using("best").losing
        for fit in (surrogate, surrogate.using("pooled")):
            gaps = (fit.predict(probe) - truth) / fit.uncertainty(probe)
            counts[f"coverage_{fit.criteria['quality'].method}"] += abs(gaps.to_numpy().item()) < 2

        one_taste = simulate(design, slopes=SLOPES, taste=0, seed=seed)
        counts["false_groups"] += len(like_minded(one_taste)) > 1
    return {name: count / studies for name, count in counts.items()}


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def fit_seconds(ratings: int) -> float:
    made = simulate((ratings // 15, 5, ratings // 50, 50), slopes=SLOPES, taste=0.2, seed=0)
    return seconds(lambda: evalsuite.fit_surrogate(made.scores.round(), made.outputs))


def texts_scored_per_second(prompts: int) -> float:
    from analysis.surrogates import TEXT_FEATURES, surrogate_from_json

    rows = [(prompt, text) for prompt, texts in stories(prompts) for text in texts.values()]
    frame = pd.DataFrame(rows, columns=["prompt", "text"])
    written = {"criteria": {"quality": {"coefficients": dict.fromkeys(TEXT_FEATURES, 1)}}}
    return len(frame) / seconds(lambda: surrogate_from_json(written).predict(frame))


def run(*, quick: bool) -> dict[str, float]:
    studies = 50 if quick else 400
    figures: dict[str, float] = {"studies": studies}
    for name, design in DESIGNS.items():
        figures |= {f"{name}_{key}": share for key, share in calibration(design, studies).items()}
    fit_seconds(1_000)  # Loads the libraries.
    return figures | {
        "fit_20k_seconds": fit_seconds(20_000),
        "fit_1m_seconds": fit_seconds(1_000_000),
        "texts_scored_per_second": texts_scored_per_second(2_000),
    }
