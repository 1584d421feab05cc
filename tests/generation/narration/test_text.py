import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalsuite.packages import fixtures_folder
from generation.narration.sampling import candidates, spread_sample
from generation.narration.space import Space
from generation.narration.story import Story, load_story
from generation.narration.text import Teller
from tests.generation.narration.naive import stories

CAST = [
    {"id": "mara", "name": "Mara", "pronoun": "she"},
    {"id": "fox", "name": "The old fox", "pronoun": "he"},
    {"id": "twins", "name": "the twins", "plural": True},
    {"id": "lamp", "name": "the lamp", "kind": "object"},
    {"id": "ada", "name": "Ada", "pronoun": "she"},
    {"id": "kit", "name": "Kit"},
    {"id": "sam", "name": "Sam", "pronoun": "they"},
]


def tell(*events, swap="", threshold=None):
    events = [{"text": event} if isinstance(event, str) else event for event in events]
    events = [{"id": n, "parents": [n - 1] * (n > 0), **event} for n, event in enumerate(events)]
    space = Space(Story.model_validate({"participants": CAST, "events": events}))
    cast = list(range(len(CAST)))
    if swap:
        first, second = ([each["id"] for each in CAST].index(name) for name in swap.split())
        cast[first], cast[second] = second, first
    genome = space.encode(range(space.chains), threshold or space.layers, cast)
    return Teller(space.network).tell(space.decode(genome))


@pytest.mark.parametrize(
    ("text", "swap", "expected"),
    [
        ("{mara} met {fox}.", "", "Mara met the old fox."),
        ("{mara} met {fox}", "mara fox", "The old fox met Mara."),
        (
            'It rained. {fox} said, "{lamp} is out."',
            "",
            'It rained. The old fox said, "The lamp is out."',
        ),
        ('"Run!" {fox} cried.', "", '"Run!" the old fox cried.'),
        ("{fox} took {mara}'s hat.", "mara twins", "The old fox took the twins' hat."),
        ("{fox} took {twins}’ hat.", "mara twins", "The old fox took Mara’s hat."),
        (
            "{mara} hurt {mara:themselves} on {mara:their} way.",
            "mara fox",
            "The old fox hurt himself on his way.",
        ),
        (
            "{mara} was late and wasn't sorry.",
            "mara twins",
            "The twins were late and weren't sorry.",
        ),
        ("{twins} were late.", "mara twins", "Mara was late."),
        ("{mara} and {twins} were late.", "fox twins", "Mara and the old fox were late."),
        ("The friends of {twins} were late.", "mara twins", "The friends of Mara were late."),
        ("{mara} {mara:sings|sing}.", "mara twins", "The twins sing."),
        ("{mara} ran, for {mara:they} was late.", "mara sam", "Sam ran, for they were late."),
        ("{mara} lost {mara:their} hat.", "mara kit", "Kit lost Kit's hat."),
        ("{fox:a} saw {fox:a} in {{glass}}.", "", "An old fox saw the old fox in {glass}."),
    ],
)
def test_grammar_follows_the_cast(text, swap, expected):
    assert tell(text, swap=swap) == expected


def test_a_pronoun_gives_way_to_the_name_where_it_would_mislead():
    events = "{mara} met {fox}.", "{fox:they} bowed."
    assert tell(*events) == "Mara met the old fox. He bowed."
    assert tell(*events, swap="fox ada") == "Mara met Ada. Ada bowed."


def test_a_flashback_is_announced_and_names_whoever_is_not_yet_known():
    events = (
        {"text": "{mara} woke.", "time": "At dawn", "space": "In the tower"},
        {"text": "Rain fell on {mara:them}.", "space": "in the yard"},
        {"text": "{mara:they} slept.", "time": "One night"},
    )
    assert tell(*events) == (
        "At dawn, in the tower, Mara woke. In the yard, rain fell on her.\n\nOne night, she slept."
    )
    assert tell(*events, threshold=1) == (
        "One night, in the yard, Mara slept.\n\n"
        "Earlier, at dawn, rain fell on Mara. Before that, in the tower, Mara woke."
    )


def test_proper_words_keep_their_capital_after_an_opener():
    events = (
        {"text": "Paris slept.", "time": "At dawn"},
        {"text": "I left Paris.", "space": "at sea"},
    )
    assert tell(*events) == "At dawn, Paris slept. At sea, I left Paris."


@given(stories(), st.integers(0, 2**32))
def test_each_event_is_told_once_in_the_order_of_its_chain(story, seed):
    space = Space(story)
    narration = space.decode(space.random_genomes(1, np.random.default_rng(seed))[0])
    told = [int(n) for n in re.findall(r"<(\d+)>", Teller(space.network).tell(narration))]

    by_chain = [event for chain in narration.order for event in space.network.chains[chain].events]
    assert sorted(told) == list(range(len(story.events)))
    assert told == (sorted(told) if narration.is_original else by_chain)


@pytest.mark.parametrize(("name", "events"), [("lighthouse", 21), ("flood", 64)])
def test_the_sample_stories_read_cleanly_in_any_telling(name, events):
    space = Space(load_story(fixtures_folder() / "stories" / f"{name}.yaml"))
    teller = Teller(space.network)
    assert len(space.story.events) == events
    for narration in spread_sample(space).narrations:
        faults = r"[{}]|(?:^|\. )[a-z]|[a-z,] The |twins was|twins's|  |,,"
        assert re.findall(faults, teller.tell(narration), flags=re.MULTILINE) == []


def test_a_telling_does_not_depend_on_those_before_it():
    space = Space(load_story(fixtures_folder() / "stories" / "lighthouse.yaml"))
    narrations = [space.original(), *candidates(space, seed=0)[:100]]
    alone = [Teller(space.network).tell(narration) for narration in narrations]
    assert list(map(Teller(space.network).tell, narrations)) == alone


def test_a_setting_that_the_event_gives_is_not_said_twice():
    event = {"text": "{mara} sang in the yard.", "time": "At dawn", "space": "In the yard"}
    assert tell(event) == "At dawn, Mara sang in the yard."
