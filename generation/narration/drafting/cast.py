"""Sort a text's entities into characters, objects and topics, and put blanks in their places."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING

from generation.language import Entity, Mention, Reading, lexicon
from generation.language.clauses import SUBJECTS
from generation.language.setting import is_time_word
from generation.narration.drafting.events import is_place
from generation.narration.story import Participant
from generation.narration.template import Blank, escape

if TYPE_CHECKING:
    from spacy.tokens import Span, Token

#: Only the most mentioned become participants. The rest stay as words.
MAX_CAST = 30
THIRD_PERSON = ("he", "she", "it", "they")


class Cast:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        eligible = [entity for entity in reading.entities if _takes_part(entity)]
        by_fame = sorted(eligible, key=lambda entity: -len(entity.mentions))[:MAX_CAST]
        hero = next((entity for entity in by_fame if entity.animate), None)
        self.participants: dict[Entity, Participant] = {}
        taken: Counter[str] = Counter()
        for entity in filter(by_fame.__contains__, eligible):
            word = re.sub(r"\W", "", (entity.name or _nouns(entity)[0]).head.lower_)[:90] or "one"
            taken[word] += 1
            role = "hero" if entity is hero else "supporting" if entity.animate else "prop"
            self.participants[entity] = Participant.model_validate(
                {
                    "id": word if taken[word] == 1 else f"{word}_{taken[word]}",
                    "name": self._name(entity)[:200],
                    "kind": "character" if entity.animate else "object",
                    "role": role,
                    "pronoun": entity.pronoun if entity.animate and not entity.plural else None,
                    "plural": entity.plural,
                }
            )
        self._blanks = {
            mention.span.start: (mention.span.end, blank)
            for entity in reading.entities
            for mention in entity.mentions
            if (blank := self._blank(entity, mention)) and not self._inside_another(mention)
        }

    def template(self, span: Span) -> str:
        """The span's text, with blanks for the participants."""
        doc, pieces, index = span.doc, [], span.start
        while index < span.end:
            end, text = self._blanks.get(index, (span.end + 1, ""))
            if end > span.end:
                end, text = index + 1, escape(doc[index].text)
            pieces.append(text + doc[end - 1].whitespace_)
            index = end
        return " ".join("".join(pieces).split())

    def subject(self, head: Token) -> str:
        """A subject, said again for a second verb."""
        participant = self.participants.get(self.reading.entity_at(head) or Entity())
        if participant and not head.conjuncts:
            return str(Blank(participant.id, "they"))
        end = max(word.i for word in (head, *head.conjuncts)) + 1
        return re.sub(r"^(An?|an?) ", "The ", self.template(head.doc[head.left_edge.i : end]))

    def _name(self, entity: Entity) -> str:
        if entity.name:
            words = [word for word in entity.name.span if word.is_title or word.lower_ == "the"]
            text = words[0].doc[words[0].i : entity.name.span.end].text
            return re.sub(r"^The ", "the ", text)
        first = _nouns(entity)[0]
        owner = next((word for word in first.head.lefts if word.dep_ == "poss"), None)
        skipped = {word.i for word in owner.subtree} if owner else set()
        core = "".join(
            word.text_with_ws.lower() if word.is_sent_start else word.text_with_ws
            for word in first.span
            if word.i not in skipped and word.dep_ not in ("det", "predet")
        ).strip()
        known = self.reading.entity_at(owner) if owner and entity.animate else None
        if known and known.name:
            return f"{known.name.head.text}'s {core}"
        return f"my {core}" if known and known.pronoun == "i" else f"the {core}"

    def _blank(self, entity: Entity, mention: Mention) -> str | None:
        word = mention.head
        form = _pronoun_form(word) if word.lower_ in lexicon.PRONOUNS else ""
        if form and lexicon.PRONOUNS[word.lower_] not in THIRD_PERSON:
            return None
        if (
            form in ("they", "them")
            and entity.members
            and all(m in self.participants for m in entity.members)
        ):
            return " and ".join(str(Blank(self.participants[each].id)) for each in entity.members)
        if entity not in self.participants or not _replaceable(mention, entity):
            return None
        bare = entity.plural and all(left.dep_ not in ("det", "poss") for left in word.lefts)
        if not form and not entity.name and (bare or mention.span[0].lower_ in ("a", "an")):
            form = "a"
        return str(Blank(self.participants[entity].id, form))

    def _inside_another(self, mention: Mention) -> bool:
        """Whether it is the "her" of "her brother", who has a blank of his own."""
        owned = mention.head.head
        entity = self.reading.entity_at(owned) if mention.head.dep_ == "poss" else None
        if entity is None or entity not in self.participants:
            return False
        return any(each.head == owned and _replaceable(each, entity) for each in entity.mentions)


