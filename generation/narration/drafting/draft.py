"""Assemble events, their parameters and their dependencies (R1 to R3) into a story."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from evalsuite.core.documents import validate
from evalsuite.core.errors import InputError
from evalsuite.core.text_files import MEGABYTE, decode, read_bytes
from generation.language import Entity, Reading, lexicon, read_texts
from generation.language.coreference import quoted_words
from generation.narration.drafting.cast import Cast, descriptions_of, is_concrete, is_topic
from generation.narration.drafting.events import Segment, find_segments
from generation.narration.network import direct_parents, same_phrase
from generation.narration.story import Story
from generation.narration.template import blanks
from generation.narration.voice import capital

if TYPE_CHECKING:
    from spacy.tokens import Span, Token

MAX_CHARACTERS = 100_000
MAX_PHRASE = 200
HEADER = """\
# A draft, made by rules. Read it with `evalsuite story check`, and correct:
# - the participants: merge repeats, and give each a role, such as hero, villain or helper;
# - the blanks: {id} is a name, and {id:they}, {id:them} and {id:their} are pronouns;
# - time and space, which carry forward until they change;
# - parents: the nearest events without which this one could not have happened.
"""


@dataclass(frozen=True)
class Draft:
    story: Story
    #: The text as it was parsed, and where in it each event's main verb begins.
    text: str
    verbs: tuple[int, ...]

    def to_yaml(self) -> str:
        return HEADER + self.story.to_yaml()


def parse_file(path: Path, *, model: str | None = None) -> Draft:
    return draft_story(decode(read_bytes(path, limit=MEGABYTE)), source=str(path), model=model)


def check_prose(text: str, *, source: str) -> None:
    """Refuse what cannot be parsed, without loading the parser."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"{source} is longer than the limit of {MAX_CHARACTERS:,} characters. "
            "Parse one story or chapter at a time."
        )
    if "\0" in text:
        raise InputError(f"{source} is not plain text. Save the story as a .txt file.")


def draft_story(text: str, *, source: str = "The text", model: str | None = None) -> Draft:
    check_prose(text, source=source)
    title, body = _title_and_body(text)
    reading = next(read_texts([body], model=model))
    quoted = quoted_words(reading.doc)
    segments = find_segments(reading, quoted)
    if not any(sentence.clauses for sentence in reading.sentences) or not segments:
        raise InputError(f"{source} has no English sentence with a verb, and so no event.")
    cast = Cast(reading)
    present = [_present(reading, segment, quoted) for segment in segments]
    events = _events(cast, segments, present, quoted)
    for event, parents in zip(events, _dependencies(segments, present), strict=True):
        event["parents"] = parents
    used = {
        blank.participant
        for event in events
        for key in ("text", "time", "space")
        for blank in blanks(str(event[key]))
    }
    document = {
        "title": title,
        "recast": "kind",
        "participants": [each for each in cast.participants.values() if each.id in used],
        "events": events,
    }
    for event, parents in zip(
        events, direct_parents(validate(document, Story, source=source)), strict=True
    ):
        event["parents"] = parents
    story = validate(document, Story, source=source)
    return Draft(story, body, tuple(segment.verb.idx for segment in segments))


def _title_and_body(text: str) -> tuple[str, str]:
    """Join wrapped lines. A short first line that ends no sentence and stands apart is a title."""
    # The model often takes a word processor's ’s for a noun.
    text = re.sub(r"(?<=\w)’(?=\w)", "'", unicodedata.normalize("NFC", text.strip()))
    line, _, below = text.partition("\n")
    if 2 * len(line) < len(below.partition("\n")[0]):  # Too short to have been wrapped.
        text = f"{line}\n\n{below}"
    # A block without a word, such as "* * *", only parts two scenes.
    blocks = [block for block in re.split(r"\n\s*\n", text) if any(map(str.isalnum, block))]
    first, *rest = [" ".join(block.split()) for block in blocks] or [""]
    if rest and len(first) < 100 and not re.search(r"""[.!?"”’']$|\w{4}\. """, first):
        return first.strip("#*_ "), "\n\n".join(rest)
    return "", "\n\n".join([first, *rest])


