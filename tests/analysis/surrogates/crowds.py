"""Simulated ratings with known tastes, and the fits done the slow and obvious way."""

import numpy as np
import pandas as pd

from analysis.ratings import Ratings, Source

FEATURES = ["x", "z"]


def make_ratings(
    *,
    prompts=12,
    systems=4,
    raters=6,
    slopes=(1.0, -0.5),
    taste=0.3,
    noise=0.5,
    share=1.0,
    seed=0,
    **source,
):
    """Each rater scores a `share` of the outputs. `slopes` is one pair, or a pair per rater."""
    rng = np.random.default_rng(seed)
    keys = [(f"p{p:03}", f"s{s}") for p in range(prompts) for s in range(systems)]
    outputs = pd.DataFrame(keys, columns=["prompt", "system"])
    outputs[FEATURES] = rng.normal(size=(len(outputs), 2))
    tastes = np.asarray(slopes) + rng.normal(0, taste, (raters, 2))
    scores = 20 + tastes @ outputs[FEATURES].to_numpy().T + rng.normal(0, 0.3, (raters, 1))
    scores += rng.normal(0, noise, scores.shape)
    rater, output = np.nonzero(rng.random(scores.shape) < share)
    rows = outputs.iloc[output][["prompt", "system"]].reset_index(drop=True)
    rows = rows.assign(criterion="quality", rater=[f"r{r:02}" for r in rater])
    return Ratings(
        scores=rows.assign(score=scores[rater, output]), outputs=outputs, source=Source(**source)
    )


def joined(ratings):
    return ratings.scores.merge(ratings.outputs)


def design(rows, features=FEATURES):
    return np.column_stack([np.ones(len(rows)), rows[features]])


def ols(rows, features=FEATURES):
    x, y = design(rows, features), rows["score"].to_numpy()
    beta = np.linalg.lstsq(x, y)[0]
    return beta, 1 - np.var(y - x @ beta) / np.var(y)


def naive_fits(rows, *, min_ratings=10, features=FEATURES):
    fits = [ols(own, features) for _, own in rows.groupby("rater") if len(own) >= min_ratings]
    betas, r2 = np.array([beta for beta, _ in fits]), np.array([r2 for _, r2 in fits])
    x, y = design(rows, features), rows["score"].to_numpy()
    # Shrinking is weighted least squares: a rater's own rows, and all rows at a small weight.
    roots = [
        np.sqrt((rows["rater"] == r).to_numpy() + 4 * x.shape[1] / len(y))
        for r in rows["rater"].unique()
    ]
    return {
        "fused": np.average(betas, axis=0, weights=(r2 - r2.min()) / (r2.max() - r2.min())),
        "equal": betas.mean(axis=0),
        "pooled": ols(rows, features)[0],
        "shrunk": np.mean([np.linalg.lstsq(x * w[:, None], y * w)[0] for w in roots], axis=0),
        "mean": np.append(y.mean(), np.zeros(len(features))),
    }


def naive_rmse(rows, unit, **options):
    errors = {}
    for _, held in rows.groupby(unit):
        for method, beta in naive_fits(rows.drop(held.index), **options).items():
            errors.setdefault(method, []).extend(held["score"] - design(held) @ beta)
    return {method: np.sqrt(np.mean(np.square(values))) for method, values in errors.items()}
