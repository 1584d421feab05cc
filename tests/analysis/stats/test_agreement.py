from itertools import permutations

import numpy as np
import pytest
from pytest import approx

from analysis.stats.agreement import fleiss_kappa, intraclass, krippendorff_alpha

# Krippendorff, "Computing Krippendorff's Alpha-Reliability": four observers, twelve units.
OBSERVERS = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]


def long(table):
    table = np.array(table, dtype=float)
    unit, rater = np.nonzero(~np.isnan(table))
    return table[unit, rater], unit, rater


@pytest.mark.parametrize(
    ("level", "expected"), [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849)]
)
def test_krippendorffs_worked_example(level, expected):
    values, unit, _ = long(
        [[x.replace(".", "nan") for x in row] for row in zip(*OBSERVERS, strict=True)]
    )

    found = krippendorff_alpha(values, unit, level)

    assert (found.value, found.units) == (approx(expected, abs=5e-4), 11)


def by_coincidences(rows):
    """Ordinal alpha, straight from its definition."""
    points = np.unique(rows).tolist()
    pairs = np.zeros((len(points),) * 2)
    for row in rows.tolist():
        for a, b in permutations(row, 2):
            pairs[points.index(a), points.index(b)] += 1 / (len(row) - 1)
    n = pairs.sum(axis=0)
    distance = np.zeros_like(pairs)
    for c, k in permutations(range(len(n)), 2):
        distance[c, k] = (n[min(c, k) : max(c, k) + 1].sum() - (n[c] + n[k]) / 2) ** 2
    return 1 - (n.sum() - 1) * (pairs * distance).sum() / (np.outer(n, n) * distance).sum()


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_the_interval_is_as_wide_as_the_jackknife_says(level):
    rng = np.random.default_rng(0)
    table = np.clip(np.rint(rng.normal(4, 1, (150, 1)) + rng.normal(0, 0.8, (150, 3))), 1, 5) / 2
    left_out = [
        krippendorff_alpha(*long(np.delete(table, at, 0))[:2], level).value for at in range(150)
    ]

    found = krippendorff_alpha(*long(table)[:2], level)

    assert found.high - found.low == approx(2 * 1.976 * np.std(left_out) * 149**0.5, rel=0.02)
    if level == "ordinal":
        assert found.value == approx(by_coincidences(table))


@pytest.mark.parametrize(
    ("table", "value"), [([[3, 3], [3, 3]], None), ([[1], [2]], None), ([[1, 1], [2, 2]], 1)]
)
def test_alpha_claims_no_interval_without_disagreement(table, value):
    found = krippendorff_alpha(*long(table)[:2], "ordinal")

    assert (found.value, found.low, found.high) == (value, None, None)


def test_shrout_and_fleiss_table():
    table = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]

    found = intraclass(*long(table))

    assert [found.icc1, found.icc2, found.icc3] == approx([0.17, 0.29, 0.71], abs=0.005)
    assert [found.icc1k, found.icc2k, found.icc3k] == approx([0.44, 0.62, 0.91], abs=0.005)
    table[0][0] = np.nan
    assert intraclass(*long(table)).icc2 is None


def test_fleiss_kappa_matches_statsmodels_and_needs_equal_counts():
    from statsmodels.stats import inter_rater

    table = np.random.default_rng(1).choice(3, (40, 4), p=[0.6, 0.3, 0.1])
    values, unit, _ = long(table)

    expected = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(table)[0])
    assert fleiss_kappa(values, unit) == approx(expected)
    assert fleiss_kappa(values[1:], unit[1:]) is None
