"""How far raters agree: Krippendorff's alpha with its interval, ICC and Fleiss' kappa."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from analysis.stats.arrays import Codes, Floats, crossed, distinct, means, totals
from analysis.stats.clustered import Term, clustered_estimate

Level = Literal["nominal", "ordinal", "interval"]


@dataclass(frozen=True)
class Alpha:
    """`value` is None if no unit has two ratings, or if all ratings are the same."""

    value: float | None
    low: float | None
    high: float | None
    level: Level
    #: The units with two or more ratings.
    units: int


@dataclass(frozen=True)
class Icc:
    """Shrout and Fleiss' coefficients. Those past `icc1k` need every rater on every unit."""

    icc1: float
    icc1k: float | None
    #: The typical number of ratings of a unit, whose mean the `k` forms describe.
    k: float
    icc2: float | None = None
    icc2k: float | None = None
    icc3: float | None = None
    icc3k: float | None = None


@dataclass(frozen=True)
class _Distances:
    """For each rating: its mean distance to the others of its unit, and its sum of distances to
    all ratings. `shift` is the effect on log(1 - alpha) of the ranks that it displaces."""

    within: Floats
    overall: Floats
    shift: Floats | float = 0.0


def krippendorff_alpha(
    values: Floats,
    unit: Codes,
    level: Level,
    *,
    prompt: Codes | None = None,
    rater: Codes | None = None,
    confidence: float = 0.95,
) -> Alpha:
    """Alpha, with an interval from each rating's influence on it (the infinitesimal jackknife).

    That is what resampling estimates, without the resampling. Units of one `prompt` are taken to
    be sampled together, and with `rater` the raters are taken to be a sample too.
    """
    pairable = totals(unit)[unit] > 1
    if not pairable.all():
        values, unit = values[pairable], unit[pairable]
        prompt = None if prompt is None else prompt[pairable]
        rater = None if rater is None else rater[pairable]
    n, units = len(values), distinct(unit)
    if n == 0 or values.min() == values.max():
        return Alpha(None, None, None, level, units)
    found = _DISTANCES[level](values, unit)
    observed, expected = float(found.within.sum()), float(found.overall.sum())
    disagreement = observed * (n - 1) / expected
    if disagreement < 1e-12:
        return Alpha(1.0, None, None, level, units)

    pairing = found.within / observed - 1 / n
    error = pairing + 2 / n - found.overall * (2 / expected) + found.shift
    weight, prompt = np.full(n, 1 / n), unit if prompt is None else prompt
    # A rater is one end of each of their pairs, and both ends go when the rater does.
    rater_terms = None if rater is None else [Term(error + pairing, weight, prompt, rater)]
    terms = [Term(error, weight, prompt, rater)]
    margin = clustered_estimate(0, terms, rater_terms=rater_terms).margin(confidence)
    if margin is None:
        return Alpha(1 - disagreement, None, None, level, units)
    value, centre = 1 - disagreement, disagreement
    if rater is not None:
        # Chance is measured partly between ratings by one person, which in a small panel
        # understates it. The interval is for raters in general, so it leaves those pairs out.
        others = totals(rater)[rater] - 1
        alike = float(_DISTANCES[level](values, rater).within @ others)
        centre = observed * (n - 1 - float(others.mean())) / (expected - alike)
    low, high = _fisher_interval(centre, margin, size=n / units)
    return Alpha(value, min(max(low, -1.0), value), max(high, value), level, units)


def _fisher_interval(disagreement: float, margin: float, *, size: float) -> tuple[float, float]:
    """Carry a margin on log(1 - alpha) over to Fisher's z for units of this size, on which an
    intraclass correlation is nearly normal. A negative alpha is kept clear of z's pole."""
    if disagreement > 1:
        size = min(size, 1 + 0.5 / (disagreement - 1))
    odds = size / disagreement - (size - 1)
    factor = float(np.exp(min(margin * size / (disagreement * odds), 50)))
    low, high = (1 - size / (end + size - 1) for end in (odds / factor, odds * factor))
    return low, high


