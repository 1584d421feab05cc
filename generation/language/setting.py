"""Find the phrases that say when and where a clause happens."""

from __future__ import annotations

from typing import TYPE_CHECKING

from generation.language import lexicon

if TYPE_CHECKING:
    from spacy.tokens import Span, Token


def phrase(head: Token) -> Span:
    """The word with all that depends on it."""
    return head.doc[head.left_edge.i : head.right_edge.i + 1]


def is_time_word(word: Token) -> bool:
    return word.lemma_.lower() in lexicon.TIMES or word.ent_type_ in ("DATE", "TIME")


def time_of(verb: Token) -> Span | None:
    """The first adverbial of time: "one night", "at dawn", "two days later", "when it rained"."""
    found: Span | None = None
    for span in (phrase(child) for child in verb.children if _tells_time(child)):
        if found is None or found.end == span.start:  # "At midnight on Friday" is one time.
            found = verb.doc[(found or span).start : span.end]
    return found


def place_of(verb: Token) -> Span | None:
    """The first adverbial of place: "in the tower", "where the roads met"."""
    return next((phrase(child) for child in verb.children if _tells_place(child)), None)


def opener(clause: Token) -> str:
    """The conjunction that opens a subordinate clause, in lower case, or nothing."""
    openers = (c for c in clause.lefts if c.dep_ == "mark" or c.tag_ == "WRB")
    return next((word.lower_ for word in openers), "")


def _tells_time(word: Token) -> bool:
    match word.dep_:
        case "npadvmod":
            return is_time_word(word)
        case "prep":
            return word.lower_ not in ("for", "of", "about", "with", "like") and any(
                is_time_word(child) for child in word.children if child.dep_ == "pobj"
            )
        case "advmod":
            return word.lower_ in lexicon.TIME_ADVERBS
        case "advcl":
            return opener(word) in lexicon.TIME_CONJUNCTIONS
    return False


def _tells_place(word: Token) -> bool:
    if word.dep_ == "advcl":
        return opener(word) in ("where", "wherever")
    if word.dep_ != "prep" or word.lower_ not in lexicon.PLACE_PREPOSITIONS:
        return False
    if word.i > word.head.i and word.head.lemma_ in lexicon.AIMING_VERBS:
        return False
    return any(
        child.dep_ == "pobj"
        and child.pos_ in ("NOUN", "PROPN")
        and not is_time_word(child)
        and child.lemma_.lower() not in lexicon.NOT_PLACES
        and child.lemma_.lower() not in lexicon.PEOPLE
        for child in word.children
    )
