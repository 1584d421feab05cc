from statistics import fmean

import numpy as np
import pytest

from analysis.planning import best
from analysis.stats.bradley_terry import Games
from benchmarks.savings.crowd import Field, search_rounds
from benchmarks.savings.search import lead_for


def duel(points, *, prompt=None, rater=None):
    count = len(points)
    first, second, every = np.zeros(count, np.intp), np.ones(count, np.intp), np.arange(count)
    prompt, rater = (every if codes is None else codes for codes in (prompt, rater))
    return Games(first, second, np.array(points, float), prompt, rater)


def test_the_risk_of_two_systems_is_the_inverse_likelihood_ratio():
    standing = best.assess(duel([1] * 110 + [0] * 90), 2, best.Goal())

    lead, variance = np.log(110 / 90) + np.log(0.53 / 0.47), 1 / 110 + 1 / 90
    assert np.isclose(standing.risk, 1.5 * np.exp(-(lead**2) / variance / 2), rtol=0.04)
    assert not standing.found


@pytest.mark.parametrize(
    ("goal", "factor"),
    [(best.Goal(margin=0.01), 2), (best.Goal(confidence=0.999), 2.3), (best.Goal(margin=0.2), 1.5)],
)
def test_a_search_with_more_chances_to_err_needs_more_evidence(goal, factor):
    assert goal.safety == pytest.approx(factor, abs=0.02)


def test_the_confidence_holds_where_the_best_leads_by_just_the_margin():
    rng, goal = np.random.default_rng(5), best.Goal(confidence=0.8, margin=0.12)
    field = Field(lead_for(0.62) * (np.arange(4) == 0), prompts=150)
    ends = [search_rounds(field.source(rng), goal, rng)[-1] for _ in range(60)]

    assert 0.8 <= fmean(end.order[0] == 0 for end in ends) < 1


def test_a_lead_that_is_a_few_raters_taste_does_not_end_the_search():
    points = [1] * 140 + [0] * 60
    assert best.assess(duel(points), 2, best.Goal()).found
    assert not best.assess(duel(points, rater=np.arange(200) // 20), 2, best.Goal()).found
    assert not best.assess(duel(points, prompt=np.arange(200) // 20), 2, best.Goal()).found


def test_later_games_do_not_reopen_a_finished_search():
    found = best.search(duel([1, 1, 1, 0] * 30 + [0] * 500), 2, best.Goal())
    assert (found.found, found.order[0]) == (True, 0)
    assert found.games <= 120


def test_the_first_round_is_even_and_respects_what_is_left():
    free = 3 * (1 - np.eye(6))
    free[0, 1] = free[1, 0] = 0
    pairs = best.allocate(None, taken=0 * free, free=free, count=18, rng=np.random.default_rng(0))

    assert np.ptp(np.bincount(pairs.ravel())) <= 2
    assert [0, 1] not in pairs.tolist()
    everything = best.allocate(
        None, taken=0 * free, free=free, count=99, rng=np.random.default_rng(0)
    )
    assert len(everything) == 42


def test_it_finds_the_best_of_ten_with_a_third_of_the_games_of_uniform_pairs():
    rng, field = np.random.default_rng(0), Field(-0.13 * np.arange(10), prompts=600)
    ends = [search_rounds(field.source(rng), best.Goal(), rng)[-1] for _ in range(20)]

    assert all(end.found for end in ends)
    assert sum(end.order[0] == 0 for end in ends) >= 19
    # Uniform pairs need over 2,000 games here to be right 95% of the time.
    assert fmean(end.games for end in ends) < 750


def test_it_can_pick_several():
    rng, field = np.random.default_rng(0), Field(np.array([0, 0.8, 0, 0.8, -0.5]), prompts=300)
    end = search_rounds(field.source(rng), best.Goal(top=2), rng)[-1]

    assert (end.found, set(end.order[:2])) == (True, {1, 3})
