"""Array types and the small steps that several statistics share."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
#: Labels numbered from 0, such as prompts or raters. Numbers may be skipped.
Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]

# Powers of ten for decimals, and a multiple of 1 to 10 for means of a few whole scores.
_SCALES = (1, 10, 100, 2520, *(10**power for power in range(3, 10)))


def totals(codes: Codes, values: Floats | None = None, size: int = 0) -> Floats:
    """The sum of `values` for each code, or the count of each code."""
    return np.bincount(codes, values, size).astype(np.float64, copy=False)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """`top / bottom`, and 0 where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom != 0)


def means(codes: Codes, values: Floats, size: int = 0) -> Floats:
    return ratio(totals(codes, values, size), totals(codes, size=size))


def compact(codes: Codes) -> Codes:
    """The same grouping, renumbered if the codes are too large to index an array with."""
    if codes.max(initial=0) <= 8 * len(codes):
        return codes
    return np.unique(codes, return_inverse=True)[1]


def crossed(first: Codes, second: Codes) -> Codes:
    """A code for each combination of two codes."""
    return compact(first * (second.max(initial=0) + 1) + second)


def groups(codes: Codes) -> dict[int, Codes]:
    """The rows that have each code, in the order of the codes."""
    order = np.argsort(codes, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    return {int(codes[rows[0]]): rows for rows in parts if len(rows)}


def distinct(codes: Codes) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def midranks(values: Floats) -> tuple[Floats, Floats]:
    """Ranks from 1, tied values sharing their mean rank, and the size of each group of ties."""
    _, group, counts = np.unique(values, return_inverse=True, return_counts=True)
    sizes = counts.astype(np.float64)
    return (sizes.cumsum() - (sizes - 1) / 2)[group], sizes


def whole_numbers(scores: Floats) -> tuple[Floats, float]:
    """Scores times a factor that makes them all whole, and that factor.

    Sums of whole numbers are exact, so that 11/3 - 10/3 and 5/3 - 4/3 can be found equal. Scores
    with no short exact form keep twelve significant digits.
    """
    for scale in _SCALES:
        scaled = scores * scale
        rounded = np.rint(scaled)
        if (np.abs(scaled - rounded) <= 1e-13 * np.abs(scaled)).all():
            return rounded, float(scale)
    factor = 10.0 ** min(300, 11 - int(np.floor(np.log10(np.abs(scores).max()))))
    return np.rint(scores * factor), factor


def rejoined(values: Floats, whole: Floats) -> Floats:
    """Means or differences of `whole` numbers, with any ties that their rounding split made good.

    Only scores with no short exact form are rounded, each by up to half a unit in 10¹¹ or more.
    """
    if np.abs(whole).max() < 1e11:
        return values
    sizes, at = np.unique(np.append(np.abs(values), 0), return_inverse=True)
    starts = np.append(True, np.diff(sizes) > 2)
    joined: Floats = np.sign(values) * sizes[starts][starts.cumsum() - 1][at[:-1]]
    return joined
