"""The linear mixed model score ~ system + (1 | rater) + (1 | prompt), as lme4 and lmerTest fit it.

The factor with more levels is eliminated in closed form, which leaves one Cholesky factorisation,
of the size of the other factor, for each trial of the variances.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import log, pi

import numpy as np
from scipy.sparse import csr_array, hstack, vstack
from scipy.special import chdtrc

from analysis.stats.arrays import Codes, Floats, distinct, totals
from analysis.stats.clustered import Estimate

_STEP = 2e-3
_MAX_RATIO = 1e7


@dataclass(frozen=True)
class MixedFit:
    #: The first system's mean, then each other system's difference from it.
    fixed: list[Estimate]
    #: By factor, and "residual".
    variances: dict[str, float]
    reml_criterion: float
    #: The likelihood-ratio test of any difference among the systems.
    chi2: float
    p: float


@dataclass(frozen=True)
class _Profile:
    """What remains once the random effects are integrated out, for a residual variance of 1."""

    log_determinant: float
    #: Generalised cross-products of the system indicators and, last, the scores.
    products: Floats

    def pooled(self) -> "_Profile":
        """The same, with one mean for all systems."""
        merge = np.zeros((len(self.products), 2))
        merge[:-1, 0] = merge[-1, 1] = 1
        return _Profile(self.log_determinant, merge.T @ self.products @ merge)

    def deviance(self, n: int, *, reml: bool, variance: float | None = None) -> float:
        pivots = np.diag(np.linalg.cholesky(self.products)) ** 2
        df = n - (len(pivots) - 1) * reml
        variance = variance or float(pivots[-1]) / df
        fixed = float(np.log(pivots[:-1]).sum()) if reml else 0.0
        return (
            self.log_determinant
            + fixed
            + df * log(2 * pi * variance)
            + float(pivots[-1]) / variance
        )


class _Design:
    """Cross-products that do not depend on the variances. Factors come largest first."""

    def __init__(self, score: Floats, system: Codes, factors: list[Codes]) -> None:
        large, *small = (_indicators(codes) for codes in factors)
        columns = csr_array(hstack([*small, _indicators(system), csr_array(score[:, None])]))
        self.levels = sum(each.shape[1] for each in small)
        self.products = (columns.T @ columns).toarray()
        sums, sizes = csr_array(large.T @ columns), large.sum(axis=0)
        # Levels with equally many scores get equal weights, so their products are summed once.
        self.sizes, self.repeats = np.unique(sizes, return_counts=True)
        alike = (sums[np.flatnonzero(sizes == size)] for size in self.sizes)
        self.by_size = vstack([(part.T @ part).reshape((1, -1)) for part in alike], "csr").T

    def profile(self, ratios: Floats) -> _Profile:
        """`ratios` are the factors' variances over the residual's."""
        inflation = 1 + ratios[0] * self.sizes
        matrix = self.products - (self.by_size @ (ratios[0] / inflation)).reshape(
            self.products.shape
        )
        m = self.levels
        matrix[:m] *= np.sqrt(ratios[-1])
        matrix[:, :m] *= np.sqrt(ratios[-1])
        matrix[range(m), range(m)] += 1
        root = np.linalg.cholesky(matrix)
        determinant = self.repeats @ np.log(inflation) + 2 * np.log(np.diag(root)[:m]).sum()
        return _Profile(float(determinant), root[m:, m:] @ root[m:, m:].T)


def fit_mixed(score: Floats, system: Codes, factors: Mapping[str, Codes]) -> MixedFit | None:
    """Fit by REML, with one or two crossed factors and Satterthwaite's degrees of freedom.

    A factor with one level, or a level for each score, is left out. None if no factor is left or
    the model fits the scores perfectly.
    """
    n, k = len(score), distinct(system)
    levels = {name: distinct(codes) for name, codes in factors.items()}
    names = sorted((name for name in factors if 1 < levels[name] < n), key=lambda x: -levels[x])
    if not names or k < 2 or n < k + 2 or score.min() == score.max():
        return None
    design = _Design(score - score.mean(), system, [factors[name] for name in names])
    sizes = np.array([n / levels[name] for name in names])
    try:
        ratios, criterion = _minimise(lambda r: design.profile(r).deviance(n, reml=True), sizes)
        full = _minimise(lambda r: design.profile(r).deviance(n, reml=False), sizes, ratios)[1]
        null = _minimise(
            lambda r: design.profile(r).pooled().deviance(n, reml=False), sizes, ratios
        )
        residual = float(np.linalg.cholesky(design.profile(ratios).products)[-1, -1] ** 2) / (n - k)
        if ratios.max() > _MAX_RATIO / 100 or residual < 1e-9 * score.var():
            return None
        fixed = _fixed_effects(design, ratios, residual, n, float(score.mean()))
    except np.linalg.LinAlgError:
        return None
    variances = dict(zip(names, (ratios * residual).tolist(), strict=True))
    chi2 = max(null[1] - full, 0.0)
    return MixedFit(
        fixed, variances | {"residual": residual}, criterion, chi2, float(chdtrc(k - 1, chi2))
    )


def _indicators(codes: Codes) -> csr_array:
    dense = np.cumsum(totals(codes) > 0)[codes] - 1
    return csr_array((np.ones(len(codes)), dense, np.arange(len(codes) + 1)))


def _minimise(
    deviance: Callable[[Floats], float], sizes: Floats, start: Floats | None = None
) -> tuple[Floats, float]:
    """Search on log(1 + size * ratio), which is well scaled and still reaches zero."""
    from scipy.optimize import Bounds, minimize  # Slow to load, and only scores need it.

    def at(point: Floats) -> float:
        return deviance(np.expm1(point) / sizes)

    found = minimize(
        at,
        np.ones(len(sizes)) if start is None else np.log1p(start * sizes),
        method="L-BFGS-B",
        jac="3-point",
        bounds=Bounds(np.zeros(len(sizes)), np.log(_MAX_RATIO * sizes)),
        options={"ftol": 1e-13, "gtol": 1e-5, "maxiter": 60},
    )
    return np.expm1(found.x) / sizes, float(found.fun)


def _fixed_effects(
    design: _Design, ratios: Floats, residual: float, n: int, centre: float
) -> list[Estimate]:
    products = design.profile(ratios).products
    contrasts = np.eye(len(products) - 1)
    contrasts[1:, 0] = -1
    values = contrasts @ np.linalg.solve(products[:-1, :-1], products[:-1, -1])
    values[0] += centre

    def nudged(logs: Floats) -> tuple[float, Floats]:
        """The deviance and the effects' variances, with the parameters scaled by exp(logs)."""
        profile = design.profile(ratios * np.exp(logs[:-1]))
        variance = residual * float(np.exp(logs[-1]))
        covariance = contrasts @ np.linalg.solve(profile.products[:-1, :-1], contrasts.T)
        return profile.deviance(n, reml=True, variance=variance), variance * np.diag(covariance)

    # A variance at zero is on the boundary, and is treated as known.
    steps = _STEP * np.eye(len(ratios) + 1)[np.append(ratios > 1e-8, True)]
    slopes = np.array([nudged(step)[1] - nudged(-step)[1] for step in steps]) / (2 * _STEP)
    curvature = np.zeros((len(steps), len(steps)))
    for i, j in combinations_with_replacement(range(len(steps)), 2):
        corners = (a * b * nudged(a * steps[i] + b * steps[j])[0] for a in (1, -1) for b in (1, -1))
        curvature[i, j] = curvature[j, i] = sum(corners) / (4 * _STEP**2)
    variances = nudged(np.zeros(len(ratios) + 1))[1]
    spread = np.abs((slopes * (np.linalg.pinv(curvature) @ slopes)).sum(axis=0))
    df = np.clip(variances**2 / np.maximum(spread, 1e-300), 1, n)
    return [Estimate(*each) for each in np.column_stack([values, variances**0.5, df]).tolist()]