def _replaceable(mention: Mention, entity: Entity) -> bool:
    """Whether the participant's name can stand for these words and lose nothing."""
    if _describes(mention, entity):
        return False
    if mention.head.lower_ in lexicon.PRONOUNS or entity.name:
        return True
    known = {"the", "a", "an", *(word.lower_ for word in _nouns(entity)[0].span)}
    owned = any(word.dep_ == "poss" for word in mention.head.lefts)
    return entity.animate if owned else all(word.lower_ in known for word in mention.span)


def _describes(mention: Mention, entity: Entity) -> bool:
    """Whether it says who someone is: "Mara was a keeper", "her brother Tom"."""
    word = mention.head
    if word.dep_ == "attr":
        return not any(child.dep_ == "expl" for child in word.head.children)
    if entity.name is None or (word.is_title and not word.is_sent_start) or mention == entity.name:
        return word.dep_ == "appos" and entity.name is None
    return word.dep_ == "appos" or word.is_ancestor(entity.name.head)


def is_topic(entity: Entity) -> bool:
    lemma = entity.mentions[0].head.lemma_.lower()
    return not entity.animate and (
        lemma in lexicon.ABSTRACT or lemma.endswith(lexicon.ABSTRACT_ENDINGS)
    )


def is_concrete(entity: Entity) -> bool:
    """Something that could take part in events: not a time, a place, a topic or a limb."""
    word = entity.mentions[0].head
    return entity.animate or not (
        is_time_word(word) or is_place(word) or is_topic(entity) or word.lemma_ in lexicon.BODY
    )


def descriptions_of(verb: Token) -> list[str]:
    """What a predicative complement calls its subject."""
    if any(child.dep_ == "expl" for child in verb.children):
        return []
    heads = (child for child in verb.rights if child.dep_ in ("attr", "oprd"))
    return [verb.doc[head.left_edge.i : head.i + 1].text for head in heads]


def _takes_part(entity: Entity) -> bool:
    nouns = [mention for mention in _nouns(entity) if _replaceable(mention, entity)]
    if not nouns or not is_concrete(entity) or entity.pronoun not in (None, *THIRD_PERSON):
        return False
    first = nouns[0].span[0]
    if first.lower_ in ("no", "any", "each", "every", "all"):
        return False
    if entity.animate:
        return len(entity.mentions) > 1 or entity.name is not None or nouns[0].head.dep_ in SUBJECTS
    recurs = len(nouns) > 1 or (len(entity.mentions) > 1 and nouns[0].head.dep_ == "dobj")
    # A bare singular, like "bread", is stuff and not a thing.
    return recurs and (entity.plural or len(nouns[0].span) > 1)


def _nouns(entity: Entity) -> list[Mention]:
    return [mention for mention in entity.mentions if mention.head.lower_ not in lexicon.PRONOUNS]


def _pronoun_form(word: Token) -> str:
    if word.lower_.endswith(("self", "selves")):
        return "themselves"
    if word.tag_ == "PRP$":
        return "their"
    if word.lower_ in ("his", "hers", "theirs"):
        return "theirs"
    subjective = word.lower_ in ("he", "she", "they") or (
        word.lower_ == "it" and word.dep_ in SUBJECTS
    )
    return "they" if subjective else "them"
