"""Draw a plot from a story: roles, entity ids and compression (the paper's appendix A.6)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from generation.language import Clause, Reading, read_texts
from generation.stories.notation import (
    ENTITY,
    EVENT_BREAK,
    LINE_BREAK,
    SENTENCE_END,
    VERB,
    Example,
    join_plot,
    respace,
    untagged,
)

if TYPE_CHECKING:
    from spacy.tokens import Span

STOP_VERBS = frozenset(
    {"is", "was", "were", "are", "be", "'s", "'re", "'ll", "can", "could", "must", "may"}
    | {"will", "would", "has", "have", "had", "do", "does", "did"}
)
LONGEST_ARGUMENT = 5

#: A mention's first token -> the token after it, and its entity's number.
_Mentions = dict[int, tuple[int, int]]


def extract_examples(prompts: Sequence[str], stories: Sequence[str]) -> Iterator[Example]:
    for prompt, reading in zip(prompts, read_texts(map(untagged, stories)), strict=True):
        mentions = _outermost_mentions(reading)
        sentences = [s for s in reading.sentences if s.span.text.strip()]
        plot = [
            [event for clause in sentence.clauses if (event := _event(clause, mentions))]
            for sentence in sentences
        ]
        story = "".join(_marked(sentence.span, mentions) + SENTENCE_END for sentence in sentences)
        yield Example(prompt, join_plot(plot), respace(story))


def _outermost_mentions(reading: Reading) -> _Mentions:
    """Only what is mentioned again is an entity, as with a coreference model."""
    recurring = [entity for entity in reading.entities if len(entity.mentions) > 1]
    mentions: _Mentions = {}
    for number, entity in enumerate(recurring):
        for mention in entity.mentions:
            found = (mention.span.end, number)
            mentions[mention.span.start] = max(mentions.get(mention.span.start, found), found)
    return mentions


def _event(clause: Clause, mentions: _Mentions) -> list[str]:
    """The clause's words, or none if compression drops it."""
    if len(clause.roles) == 1 or clause.verb.lower_.replace("’", "'") in STOP_VERBS:
        return []
    event: list[str] = []
    for role in clause.roles:
        words = [clause.verb.text] if role.label == "V" else _anonymised(role.span, mentions)
        words = [word for word in words if word.strip() and EVENT_BREAK not in word]
        if not 0 < len(words) <= LONGEST_ARGUMENT:
            return []
        event += [VERB if role.label == "V" else f"<{role.label}>", *words]
    return event


def _anonymised(span: Span, mentions: _Mentions) -> list[str]:
    words, place = [], span.start
    while place < span.end:
        if place in mentions:
            place, number = mentions[place]
            words.append(f"{ENTITY} {number}")
        else:
            words.append(span.doc[place].text)
            place += 1
    return words


def _marked(span: Span, mentions: _Mentions) -> str:
    pieces = []
    for word in span:
        if word.i in mentions:
            pieces.append(f" {ENTITY} {mentions[word.i][1]} ")
        pieces.append(LINE_BREAK if "\n" in word.text else word.text_with_ws)
    return "".join(pieces)
