"""A text, read: its sentences, clauses and entities."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from generation.language.clauses import Clause, find_clauses
from generation.language.coreference import resolve_by_rules
from generation.language.entities import Entity, Resolver
from generation.language.pipeline import load_pipeline

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span, Token


@dataclass(frozen=True)
class Sentence:
    span: Span
    clauses: tuple[Clause, ...]


@dataclass(frozen=True)
class Reading:
    doc: Doc
    sentences: tuple[Sentence, ...]
    #: In order of first mention. Things mentioned once are entities too.
    entities: Sequence[Entity]

    def entity_at(self, head: Token) -> Entity | None:
        """The entity of the mention that this word heads."""
        return self._by_head.get(head.i)

    @cached_property
    def _by_head(self) -> dict[int, Entity]:
        return {mention.head.i: entity for entity in self.entities for mention in entity.mentions}


def read_texts(
    texts: Iterable[str], *, model: str | Path | None = None, resolver: Resolver = resolve_by_rules
) -> Iterator[Reading]:
    """Parse texts lazily and in batches, with the spaCy package or folder `model`."""
    for doc in load_pipeline(model).pipe(texts, batch_size=16):
        sentences = tuple(Sentence(span, find_clauses(span)) for span in doc.sents)
        yield Reading(doc, sentences, resolver(doc))
