"""Rule-based coreference: names, head nouns, pronoun agreement and recency."""

from __future__ import annotations

from collections import defaultdict, deque
from typing import TYPE_CHECKING

from generation.language import lexicon
from generation.language.clauses import SUBJECTS, subject_of
from generation.language.entities import Entity, Mention
from generation.language.setting import is_time_word

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

#: How many mentions back a pronoun, or how many namesakes back a noun, may reach.
REACH = 40
#: Each grammatical role's weight as an antecedent, in sentences of recency.
PROMINENCE = {"nsubj": 1.3, "nsubjpass": 1.2, "dobj": 0.6, "dative": 0.6, "poss": 0.5, "attr": 0.5}
MODIFIERS = ("det", "amod", "compound", "nummod", "poss", "nmod")
INDEFINITE = ("a", "an", "another", "some", "no", "any", "each", "every")


def resolve_by_rules(doc: Doc) -> list[Entity]:
    """Read the text once from the start, joining each mention to the best earlier entity."""
    return _Reader(doc).read()


def quoted_words(doc: Doc) -> set[int]:
    """The indexes of tokens in direct speech. A quotation left open ends with its paragraph."""
    double = any(word.text in ('"', "“") for word in doc)
    inside, quoted = False, set()
    for word in doc:
        single = word.text == "‘" or (word.text in ("'", "’") and word.tag_ in ("``", "''"))
        if word.text in ('"', "“", "”") if double else single:
            inside = word.text in "“‘" or (word.text not in "”’" and not inside)
        elif word.text.count("\n") > 1:
            inside = False
        elif inside:
            quoted.add(word.i)
    return quoted


