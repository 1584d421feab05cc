import pytest

from evalsuite.core.errors import InputError
from generation.narration.drafting import draft_story, parse_file
from generation.narration.drafting.draft import MAX_CHARACTERS
from generation.narration.space import Space
from generation.narration.story import load_story
from generation.narration.text import Teller

pytestmark = pytest.mark.usefixtures("english")

STORY = """\
The Ring

One morning Anna walked to the market and found a silver ring. She showed it to
Peter. "It belongs to the queen," he said.

The queen had lost the ring. The next day, Anna gave the ring to the queen.
"""


def events(text):
    return draft_story(text).story.events


def test_a_story_becomes_events_participants_and_dependencies():
    story = draft_story(STORY).story

    assert story.title == "The Ring"
    assert [(p.name, p.kind, p.pronoun) for p in story.participants] == [
        ("Anna", "character", "she"),
        ("the silver ring", "object", None),
        ("Peter", "character", "he"),
        ("the queen", "character", "she"),
    ]
    assert [(e.text, e.time, e.space, e.parents) for e in story.events] == [
        ("{anna} walked to the market.", "One morning", "", []),
        ("{anna:they} found {ring:a}.", "", "at the market", [0]),
        ("{anna:they} showed {ring:them} to {peter}.", "", "", [1]),
        ('"{ring:they} belongs to {queen}," {peter:they} said.', "", "", [2]),
        # The past perfect puts this before all that was told so far (R2).
        ("{queen} had lost {ring}.", "", "", []),
        ("{anna} gave {ring} to {queen}.", "The next day", "", [2, 4]),
    ]
    # Being spoken of is not taking part (R3).
    assert story.events[3].described == ["queen", "ring"]


@pytest.mark.parametrize(
    "sentence",
    [
        "Anna knew that the bridge was weak.",
        "The man who owned the shop smiled.",
        "Anna left before the storm began.",
        "Anna stood where the roads met.",
        "Holding the lamp, Anna climbed to see the stars.",
        "Anna had eaten and left.",
    ],
)
def test_subordinate_clauses_stay_with_their_main_clause(sentence):
    assert len(events(sentence)) == 1


def test_predicative_complements_are_events_with_descriptions():
    found = events("Anna was a doctor. She was tired. She was in the garden. She had a plan.")
    assert [event.descriptions for event in found] == [["a doctor"], [], [], []]
    assert (found[2].space, found[3].topics) == ("in the garden", ["plan"])


def test_a_speech_is_one_event_with_its_speaker():
    found = events('"Stop there. Who are you?" Anna asked. Peter ran.')
    assert [event.text for event in found] == [
        '"Stop there. Who are you?" {anna} asked.',
        "{peter} ran.",
    ]


def test_the_draft_reads_back_and_tells_the_story(tmp_path):
    (tmp_path / "story.txt").write_bytes(STORY.replace("\n", "\r\n").encode("utf-16"))
    draft = parse_file(tmp_path / "story.txt")
    (tmp_path / "story.yaml").write_text(draft.to_yaml(), encoding="utf-8")
    space = Space(load_story(tmp_path / "story.yaml"))

    assert space.story == draft_story(STORY).story
    assert (
        Teller(space.network)
        .tell(space.original())
        .startswith(
            "One morning, Anna walked to the market. At the market, she found a silver ring."
        )
    )


@pytest.mark.parametrize(
    "saved",
    [STORY.replace("Ring\n\n", "Ring\n"), STORY.replace("said.\n", "said.\n\n* * *\n")],
    ids=["no line under the title", "a scene break"],
)
def test_layout_does_not_change_the_draft(saved):
    assert draft_story(saved).story == draft_story(STORY).story


def test_curled_apostrophes_read_as_straight_ones():
    text = "Zoë met Émile. Zoë's dog bit him."
    assert events(text.replace("'", "’")) == events(text)


def test_what_is_too_long_for_one_event_does_not_cost_the_draft():
    speech = events('Anna said, "' + "I went on and on about the weather. " * 150)
    assert " ".join(event.text for event in speech).count("weather") == 150
    assert events(f"Anna went to the {'very ' * 150}big house. She sat.")[1].space == ""


def test_braces_in_the_text_stay_text():
    assert events("Anna typed {x} twice.")[0].text == "{anna} typed {{x}} twice."


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1 2 3", "no English sentence"), ("a" * (MAX_CHARACTERS + 1), "limit")],
    ids=["no verb", "too long"],
)
def test_what_is_no_story_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        draft_story(text)
