from math import ceil

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.power import TTestPower

from analysis.planning.assumptions import Assumptions
from analysis.planning.pilot import learn
from analysis.planning.power import make_plan
from analysis.planning.trials import Design, lay_out, simulate
from analysis.ratings import Ratings
from analysis.stats.compare import Sample, compare_choices, compare_scores
from evalsuite.core.errors import InputError


def price(design, pages):
    return ceil(pages / design.pages_per_rater) * (15 + 20 * design.pages_per_rater)


@pytest.mark.parametrize(
    "assumed",
    [
        Assumptions(difference=0.3, ties=0.4, agreement=0.35, taste=0.1),
        Assumptions("likert", difference=0.4, sd=1.1, agreement=0.35, taste=0.1),
    ],
)
def test_simulated_answers_have_the_moments_assumed(assumed):
    prompt, rater = np.array([0, 0, 1]), np.array([0, 1, 0])
    answers = assumed.draw(prompt, rater, 200_000, np.random.default_rng(0))

    correlation = np.corrcoef(answers.T)
    assert answers.mean() == pytest.approx(assumed.difference, abs=0.01)
    assert answers.var() == pytest.approx(assumed.variance, abs=0.01)
    assert correlation[0, 1:] == pytest.approx([0.35, 0.1], abs=0.01)


def test_testing_differences_is_testing_the_scores():
    rng, layout = np.random.default_rng(0), lay_out(Design(40, 3), np.random.default_rng(0))
    first, second = rng.integers(1, 6, (2, 120)).astype(float)
    scores = compare_scores(
        *(Sample(side, layout.prompt, layout.rater) for side in (first, second))
    )
    differences = compare_choices(first - second, layout.prompt, layout.rater)

    assert differences.test == scores.test
    assert differences.difference.p == pytest.approx(scores.difference.p)


def test_power_for_normal_answers_is_a_little_under_the_t_tests():
    assumed = Assumptions("likert", difference=0.1, sd=0.4, agreement=0, taste=0)
    found = simulate(assumed, Design(100, 1, 1), runs=300, rng=np.random.default_rng(0))

    exact = TTestPower().power(0.25, nobs=100, alpha=0.05)
    assert exact - 0.07 < found.power < exact


def test_the_recommended_design_reaches_its_target_for_less():
    assumed = Assumptions(difference=0.18, taste=0)
    plan = make_plan(assumed, Design(100, 3), price=price)

    cheaper = plan.recommended
    assert (cheaper.design.judges, cheaper.design.looks) == (1, 5)
    assert cheaper.expected_cents < 0.8 * plan.asked.expected_cents
    rng = np.random.default_rng(1)
    assert simulate(assumed, cheaper.design, runs=300, rng=rng).power == pytest.approx(
        0.81, abs=0.04
    )
    smallest = Assumptions(difference=plan.detectable, taste=0)
    assert simulate(smallest, Design(100, 3), runs=300, rng=rng).power == pytest.approx(
        0.8, abs=0.04
    )


def test_looks_are_not_recommended_where_a_study_without_them_costs_less():
    plan = make_plan(Assumptions("likert", difference=5, sd=0.5), Design(20, 3), price=price)
    assert (plan.recommended.design.looks, plan.recommended.expected_pages) == (1, 10)


def pilot(assumed, design):
    rng = np.random.default_rng(0)
    layout = lay_out(design, rng)
    [answers] = assumed.draw(layout.prompt, layout.rater, 1, rng)
    pages = pd.DataFrame({"criterion": "quality", "prompt": layout.prompt, "rater": layout.rater})
    if assumed.kind == "pairwise":
        return Ratings(choices=pages.assign(left="b", right="a", preference=answers))
    # Leniency cancels in a difference, and must not be taken for taste.
    lenient = rng.integers(0, 4, len(layout.rater))[layout.rater]
    sides = [
        pages.assign(system="a", score=lenient + answers),
        pages.assign(system="b", score=lenient),
    ]
    return Ratings(scores=pd.concat(sides).sample(frac=1, random_state=0))


@pytest.mark.parametrize("kind", ["pairwise", "likert"])
def test_a_large_pilot_gives_back_its_crowd(kind):
    truth = Assumptions(kind, difference=0.25, agreement=0.4, taste=0.08)
    learnt = learn(pilot(truth, Design(4000, 3)))

    found = learnt.assumptions
    assert (found.kind, learnt.pair, learnt.defaults) == (kind, ("a", "b"), [])
    assert [found.difference, found.variance / truth.variance, found.agreement, found.taste] == (
        pytest.approx([0.25, 1, 0.4, 0.08], abs=0.04)
    )


def test_a_small_pilot_says_what_it_cannot_tell():
    assert learn(pilot(Assumptions(), Design(30, 1))).defaults == ["agreement", "taste"]


@pytest.mark.parametrize(
    ("design", "options", "message"),
    [
        (Design(4, 1), {}, "too few comparisons"),
        (Design(30, 1), {"criterion": "qualty"}, "Did you mean 'quality'"),
        (Design(30, 1), {"pair": ("a", "c")}, "It compares 'a,b'"),
    ],
)
def test_a_pilot_that_cannot_answer_is_refused(design, options, message):
    with pytest.raises(InputError, match=message):
        learn(pilot(Assumptions(), design), **options)