class _Reader:
    def __init__(self, doc: Doc) -> None:
        self.doc = doc
        self.quoted = quoted_words(doc)
        self.names = _names(doc)
        self.entities: list[Entity] = []
        self.at: dict[int, Entity] = {}
        self.by_word: defaultdict[str, deque[Entity]] = defaultdict(lambda: deque(maxlen=REACH))
        self.recent: deque[tuple[Entity, float]] = deque(maxlen=REACH)
        narrator = Entity(pronoun="i", animate=True)
        self.speakers = {
            "i": narrator,
            "we": Entity(pronoun="we", plural=True, animate=True, members=(narrator,)),
            "you": Entity(pronoun="you", animate=True),
        }

    def read(self) -> list[Entity]:
        for number, sentence in enumerate(self.doc.sents):
            for word in sentence:
                if word.lower_ in lexicon.PRONOUNS and word.pos_ == "PRON":
                    mention = Mention(self.doc[word.i : word.i + 1], word)
                    entity = self._pronoun(word)
                elif self._heads_mention(word):
                    mention = _noun_phrase(word)
                    entity = self._noun(mention)
                else:
                    continue
                if entity is not None:
                    self._record(entity, mention, number)
        return self.entities

    def _heads_mention(self, word: Token) -> bool:
        if word.dep_ == "compound" and word.head.pos_ in ("NOUN", "PROPN"):
            return False
        return word.text in self.names or (word.pos_ in ("NOUN", "PROPN") and word.is_alpha)

    def _record(self, entity: Entity, mention: Mention, sentence: int) -> None:
        word = mention.head
        if not entity.mentions:
            self.entities.append(entity)
        entity.mentions.append(mention)
        self.at[word.i] = entity
        if word.dep_ in ("appos", "attr") and len(entity.mentions) > 1:
            return
        role = word.head.dep_ if word.dep_ == "conj" else word.dep_
        salience = sentence + PROMINENCE.get(role, 0.0) - (word.i in self.quoted)
        if not is_time_word(word) or entity.animate:
            self.recent.append((entity, salience))
        partner = self.at.get(word.head.i) if word.dep_ == "conj" else None
        if partner is not None and partner.animate and entity.animate:
            group = Entity(pronoun="they", plural=True, animate=True, members=(partner, entity))
            self.recent.append((group, sentence + PROMINENCE["nsubj"]))

    def _noun(self, mention: Mention) -> Entity:
        word = mention.head
        named = word.text in self.names
        keys = self._name_words(mention) if named else [_noun_key(word)]
        entity = self._same_as_neighbour(word, named) or self._namesake(mention, keys, named)
        entity = entity or Entity(plural=word.tag_ in ("NNS", "NNPS") and not named)
        if named and entity.name is None:
            entity.name = mention
        entity.pronoun = entity.pronoun or _gender(mention)
        entity.animate = entity.animate or _is_animate(word, named)
        for key in keys:
            if entity in self.by_word[key]:
                self.by_word[key].remove(entity)
            self.by_word[key].appendleft(entity)
        return entity

    def _name_words(self, mention: Mention) -> list[str]:
        """A name's words, and its title as a noun: "Captain Orla" is later "the captain"."""
        return [
            word.lower_ if word.lower_ in lexicon.PEOPLE else word.text
            for word in mention.span
            if word == mention.head or (word.dep_ == "compound" and word.is_alpha)
        ]

    def _same_as_neighbour(self, word: Token, named: bool) -> Entity | None:
        """The entity of "Mara, the keeper", "Mara was the keeper" or "a girl named Mara"."""
        other: Token | None = None
        if word.dep_ == "appos":
            other = word.head
        elif word.dep_ == "attr" and word.head.lemma_ == "be":
            other = subject_of(word.head)
        elif named and word.head.lower_ in ("named", "called") and word.head.dep_ == "acl":
            other = word.head.head
        entity = self.at.get(other.i) if other is not None else None
        if entity is None or (named and entity.name is not None):
            return None
        return entity if named or entity.animate else None

    def _namesake(self, mention: Mention, keys: list[str], named: bool) -> Entity | None:
        if not named and mention.span[0].lower_ in INDEFINITE:
            return None
        gender = _gender(mention)
        proper = {key for key in keys if key[0].isupper()}
        for key in sorted(proper) or keys:
            for entity in self.by_word[key]:
                if gender and entity.pronoun in ("he", "she") and entity.pronoun != gender:
                    continue
                if named and entity.name is not None:
                    known = {key for key in self._name_words(entity.name) if key[0].isupper()}
                    if proper <= known or known <= proper:
                        return entity
                elif not self._contrasts(mention, entity):
                    return entity
        return None

    def _contrasts(self, mention: Mention, entity: Entity) -> bool:
        """Whether modifiers tell them apart, as "the red door" from "the blue door"."""
        first = entity.mentions[0].head
        if first.lemma_ != mention.head.lemma_:
            return False
        ours, theirs = self._modifiers(mention.head), self._modifiers(first)
        return any(ours[dep] and theirs[dep] and not ours[dep] & theirs[dep] for dep in ours)

    def _modifiers(self, word: Token) -> dict[str, set[object]]:
        return {
            dep: {self.at.get(left.i, left.lower_) for left in word.lefts if left.dep_ == dep}
            for dep in ("amod", "compound", "poss")
        }

    def _pronoun(self, word: Token) -> Entity | None:
        family = lexicon.PRONOUNS[word.lower_]
        if family in ("i", "we", "you"):
            return self._speaker(word, family)
        if family == "it" and _is_empty_it(word):
            return None
        subject = self._clause_subject(word)
        if subject is not None and _agrees(subject, family) and _prefers_subject(word):
            entity = subject
        else:
            # "She saw her": a plain object is never the clause's own subject.
            barred = subject if word.dep_ in ("dobj", "dative", "pobj") else None
            entity = self._most_salient(family, barred) or Entity(plural=family == "they")
        if family != "it" or not entity.animate or entity.pronoun is None:
            entity.pronoun = family
        entity.animate = entity.animate or family in ("he", "she")
        return entity

    def _most_salient(self, family: str, barred: Entity | None) -> Entity | None:
        best, best_score = None, float("-inf")
        for entity, salience in self.recent:
            score = salience + 0.9 * (entity.pronoun == family)
            # A story keeps coming back to its main figures.
            score += 0.1 * min(len(entity.mentions), 8)
            score += {"they": 1.0, "it": -0.3}.get(family, 0.0) * entity.animate
            if entity is not barred and _agrees(entity, family) and score >= best_score:
                best, best_score = entity, score
        return best

    def _speaker(self, word: Token, family: str) -> Entity | None:
        if word.i not in self.quoted:
            return self.speakers[family]
        verb = next((v for v in word.ancestors if v.lemma_ in lexicon.SPEECH_VERBS), None)
        subject = subject_of(verb) if verb is not None and family == "i" else None
        if subject is None or subject.i in self.quoted:
            return None
        return self.at.get(subject.i) or next(iter(self.by_word[subject.text]), None)

    def _clause_subject(self, word: Token) -> Entity | None:
        verb = next((v for v in word.ancestors if v.pos_ in ("VERB", "AUX")), None)
        subject = subject_of(verb) if verb is not None and word.dep_ not in SUBJECTS else None
        return self.at.get(subject.i) if subject is not None else None


