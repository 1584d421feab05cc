"""Verbs and their arguments, labelled in the manner of PropBank from the dependency tree.

A0 is the one who acts, A1 what is acted on, and A2 a recipient, a complement or a destination.
This approximates a role labeller: the subject of "the sun moved" is A0 here and A1 in PropBank.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from generation.language import lexicon
from generation.language.setting import phrase, place_of, time_of

if TYPE_CHECKING:
    from spacy.tokens import Span, Token

Label = Literal["A0", "A1", "A2", "V"]
SUBJECTS = ("nsubj", "nsubjpass", "csubj", "csubjpass")
DIRECTIONS = ("to", "into", "onto", "from", "toward", "towards")


@dataclass(frozen=True)
class Role:
    label: Label
    span: Span
    #: The word to look up in `Reading.entity_at`.
    head: Token


@dataclass(frozen=True)
class Clause:
    verb: Token
    #: The arguments and the verb itself (`V`), in text order.
    roles: tuple[Role, ...]
    time: Span | None
    place: Span | None


def find_clauses(sentence: Span) -> tuple[Clause, ...]:
    """One clause for each verb that is not an auxiliary or an adjective, in text order."""
    return tuple(_clause(word) for word in sentence if is_predicate(word))


def is_predicate(word: Token) -> bool:
    return word.pos_ in ("VERB", "AUX") and word.dep_ not in ("aux", "auxpass", "amod", "compound")


def own_subject(verb: Token) -> Token | None:
    return next((child for child in verb.children if child.dep_ in SUBJECTS), None)


def subject_of(verb: Token) -> Token | None:
    """The subject, also where it is shared with another verb or is a relative pronoun."""
    while (subject := own_subject(verb)) is None:
        if verb.dep_ in ("acl", "relcl"):
            return verb.head
        if verb.dep_ not in ("conj", "xcomp", "advcl"):
            return None
        objects = [child for child in verb.head.children if child.dep_ == "dobj"]
        if verb.dep_ == "xcomp" and objects:
            return objects[0]
        verb = verb.head
    return _antecedent(subject, verb)


def _antecedent(word: Token, verb: Token) -> Token:
    return verb.head if verb.dep_ == "relcl" and word.tag_ in ("WP", "WDT") else word


def _clause(verb: Token) -> Clause:
    roles = [Role("V", verb.doc[verb.i : verb.i + 1], verb)]
    roles += [Role(label, _argument(head, verb), head) for label, head in _arguments(verb)]
    roles.sort(key=lambda role: role.span.start)
    return Clause(verb, tuple(roles), time_of(verb), place_of(verb))


def _arguments(verb: Token) -> Iterator[tuple[Label, Token]]:
    passive = any(child.dep_ in ("auxpass", "nsubjpass", "agent") for child in verb.children)
    if (subject := subject_of(verb)) is not None:
        yield ("A1" if passive or verb.lemma_ in lexicon.LINKING_VERBS else "A0"), subject
    for child in verb.children:
        if child.dep_ == "agent":
            yield from (("A0", agent) for agent in child.children if agent.dep_ == "pobj")
        elif child.dep_ in ("dobj", "ccomp", "xcomp"):
            yield "A1", _antecedent(child, verb)
        elif child.dep_ in ("dative", "attr", "acomp", "oprd") or (
            child.dep_ == "prep" and child.lower_ in DIRECTIONS
        ):
            yield "A2", child


def _argument(head: Token, verb: Token) -> Span:
    """The argument's words, without the clause itself when that hangs from the argument."""
    span = phrase(head)
    if span.start <= verb.i < span.end:
        span = head.doc[span.start : head.i + 1]
    while len(span) > 1 and (span[-1].is_punct or span[-1].is_space):
        span = span[:-1]
    while len(span) > 1 and (span[0].is_punct or span[0].is_space):
        span = span[1:]
    return span
