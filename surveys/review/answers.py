"""Scores and choices in one shape, so that each measure is written once for both."""

import numpy as np
import pandas as pd

from surveys.export import split_answers
from surveys.models import Study


def answer_rows(study: Study, pages: pd.DataFrame) -> pd.DataFrame:
    """One row per answer on these pages.

    `subject` numbers what was judged: an output or a pair, on one criterion. `value` is the
    answer from 0 to 1, the same whichever way a pair was shown. `button` is what was pressed.
    `lean` sums, over a page, to how much its first output was preferred to its last.
    """
    scores, choices = split_answers(study, pages)
    bounds = {criterion.name: criterion.bounds for criterion in study.spec.criteria}
    parts = [_from_scores(scores, bounds)] if len(scores) else []
    if len(choices):
        parts.append(_from_choices(choices))
    rows = pd.concat(parts, ignore_index=True) if parts else _from_choices(choices)
    rows = rows.astype({"page": int, "value": float, "button": float, "lean": float})
    rows = rows.join(pages[["item", "prompt_id", "rater_id", "excluded"]], on="page")
    rows["criterion"] = pd.factorize(rows["criterion"])[0]
    rows["subject"] = rows.groupby(["prompt_id", "systems", "criterion"], sort=False).ngroup()
    return rows.drop(columns=["systems", "prompt_id"])


def _from_scores(scores: pd.DataFrame, bounds: dict[str, tuple[int, int]]) -> pd.DataFrame:
    codes, names = pd.factorize(scores["criterion"])
    low, high = np.array([bounds[name] for name in names])[codes].T
    value = (scores["score"].astype(float) - low) / (high - low)
    last = scores.groupby("page")["position"].transform("max")
    side = (scores["position"] == 1).astype(int) - (scores["position"] == last)
    return scores[["page", "criterion"]].assign(
        systems=pd.factorize(scores["system"])[0],
        value=value,
        button=scores["score"],
        lean=side * value,
        confidence=np.nan,
    )


def _from_choices(choices: pd.DataFrame) -> pd.DataFrame:
    codes, names = pd.factorize(pd.concat([choices["left"], choices["right"]]))
    left, right = np.split(codes, 2)
    return choices[["page", "criterion"]].assign(
        systems=np.minimum(left, right) * len(names) + np.maximum(left, right),
        value=(1 + choices["preference"] * np.sign(right - left)) / 2,
        button=choices["preference"],
        lean=choices["preference"],
        confidence=choices["confidence"].astype(float),
    )
