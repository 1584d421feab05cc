"""From one regression per rater to one predictor: the published fusion, and its rivals.

The fusion is Eqs. 6-8 of Wang, Bui, Petraki and Abbass, "Human-Guided Evolutionary Story
Narration", IEEE Access, 2018.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np

from analysis.stats.arrays import Floats, Mask
from analysis.surrogates.regression import Moments, Regressions, regress
from analysis.surrogates.settings import Method

#: The shrunk fit adds this many of the pool's ratings to each rater's, per coefficient, which
#: steadies those who gave few.
BORROWED_PER_COEFFICIENT = 4
_EQUAL_R2 = 1e-9


class Skip(IntEnum):
    """Why a rater has no regression of their own."""

    NO = 0
    TOO_FEW = 1
    CONSTANT = 2
    NO_RESIDUAL = 3
    SAME_FEATURES = 4


@dataclass(frozen=True)
class RaterFits:
    regressions: Regressions
    skip: np.typing.NDArray[np.int64]
    #: Eq. 7, and 0 for those skipped.
    weights: Floats

    @classmethod
    def of(cls, raters: Moments, pooled: Regressions, *, enough: Mask) -> Self:
        """Fit each rater, and weigh those who have `enough` ratings and a meaningful R²."""
        regressions = regress(raters, within=pooled)
        rank = regressions.rank
        skip = np.select(
            [~enough, raters.squares[-1] == 0, rank == 1, raters.n <= rank],
            [Skip.TOO_FEW, Skip.CONSTANT, Skip.SAME_FEATURES, Skip.NO_RESIDUAL],
        )
        weights = np.zeros(len(skip))
        if (fitted := skip == Skip.NO).any():
            r2 = regressions.r2[fitted]
            spread = np.ptp(r2)
            weights[fitted] = (r2 - r2.min()) / spread if spread > _EQUAL_R2 else 1
        return cls(regressions, skip, weights)

    @property
    def fitted(self) -> Mask:
        return np.equal(self.skip, Skip.NO)

    def reasons(self, ratings_needed: int) -> np.typing.NDArray[np.object_]:
        """Why each rater is skipped, or None."""
        reasons = {
            Skip.TOO_FEW: f"fewer than {ratings_needed} ratings",
            Skip.CONSTANT: "constant scores",
            Skip.NO_RESIDUAL: "no more ratings than coefficients",
            Skip.SAME_FEATURES: "constant features",
        }
        return np.array([reasons.get(skip) for skip in Skip], dtype=object)[self.skip]


@dataclass(frozen=True)
class Evidence:
    """All that the fits need to know of one criterion's ratings."""

    #: Each rater whose taste is modelled, or None where raters are unknown.
    raters: Moments | None
    #: Their ratings together.
    pool: Moments
    #: Those and the ratings of all other raters.
    everyone: Moments

    @cached_property
    def pooled(self) -> Regressions:
        return regress(self.pool)


def fit_methods(evidence: Evidence, fits: RaterFits | None) -> dict[Method, Floats]:
    """The coefficients, intercept first, of each method that these ratings allow."""
    found: dict[Method, Floats] = {}
    if fits and fits.fitted.any():
        coefficients = fits.regressions.coefficients
        found["fused"] = coefficients @ fits.weights / fits.weights.sum()
        found["equal"] = coefficients @ fits.fitted / fits.fitted.sum()

    pool = evidence.pool
    found["pooled"] = evidence.pooled.coefficients[:, 0]
    if evidence.raters is not None:
        present = evidence.raters.n > 0
        prior = evidence.everyone.resized(BORROWED_PER_COEFFICIENT * len(pool.mean))
        shrunk = regress(evidence.raters.plus(prior))
        found["shrunk"] = shrunk.coefficients @ present / present.sum()
    found["mean"] = np.append(pool.mean[-1], np.zeros(len(pool.mean) - 1))
    return found