def _names(doc: Doc) -> set[str]:
    """Words used as names. The tagger misses invented ones, but their capitals give them away."""
    lower = {word.text for word in doc if word.is_lower}
    return {
        word.text
        for word in doc
        if word.is_title
        and word.is_alpha
        and word.lower_ not in lexicon.PRONOUNS
        and word.lower_ not in lexicon.TIMES
        and (
            (word.pos_ == "PROPN" and word.lower_ not in lower)
            or (word.i > 0 and not word.is_sent_start and doc[word.i - 1].is_lower)
        )
    }


def _noun_phrase(word: Token) -> Mention:
    starts = [left.left_edge.i for left in word.lefts if left.dep_ in MODIFIERS]
    return Mention(word.doc[min(starts, default=word.i) : word.i + 1], word)


def _noun_key(word: Token) -> str:
    return word.lemma_.lower() + ("+" if word.tag_ in ("NNS", "NNPS") else "")


def _gender(mention: Mention) -> str | None:
    words = [mention.head, *(left for left in mention.head.lefts if left.dep_ == "compound")]
    if mention.head.tag_ in ("NNS", "NNPS") or not _is_animate(mention.head, mention.head.is_title):
        return None
    lemmas = {word.lemma_.lower().rstrip(".") for word in words}
    return "she" if lemmas & lexicon.FEMALE else "he" if lemmas & lexicon.MALE else None


def _is_animate(word: Token, named: bool) -> bool:
    lemma = word.lemma_.lower()
    if lemma in lexicon.PEOPLE or lemma in lexicon.ANIMALS or lemma.endswith(("man", "keeper")):
        return True
    if word.dep_ == "nsubj" and word.head.lemma_ in lexicon.SPEECH_VERBS:
        return True
    if not named or any(left.lower_ == "the" for left in word.lefts):
        return False
    return word.ent_type_ == "PERSON" or word.dep_ != "pobj"


def _agrees(entity: Entity, family: str) -> bool:
    if family == "they":
        return entity.plural and entity.pronoun != "we"
    if entity.plural or entity.pronoun not in (None, family):
        return False
    if family != "it":
        return entity.animate
    return not entity.animate or entity.mentions[0].head.lemma_ in lexicon.ANIMALS


def _prefers_subject(word: Token) -> bool:
    return word.dep_ == "poss" or word.lower_.endswith(("self", "selves"))


def _is_empty_it(word: Token) -> bool:
    """The "it" of "it rained", "it was late" and "it was clear that"."""
    verb = word.head
    if word.dep_ != "nsubj":
        return False
    if verb.lemma_ in ("rain", "snow", "seem", "happen"):
        return True
    return verb.lemma_ == "be" and any(
        child.dep_ in ("ccomp", "xcomp")
        or is_time_word(child)
        or child.lower_ in ("late", "early", "dark")
        for child in verb.rights
    )
