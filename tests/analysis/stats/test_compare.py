from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from analysis.stats.clustered import Components, Estimate, as_family
from analysis.stats.compare import Sample, compare_choices, compare_scores, verdicts


def sample(*prompts, raters=None):
    prompt = np.repeat(np.arange(len(prompts)), [len(each) for each in prompts])
    return Sample(np.concatenate(prompts).astype(float), prompt, raters)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([[4, 4, 3], [1, 1, 2]], [[3, 3, 4], [2, 2, 1]]),
        ([[0.3], [1.1]], [[0.2], [1.2]]),
        ([[11 / 3], [4 / 3]], [[10 / 3], [5 / 3]]),
        ([[3.66666666666667], [1.33333333333333]], [[3.33333333333333], [1.66666666666667]]),
        ([[4, 3], [1, 1, 1, 1]], [[3], [2, 2, 1, 1]]),
    ],
)
def test_equal_differences_tie_however_floats_would_round_them(first, second):
    found = compare_scores(sample(*first), sample(*second)).test

    assert (found.plus, found.minus) == (1.5, 1.5)


def test_scores_with_no_short_form_keep_their_order():
    first, second = np.random.default_rng(0).normal(size=(2, 40, 1))

    found = compare_scores(sample(*first), sample(*second))

    assert found.test.p == approx(stats.wilcoxon(first - second, method="exact").pvalue[0])


def test_without_raters_the_interval_is_the_paired_t_interval():
    first, second = np.random.default_rng(1).integers(1, 6, (2, 25, 3))
    expected = stats.ttest_rel(first.mean(axis=1), second.mean(axis=1))

    found = compare_scores(sample(*first), sample(*second)).difference

    assert found.interval() == approx(tuple(expected.confidence_interval()))
    assert found.p == approx(expected.pvalue)


def test_systems_on_different_prompts_get_mann_whitney_and_welch():
    rng = np.random.default_rng(2)
    first, second = rng.integers(1, 6, 70), rng.integers(2, 5, 30)
    other = sample(*second[:, None])

    found = compare_scores(sample(*first[:, None]), replace(other, prompt=other.prompt + 500_000))

    assert found.test.name == "Mann-Whitney U"
    assert found.test.p == approx(stats.mannwhitneyu(first, second).pvalue)
    assert found.difference.p == approx(stats.ttest_ind(first, second, equal_var=False).pvalue)


def test_votes_on_one_prompt_count_once():
    found = compare_choices(np.ones(40), np.repeat(np.arange(4), 10))

    assert (found.n, found.test.p) == (4, 0.125)


def test_a_lead_that_two_keen_raters_make_is_not_significant():
    prompt, rater = np.repeat(np.arange(60), 6), np.tile(np.arange(6), 60)
    preference = np.random.default_rng(3).choice([1.0, -1.0], 360, p=[0.45, 0.55])
    preference[rater < 2] = 1

    aware, blind = (compare_choices(preference, prompt, each) for each in (rater, None))

    assert aware.test.p < 0.001
    assert [verdicts([each])[0].significant for each in (aware, blind)] == [False, True]
    by_rater = stats.sem([preference[rater == each].mean() for each in range(6)])
    assert aware.difference.se == approx(by_rater, rel=0.1)


def test_lenient_raters_cancel_unless_each_saw_one_system():
    rng, prompt = np.random.default_rng(4), np.repeat(np.arange(40), 5)
    leniency, rater = np.array([0, 0, 1, 1, 5, 0, 0, 0, 1, 1]), np.tile(np.arange(5), 40)

    def scored(raters):
        return Sample(leniency[raters] + rng.integers(0, 2, 200) * 1.0, prompt, raters)

    within = compare_scores(scored(rater), scored(rater))
    between = compare_scores(scored(rater), scored(rater + 5))

    assert within.difference.se < 0.1
    assert between.test.p < 0.001
    assert not verdicts([between])[0].significant


def test_unanimity_is_significant_but_has_no_interval():
    found = compare_choices(np.ones(30), np.arange(30), np.arange(30) % 6)

    assert found.difference.interval() == (None, None)
    assert verdicts([found])[0].significant


def test_one_raters_unanimity_says_nothing_of_raters_in_general():
    found = compare_choices(np.ones(30), np.arange(30), np.full(30, 7))

    assert not verdicts([found])[0].significant


@pytest.mark.parametrize("workloads", [[40, 40, 40], [100, 5, 5, 5, 5]])
def test_a_pair_that_rests_on_few_raters_is_rarely_called_for_their_tastes(workloads):
    rng, rater = np.random.default_rng(5), np.repeat(np.arange(len(workloads)), workloads)
    votes = (np.sign(rng.normal(0, 0.4, 5)[rater] + rng.normal(size=120)) for _ in range(300))

    called = [verdicts([compare_choices(v, np.arange(120), rater)])[0].significant for v in votes]

    assert np.mean(called) <= 0.05


def test_a_rank_test_that_points_against_the_mean_gives_no_verdict():
    differences = np.array([1] * 90 + [-60] * 10)

    found = compare_scores(sample(*differences[:, None]), sample(*np.zeros((100, 1))))

    assert found.test.p < 0.001 and found.difference.p < 0.05
    assert not verdicts([found])[0].significant


def test_a_pair_whose_raters_look_alike_borrows_the_familys_allowance():
    family = [Components(1, 100, excess, 9).estimate(3.5) for excess in (-0.5, 4, 5)]

    lucky, *others = as_family(family)

    assert family[0].p < 0.001 and lucky.p > 0.05
    assert others == family[1:]


def test_equivalence_is_shown_when_the_90_percent_interval_fits_the_margin():
    estimate = Estimate(0.1, se=0.08, df=12)

    assert estimate.equivalence_p(estimate.interval(0.9)[1]) == approx(0.05)
