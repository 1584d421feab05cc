"""Standard errors that treat both the prompts and the raters as samples.

Answers on one prompt are alike, and so are answers by one rater. The variance here is the
prompt-clustered variance, plus whatever the rater-clustered variance has beyond what single
answers explain. It follows the two-way estimator of Cameron, Gelbach and Miller, with corrections
for few and unequal clusters, because a crowd often leaves most of the work to a few people.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt
from statistics import median

import numpy as np
from scipy.special import stdtr, stdtrit

from analysis.stats.arrays import Codes, Floats, crossed, ratio, totals

#: A group with this share of the weight has all of it.
WHOLE = 1 - 1e-9
# A sample of raters that understates their differences also gets too many degrees of freedom from
# Satterthwaite's formula, which errs 7% of the time at a nominal 5% with ten raters. The variance
# is raised to make up for it, most where prompts and raters matter equally. Set by simulation.
_ALLOWANCE = 2.5
# The least share of its family's typical excess that an estimate is given. Set by simulation.
BORROWED = 0.7


@dataclass(frozen=True)
class Components:
    """The two parts of a variance. The raters' excess may be negative, by chance."""

    prompts: float
    prompts_df: float
    excess: float = 0.0
    raters_df: float = 1.0

    def estimate(self, value: float) -> "Estimate":
        variance, df = self.prompts, self.prompts_df
        if self.excess > 0:
            variance += self.excess
            share = self.excess / variance
            df = 1 / ((1 - share) ** 2 / df + share**2 / self.raters_df)
            variance *= 1 + _ALLOWANCE * share * (1 - share) / sqrt(self.raters_df)
        return Estimate(value, sqrt(variance), df, self) if variance > 0 else Estimate(value)


@dataclass(frozen=True)
class Estimate:
    """A value with its t distribution. `se` is None where the data show no spread to judge by."""

    value: float
    se: float | None = None
    df: float | None = None
    components: Components | None = None

    def margin(self, level: float = 0.95) -> float | None:
        if self.se is None or self.df is None:
            return None
        return self.se * float(stdtrit(self.df, (1 + level) / 2))

    def interval(
        self, level: float = 0.95, within: tuple[float, float] = (-np.inf, np.inf)
    ) -> tuple[float, float] | tuple[None, None]:
        margin = self.margin(level)
        if margin is None:
            return None, None
        return max(self.value - margin, within[0]), min(self.value + margin, within[1])

    @property
    def p(self) -> float | None:
        """Two-sided, against zero."""
        if self.se is None or self.df is None:
            return None
        return 2 * float(stdtr(self.df, -abs(self.value) / self.se))

    def equivalence_p(self, margin: float) -> float | None:
        """Two one-sided tests that the true value lies within `margin` of zero."""
        if self.se is None or self.df is None:
            return None
        return float(stdtr(self.df, (abs(self.value) - margin) / self.se))


@dataclass(frozen=True)
class Term:
    """One weighted mean within an estimate, answer by answer.

    `error` is each answer's share of the estimate's error, and `weight` sums to 1.
    """

    error: Floats
    weight: Floats
    prompt: Codes
    rater: Codes | None


@dataclass(frozen=True)
class Clustering:
    """The variance found by one way of grouping answers, and what the groups' sizes imply."""

    variance: float
    df: float
    #: The sum of the groups' squared shares: 1/n for n equal groups.
    concentration: float
    #: The fraction of the groups' own variation that survives subtracting the overall mean.
    visible: float


def mean_term(
    values: Floats, weight: Floats, prompt: Codes, rater: Codes | None
) -> tuple[float, Term]:
    """A weighted mean, and its term."""
    weight = weight / weight.sum()
    # Measuring from the first value leaves equal values with an error of exactly zero.
    shifted = values - values[0]
    offset = float(weight @ shifted)
    return float(values[0]) + offset, Term(weight * (shifted - offset), weight, prompt, rater)


def clustered_mean(values: Floats, prompt: Codes, rater: Codes | None = None) -> Estimate:
    """The plain mean of answers."""
    value, term = mean_term(values, np.ones(len(values)), prompt, rater)
    return clustered_estimate(value, [term])


