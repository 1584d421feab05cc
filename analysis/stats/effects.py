"""Slopes and correlations, for checking what else moves the ratings."""

from collections.abc import Sequence

import numpy as np

from analysis.stats.arrays import Codes, Floats, means, midranks
from analysis.stats.clustered import Estimate, Term, clustered_estimate


def slope(
    x: Floats, y: Floats, *, within: Sequence[Codes], prompt: Codes, rater: Codes | None
) -> Estimate | None:
    """The least-squares slope of y on x with a fixed effect for each grouping in `within`.

    None if x does not vary within those groups, so that its effect cannot be told from theirs.
    """
    total = float(x.var()) * len(x)
    x, y = _residual(x, within), _residual(y, within)
    spread = float(x @ x)
    if total == 0 or spread < 1e-6 * total:
        return None
    value = float(x @ y) / spread
    term = Term(x * (y - value * x) / spread, x**2 / spread, prompt, rater)
    return clustered_estimate(value, [term])


def spearman(first: Floats, second: Floats) -> float | None:
    """On the rows where both are known. None if there are under three, or either is constant."""
    known = ~(np.isnan(first) | np.isnan(second))
    if known.sum() < 3:
        return None
    x, y = (midranks(side[known])[0] - (known.sum() + 1) / 2 for side in (first, second))
    scale = float(np.sqrt((x @ x) * (y @ y)))
    return float(x @ y) / scale if scale else None


def _residual(values: Floats, groupings: Sequence[Codes]) -> Floats:
    """Subtract group means in turn until they are gone."""
    tolerance = 1e-6 * float(values.std())
    for _ in range(50):
        before = values
        for codes in groupings:
            values = values - means(codes, values)[codes]
        if len(groupings) == 1 or np.abs(values - before).max() <= tolerance:
            break
    return values
