"""An event's text, cut into words and places for participants: "{mara} lit {mara:their} lamp"."""

import re
from dataclasses import dataclass

from evalsuite.core.errors import InputError, listing

PRONOUN_FORMS = ("they", "them", "their", "theirs", "themselves")
_BRACES = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")


@dataclass(frozen=True)
class Blank:
    """A place for a participant. `form` is empty, `a`, a pronoun form, or verbs as `was|were`."""

    participant: str
    form: str = ""

    def __str__(self) -> str:
        return f"{{{self.participant}:{self.form}}}" if self.form else f"{{{self.participant}}}"


def split_template(text: str) -> list[str | Blank]:
    """Literal text and blanks in turn, starting and ending with literal text."""
    parts: list[str | Blank] = []
    text, literal, end = text.replace("\N{NO-BREAK SPACE}", " "), "", 0
    for match in _BRACES.finditer(text):
        literal += text[end : match.start()]
        end = match.end()
        if match[0] in ("{{", "}}"):
            literal += match[0][0]
        elif match[1] is None:
            raise InputError(f"a {match[0]} has no partner. Close it, or double it to print it.")
        else:
            parts += [literal, _blank(match[1])]
            literal = ""
    return [*parts, literal + text[end:]]


def blanks(text: str) -> list[Blank]:
    return [part for part in split_template(text) if isinstance(part, Blank)]


def escape(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _blank(inside: str) -> Blank:
    participant, _, form = (piece.strip() for piece in inside.partition(":"))
    if form not in ("", "a", *PRONOUN_FORMS) and form.count("|") != 1:
        raise InputError(
            f"{{{inside}}} asks for an unknown form. Write pronouns as {listing(PRONOUN_FORMS)} "
            "whoever is meant, 'a' for a first mention, or a verb as 'was|were'."
        )
    return Blank(participant, form)
