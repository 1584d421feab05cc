"""Prediction-powered inference: people's mean answer, sharpened by a model that rated more prompts.

The estimate is people's mean on their sample, plus a weight times the gap between the model's
mean on all prompts and on that sample. The model's own bias cancels. The weight is tuned as in
PPI++ (Angelopoulos, Duchi and Zrnic, 2023), so a model that knows nothing gets none.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt

import numpy as np

from analysis.stats.arrays import Codes, Floats, means, totals
from analysis.stats.clustered import Estimate, clustered_estimate, mean_term
from analysis.stats.compare import Sample, sampled_raters

#: With fewer prompts rated by people, nothing is estimated.
MIN_PROMPTS = 5


@dataclass(frozen=True)
class Target:
    """A mean to estimate: of one sample's answers, or of the sum of two on the same prompts."""

    sides: Sequence[Sample]
    #: The model's value for each prompt code; NaN where it gave none.
    model: Floats

    @cached_property
    def labelled(self) -> Codes:
        return np.flatnonzero(totals(self.sides[0].prompt))

    @cached_property
    def human(self) -> Floats:
        """People's mean on each labelled prompt."""
        per_side = [means(side.prompt, side.score)[self.labelled] for side in self.sides]
        return sum(per_side[1:], per_side[0])

    @cached_property
    def predicted(self) -> Floats:
        """The model's values, less their mean. That mean stands in for any it did not give."""
        known = ~np.isnan(self.model)
        centred: Floats = np.where(known, self.model - self.model[known].mean(), 0.0)
        return centred

    @cached_property
    def prompts(self) -> int:
        return len(np.union1d(self.labelled, np.flatnonzero(~np.isnan(self.model))))

    @property
    def usable(self) -> bool:
        return len(self.labelled) >= MIN_PROMPTS and not np.isnan(self.model).all()

    @cached_property
    def people_alone(self) -> Estimate:
        return _mean(self.sides)


@dataclass(frozen=True)
class Weight:
    value: float
    #: The degrees of freedom that it was fitted on.
    df: int


def difference_target(first: Sample, second: Sample, model: Floats) -> Target:
    """The first system's scores less the second's, on the prompts where people rated both."""
    both = (totals(first.prompt, size=len(model)) > 0) & (
        totals(second.prompt, size=len(model)) > 0
    )
    negated = replace(second, score=-second.score)
    return Target([side.where(both[side.prompt]) for side in (first, negated)], model)


def tune(targets: Sequence[Target]) -> Weight:
    """One slope of people on the model for all targets, since each alone would give a noisy one."""
    product = square = 0.0
    for target in targets:
        predicted = target.predicted[target.labelled]
        predicted = predicted - predicted.mean()
        product += float(predicted @ target.human)
        square += float(predicted @ predicted)
    df = sum(len(target.labelled) - 1 for target in targets)
    return Weight(max(product / square, 0.0) if square > 1e-12 else 0.0, df)


def corrected(target: Target, weight: Weight) -> Estimate:
    """People's sample must be a random one of the prompts."""
    alone = target.people_alone
    if weight.value == 0 or len(target.labelled) == target.prompts:
        return alone
    first, *others = target.sides
    shifted = first.score - weight.value * target.predicted[first.prompt]
    residual = _mean([replace(first, score=shifted), *others])
    if alone.se is None or alone.df is None:
        return Estimate(residual.value)
    # The weight was fitted to these answers: they look closer to it than they are, and it errs.
    fitted = (weight.df / (weight.df - 1)) * (1 + 1 / (weight.df - 2))
    share = len(target.labelled) / target.prompts
    variance = (1 - share) * fitted * (residual.se or 0) ** 2 + share * alone.se**2
    return Estimate(residual.value, sqrt(variance), min(alone.df, residual.df or alone.df))


def sample_bias(target: Target) -> float:
    """How many standard errors the model puts people's prompts from a random sample of them."""
    n, total = len(target.labelled), target.prompts
    spread = float(target.predicted @ target.predicted) / (total - 1) * (1 / n - 1 / total)
    return float(target.predicted[target.labelled].mean()) / sqrt(spread) if spread > 1e-24 else 0


def _mean(sides: Sequence[Sample]) -> Estimate:
    """Each prompt counts once, however many people rated it."""
    aware = all(sampled_raters(side.rater) is not None for side in sides)
    values, terms = zip(
        *(
            mean_term(s.score, 1 / totals(s.prompt)[s.prompt], s.prompt, s.rater if aware else None)
            for s in sides
        ),
        strict=True,
    )
    return clustered_estimate(sum(values), terms)
