"""Refit every method without part of the ratings: for honest errors, and for standard errors."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.stats.arrays import Codes, Floats
from analysis.surrogates.fusion import Evidence, RaterFits, fit_methods
from analysis.surrogates.regression import Moments
from analysis.surrogates.results import HeldOut, HeldOutError
from analysis.surrogates.sample import Sample
from analysis.surrogates.settings import FitSettings, Method

#: Units are left out one at a time up to these sizes, and in `_FOLDS` parts beyond them.
_MOST_UNITS = 200
_MOST_REFITS = 100_000
_FOLDS = 10


@dataclass(frozen=True)
class Fitter:
    """Fits one criterion's sample, whole or with a part left out."""

    sample: Sample
    ratings_needed: int

    @cached_property
    def evidence(self) -> Evidence:
        return self._summarise(slice(None))

    @cached_property
    def rater_fits(self) -> RaterFits | None:
        raters, pooled = self.evidence.raters, self.evidence.pooled
        if raters is None:
            return None
        return RaterFits.of(raters, pooled, enough=raters.n >= self.ratings_needed)

    @cached_property
    def coefficients(self) -> dict[Method, Floats]:
        return fit_methods(self.evidence, self.rater_fits)

    def without(self, rows: Codes) -> dict[Method, Floats]:
        """The fit as if `rows` had not been collected: who counts, and their weights, included."""
        whole, part = self.evidence, self._summarise(rows)
        pool = whole.pool.minus(part.pool)
        everyone = pool if whole.everyone is whole.pool else whole.everyone.minus(part.everyone)
        if not (whole.raters and part.raters and self.rater_fits):
            return fit_methods(Evidence(None, pool, everyone), None)

        raters = whole.raters.minus(part.raters)
        enough = raters.n >= self.ratings_needed
        # When everyone rated just the minimum, as with ten stories, any part left out would
        # disqualify them all. Those who qualified on the whole sample then stay.
        qualified = self.rater_fits.fitted & (raters.n > 0)
        if 2 * (enough & qualified).sum() < qualified.sum():
            enough = qualified
        rest = Evidence(raters, pool, everyone)
        found = fit_methods(rest, RaterFits.of(raters, rest.pooled, enough=enough))
        # A fusion that has nobody left to fuse knows only the mean.
        return {method: found.get(method, found["mean"]) for method in self.coefficients}

    def _summarise(self, rows: Codes | slice) -> Evidence:
        rater, chosen = self.sample.rater, self.sample.chosen[rows]
        values = np.ascontiguousarray(self.sample.values[:, rows])
        if rater is None:
            everyone = Moments.pooled(values)
            return Evidence(None, everyone, everyone)
        if chosen.all():
            raters = Moments.of(values, rater.codes[rows], len(rater.names))
            everyone = raters.merged()
            return Evidence(raters, everyone, everyone)
        raters = Moments.of(values[:, chosen], rater.codes[rows][chosen], len(rater.names))
        return Evidence(raters, raters.merged(), Moments.pooled(values))


def hold_out(fitter: Fitter, settings: FitSettings) -> HeldOut | None:
    """Predict each rating from a fit that never saw its prompt (or, with one prompt, its output).

    Ratings of one output share its features and ratings of one prompt share its difficulty, so
    leaving out single ratings would flatter every fit.
    """
    sample = fitter.sample
    chosen = sample.take(sample.chosen)
    by_prompt = settings.hold_out == "prompts" or (
        settings.hold_out == "auto" and np.count_nonzero(chosen.prompt.count()) > 1
    )
    unit = sample.prompt.codes if by_prompt else np.unique(sample.output, return_inverse=True)[1]
    units = np.flatnonzero(np.bincount(unit[sample.chosen]))
    if settings.hold_out == "none" or len(units) < 2:
        return None

    raters = len(sample.rater.names) if sample.rater else 1
    one_by_one = len(units) <= _MOST_UNITS and len(units) * raters <= _MOST_REFITS
    folds = len(units) if one_by_one else min(len(units), _FOLDS)
    methods = list(fitter.coefficients)
    predicted = np.zeros((len(methods), len(unit)))
    refits = []
    for rows in _deal(unit, units, folds, settings.seed):
        refit = np.array([*fitter.without(rows).values()])
        predicted[:, rows] = refit[:, :1] + refit[:, 1:] @ sample.values[:-1, rows]
        refits.append(refit)
    predicted, unit = predicted.compress(sample.chosen, axis=1), unit[sample.chosen]

    covariance = _jackknife(refits) + _jackknife_raters(fitter, settings.seed)
    points = _points(chosen, dict(zip(methods, predicted, strict=True)))
    within = _within_prompt_correlations(points, methods) if by_prompt else {}
    squares = np.array([np.bincount(unit, (row - chosen.values[-1]) ** 2) for row in predicted])
    squares = squares[:, units]
    errors = {
        method: _error(squares[i], squares[-1], len(unit), within.get(method))
        for i, method in enumerate(methods)
    }
    return HeldOut(
        unit="prompt" if by_prompt else "output",
        units=len(units),
        folds=folds,
        errors=errors,
        covariances=dict(zip(methods, covariance, strict=True)),
        points=points,
    )


