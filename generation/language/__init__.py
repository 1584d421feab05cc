"""English text to clauses, roles, entities, time and place. spaCy loads on the first reading."""

from generation.language.clauses import Clause, Role
from generation.language.entities import Entity, Mention, Resolver
from generation.language.pipeline import load_pipeline
from generation.language.reading import Reading, Sentence, read_texts

__all__ = [
    "Clause",
    "Entity",
    "Mention",
    "Reading",
    "Resolver",
    "Role",
    "Sentence",
    "load_pipeline",
    "read_texts",
]
