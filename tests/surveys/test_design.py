from collections import Counter
from itertools import combinations, pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surveys.design import plan_pages, plan_slots, williams_row
from surveys.spec import StudySpec


def spec(**keys):
    return StudySpec.model_validate({"name": "s", "kind": "likert", "criteria": ["q"]} | keys)


def spread(counts, keys):
    return max(counts[key] for key in keys) - min(counts[key] for key in keys)


@pytest.mark.parametrize("size", range(2, 9))
def test_each_output_follows_each_other_equally_often(size):
    rows = [williams_row(size, row) for row in range(2 * size)]

    assert all(sorted(row) == list(range(size)) for row in rows)
    follows = Counter(pair for row in rows for pair in pairwise(row))
    assert len(follows) == size * (size - 1)
    assert set(follows.values()) == {2}


@given(size=st.integers(1, 7), items=st.integers(1, 40), judges=st.integers(1, 8))
def test_positions_are_even_over_the_study(size, items, judges):
    pages = [tuple("abcdefg"[:size])] * items

    slots = list(plan_slots(pages, range(judges), places=False, rng=Random(0)))

    assert Counter(slot.item for slot in slots) == dict.fromkeys(range(items), judges)
    for position in range(size):
        assert spread(Counter(slot.order[position] for slot in slots), range(size)) <= 1


@pytest.mark.parametrize("judges", [2, 3, 4])
def test_no_judge_always_sees_one_system_on_the_left(judges):
    slots = list(plan_slots([("a", "b")] * 20, range(judges), places=True, rng=Random(0)))

    assert set(Counter((slot.place, slot.order[0]) for slot in slots).values()) == {10}
    for item in range(20):
        assert spread(Counter(s.order[0] for s in slots if s.item == item), [0, 1]) <= 1


def test_each_item_is_read_once_at_each_turn_when_judges_match_items():
    pages = [(str(k),) for k in range(10)]

    slots = list(plan_slots(pages, range(10), places=True, rng=Random(0)))

    assert len({(slot.item, slot.position) for slot in slots}) == 100
    assert len({(slot.place, slot.position) for slot in slots}) == 100


def test_few_judges_read_a_long_study_in_very_different_orders():
    slots = list(plan_slots([("a",)] * 300, range(3), places=True, rng=Random(0)))

    mean_turns = [sum(s.position for s in slots if s.item == item) / 3 for item in range(300)]
    assert 0.4 < min(mean_turns) <= max(mean_turns) < 0.6


def test_every_item_is_offered_once_before_any_is_offered_twice():
    slots = plan_slots([("a", "b")] * 9, range(3), places=False, rng=Random(0))

    queue = [slot.item for slot in sorted(slots, key=lambda slot: slot.position)]
    assert [sorted(queue[start : start + 9]) for start in (0, 9, 18)] == [list(range(9))] * 3


def test_split_pages_show_each_output_once():
    pages = list(plan_pages(spec(per_page=2), [list("abcde")] * 10, Random(0)))

    for prompt in range(10):
        assert sorted(s for k, page in pages if k == prompt for s in page) == list("abcde")


@pytest.mark.parametrize(("systems", "per_page"), [("abcd", 2), ("abcdef", 2), ("abcdef", 3)])
def test_split_pages_give_no_system_regular_neighbours(systems, per_page):
    pages = plan_pages(spec(per_page=per_page), [list(systems)] * 1200, Random(0))

    met = Counter(pair for _, page in pages for pair in combinations(page, 2))
    even = 1200 * (per_page - 1) / (len(systems) - 1)
    assert all(met[pair] == pytest.approx(even, rel=0.25) for pair in combinations(systems, 2))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, ["ab", "ac", "bc", "ac"]),
        ({"baseline": "b"}, ["ab", "bc"]),
        ({"pairs": [["c", "a"], ["a", "c"]]}, ["ac", "ac"]),
    ],
)
def test_pairs_are_those_asked_for_among_the_outputs_present(keys, expected):
    pages = plan_pages(spec(kind="pairwise", **keys), [list("cab"), list("ac")], Random(0))

    assert ["".join(page) for _, page in pages] == expected
