"""One regression per rater, straight from a data frame."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.surrogates.features import INTERCEPT, term_names, term_values
from analysis.surrogates.fusion import RaterFits
from analysis.surrogates.regression import Moments, regress
from analysis.surrogates.settings import FitSettings
from evalsuite.core.errors import InputError, listing, suggestion

_COLUMNS = ("n", "rank", "r2", "weight", "skipped")


def fit_raters(
    frame: pd.DataFrame,
    features: Sequence[str],
    *,
    rater: str = "rater",
    score: str = "score",
    min_ratings: int | None = None,
) -> pd.DataFrame:
    """Regress each rater's scores on the `features` columns, by ordinary least squares.

    Returns a row per rater, in order of appearance: `n`, the `rank` of their design, `r2`, the
    fusion's `weight`, why they are `skipped` if they are, `intercept`, and a slope per feature.
    Below full rank, slopes are of least norm. Rows that lack a rater, a score or a feature do
    not count.
    """
    features = term_names([features] if isinstance(features, str) else features, quadratic=False)
    _check_columns(frame, features, rater=rater, score=score)
    needed = FitSettings(min_ratings=min_ratings).ratings_needed(len(features) + 1)
    values = term_values(frame, [*features, score])
    codes, names = pd.factorize(frame[rater])
    complete = (codes >= 0) & ~np.isnan(values).any(axis=0)
    if not complete.any():
        raise InputError("No row has a rater, a score and every feature.")
    if not complete.all():
        values, codes = values.compress(complete, axis=1), codes[complete]

    moments = Moments.of(values, codes, len(names))
    fits = RaterFits.of(moments, regress(moments.merged()), enough=moments.n >= needed)
    r2, weight, *coefficients = np.where(
        fits.fitted, [fits.regressions.r2, fits.weights, *fits.regressions.coefficients], np.nan
    )
    columns = (
        moments.n.astype(int),
        fits.regressions.rank,
        r2,
        weight,
        fits.reasons(needed),
        *coefficients,
    )
    return pd.DataFrame(
        dict(zip((*_COLUMNS, INTERCEPT, *features), columns, strict=True)),
        index=pd.Index(names, name=rater),
        copy=False,
    )


def _check_columns(frame: pd.DataFrame, features: Sequence[str], *, rater: str, score: str) -> None:
    columns = frame.columns.tolist()
    for name in (rater, score, *features):
        if name not in columns:
            hint = suggestion(str(name), map(str, columns))
            raise InputError(f"The data frame has no column {name!r}. {hint}")
        if columns.count(name) > 1:
            raise InputError(f"The data frame has two columns called {name!r}. Keep one.")
    if clashes := [name for name in features if name in _COLUMNS]:
        raise InputError(f"Rename the feature {listing(clashes)}: the result has such a column.")
    if (
        "criterion" in frame
        and len(frame)
        and (frame["criterion"] != frame["criterion"].iat[0]).any()
    ):
        raise InputError("The data frame holds several criteria. Pass the rows of one at a time.")
