import numpy as np
import pytest
from scipy.stats import binomtest, multivariate_normal, norm, ttest_1samp
from scipy.stats import t as student

from analysis.planning.assumptions import Assumptions
from analysis.planning.boundaries import boundary
from analysis.planning.sequential import (
    Evidence,
    Rule,
    decide,
    look_ends,
    repeated_interval,
    weigh,
    weigh_family,
)
from analysis.planning.trials import Design, simulate
from analysis.stats.clustered import Estimate
from analysis.stats.compare import compare_choices
from benchmarks import _crowds


def track(*zs, rater_aware=True):
    return [Evidence(z, Estimate(z, 1.0, 1e9), 50, rater_aware) for z in zs]


@pytest.mark.parametrize("height", [1.0, 2.1, 3.3])
def test_the_chance_of_crossing_is_that_of_a_multivariate_normal(height):
    t = np.arange(1, 5) / 4
    correlation = np.sqrt(np.minimum.outer(t, t) / np.maximum.outer(t, t))
    limits = height * t**-0.25
    inside = multivariate_normal(cov=correlation, seed=1).cdf(limits, lower_limit=-limits)

    assert boundary(4).p(np.array([height]))[0] == pytest.approx(1 - inside, abs=5e-5)


def test_one_look_is_the_ordinary_test():
    assert boundary(1).height(0.05) == pytest.approx(1.959964, abs=1e-4)
    assert boundary(1).p(np.array([12.0]))[0] == pytest.approx(2 * norm.sf(12))


def test_twenty_looks_keep_the_level():
    walks = np.random.default_rng(0).standard_normal((100_000, 20)).cumsum(axis=1)
    crossed = np.abs(walks) / np.sqrt(np.arange(1, 21)) >= boundary(20).critical(0.05)

    assert crossed.any(axis=1).mean() == pytest.approx(0.05, abs=0.002)


def test_the_futility_bound_is_where_the_predictive_chance_is_as_stated():
    rng, limits = np.random.default_rng(0), boundary(5)
    so_far = limits.futile_below(0.05, 0.1)[2] * 0.6**0.5
    drift = rng.normal(so_far / 0.6, 0.6**-0.5, 200_000)
    at_the_end = so_far + rng.normal(0.4 * drift, 0.4**0.5)

    assert (at_the_end > limits.height(0.05)).mean() == pytest.approx(0.1, abs=0.003)


def test_evidence_is_the_weaker_of_the_rank_test_and_the_interval():
    votes = np.array([-1.0] * 15 + [1.0] * 5)
    found = weigh(compare_choices(votes, np.arange(20)), last=True)

    assert found.z == pytest.approx(norm.ppf(binomtest(5, 20).pvalue / 2))


def test_an_early_look_has_only_the_degrees_of_freedom_of_its_raters():
    votes = np.tile([1.0, 1, 1, 1, -1], 12)
    alike = compare_choices(votes, np.arange(60), np.arange(60) // 10)
    early, last = (weigh(alike, last=last) for last in (False, True))

    assert 2 * norm.sf(early.z) == pytest.approx(2 * student.sf(ttest_1samp(votes, 0).statistic, 5))
    assert (early.difference.df, last.difference.df) == pytest.approx((5, 59))


def test_a_z_that_would_pass_a_fixed_test_does_not_stop_the_first_look():
    [early], [late] = (decide([t], Rule(5)) for t in (track(2.8), track(0, 0, 0, 0, 2.8)))

    assert (early.status, late.status) == ("open", "settled")
    assert late.p > 2 * norm.sf(2.8)


def test_a_settled_pair_stays_settled_and_its_interval_is_from_that_look():
    evidence = track(1.0, -3.0, -0.1)
    [decision] = decide([evidence], Rule(5, futility=0.05))
    _, high = repeated_interval(evidence[1], 1, Rule(5))

    assert (decision.status, decision.look) == ("settled", 1)
    assert high == pytest.approx(-3.0 + 2.136 * 0.4**-0.25, abs=1e-3)


def test_pairs_are_corrected_together_and_a_settled_one_frees_its_share():
    borderline = track(0, 0, 0, 0, 2.25)
    with_a_tie = decide([borderline, track(0.0)], Rule(5))
    with_a_rout = decide([borderline, track(9.0)], Rule(5))

    assert with_a_tie[0].p_holm == pytest.approx(2 * with_a_tie[0].p)
    assert (with_a_tie[0].status, with_a_rout[0].status) == ("unsettled", "settled")


def test_a_pair_whose_raters_look_alike_by_chance_borrows_from_its_family():
    prompt, rater = np.arange(60), np.arange(60) // 10
    alike = compare_choices(np.tile([1.0, 1, 1, 1, -1], 12), prompt, rater)
    split = compare_choices(np.where(rater % 2, 1.0, -1.0), prompt, rater)

    [[alone]] = weigh_family([[alike]], Rule(5))
    [together, later], *_ = weigh_family([[alike, alike], [split], [split]], Rule(5))
    assert 0 < together.z < alone.z == later.z


def test_four_equal_systems_are_rarely_told_apart_by_ten_raters_of_differing_tastes():
    rng, shared, apart = np.random.default_rng(0), [], []
    for _ in range(100):
        study = _crowds.simulate(_crowds.Design("pairwise", 10, taste=0.3, systems=4), rng)
        family = [
            [compare_choices(votes[:end], study.prompt[:end], rater[:end]) for end in (165, 330)]
            for votes, rater in zip(study.values.T, study.rater.T, strict=True)
        ]
        alone = [weigh_family([looks], Rule(2))[0] for looks in family]
        for wrong, tracks in ((shared, weigh_family(family, Rule(2))), (apart, alone)):
            wrong.append(any(each.status == "settled" for each in decide(tracks, Rule(2))))

    assert np.mean(shared) <= 0.05
    assert np.mean(shared) < np.mean(apart)


def test_futility_can_be_turned_off():
    weak = [track(0.1, 0.1, 0.1)]
    assert decide(weak, Rule(5, futility=0.05))[0].status == "futile"
    assert decide(weak, Rule(5, futility=0))[0].status == "open"


def test_overlap_is_used_but_brings_no_look_nearer():
    prompts = np.array([0, 1, 0, 1, 2, 3, 4, 5, 6])
    assert look_ends(prompts, judges=1, planned=9, looks=3) == [5, 8]
    assert look_ends(prompts, judges=2, planned=18, looks=3) == [6]


@pytest.mark.parametrize("taste", [0, 0.1, 0.3])
def test_false_positives_stay_at_the_level(taste):
    null, design = Assumptions(difference=0, taste=taste), Design(200, 1, looks=5)
    found = simulate(null, design, runs=400, rng=np.random.default_rng(0))

    assert 0.01 < found.power < 0.055
    assert found.expected_pages < 0.75 * design.pages
