"""Small sets of ratings for the report tests."""

import json

import numpy as np
import pandas as pd

from analysis.ratings import Ratings, Source
from analysis.reports import ReportSettings, build_report


def scores(means=None, *, prompts=30, raters=8, judges=3, seed=0, criterion="quality", taste=0):
    """Five-point scores, with `judges` of the raters on each prompt."""
    rng, means = np.random.default_rng(seed), means or {"good": 3.8, "poor": 2.4}
    liking = rng.normal(0, taste, (raters, len(means)))
    return pd.DataFrame(
        {
            "criterion": criterion,
            "prompt": f"p{prompt}",
            "rater": f"person-{rater}",
            "system": system,
            "score": float(np.clip(round(mean + liking[rater, at] + rng.normal(0, 0.8)), 1, 5)),
        }
        for prompt in range(prompts)
        for rater in rng.choice(raters, judges, replace=False)
        for at, (system, mean) in enumerate(means.items())
    )


def choices(leads=None, *, prompts=30, raters=8, judges=3, seed=0, left_bias=0.0):
    """Votes on each pair in `leads`, which gives the first system's latent lead."""
    rng, rows = np.random.default_rng(seed), []
    for pair, lead in (leads or {("good", "poor"): 1}).items():
        for prompt in range(prompts):
            for rater in rng.choice(raters, judges, replace=False):
                side = rng.choice([1, -1])
                opinion = side * lead + left_bias + rng.normal()
                preference = int(np.sign(opinion)) * (abs(opinion) > 0.3)
                rows.append(("quality", f"p{prompt}", f"person-{rater}", *pair[::side], preference))
    columns = ["criterion", "prompt", "rater", "left", "right", "preference"]
    return pd.DataFrame(rows, columns=columns)


def ratings_of(frame, *, source=None, **more):
    table = "scores" if "score" in frame else "choices"
    return Ratings(**{table: frame}, source=source or Source(), **more)


def report_of(frame, *, source=None, settings=None, **more):
    return build_report(ratings_of(frame, source=source, **more), ReportSettings(**settings or {}))


def findings(frame, **more):
    return report_of(frame, **more).criteria["quality"]


def leaves(document, path=""):
    """Every value in a JSON document, by its path."""
    if isinstance(document, str) and not path:
        document = json.loads(document)
    if not isinstance(document, dict | list):
        return {path: document}
    parts = document.items() if isinstance(document, dict) else enumerate(document)
    return {k: v for key, part in parts for k, v in leaves(part, f"{path}/{key}").items()}
