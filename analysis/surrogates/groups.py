"""Find groups of raters who want the same things, by a mixture of regressions."""

from dataclasses import dataclass

import numpy as np

from analysis.ratings import Ratings
from analysis.stats.arrays import Codes, Floats, Mask
from analysis.surrogates.regression import Moments, regress
from analysis.surrogates.sample import prepare
from analysis.surrogates.settings import FitSettings
from evalsuite.core.errors import InputError

_DEFAULTS = FitSettings()
_STARTS = 6
_STEPS = 50
_SMALLEST_GROUP = 3


def like_minded(
    ratings: Ratings, settings: FitSettings = _DEFAULTS, *, max_groups: int = 4
) -> list[tuple[str, ...]]:
    """Split raters by taste, largest group first. Each can be the `raters` of a fit.

    The number of groups is chosen by the Bayesian information criterion, so raters who differ
    only by chance, in leniency or in how much of the scale they use stay in one group.
    """
    prepared = prepare(ratings, settings)
    tastes, names = [], None
    for sample in prepared.samples.values():
        chosen = sample.take(sample.chosen)
        if chosen.rater is None:
            raise InputError("These ratings have no rater ids, so raters cannot be grouped.")
        names = chosen.rater.names
        tastes.append(_Tastes.of(Moments.of(chosen.values, chosen.rater.codes, len(names))))
    informative = np.any([taste.freedom > 0 for taste in tastes], axis=0)
    if names is None or not informative.any():
        raise InputError("No rater's scores vary, so there are no tastes to group.")

    tastes = [taste.take(informative) for taste in tastes if taste.freedom.any()]
    raters = int(informative.sum())
    rng = np.random.default_rng(settings.seed)
    best, lowest = np.zeros(raters, dtype=np.intp), np.inf
    for groups in range(1, max(1, min(max_groups, raters // _SMALLEST_GROUP)) + 1):
        likelihood, group = max(
            (_mixture(tastes, groups, rng) for _ in range(_STARTS if groups > 1 else 1)),
            key=lambda found: found[0],
        )
        observations = np.mean([taste.freedom.sum() for taste in tastes])
        bic = groups * (len(prepared.terms) + 1) * np.log(observations) - 2 * likelihood
        if groups > 1 and (
            bic >= lowest or np.bincount(group, None, groups).min() < _SMALLEST_GROUP
        ):
            break
        best, lowest = group, bic
    members = [tuple(names[informative][best == k]) for k in np.unique(best)]
    return sorted(members, key=lambda group: (-len(group), group))


@dataclass(frozen=True)
class _Tastes:
    """One criterion's cross-products by rater, with each rater's scores standardised."""

    cross: Floats
    freedom: Floats

    @classmethod
    def of(cls, moments: Moments) -> "_Tastes":
        varies = moments.squares[-1] > 0
        freedom = np.where(varies, moments.n - 1, 0)
        scale = np.ones_like(moments.mean) * varies
        scale[-1] = np.sqrt(freedom / np.where(varies, moments.squares[-1], 1))
        return cls(moments.cross * scale * scale[:, None], freedom)

    def take(self, raters: Mask) -> "_Tastes":
        return _Tastes(self.cross[..., raters], self.freedom[raters])

    def log_likelihood(self, membership: Floats) -> Floats:
        """Of each rater under each group's refitted slopes (rater, group)."""
        n = self.freedom @ membership
        by_group = Moments(n, np.zeros((len(self.cross), len(n))), self.cross @ membership)
        slopes = regress(by_group).coefficients[1:]
        residual = np.vstack([-slopes, np.ones(len(n))])
        squares = np.tensordot(self.cross, residual[:, None] * residual, axes=([0, 1], [0, 1]))
        # One variance for all groups, or careful and careless raters of one taste would split.
        variance = max((squares * membership).sum() / n.sum(), 1e-9)
        likelihood: Floats = -(squares / variance + self.freedom[:, None] * np.log(variance)) / 2
        return likelihood


def _mixture(tastes: list[_Tastes], groups: int, rng: np.random.Generator) -> tuple[float, Codes]:
    """Expectation-maximisation from a random start: the log-likelihood, and each rater's group."""
    membership = np.eye(groups)[rng.permutation(len(tastes[0].freedom)) % groups]
    previous = -np.inf
    for _ in range(_STEPS):
        # Criteria echo one another, so their evidence is averaged: a sum would count it twice.
        joint = np.mean([taste.log_likelihood(membership) for taste in tastes], axis=0)
        joint += np.log(membership.mean(axis=0) + 1e-300)
        by_rater = np.logaddexp.reduce(joint, axis=1, keepdims=True)
        membership = np.exp(joint - by_rater)
        if by_rater.sum() - previous < 1e-3:
            break
        previous = by_rater.sum()
    return float(by_rater.sum()), membership.argmax(axis=1)
