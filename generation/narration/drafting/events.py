"""Cut a text into events: one for each main predicate (E1 to E4).

Nominal, relative, temporal, spatial and non-finite clauses stay with their main clause (G1 to
G5), so only coordination parts a sentence.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from generation.language import Reading, lexicon
from generation.language.clauses import is_predicate, own_subject, subject_of
from generation.language.setting import phrase, place_of, time_of

if TYPE_CHECKING:
    from spacy.tokens import Span, Token

#: They tie a clause to the one before, which another narration may not have told.
CONNECTIVES = ("and", "but", "so", "then", "yet")
QUOTATION_MARKS = ('"', "“", "”", "‘", "’", "'")
#: A speech, or a quotation that was never closed, is parted after this many words.
MAX_WORDS = 300


@dataclass
class Segment:
    """The words of one event."""

    verb: Token
    span: Span
    #: The subject that it shares with the clause before, and must now repeat.
    borrowed: Token | None = None

    @property
    def time(self) -> Span | None:
        return self._own(time_of(self.verb))

    @property
    def place(self) -> Span | None:
        """A place that opens the clause sets the scene. Later on, "on the table" does not."""
        place = self._own(place_of(self.verb))
        if place is None or place.start < self.verb.i:
            return place
        return place if any(map(is_place, place.root.children)) else None

    @property
    def destination(self) -> tuple[str, Span] | None:
        """Where someone goes, which is where the next event happens."""
        if self.verb.lemma_ in lexicon.MOTION_VERBS:
            for word in self.span:
                if word.lower_ in ("to", "into") and self.verb in (word.head, word.head.head):
                    for noun in filter(is_place, word.rights):
                        preposition = "at" if word.lower_ == "to" else "in"
                        return preposition, noun.doc[noun.left_edge.i : noun.i + 1]
        return None

    @property
    def looks_back(self) -> bool:
        """In the past perfect, so earlier than the events told before it."""
        return self.verb.tag_ == "VBN" and any(word.lower_ == "had" for word in self.verb.lefts)

    def _own(self, span: Span | None) -> Span | None:
        inside = span is not None and self.span.start <= span.start and span.end <= self.span.end
        return span if inside else None


def is_place(noun: Token) -> bool:
    return noun.lemma_.lower() in lexicon.PLACES or noun.ent_type_ in ("GPE", "LOC", "FAC")


def find_segments(reading: Reading, quoted: set[int]) -> list[Segment]:
    segments: list[Segment] = []
    for span in _whole_sentences(reading, quoted):
        roots = [word for word in span if word.dep_ == "ROOT"] or [span.root]
        spoken = any(word.i in quoted for word in span)
        told = [word for word in span if word.i not in quoted and is_predicate(word)]
        verb = next((word for word in (*roots, *told) if word in told), roots[0])
        if spoken or len(roots) > 1:
            segments.append(Segment(verb, _trimmed(span)))
        else:
            segments += _coordinated(verb, span)
    return [segment for segment in segments if any(word.is_alpha for word in segment.span)]


def _whole_sentences(reading: Reading, quoted: set[int]) -> Iterator[Span]:
    """Sentences, with a speech kept whole and a fragment kept with what it follows."""
    doc, starts = reading.doc, [0]
    for sentence in reading.sentences[1:]:
        start = sentence.span.start
        # The parser often gives a quotation mark to the wrong sentence.
        if (
            doc[start - 1].text in QUOTATION_MARKS
            and not doc[start - 1].whitespace_
            and start in quoted
        ):
            start -= 1
        elif doc[start].text in QUOTATION_MARKS and start + 1 not in quoted:
            start += 1
        if not starts[-1] < start < len(doc):
            continue
        new_paragraph = doc[start - 1].is_space or doc[start].is_space
        attributes = (
            doc[start - 1].text in QUOTATION_MARKS
            and doc[start - 2].text in ("?", "!", ",")
            and doc[start].text not in QUOTATION_MARKS
            and sentence.span.root.lemma_ in lexicon.SPEECH_VERBS
        )
        continues = start in quoted or doc[start].is_lower or attributes or not sentence.clauses
        if new_paragraph or not continues or start - starts[-1] > MAX_WORDS:
            starts.append(start)
    return (doc[start:end] for start, end in pairwise([*starts, len(doc)]) if end > start)


def _coordinated(root: Token, span: Span) -> Iterator[Segment]:
    verbs, starts = [_first_of_splice(root) or root], [span.start]
    others = [root, *root.conjuncts] if verbs[0] != root else root.conjuncts
    for verb in sorted(others, key=lambda word: word.i):
        start = verb.left_edge.i
        if verb == root:
            start = verbs[0].right_edge.i + 1
        if _stands_alone(verb) and verbs[-1].i < start:
            verbs.append(verb)
            starts.append(start)
    for verb, (start, end) in zip(verbs, pairwise([*starts, span.end]), strict=True):
        borrowed = subject_of(verb) if start > span.start and own_subject(verb) is None else None
        yield Segment(verb, _trimmed(span.doc[start:end]), borrowed)


def _first_of_splice(root: Token) -> Token | None:
    """In "the door opened; Mara ran", the parser hangs the first clause from the second."""
    for child in root.lefts:
        following = child.doc[child.right_edge.i + 1]
        if child.dep_ == "ccomp" and following.text == ";" and own_subject(child) is not None:
            return child
    return None


def _stands_alone(verb: Token) -> bool:
    """Not so if it shares an auxiliary ("had eaten and left") or an object ("cut and ate it")."""
    finite = any(
        word.tag_ in ("VBD", "VBZ", "VBP", "MD")
        for word in (verb, *verb.lefts)
        if word == verb or word.dep_.startswith("aux")
    )
    if not finite or not is_predicate(verb) or subject_of(verb) is None:
        return False
    if any(word.lower_ in ("or", "nor") for word in verb.head.rights if word.dep_ == "cc"):
        return False
    return own_subject(verb) is not None or not (
        verb.i == verb.head.i + 2
        and verb.head.lemma_ not in lexicon.MOTION_VERBS
        and phrase(verb)[-1].lower_ in ("it", "them")
    )


def _trimmed(span: Span) -> Span:
    def loose(word: Token) -> bool:
        return word.is_space or word.text in (",", ";") or word.lower_ in CONNECTIVES

    while len(span) > 1 and loose(span[0]):
        span = span[1:]
    while len(span) > 1 and loose(span[-1]):
        span = span[:-1]
    return span
