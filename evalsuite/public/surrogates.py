"""Surrogates in a notebook or a script, with no database and no settings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from analysis import surrogates
from analysis.importers import ReadOptions, read_ratings
from analysis.surrogates import FitSettings, Surrogate, fit_raters, load_surrogate
from analysis.surrogates.feature_files import with_feature_table
from analysis.surrogates.settings import HoldOut, MethodChoice, Normalisation

__all__ = ["Surrogate", "fit_raters", "fit_surrogate", "load_surrogate"]

_Table = pd.DataFrame | Path | str


def fit_surrogate(
    ratings: _Table | Sequence[_Table],
    features: _Table | Sequence[str] | None = None,
    *,
    criteria: Sequence[str] = (),
    method: MethodChoice | None = None,
    min_ratings: int | None = None,
    quadratic: bool = False,
    raters: Sequence[str] = (),
    group: int | None = None,
    reference: str | None = None,
    normalise: Normalisation | None = None,
    hold_out: HoldOut = "auto",
    seed: int = 0,
    **reading: Any,
) -> Surrogate:
    """Fit a regression per rater and criterion, fuse them, and check them on held-out ratings.

    Args:
        ratings: A data frame or a file, or a list of them, as `analyze` takes.
        features: A table with `system`, `prompt` and a numeric column per feature; or a list
            of names, each a column of `ratings` or a built-in text feature. By default the
            numeric columns that describe outputs or, with none, the built-in features.
        criteria: The criteria to fit. By default all.
        method: `fused` (the default), `equal`, `pooled`, `shrunk`, or `best` by held-out error.
        min_ratings: What a rater needs. By default 10, and twice the number of coefficients.
        quadratic: Add each feature's square.
        raters: Model only these raters' taste.
        group: Model only this group of like-minded raters. The largest is 1.
        reference: The system whose score anchors each rater's scale.
        normalise: `divide` by the reference's score (the default) or `subtract` it.
        hold_out: `prompts`, `outputs`, or `none` to skip the check.
        seed: Deals prompts into folds, where there are too many to leave out one by one.
        **reading: How to read `ratings`, as for `analyze`: `rater="worker"`, `score=[...]`.
    """
    options = ReadOptions(**reading)
    found = read_ratings(ratings, options)
    if isinstance(features, _Table):
        found, features = with_feature_table(found, features, options), None
    settings = FitSettings(
        features=_names(features),
        criteria=_names(criteria),
        method=method,
        min_ratings=min_ratings,
        quadratic=quadratic,
        raters=_names(raters),
        group=group,
        reference=reference,
        normalise=normalise,
        hold_out=hold_out,
        seed=seed,
    )
    return surrogates.fit_surrogate(found, settings)


def _names(given: Sequence[str] | None) -> tuple[str, ...]:
    if given is None:
        return ()
    return (given,) if isinstance(given, str) else tuple(map(str, given))
