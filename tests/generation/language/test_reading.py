import pytest

from evalsuite.core.errors import InputError
from generation.language import Entity, Mention, load_pipeline, read_texts

pytestmark = pytest.mark.usefixtures("english")


def read(text, **options):
    return next(read_texts([text], **options))


def roles(text):
    return [
        " ".join(f"<{role.label}> {role.span}" for role in clause.roles)
        for sentence in read(text).sentences
        for clause in sentence.clauses
    ]


def clusters(text):
    mentions = (
        [mention.span.text for mention in entity.mentions] for entity in read(text).entities
    )
    return [cluster for cluster in mentions if len(cluster) > 1]


def test_roles_keep_text_order():
    assert roles("Anna gave the boy a key.") == ["<A0> Anna <V> gave <A2> the boy <A1> a key"]
    assert roles("The door was opened by a guard.") == ["<A1> The door <V> opened <A0> a guard"]
    assert roles("The room was cold.") == ["<A1> The room <V> was <A2> cold"]


def test_shared_and_relative_subjects_are_found():
    assert roles("The man who owned the shop smiled and locked the door.") == [
        "<A0> The man <V> owned <A1> the shop",
        "<A0> The man who owned the shop <V> smiled",
        "<A0> The man who owned the shop <V> locked <A1> the door",
    ]


def test_time_and_place():
    (clause,) = read("One night the girl slept in the tower.").sentences[0].clauses
    assert (clause.time.text, clause.place.text) == ("One night", "in the tower")
    (clause,) = read("She looked at the clock.").sentences[0].clauses
    assert (clause.time, clause.place) == (None, None)


def test_pronouns_agree_and_follow_the_subject():
    text = "Anna found a key. She gave it to her brother. He thanked her."
    assert clusters(text) == [["Anna", "She", "her", "her"], ["a key", "it"], ["her brother", "He"]]


def test_names_titles_and_modifiers():
    text = "Captain Jane Finch opened the red door. Finch shut the blue door. The captain left."
    assert clusters(text) == [["Captain Jane Finch", "Finch", "The captain"]]


def test_they_can_be_two_people():
    group = read("Anna and Peter left. They walked home.").entities[2]
    assert [member.name.span.text for member in group.members] == ["Anna", "Peter"]


def test_i_in_speech_is_the_speaker_not_the_narrator():
    assert clusters('I met Anna. "I am tired," Anna said. I nodded.') == [
        ["I", "I"],
        ["Anna", "I", "Anna"],
    ]


def test_another_resolver_can_replace_the_rules():
    reading = read("Anna left.", resolver=lambda doc: [Entity([Mention(doc[1:2], doc[1])])])
    assert reading.entity_at(reading.doc[0]) is None
    assert reading.entity_at(reading.doc[1]) is reading.entities[0]


def test_the_model_loads_from_its_unpacked_package():
    assert load_pipeline(load_pipeline().path.parent).has_pipe("parser")


def test_a_missing_model_says_how_to_get_it(tmp_path):
    with pytest.raises(InputError, match="spacy download"):
        load_pipeline(tmp_path / "nothing")