def clustered_estimate(
    value: float, terms: Sequence[Term], *, rater_terms: Sequence[Term] | None = None
) -> Estimate:
    """Give a standard error to one term, or the sum of two.

    Without raters, only the prompts count as sampled. `rater_terms` is for a statistic on which
    an answer has one influence as part of a prompt, and another as part of a rater's work.
    """
    prompts = _cluster(terms, [term.prompt for term in terms])
    # Sums that cancel leave rounding error, which must not pass for a tiny standard error.
    noise = 1e-7 * sum(float(np.abs(term.error).sum()) for term in terms)
    if prompts is None:
        return Estimate(value)
    if rater_codes := [term.rater for term in terms if term.rater is not None]:
        cell = crossed(np.concatenate([t.prompt for t in terms]), np.concatenate(rater_codes))
        ends = np.cumsum([len(codes) for codes in rater_codes])
        raters = _cluster(rater_terms or terms, rater_codes)
        cells = _cluster(rater_terms or terms, np.split(cell, ends[:-1]))
        if raters is None or cells is None:
            return Estimate(value)
        found = combine(value, prompts, raters, cells.variance)
    else:
        found = combine(value, prompts)
    return found if found.se is not None and found.se > noise else Estimate(value)


def combine(
    value: float, prompts: Clustering, raters: Clustering | None = None, cells: float = 0
) -> Estimate:
    """Add the raters' excess to the prompts' variance.

    `cells` is the variance that the two share: that of each rater's answers on each prompt.
    """
    if raters is None:
        return Components(prompts.variance, prompts.df).estimate(value)
    excess = _rater_excess(prompts, raters, cells)
    return Components(prompts.variance, prompts.df, excess, raters.df).estimate(value)


def as_family(estimates: Sequence[Estimate]) -> list[Estimate]:
    """Keep each estimate's allowance for raters near the family's median, or above it.

    Among many pairs, the one that looks most significant tends to be one whose raters happened
    to look alike. A correction for multiple tests does not guard against that.
    """
    parts = [each.components for each in estimates]
    ratios = [part.excess / part.prompts for part in parts if part and part.prompts > 0]
    floor = BORROWED * median(ratios) if ratios else 0

    def raised(own: Estimate, part: Components | None) -> Estimate:
        if part is None or floor * part.prompts <= max(part.excess, 0):
            return own
        wider = replace(part, excess=floor * part.prompts).estimate(own.value)
        return replace(wider, df=min(filter(None, (wider.df, own.df))))

    return list(map(raised, estimates, parts))


def clustering(variance: float, shares: Floats) -> Clustering:
    """Describe groups with these shares of the weight, with Bell and McCaffrey's df."""
    concentration = float(shares @ shares)
    scale = shares**2 / (1 - shares)
    pull = shares - concentration / 2
    trace = float(scale @ (1 - 2 * pull))
    square = scale**2 @ (1 - 4 * pull) + 2 * scale.sum() * (scale @ pull**2)
    square += 2 * (scale @ pull) ** 2
    df = max(1.0, trace**2 / float(square))
    return Clustering(variance, df, concentration, trace / concentration)


def _rater_excess(prompts: Clustering, raters: Clustering, cells: float) -> float:
    # Subtracting the overall mean hides part of each kind of variation from the other's sums.
    hidden = max(prompts.variance - cells, 0) * raters.concentration
    seen = raters.variance - cells + hidden / (1 - raters.concentration)
    return seen / raters.visible / (1 - prompts.concentration)


def _cluster(terms: Sequence[Term], codes: Sequence[Codes]) -> Clustering | None:
    """None if one group holds the whole of a term, which leaves nothing to compare it with."""
    size = max(int(each.max()) for each in codes) + 1
    shares = [totals(each, term.weight, size) for term, each in zip(terms, codes, strict=True)]
    if any(share.max() > WHOLE for share in shares):
        return None
    # A large group pulls the mean towards itself, and so looks more typical than it is.
    sums = [
        ratio(totals(each, term.error, size), np.sqrt(1 - share))
        for term, each, share in zip(terms, codes, shares, strict=True)
    ]
    total = sum(sums[1:], sums[0])
    pooled = clustering(float(total @ total), sum(shares[1:], shares[0]) / len(shares))
    if len(terms) == 1 or np.minimum(*shares).sum() >= 0.5:
        return pooled
    # The terms rest on mostly different groups, as in Welch's test.
    parts = [clustering(float(s @ s), share) for s, share in zip(sums, shares, strict=True)]
    spread = sum(part.variance**2 / part.df for part in parts)
    df = sum(part.variance for part in parts) ** 2 / spread if spread else pooled.df
    return Clustering(pooled.variance, df, pooled.concentration, pooled.visible)