def _present(reading: Reading, segment: Segment, quoted: set[int]) -> list[Entity]:
    """Who and what is there. Being spoken or thought of happens in another world (R3)."""
    words = [*(segment.borrowed.subtree if segment.borrowed else ()), *segment.span]
    found: list[Entity] = []
    for word in words:
        entity = reading.entity_at(word)
        if entity and is_concrete(entity) and word.i not in quoted and not _imagined(word):
            found += entity.members or [entity]
    return list(dict.fromkeys(found))


def _imagined(word: Token) -> bool:
    verbs = lexicon.MENTAL_VERBS | lexicon.SPEECH_VERBS
    return any(above.dep_ == "ccomp" and above.head.lemma_ in verbs for above in word.ancestors)


def _dependencies(segments: Sequence[Segment], present: Sequence[list[Entity]]) -> list[list[int]]:
    """Each event depends on the last one of each of its participants (R1) that came before (R2)."""
    latest: dict[Entity, list[int]] = {}
    parents = []
    for event, (segment, entities) in enumerate(zip(segments, present, strict=True)):
        own = {earlier for entity in entities for earlier in latest.get(entity, ())}
        if segment.looks_back:
            own = {earlier for earlier in own if segments[earlier].looks_back}
        elif not own and event and not any(entity.animate for entity in entities):
            # Nobody acts in it, as in a bare line of speech, so it goes with what it follows.
            own = {event - 1}
        for entity in entities:
            still = [earlier for earlier in latest.get(entity, ()) if earlier not in own]
            latest[entity] = [*still, event]
        parents.append(sorted(own))
    return parents


def _events(
    cast: Cast, segments: Sequence[Segment], present: Sequence[list[Entity]], quoted: set[int]
) -> list[dict[str, object]]:
    events: list[dict[str, object]] = []
    current = {"time": "", "space": ""}
    arrival = ""
    for number, (segment, entities) in enumerate(zip(segments, present, strict=True)):
        spoken = segment.verb.i in quoted
        span, stated = segment.span, {"time": "", "space": arrival}
        phrases = {} if spoken else {"time": segment.time, "space": segment.place}
        for key, found in sorted(phrases.items(), key=lambda item: item[1].start if item[1] else 0):
            words = cast.template(found).strip(", ") if found else ""
            if (
                found
                and len(words) < MAX_PHRASE
                and same_phrase(words) != same_phrase(current[key])
            ):
                stated[key] = words
                span = _without_opener(span, found, segment.verb)
        text = cast.template(span)
        if segment.borrowed is not None:
            text = f"{cast.subject(segment.borrowed)} {text}"
        text = capital(text if text[-1] in ".!?…\"”’'" else f"{text}.")
        stated = {
            key: "" if same_phrase(new) == same_phrase(current[key]) else new
            for key, new in stated.items()
        }
        current |= {key: new for key, new in stated.items() if new}
        goal = None if spoken else segment.destination
        arrival = f"{goal[0]} {cast.template(goal[1])}" if goal else ""
        arrival = arrival if len(arrival) < MAX_PHRASE else ""
        there = {cast.participants[entity].id for entity in entities if entity in cast.participants}
        events.append(
            {
                "id": number,
                "text": text,
                **stated,
                "described": sorted({blank.participant for blank in blanks(text)} - there),
                "descriptions": [each[:MAX_PHRASE] for each in descriptions_of(segment.verb)],
                "topics": _topics(cast.reading, segment.span),
            }
        )
    return events


def _without_opener(span: Span, opener: Span, verb: Token) -> Span:
    """The narration states an opening time or place itself, unless the verb then comes first."""
    if opener.start != span.start:
        return span
    rest = span[len(opener) :]
    rest = rest[1:] if rest.text.startswith(",") else rest
    return rest if rest.start < verb.i else span


def _topics(reading: Reading, span: Span) -> list[str]:
    entities = (
        (word, reading.entity_at(word))
        for word in span
        if word.pos_ == "NOUN" and word.lower_ != "way"
    )
    return list(
        dict.fromkeys(word.lower_ for word, entity in entities if entity and is_topic(entity))
    )
