import moocore
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from generation.narration.nsga import Ranking, pareto_front, survivors, tournament

tables = st.integers(2, 4).flatmap(
    lambda width: st.lists(
        st.lists(st.integers(0, 4), min_size=width, max_size=width), min_size=1, max_size=30
    )
)


@given(tables)
def test_fronts_match_moocore(rows):
    expected = moocore.pareto_rank(np.array(rows, dtype=float), maximise=True)
    expected -= expected.min()
    ranking = Ranking(rows)

    assert ranking.fronts.tolist() == expected.tolist()
    assert sorted(ranking.order) == list(range(len(rows)))
    assert (np.diff(expected[ranking.order]) >= 0).all()
    assert pareto_front(rows).tolist() == np.flatnonzero(expected == 0).tolist()


def test_a_front_is_ordered_by_crowding_distance():
    points = [(1, 9), (0, 10), (2, 8), (9, 1), (10, 0)]
    # (1, 9): 2/10 twice. (2, 8): 8/10 twice. (9, 1): 8/10 twice, and first on a tie.
    assert survivors(points, 5).tolist() == [4, 1, 3, 2, 0]


def test_copies_come_last_in_their_front_and_evenly():
    points = [(0, 2), (0, 2), (0, 2), (1, 1), (2, 0), (2, 0), (0, 0)]
    assert survivors(points, 7).tolist() == [4, 0, 3, 5, 1, 2, 6]


def test_an_objective_without_range_adds_no_crowding():
    points = [(5, 1, 9), (5, 0, 10), (5, 5, 5), (5, 10, 0)]
    assert survivors(points, 3).tolist() == [3, 1, 2]


def test_one_objective_is_a_plain_sort():
    assert survivors([[1.0], [3.0], [2.0]], 2).tolist() == [1, 2]


def test_a_tournament_favours_the_better_of_two():
    picks = tournament(4, 40_000, np.random.default_rng(0))
    assert np.bincount(picks) / 40_000 == pytest.approx([7 / 16, 5 / 16, 3 / 16, 1 / 16], abs=0.01)


def test_missing_objectives_are_refused():
    with pytest.raises(ValueError, match="finite"):
        survivors([[1.0, float("nan")]], 1)
