"""What a fit found for one criterion."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from analysis.stats.arrays import Floats
from analysis.surrogates.features import INTERCEPT, SQUARED, feature_of, term_values
from analysis.surrogates.settings import METHOD_NAMES, Method, MethodChoice
from evalsuite.core.errors import InputError, listing, suggestion

Verdict = Literal["loses", "unclear", "wins", "unchecked"]

# A fit whose features never vary is the mean again, but for rounding.
_NO_GAIN = 1e-9


@dataclass(frozen=True)
class HeldOutError:
    rmse: float
    #: The share of the plain mean's squared error that the fit removes, with a 95% interval.
    r2: float
    r2_low: float
    r2_high: float
    #: The correlation of predicted with observed scores among the outputs of one prompt.
    within_prompt_r: float | None = None

    @property
    def verdict(self) -> Verdict:
        if self.r2 <= _NO_GAIN:
            return "loses"
        return "wins" if self.r2_low > 0 else "unclear"


@dataclass(frozen=True, eq=False)
class HeldOut:
    unit: Literal["prompt", "output"]
    units: int
    folds: int
    errors: dict[Method, HeldOutError]
    #: Of each method's coefficients, by a jackknife over the units plus one over the raters.
    covariances: dict[Method, Floats]
    #: Per output: `prompt`, `system`, `n`, `observed`, and each method's held-out prediction.
    #: A surrogate file does not keep these.
    points: pd.DataFrame | None = None

    @property
    def scheme(self) -> str:
        if self.folds == self.units:
            return f"leaving out each of {self.units} {self.unit}s in turn"
        return f"leaving out {self.units:,} {self.unit}s in {self.folds} folds"


@dataclass(frozen=True, eq=False)
class CriterionFit:
    """One criterion's predictor. Only `coefficients` is known of a hand-written one."""

    #: `intercept`, then a slope per term. The term `x^2` is the square of the feature `x`.
    coefficients: dict[str, float]
    method: Method | None = None
    #: The coefficients of every method, the one in use included.
    fits: dict[Method, dict[str, float]] = field(default_factory=dict)
    n: int | None = None
    #: By rater: `n`, `rank`, `r2`, `weight` and, where scores are normalised, `reference_score`.
    raters: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: By rater, in the same order: their own coefficients.
    rater_coefficients: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: The standard deviation of each coefficient among raters, which the fusion hides.
    spread: dict[str, float] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    held_out: HeldOut | None = None
    #: The lowest and highest value of each feature among the rated outputs.
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    rank: int | None = None
    condition_number: float | None = None
    #: Terms whose slopes the ratings cannot tell apart. Their joint effect is still right.
    unidentified: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def terms(self) -> list[str]:
        return [name for name in self.coefficients if name != INTERCEPT]

    @property
    def features(self) -> list[str]:
        return list(dict.fromkeys(map(feature_of, self.terms)))

    @property
    def error(self) -> HeldOutError | None:
        return self.held_out.errors.get(self.method) if self.held_out and self.method else None

    @property
    def verdict(self) -> Verdict:
        """Against the plain mean: `unclear` is ahead of it, by less than chance could explain."""
        return self.error.verdict if self.error else "unchecked"

    @property
    def best(self) -> Method | None:
        """The method of lowest held-out error, the mean aside."""
        errors = self.held_out.errors if self.held_out else {}
        rivals = [method for method in errors if method != "mean"]
        return min(rivals, key=lambda method: errors[method].rmse, default=None)

    @property
    def winner(self) -> Method | None:
        """`best`, if it beats the mean."""
        if self.held_out and self.best and self.held_out.errors[self.best].verdict != "loses":
            return self.best
        return None

    @property
    def covariance(self) -> Floats | None:
        return self.held_out.covariances.get(self.method) if self.held_out and self.method else None

    def using(self, choice: MethodChoice) -> "CriterionFit":
        """The same fit, predicting by another method."""
        method = self.best if choice == "best" else choice
        if method is None:
            raise InputError("This fit has no held-out errors by which to choose the best.")
        if method not in self.fits:
            known = [name for name in self.fits if name != "mean"]
            raise InputError(
                f"This surrogate has no {METHOD_NAMES.get(method, repr(method))}. "
                + (suggestion(method, known) if known else "Use it as it was written.")
            )
        return replace(self, method=method, coefficients=self.fits[method])

    def polynomial(self, features: Sequence[str]) -> tuple[float, Floats, Floats]:
        """The intercept, and the slopes of `features` and of their squares, 0 where absent."""
        if unknown := [name for name in self.features if name not in features]:
            raise InputError(
                f"The surrogate uses {listing(unknown)}, but only {listing(features)} can be "
                "measured here. Fit it on those features."
            )
        slope = self.coefficients.get
        return (
            slope(INTERCEPT, 0.0),
            np.array([slope(name, 0.0) for name in features]),
            np.array([slope(name + SQUARED, 0.0) for name in features]),
        )

    def predict(self, features: pd.DataFrame) -> Floats:
        scores: Floats = np.array([*self.coefficients.values()]) @ self._design(features)
        return scores

    def standard_error(self, features: pd.DataFrame) -> Floats:
        if self.covariance is None:
            return np.full(len(features), np.nan)
        design = self._design(features)
        variance: Floats = (design * (self.covariance @ design)).sum(axis=0)
        return np.sqrt(np.maximum(variance, 0))

    def _design(self, features: pd.DataFrame) -> Floats:
        return np.vstack([np.ones(len(features)), term_values(features, self.terms)])
