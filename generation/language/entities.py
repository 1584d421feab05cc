"""What a coreference resolver returns, so that another can take the place of our rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span, Token


@dataclass(frozen=True)
class Mention:
    """A noun with the words before it, or a pronoun. "Her" lies inside "her brother"."""

    span: Span
    head: Token


@dataclass(eq=False)
class Entity:
    """Someone or something, with every mention in text order."""

    mentions: list[Mention] = field(default_factory=list)
    #: he, she, it, they, i, we or you, where the text shows it.
    pronoun: str | None = None
    plural: bool = False
    animate: bool = False
    #: The mention that gives a proper name, if any does.
    name: Mention | None = None
    #: Who "they" are, when that stands for "Mara and Tom".
    members: tuple[Entity, ...] = ()


#: Returns the entities of a parsed text, in order of first mention.
Resolver: TypeAlias = Callable[["Doc"], Sequence[Entity]]
