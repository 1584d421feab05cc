"""Fill an event's blanks so that capitals, possessives, pronouns and verbs follow the cast."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from generation.narration.story import Participant
from generation.narration.template import PRONOUN_FORMS, Blank

PRONOUNS = {
    "he": ("he", "him", "his", "his", "himself"),
    "she": ("she", "her", "her", "hers", "herself"),
    "it": ("it", "it", "its", "its", "itself"),
    "they": PRONOUN_FORMS,
}
PLURAL_VERBS = {"was": "were", "is": "are", "has": "have", "does": "do"}
SINGULAR_VERBS = {plural: singular for singular, plural in PLURAL_VERBS.items()}

_ARTICLE = re.compile(r"(the|an?) ", re.IGNORECASE)
_VOWEL_SOUND = re.compile(r"(?!uni|us[eu]|eu|one\b)[aeiou]|hour|hon[eo]|heir", re.IGNORECASE)
_APOSTROPHE = re.compile(r"(['’])(s\b)?(?!\w)")
_VERB = r"(was|were|is|are|has|have|does|do)(?=n['’]t|\b)"
_NEXT_VERB = re.compile(rf"^((?:,? who)? (?:\w+ly |never |still |also )?){_VERB}")
_JOINED_VERB = re.compile(rf"(\b(?:and|but) ){_VERB}")
_NOT_THE_SUBJECT = re.compile(r"(?:^ and|\b(?:of|with|in|on|at|to|for|from|by|near|under|or)) $")
_SENTENCE_START = re.compile(r"""(?:[.!?]\s+|\.["”’']\s+|\n)["“‘'(]*$|(?:^|[,:]\s+)["“‘]$""")


@dataclass
class Voice:
    """Remembers enough to use a pronoun only where it cannot mislead."""

    #: Participant id -> who had the part, and who has it now.
    cast: dict[str, tuple[Participant, Participant]]
    #: The author's own telling, whose pronouns stand as they were written.
    original: bool = False
    introduced: set[str] = field(default_factory=set)
    #: Who was mentioned in the event before, and so far in this one.
    earlier: list[Participant] = field(default_factory=list)
    mentioned: list[Participant] = field(default_factory=list)
    #: Who was last called "they", which takes a plural verb even for one person.
    called_they: str | None = None

    def forget(self) -> None:
        self.mentioned = []

    def next_event(self, parts: Sequence[str]) -> Hashable:
        """Begin an event that has these parts. Returns all that its wording will depend on."""
        self.earlier, self.mentioned = self.mentioned, []
        actors = [self.cast[part][1].id for part in parts]
        known = [actor in self.introduced for actor in actors]
        earlier = [each.id for each in self.earlier]
        return (self.original, self.called_they, *actors, *known, *earlier)

    def has_said(self, mentioned: list[Participant], called_they: str | None) -> None:
        """Go on as after an event that was worded before."""
        self.mentioned, self.called_they = mentioned, called_they
        self.introduced.update([each.id for each in mentioned])

    def say(self, parts: Sequence[str | Blank]) -> str:
        said = before = str(parts[0])
        subject: Blank | None = None
        for blank, after in zip(parts[1::2], map(str, parts[2::2]), strict=True):
            if not isinstance(blank, Blank):
                continue
            words, rest, is_name = self._fill(blank, after)
            if blank.form == "they" or (is_name and not _NOT_THE_SUBJECT.search(before[-8:])):
                rest = self._agree(_NEXT_VERB, rest, blank)
                subject = blank if not said and after != " and " else subject
            if subject is not None:
                rest = self._agree(_JOINED_VERB, rest, subject)
            said += (capital(words) if _SENTENCE_START.search(said[-8:]) else words) + rest
            before = after
        return said

    def _fill(self, blank: Blank, after: str) -> tuple[str, str, bool]:
        """The blank's words, what is left of the text after it, and whether it is a plain name."""
        author, actor = self.cast[blank.participant]
        form = blank.form
        if "|" in form:
            return form.split("|")[self._is_plural(actor)], after, False
        apostrophe = "'" if form in ("their", "theirs") else ""
        mark = _APOSTROPHE.match(after) if form in ("", "a") else None
        if mark and (mark[2] or author.name.endswith("s")):
            apostrophe, after = mark[1], after[mark.end() :]

        words = self._pronoun(actor, form) if form in PRONOUN_FORMS else None
        self.called_they = actor.id if words == "they" else None
        if words is None:
            words = name_of(actor, indefinite=form == "a" and actor.id not in self.introduced)
            if apostrophe:
                words += apostrophe + ("" if actor.plural and words.endswith("s") else "s")
        self.introduced.add(actor.id)
        self.mentioned.append(actor)
        return words, after, form in ("", "a") and not apostrophe

    def _pronoun(self, actor: Participant, form: str) -> str | None:
        """A reader takes a pronoun for the first who fits: in this event, or else the last one."""
        pronoun = pronoun_of(actor)
        if form == "themselves" or (self.original and pronoun):
            return PRONOUNS[pronoun or "they"][PRONOUN_FORMS.index(form)]
        here = [other for other in self.mentioned if pronoun_of(other) == pronoun]
        fitting = here or [other for other in self.earlier if pronoun_of(other) == pronoun]
        if pronoun is None or not fitting or fitting[0] is not actor:
            return None
        if form == "them" and any(other is not actor for other in fitting):
            return None
        return PRONOUNS[pronoun][PRONOUN_FORMS.index(form)]

    def _is_plural(self, actor: Participant) -> bool:
        return actor.plural or self.called_they == actor.id

    def _agree(self, pattern: re.Pattern[str], text: str, subject: Blank) -> str:
        author, actor = self.cast[subject.participant]
        if self._is_plural(actor) == author.plural and subject.form != "they":
            return text
        verbs = PLURAL_VERBS if self._is_plural(actor) else SINGULAR_VERBS

        def agreed(verb: re.Match[str]) -> str:
            # A verb that did not agree with the original name belongs to another subject.
            ours = subject.form == "they" or (verb[2] in SINGULAR_VERBS) == author.plural
            return verb[1] + verbs.get(verb[2], verb[2]) if ours else verb[0]

        return pattern.sub(agreed, text)


def pronoun_of(participant: Participant) -> str | None:
    """None for a character whose pronoun the story does not give: the name is used instead."""
    if participant.plural:
        return "they"
    return participant.pronoun or ("it" if participant.kind == "object" else None)


def name_of(participant: Participant, *, indefinite: bool = False) -> str:
    name = participant.name
    if article := _ARTICLE.match(name):
        name = article[0].lower() + name[article.end() :]
    if not indefinite or not name.startswith("the "):
        return name
    noun = name.removeprefix("the ")
    return noun if participant.plural else f"{'an' if _VOWEL_SOUND.match(noun) else 'a'} {noun}"


def capital(text: str) -> str:
    first = len(text) - len(text.lstrip("\"“‘'("))
    return text[:first] + text[first : first + 1].upper() + text[first + 1 :]
