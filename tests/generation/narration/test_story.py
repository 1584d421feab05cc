import pytest

from evalsuite.core.errors import InputError
from evalsuite.packages import fixtures_folder
from generation.narration.story import MAX_EVENTS, Story, load_story

START = """\
participants:
  - {id: mara, name: Mara, kind: character, role: hero}
events:
  - {id: 0, text: "{mara} lit the lamp.", time: One night, space: in the tower, parents: []}
"""


def load(tmp_path, text):
    path = tmp_path / "story.yaml"
    path.write_text(text, encoding="utf-8")
    return load_story(path)


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ("{id: 7, text: Dawn came., parents: [3]}", "event 7: its parent 3 is not an event"),
        ("{id: 7, text: Dawn came., parents: [7]}", "event 7: it is its own parent"),
        ('{id: 7, text: "{marra} slept."}', "event 7: 'marra' is not a .* Did you mean 'mara'"),
        ('{id: 7, text: "{mara slept."}', "event 7: a { has no partner"),
        ('{id: 7, text: "{mara:her} hat fell."}', "event 7: {mara:her} asks for an unknown form"),
        ("{id: 7, text: Dawn came., parent: [0]}", "event 7: 'parent' .* Did you mean 'parents'"),
        ("{id: 7, text: Dawn came, and went.}", "event 7: .* in double quotes"),
        ("{id: 7, parents: [0]}", "event 7: it has no text"),
        ("{id: 7, text: {mara}}", "event 7: its text starts with a brace"),
        ("{id: '0', text: Again.}", "event 0 is listed twice"),
        (f"{{id: 7, text: A., time: {'x' * 501}}}", "event 7: its time is over 500 characters"),
        (
            "{id: 7, text: Hen., parents: [8]}\n  - {id: 8, text: Egg., parents: [7]}",
            "event 7: events '7', '8' depend on one another in a cycle",
        ),
    ],
    ids=lambda text: text[:40],
)
def test_a_fault_names_the_file_and_the_event(tmp_path, event, cause):
    with pytest.raises(InputError, match=f"story.yaml.*{cause}"):
        load(tmp_path, f"{START}  - {event}\n")


def test_values_as_people_type_them(tmp_path):
    story = load(
        tmp_path,
        START.replace("character", "Character")
        + "  - {id: 0a, text: It was 1942., time: 1942, space: , parents: '0'}\n"
        + "  - id: 01\n    text: no\n    parents: 0, 0a\n"
        + "  - {id: 1.5, text: A scene., parents: [01]}\n"
        + "  - {id: '7', text: The end., parents: 1.5}\n",
    )
    assert [event.id for event in story.events] == [0, "0a", "01", "1.5", "7"]
    assert story.parent_positions() == [[], [0], [0, 1], [2], [3]]
    assert (story.events[1].time, story.events[2].text) == ("1942", "no")


def test_a_written_story_reads_back(tmp_path):
    story = load_story(fixtures_folder() / "stories" / "flood.yaml")
    assert load(tmp_path, story.to_yaml()) == story


def test_too_many_events_are_refused():
    with pytest.raises(ValueError, match="at most 5000"):
        Story.model_validate({"events": [{"id": n, "text": "A."} for n in range(MAX_EVENTS + 1)]})
