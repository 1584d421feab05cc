"""Two-sided rank tests that stay exact under ties, and Holm's correction."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import erfc, sqrt
from typing import Literal

import numpy as np
from scipy.special import bdtr, chdtrc

from analysis.stats.arrays import Floats, midranks

EXACT_SIGNED_RANK = 300
EXACT_RANK_SUM = 80

TestName = Literal["Wilcoxon signed-rank", "Mann-Whitney U"]


@dataclass(frozen=True)
class RankTest:
    """`plus` and `minus` weigh the evidence for each side: W+ and W-, or the two values of U."""

    name: TestName
    plus: float
    minus: float
    p: float
    exact: bool

    @property
    def rank_biserial(self) -> float | None:
        total = self.plus + self.minus
        return (self.plus - self.minus) / total if total else None


@dataclass(frozen=True)
class Friedman:
    n: int
    chi2: float
    df: int
    p: float
    kendall_w: float


def signed_rank(differences: Floats) -> RankTest:
    """Wilcoxon's test, zeros dropped. Equal differences must be equal as floats."""
    nonzero = differences[differences != 0]
    ranks, _ = midranks(np.abs(nonzero))
    plus, minus = float(ranks[nonzero > 0].sum()), float(ranks[nonzero < 0].sum())
    exact = len(nonzero) <= EXACT_SIGNED_RANK
    if exact:
        p = _sign_flip_p(ranks, min(plus, minus))
    else:
        p = _normal_p(abs(plus - minus) / 2, variance=float(ranks @ ranks) / 4)
    return RankTest("Wilcoxon signed-rank", plus, minus, p, exact)


def rank_sum(first: Floats, second: Floats) -> RankTest:
    """The Mann-Whitney test of two independent samples."""
    n, m = len(first), len(second)
    ranks, _ = midranks(np.concatenate([first, second]))
    plus = float(ranks[:n].sum()) - n * (n + 1) / 2
    gap = abs(plus - n * m / 2)
    exact = n + m <= EXACT_RANK_SUM
    if exact:
        p = _relabelling_p(ranks, min(n, m), gap)
    else:
        p = _normal_p(gap, variance=n * m * float(ranks.var()) / (n + m - 1))
    return RankTest("Mann-Whitney U", plus, n * m - plus, p, exact)


def friedman(table: Floats) -> Friedman | None:
    """Friedman's tie-corrected test on a complete table of blocks by systems, if any vary."""
    n, k = table.shape
    if n < 2 or k < 2:
        return None
    centred = np.column_stack([np.sign(own[:, None] - table).sum(axis=1) / 2 for own in table.T])
    spread = float((centred**2).sum())
    if spread == 0:
        return None
    chi2 = (k - 1) * float((centred.sum(axis=0) ** 2).sum()) / spread
    return Friedman(n, chi2, k - 1, float(chdtrc(k - 1, chi2)), chi2 / (n * (k - 1)))


def holm(p_values: Sequence[float] | Floats) -> Floats:
    """Adjust p-values so that the chance of any false rejection stays at the level used."""
    p = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)


def _normal_p(gap: float, *, variance: float) -> float:
    """With the continuity correction."""
    return erfc(max(gap - 0.5, 0) / sqrt(2 * variance)) if variance > 0 else 1.0


def _sign_flip_p(ranks: Floats, smaller_sum: float) -> float:
    """Count the subsets of the ranks whose sum is no larger. Doubled mid-ranks are whole."""
    steps = np.sort(2 * ranks).astype(np.intp)
    unit = int(np.gcd.reduce(steps, initial=0)) or 1
    limit = round(2 * smaller_sum) // unit
    if len(steps) and steps[-1] == unit:
        # Differences of one size, as from one judge a prompt, make this the sign test.
        return min(1.0, 2 * float(bdtr(limit, len(steps), 0.5)))
    ways = np.zeros(limit + 1)
    ways[0] = 1
    reach = 0
    for step in (steps // unit).tolist():
        if step > limit:
            break
        reach = min(reach + step, limit)
        ways[step : reach + 1] += ways[: reach + 1 - step]
    return min(1.0, float(ways.sum()) * 2.0 ** (1 - len(ranks)))


def _relabelling_p(ranks: Floats, size: int, gap: float) -> float:
    """The share of all samples of this size whose rank sum is as far from its mean."""
    ways = np.zeros((size + 1, 2 * size * len(ranks) + 1))
    ways[0, 0] = 1
    for step in (2 * ranks).astype(np.intp).tolist():
        ways[1:, step:] += ways[:-1, :-step]
    distance = np.abs(np.arange(ways.shape[1]) - size * (len(ranks) + 1))
    return min(1.0, float(ways[size, distance >= 2 * gap].sum() / ways[size].sum()))
