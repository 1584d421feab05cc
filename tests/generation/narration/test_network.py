import pytest
from hypothesis import given

from generation.narration.network import build_network
from generation.narration.story import Story
from tests.generation.narration.naive import make_story, stories


def chains_of(*events, **options):
    cast = [{"id": name, "name": name} for name in "abc"]
    events = [
        {"id": n, "text": "{a} acts.", "parents": [n - 1] if n else [], **event}
        for n, event in enumerate(events)
    ]
    story = Story.model_validate({"participants": cast, "events": events, **options})
    return build_network(story).chain_ids()


def test_chains_end_at_branches_and_meetings():
    events = {}, {}, {}, {}, {"parents": [1]}, {"parents": [3, 4]}, {}
    assert chains_of(*events) == [[0, 1], [2, 3], [4], [5, 6]]


def test_an_implied_dependency_is_no_branch():
    assert chains_of({}, {}, {"parents": [0, 1]}) == [[0, 1, 2]]


@pytest.mark.parametrize(
    ("rule", "change"),
    [
        ("time", {"time": "At dawn"}),
        ("space", {"space": "at sea"}),
        ("participants", {"text": "{b} acts."}),
    ],
)
def test_each_optional_rule_splits_only_when_chosen(rule, change):
    others = [name for name in ("time", "space", "participants") if name != rule]
    assert chains_of({}, change, split_on=[rule]) == [[0], [1]]
    assert chains_of({}, change, split_on=others) == [[0, 1]]


def test_a_blank_or_retyped_setting_continues():
    assert chains_of({"time": "At dawn"}, {}, {"time": "at  dawn,"}) == [[0, 1, 2]]


def test_only_a_newcomer_who_takes_part_splits():
    texts = ["{a} meets {b}.", "{b} leaves.", "{a} misses {c}.", "{c} comes."]
    events = [{"text": text} for text in texts]
    events[2]["described"] = ["c"]
    assert chains_of(*events) == [[0, 1, 2], [3]]


def test_layers_are_the_earliest_and_latest_possible():
    network = build_network(make_story([[], [0], [1], [0], [2, 3], []]))
    ranges = [(chain.low, chain.high) for chain in network.chains]
    assert (network.layers, ranges) == (4, [(1, 1), (2, 2), (3, 3), (2, 3), (4, 4), (1, 4)])


@given(stories())
def test_chains_partition_the_events_in_telling_order(story):
    network = build_network(story)
    groups = network.chain_ids()

    assert sorted(event for group in groups for event in group) == list(range(len(story.events)))
    assert groups == sorted(groups, key=min)
    for chain in network.chains:
        assert all(network.chains[parent].low < chain.low for parent in chain.parents)
        assert all(network.chains[kid].high > chain.high for kid in chain.kids)