def fleiss_kappa(values: Floats, unit: Codes) -> float | None:
    """None unless every unit has the same number of ratings, two or more, and some differ."""
    sizes = totals(unit)[unit]
    if not sizes.max() == sizes.min() > 1 or values.min() == values.max():
        return None
    found = _nominal(values, unit)
    return 1 - float(found.within.sum() * len(values) / found.overall.sum())


def intraclass(values: Floats, unit: Codes, rater: Codes | None = None) -> Icc | None:
    """From the units with two or more ratings; None if there are not two such, or no variation."""
    pairable = totals(unit)[unit] > 1
    values, unit = values[pairable], unit[pairable]
    n, units = len(values), distinct(unit)
    if units < 2 or values.min() == values.max():
        return None
    values = values - values.mean()
    unit_means = means(unit, values)[unit]
    between = float(unit_means @ unit_means) / (units - 1)
    within_sum = float(((values - unit_means) ** 2).sum())
    within = within_sum / (n - units)
    k = (n - float((totals(unit) ** 2).sum()) / n) / (units - 1)

    def share(error: float, total: float) -> float | None:
        return (between - error) / total if total > 1e-12 * (between + within) else None

    one_way = ((between - within) / (between + (k - 1) * within), share(within, between), k)
    rater = None if rater is None else rater[pairable]
    if rater is None or not n == units * distinct(rater) == distinct(crossed(unit, rater)):
        return Icc(*one_way)
    rater_sum = float((means(rater, values)[rater] ** 2).sum())
    error = (within_sum - rater_sum) / ((units - 1) * (k - 1))
    bias = (rater_sum / (k - 1) - error) / units
    return Icc(
        *one_way,
        icc2=share(error, between + (k - 1) * error + k * bias),
        icc2k=share(error, between + bias),
        icc3=share(error, between + (k - 1) * error),
        icc3k=share(error, between),
    )


def _categories(values: Floats) -> Codes:
    """Codes in the order of the values. Points on a rating scale need no sorting."""
    shifted = values - values.min()
    if shifted.max() < 1000:
        codes: Codes = shifted.astype(np.intp)
        if (codes == shifted).all():
            return codes
    return np.unique(values, return_inverse=True)[1]


def _nominal(values: Floats, unit: Codes) -> _Distances:
    category = _categories(values)
    size, alike = totals(unit)[unit], crossed(unit, category)
    within = (size - totals(alike)[alike]) / np.maximum(size - 1, 1)
    return _Distances(within, len(values) - totals(category)[category])


def _interval(values: Floats, unit: Codes) -> _Distances:
    return _squared(values - values.mean(), unit)[0]


def _squared(centred: Floats, unit: Codes) -> tuple[_Distances, Floats]:
    """Squared distances, and a quarter of the slope of their sum within units in each value."""
    sizes = np.maximum(totals(unit), 2)
    scale = sizes / (sizes - 1)
    offset = centred - (totals(unit, centred) / sizes)[unit]
    pull = scale[unit] * offset
    spread = pull * offset
    within = spread + (totals(unit, spread) / sizes)[unit]
    return _Distances(within, len(centred) * centred**2 + centred @ centred), pull


def _ordinal(values: Floats, unit: Codes) -> _Distances:
    """Krippendorff's ordinal distance is the squared difference of mid-ranks."""
    category, n = _categories(values), len(values)
    counts = totals(category)
    ranks = counts.cumsum() - (counts + n) / 2
    found, pull = _squared(ranks[category], unit)
    observed = float(found.within.sum()) or 1.0
    slope = 4 * (totals(category, pull) / observed - n * counts * ranks / found.overall.sum())
    shift = slope[::-1].cumsum()[::-1] - slope / 2
    return _Distances(found.within, found.overall, shift[category])


_DISTANCES = {"nominal": _nominal, "ordinal": _ordinal, "interval": _interval}
