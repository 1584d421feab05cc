"""Least squares for many groups at once, from their sums of squares.

Rows are read once. Leaving some out, or pooling groups, is then arithmetic on small matrices.
The group is the last axis throughout, so that each step is one long vector operation.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import isqrt
from typing import Self

import numpy as np

from analysis.stats.arrays import Codes, Floats, Mask, ratio
from evalsuite.core.errors import InputError

#: A refit holds a few arrays of this many numbers: about 1.5 GB in all.
MAX_PRODUCTS = 25_000_000
# A sum of squares this small beside the one it came from is rounding error.
_NEGLIGIBLE = 1e-11
# This many rows stay in the processor's cache while their products are taken.
_BLOCK = 16_384


@dataclass(frozen=True)
class Moments:
    """Counts, means and centred cross-products. The variables are the terms, then the score."""

    n: Floats  # group
    mean: Floats  # variable, group
    cross: Floats  # variable, variable, group

    @classmethod
    def of(cls, values: Floats, group: Codes, groups: int) -> Self:
        """Summarise `values` (variable, row) by `group`."""
        if groups * len(values) ** 2 > MAX_PRODUCTS:
            raise InputError(
                f"With {groups:,} raters, the limit is {isqrt(MAX_PRODUCTS // groups) - 1} terms, "
                f"and there are {len(values) - 1}. Name the features to use."
            )
        n = np.bincount(group, minlength=groups).astype(float)
        mean = np.array([np.bincount(group, row, groups) for row in values]) / np.maximum(n, 1)
        cross = np.zeros((len(values), len(values), groups))
        pairs = list(combinations_with_replacement(range(len(values)), 2))
        for start in range(0, len(group), _BLOCK):
            block = group[start : start + _BLOCK]
            centred = values[:, start : start + _BLOCK] - mean.take(block, axis=1)
            for i, j in pairs:
                np.add.at(cross[i, j], block, centred[i] * centred[j])
        for i, j in pairs:
            cross[j, i] = cross[i, j]
        return cls._tidied(n, mean, cross)

    @classmethod
    def pooled(cls, values: Floats) -> Self:
        """Summarise all rows as one group."""
        n = np.array([float(values.shape[1])])
        mean = ratio(values.sum(axis=1, keepdims=True), n)
        centred = values - mean
        return cls._tidied(n, mean, (centred @ centred.T)[..., None])

    @classmethod
    def _tidied(cls, n: Floats, mean: Floats, cross: Floats) -> Self:
        return cls(n, mean, _flatten_constants(cross, floor=n * (_NEGLIGIBLE * mean) ** 2))

    def merged(self) -> Self:
        """All groups as one."""
        n = self.n.sum(keepdims=True)
        mean = ratio(self.mean @ self.n, n)[:, None]
        gaps = self.mean - mean
        return self._tidied(n, mean, (self.cross.sum(axis=2) + (gaps * self.n) @ gaps.T)[..., None])

    @property
    def squares(self) -> Floats:
        return np.diagonal(self.cross).T

    def plus(self, other: "Moments") -> "Moments":
        """As if each group also had `other`'s rows (Chan, Golub and LeVeque's update)."""
        n = self.n + other.n
        gap = other.mean - self.mean
        step = gap * ratio(other.n, n)
        between = (gap * self.n)[:, None] * step
        return Moments(n, self.mean + step, self.cross + other.cross + between)

    def minus(self, part: "Moments") -> "Moments":
        """As if the rows in `part` had never been there."""
        rest = self.plus(Moments(-part.n, part.mean, -part.cross))
        floor = np.where(rest.n > 1, _NEGLIGIBLE * self.squares, np.inf)
        return Moments(rest.n, rest.mean, _flatten_constants(rest.cross, floor=floor))

    def resized(self, n: float) -> "Moments":
        """The same distribution, counting for `n` rows."""
        return Moments(np.full_like(self.n, n), self.mean, self.cross * (n / self.n))


def _flatten_constants(cross: Floats, *, floor: Floats) -> Floats:
    """Make constant variables exactly constant: the mean of 0.1, 0.1 and 0.1 is not 0.1."""
    varies = floor < np.diagonal(cross).T
    if not varies.all():
        cross *= varies[:, None] & varies
    return cross


@dataclass(frozen=True)
class Regressions:
    coefficients: Floats  # intercept then slopes, group
    r2: Floats  # 0 where the scores are constant
    #: Terms that no earlier terms determine (term, group).
    independent: Mask
    #: Terms that are constant, or that move in step with others (term, group).
    unidentified: Mask

    @property
    def rank(self) -> Codes:
        """Of each group's design, the intercept included."""
        rank: Codes = np.count_nonzero(self.independent, axis=0) + 1
        return rank


