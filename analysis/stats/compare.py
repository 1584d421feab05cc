"""Compare two systems, and decide which comparisons to call significant.

These are the very functions behind a report's verdicts, on bare arrays, so that simulations can
call them thousands of times. They check nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from analysis.stats.arrays import (
    Codes,
    Floats,
    Mask,
    compact,
    distinct,
    rejoined,
    totals,
    whole_numbers,
)
from analysis.stats.clustered import Estimate, Term, as_family, clustered_estimate, mean_term
from analysis.stats.rank_tests import RankTest, holm, rank_sum, signed_rank

#: Fewer raters than this cannot show how much raters differ.
MIN_RATERS = 5
#: The fewest pairs with which Wilcoxon's test can reach p < 0.05.
MIN_PAIRS = 6
_DOMINANT_SHARE = 0.6


@dataclass(frozen=True)
class Sample:
    """One system's scores. `prompt` is what pairs them: the rater, in a study of one prompt."""

    score: Floats
    prompt: Codes
    rater: Codes | None = None

    def where(self, keep: Mask | Codes) -> "Sample":
        rater = None if self.rater is None else self.rater[keep]
        return Sample(self.score[keep], self.prompt[keep], rater)


@dataclass(frozen=True)
class Comparison:
    """The first system against the second. Positive values favour the first."""

    test: RankTest
    difference: Estimate
    #: The prompts in the test.
    n: int
    #: Of the prompts that both systems have: those where the first is ahead, behind and level.
    record: tuple[int, int, int]
    #: The standard error treats the raters as a sample.
    rater_aware: bool
    #: Every prompt and every rater gave the same difference, so there is no standard error.
    uniform: bool


@dataclass(frozen=True)
class Verdict:
    p_holm: float
    #: The same correction of the t test, with the family's allowance for raters.
    p_interval_holm: float
    significant: bool


def sampled_raters(rater: Codes | None) -> Codes | None:
    """The raters, if there are enough of them to stand for raters in general."""
    return rater if rater is not None and distinct(rater) >= MIN_RATERS else None


def compare_choices(preference: Floats, prompt: Codes, rater: Codes | None = None) -> Comparison:
    """Test per-prompt mean preference: +1 for the first system, -1 for the second, 0 for a tie.

    Pass `sampled_raters(rater)` to do as a report does.
    """
    counts = totals(prompt)
    seen = counts > 0
    differences = totals(prompt, preference)[seen] / counts[seen]
    _, term = mean_term(preference, 1 / counts[prompt], prompt, rater)
    value = float(differences.mean())
    return _comparison(signed_rank(differences), value, [term], len(differences), differences)


def compare_scores(first: Sample, second: Sample) -> Comparison:
    """Test per-prompt means: paired on the shared prompts, or unpaired if there are too few."""
    whole, scale = whole_numbers(np.concatenate([first.score, second.score]))
    prompt, cut = compact(np.concatenate([first.prompt, second.prompt])), len(first.score)
    first = Sample(whole[:cut], prompt[:cut], first.rater)
    second = Sample(whole[cut:], prompt[cut:], second.rater)
    size = int(prompt.max()) + 1
    n_a, n_b = (totals(side.prompt, size=size) for side in (first, second))
    sum_a, sum_b = (totals(side.prompt, side.score, size) for side in (first, second))
    in_a, in_b = n_a > 0, n_b > 0
    shared = in_a & in_b
    # One division of whole numbers, so that equal fractions are equal floats.
    differences = rejoined((sum_a * n_b - sum_b * n_a)[shared] / (n_a * n_b)[shared], whole)
    fewer = min(in_a.sum(), in_b.sum())
    if len(differences) >= min(fewer / 2, max(MIN_PAIRS, fewer / 4)):
        test, value, n = signed_rank(differences), differences.mean(), len(differences)
        first, second = first.where(shared[first.prompt]), second.where(shared[second.prompt])
    else:
        a, b = sum_a[in_a] / n_a[in_a], sum_b[in_b] / n_b[in_b]
        a, b = np.split(rejoined(np.concatenate([a, b]), whole), [len(a)])
        test, value, n = rank_sum(a, b), a.mean() - b.mean(), len(a) + len(b)
    terms = [
        mean_term(sign * side.score / scale, 1 / counts[side.prompt], side.prompt, side.rater)[1]
        for sign, side, counts in ((1, first, n_a), (-1, second, n_b))
    ]
    return _comparison(test, float(value) / scale, terms, n, differences)


def verdicts(comparisons: Sequence[Comparison], alpha: float = 0.05) -> list[Verdict]:
    """Decide a family of comparisons.

    The rank test and the interval must both reject, in the same direction. Where tastes differ
    it is the interval that guards against error, so it too is corrected for the family.
    """
    estimates = as_family([each.difference for each in comparisons])
    p_interval = list(map(_interval_p, comparisons, estimates))
    adjusted = zip(holm([each.test.p for each in comparisons]), holm(p_interval), strict=True)
    decided = []
    for each, raw, (p_holm, p_interval_holm) in zip(comparisons, p_interval, adjusted, strict=True):
        agree = (each.test.plus - each.test.minus) * each.difference.value > 0
        worst = max(p_holm, p_interval_holm if each.rater_aware else raw)
        decided.append(
            Verdict(float(p_holm), float(p_interval_holm), bool(agree and worst < alpha))
        )
    return decided


def _interval_p(comparison: Comparison, estimate: Estimate) -> float:
    if (p := estimate.p) is not None:
        return p
    return comparison.test.p if comparison.uniform else 1.0


def _most_df(term: Term) -> float:
    """In a large crowd, one pair can still rest on a few raters, or mostly on one. Their agreeing
    is then no sign that tastes are shared, and they count only as the few that they are."""
    if term.rater is None:
        return np.inf
    shares = totals(term.rater, term.weight)
    if np.count_nonzero(shares) >= MIN_RATERS and shares.max() <= _DOMINANT_SHARE:
        return np.inf
    return max(1 / float(shares @ shares) - 1, 1.0)


def _comparison(
    test: RankTest, value: float, terms: list[Term], n: int, differences: Floats
) -> Comparison:
    estimate = clustered_estimate(value, terms)
    if estimate.df is not None:
        estimate = replace(estimate, df=min(estimate.df, *map(_most_df, terms)))
    ahead, behind = int((differences > 0).sum()), int((differences < 0).sum())
    record = (ahead, behind, len(differences) - ahead - behind)
    uniform = estimate.se is None and all(
        distinct(term.prompt) > 1 and _most_df(term) == np.inf for term in terms
    )
    return Comparison(test, estimate, n, record, terms[0].rater is not None, uniform)