def _deal(unit: Codes, units: Codes, folds: int, seed: int) -> Iterator[Codes]:
    """Deal `units` into folds at random, and yield each fold's rows."""
    fold_of = np.full(unit.max() + 1, -1, dtype=np.int16)
    fold_of[units] = np.random.default_rng(seed).permutation(len(units)) % folds
    fold = fold_of[unit]
    return (np.flatnonzero(fold == k) for k in range(folds))


def _jackknife(refits: list[Floats]) -> Floats:
    """The covariance of each method's coefficients (method, coefficient, coefficient)."""
    gaps = np.array(refits) - np.mean(refits, axis=0)
    covariance: Floats = np.einsum("kmi,kmj->mij", gaps, gaps) * (1 - 1 / len(refits))
    return covariance


def _jackknife_raters(fitter: Fitter, seed: int) -> Floats | float:
    """What drawing other raters would add. Named raters are the population, and add nothing."""
    rater = fitter.sample.rater
    if rater is None or not fitter.sample.chosen.all():
        return 0.0
    raters = np.flatnonzero(rater.count())
    if len(raters) < 2:
        return 0.0
    folds = _deal(rater.codes, raters, min(len(raters), _FOLDS), seed)
    return _jackknife([np.array([*fitter.without(rows).values()]) for rows in folds])


def _error(squares: Floats, of_mean: Floats, n: int, within: float | None) -> HeldOutError:
    """Compare squared errors with the plain mean's unit by unit, since units are independent."""
    from scipy.special import stdtrit  # Loading and using a surrogate need no SciPy.

    saved = of_mean - squares
    total = of_mean.sum()
    gain = saved.sum() / total
    # The standard error of a ratio of sums, by linearisation.
    standard_error = np.std(saved - gain * of_mean, ddof=1) * np.sqrt(len(saved)) / total
    margin = stdtrit(len(saved) - 1, 0.975) * standard_error
    return HeldOutError(
        rmse=float(np.sqrt(squares.sum() / n)),
        r2=float(gain),
        r2_low=float(gain - margin),
        r2_high=float(min(gain + margin, 1)),
        within_prompt_r=within,
    )


def _points(sample: Sample, predicted: dict[Method, Floats]) -> pd.DataFrame:
    outputs, first, output, n = np.unique(
        sample.output, return_index=True, return_inverse=True, return_counts=True
    )
    return pd.DataFrame(
        {
            "prompt": pd.Categorical.from_codes(sample.prompt.codes[first], sample.prompt.names),
            "system": pd.Categorical.from_codes(sample.system.codes[first], sample.system.names),
            "n": n,
            "observed": np.bincount(output, sample.values[-1], len(outputs)) / n,
            **{str(method): values[first] for method, values in predicted.items()},
        }
    )


def _within_prompt_correlations(points: pd.DataFrame, methods: list[Method]) -> dict[Method, float]:
    """Choosing among a prompt's outputs gains nothing from knowing which prompts are easy."""
    scores = points[["observed", *methods]]
    gaps = scores - scores.groupby(points["prompt"], observed=True).transform("mean")
    products = (gaps.T @ gaps).to_numpy()
    varies = np.diagonal(products) > 1e-20 * (scores**2).sum().to_numpy()
    return {
        method: float(products[0, i] / np.sqrt(products[0, 0] * products[i, i]))
        for i, method in enumerate(methods, start=1)
        if varies[0] and varies[i]
    }