def regress(moments: Moments, *, within: Regressions | None = None) -> Regressions:
    """One ordinary least-squares fit per group. Slopes that are not unique are of least norm.

    Terms that all rows together (`within`) cannot tell apart are not tried again in a group.
    """
    terms = len(moments.mean) - 1
    tried = range(terms) if within is None else np.flatnonzero(within.independent).tolist()
    reduced, independent = _eliminate(moments.cross, tried)
    slopes = reduced[:-1, -1] * independent
    unidentified = ~independent
    # A constant term has a slope of 0 already. Terms in step with others must share theirs.
    if (tied := (unidentified & (moments.squares[:-1] > 0)).any(axis=0)).any():
        null = _null_space(reduced[..., tied], independent[:, tied], moments.squares[:-1, tied])
        excess = null @ (np.linalg.pinv(null) @ slopes.T[tied, :, None])
        slopes[:, tied] -= excess[..., 0].T
        unidentified[:, tied] = np.count_nonzero(null, axis=2).T > 0
    intercept = moments.mean[-1] - (slopes * moments.mean[:-1]).sum(axis=0)
    total = moments.cross[-1, -1]
    r2 = np.clip(ratio(total - reduced[-1, -1], total), 0, 1)
    return Regressions(np.vstack([intercept, slopes]), r2, independent, unidentified)


def _eliminate(cross: Floats, terms: Iterable[int]) -> tuple[Floats, Mask]:
    """Gauss-Jordan elimination on `terms`, passing over those that earlier ones determine.

    The last column ends as the slopes, above the residual sum of squares. The column of a term
    that was passed over ends as its own slopes on the earlier terms.
    """
    reduced = cross.copy()
    pivots = np.zeros((len(cross) - 1, cross.shape[-1]), dtype=bool)
    for k in terms:
        pivots[k] = reduced[k, k] > _NEGLIGIBLE * cross[k, k]
        row = reduced[k, k:] / np.where(pivots[k], reduced[k, k], np.inf)
        reduced[:, k:] -= reduced[:, k, None] * row
        reduced[k, k:] = row
    return reduced, pivots


def _null_space(reduced: Floats, independent: Mask, squares: Floats) -> Floats:
    """Changes of the slopes that change no prediction, as columns (group, term, term)."""
    on_earlier = np.triu(reduced[:-1, :-1].transpose(2, 0, 1), 1) * independent.T[:, :, None]
    matters = on_earlier**2 * squares.T[:, :, None] > _NEGLIGIBLE * squares.T[:, None]
    null: Floats = (np.eye(len(squares)) - on_earlier * matters) * ~independent.T[:, None]
    return null


def condition_number(pool: Moments, fit: Regressions) -> float:
    """Of the centred, standardised terms that are independent. Past about 30, slopes are shaky."""
    kept = np.flatnonzero(fit.independent)
    cross = pool.cross[..., 0][np.ix_(kept, kept)]
    scale = np.sqrt(np.diagonal(cross))
    return float(np.sqrt(np.linalg.cond(cross / np.outer(scale, scale))))
