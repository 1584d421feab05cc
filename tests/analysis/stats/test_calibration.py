"""A quick run of the calibration benchmark. The bounds leave room for its sampling error."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import evalsuite
from analysis.stats.compare import verdicts
from benchmarks import calibration
from benchmarks._crowds import Design, simulate

pytestmark = pytest.mark.parametrize("kind", calibration.KINDS)


@pytest.mark.parametrize("raters", [10, 30])
def test_differing_tastes_fool_wilcoxon_but_not_the_verdict(kind, raters):
    found = calibration.null_rates(Design(kind, raters, taste=0.3, uneven=raters == 30), 400)

    assert found["false_by_wilcoxon_alone"] > 0.15
    assert found["false_verdicts"] <= 0.07
    assert 0.925 <= found["covers_no_gap"] <= 0.985


def test_many_pairs_do_not_let_one_slip_through(kind):
    found = calibration.null_rates(Design(kind, 10, taste=0.3, systems=7, prompts=60), 80)

    assert found["false_by_wilcoxon_alone"] > 0.3
    assert found["false_verdicts"] <= 0.05


def test_shared_tastes_cost_little_power(kind):
    found = calibration.power(Design(kind, 10), 300)

    assert 0.68 < found["wilcoxon_power"] < 0.9
    assert found["power_kept"] >= 0.85


@pytest.mark.parametrize("change", [{}, {"prompts": 1, "judges": 10}])
def test_the_simulations_decide_as_a_report_does(kind, change):
    design = replace(Design(kind, 10, taste=0.2, systems=3, prompts=40, lead=0.7), **change)
    study = simulate(design, np.random.default_rng(0))
    found = calibration.compare(study)

    (reported,) = evalsuite.analyze(study.frame()).criteria.values()

    for pair, comparison, verdict in zip(reported.pairs, found, verdicts(found), strict=True):
        assert (pair.p_holm, pair.p_interval) == approx((verdict.p_holm, comparison.difference.p))
        assert pair.significant == verdict.significant
