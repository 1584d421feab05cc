import numpy as np
import pytest

from evalsuite.core.errors import InputError
from generation.narration.evolution import evolve
from generation.narration.sampling import (
    CELLS,
    candidates,
    most_uncertain,
    spread_sample,
    verification_sample,
)
from generation.narration.settings import EvolutionSettings
from generation.narration.space import Space, metrics_of
from tests.generation.narration.naive import is_valid, make_objectives, make_story

PARENTS = [[], [], [0], [1], [2], [3], [4, 5], [6], [6], [7], [8], [9, 10]]


@pytest.fixture(scope="module")
def space():
    return Space(make_story(PARENTS, "aaaabbbbccccddd"))


def test_even_a_large_cast_gets_one_narration_in_each_cell(space):
    sample = spread_sample(space)
    points = metrics_of([*sample.narrations, space.original()]).T

    assert [tuple(point >= 0.5) for point in points[:9]] == CELLS
    assert sample.empty_cells == []
    assert all(is_valid(space.network, each.order, each.threshold) for each in sample.narrations)
    assert np.linalg.cond(points - points.mean(axis=0)) < 6


def test_empty_cells_are_reported_and_their_places_filled():
    sample = spread_sample(Space(make_story(PARENTS, "aaaa")))
    assert len(set(sample.narrations)) == 9
    assert "DOF low, CC high, CP low, CPR low" in sample.empty_cells


def test_a_tiny_story_gives_all_it_has():
    assert len(spread_sample(Space(make_story([[], [0]], "ab"))).narrations) == 3
    with pytest.raises(InputError, match="only one way"):
        spread_sample(Space(make_story([[]])))


def test_a_sample_for_quadratic_terms_identifies_them(space):
    def weakest_direction(narrations):
        terms = np.vstack((metrics_of(narrations), metrics_of(narrations) ** 2)).T
        return np.linalg.svd(terms - terms.mean(axis=0))[1].min()

    chosen, pool = spread_sample(space, size=17, quadratic=True).narrations, candidates(space, 0)
    unchosen = [weakest_direction(pool[start : start + 17]) for start in range(0, 340, 17)]
    assert weakest_direction(chosen) > max(unchosen)


def test_the_uncertain_lie_where_nobody_has_rated(space):
    pool = candidates(space, seed=0)
    rated = metrics_of([each for each in pool if each.metrics[2] == 1])
    assert most_uncertain(pool, rated, 1, quadratic=False)[0].metrics[2] == 0


def test_runners_up_stand_in_when_evolution_ends_at_the_original():
    space = Space(make_story(PARENTS, "aabb"))
    objectives = make_objectives({"coherence": {"DOF": -1, "CC": 2, "CP": 1}})
    evolution = evolve(
        space, objectives, EvolutionSettings(population=100, generations=200, runs=5)
    )
    initial, evolved = verification_sample(evolution)

    assert evolution.front == [space.original()]
    assert len({*initial, *evolved, space.original()}) == 11
    assert (
        objectives.scores(metrics_of(evolved)).min() > objectives.scores(metrics_of(initial)).max()
    )
