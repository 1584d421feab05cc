from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from analysis.stats.rank_tests import friedman, holm, rank_sum, signed_rank

small = st.lists(st.integers(-3, 3), min_size=1, max_size=9)


@given(small)
def test_the_signed_rank_p_counts_every_pattern_of_signs(values):
    differences = np.array(values, dtype=float)
    nonzero = differences[differences != 0]
    ranks = stats.rankdata(abs(nonzero))
    sums = [abs(np.dot(signs, ranks)) for signs in product((1, -1), repeat=len(ranks))]

    found = signed_rank(differences)

    assert found.plus == ranks[nonzero > 0].sum()
    assert found.p == approx(np.mean(np.array(sums) >= abs(found.plus - found.minus)))


def test_the_depression_scores_in_rs_manual():
    before = np.array([183, 50, 162, 248, 168, 188, 155, 306, 130]) * 10.0
    after = np.array([878, 647, 598, 2050, 1060, 1290, 1060, 3140, 1290])

    found = signed_rank(before - after)

    assert (found.plus, found.p, found.rank_biserial) == (40, approx(0.0390625), approx(35 / 45))


@pytest.mark.parametrize(("n", "exact"), [(300, True), (301, False)])
def test_the_normal_approximation_takes_over_above_300_differences(n, exact):
    differences = np.random.default_rng(1).choice([-3, -2, -1, 1, 2, 3, 3.0], n)
    approximate = stats.wilcoxon(differences, correction=True, method="approx").pvalue

    found = signed_rank(np.append(differences, [0, 0]))

    assert found.exact == exact
    assert found.p == approx(approximate, abs=0.002 if exact else 1e-12)


@given(small.filter(lambda values: len(values) < 7), small.filter(lambda values: len(values) < 6))
def test_the_rank_sum_p_counts_every_relabelling(first, second):
    ranks, n = stats.rankdata(first + second), len(first)
    gaps = [abs(sum(drawn) - n * ranks.mean()) for drawn in combinations(ranks, n)]

    found = rank_sum(np.array(first, dtype=float), np.array(second, dtype=float))

    assert found.plus == ranks[:n].sum() - n * (n + 1) / 2
    assert found.p == approx(np.mean(np.array(gaps) >= gaps[0] - 1e-9))


def test_a_large_rank_sum_test_matches_scipy():
    first, second = np.random.default_rng(2).integers(1, 6, (2, 70)) + np.array([[0.0], [1.0]])

    assert rank_sum(first, second).p == approx(stats.mannwhitneyu(first, second).pvalue)


def test_friedman_matches_scipy_and_has_no_value_on_constant_rows():
    table = np.random.default_rng(3).integers(1, 5, (20, 4)).astype(float)

    found = friedman(table)

    assert (found.chi2, found.p) == approx(tuple(stats.friedmanchisquare(*table.T)))
    assert friedman(np.ones((5, 3))) is None


def test_holm_steps_down_and_never_reorders():
    assert holm([0.04, 0.01, 0.03, 0.6, 0.9]) == approx([0.12, 0.05, 0.12, 1, 1])
