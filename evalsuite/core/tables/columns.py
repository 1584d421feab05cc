"""What a column's name says about it, however it was typed."""

import re
import unicodedata
from collections.abc import Iterable

from evalsuite.core.words import fold

#: What crowd platforms put before the requester's own column names.
_PLATFORM_PREFIX = re.compile(r"(input|answer|output|assignment)\s*[.:]\s*(?=.)", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_ID_WORDS = frozenset({"id", "ids", "idx", "ix", "pid", "uid", "uuid", "guid", "key", "hash"})
_ID_NAMES = frozenset({"index", "level0", "row", "line", "no", "nr", "num", "number", "seed"})
_THINGS = (
    "row|line|item|prompt|story|doc|document|sample|example|question|sentence|sent|segment|seg|"
    "task|hit|worker|rater|user|system|sys|model|output|text|response|candidate|trial|source|"
    "participant|subject|annotator|assignment|batch|pair|instance|page|article|passage"
)
_ID_PHRASE = re.compile(rf"({_THINGS})(id|idx|index|no|nr|num|number)")
_UNNAMED = re.compile(r"\(column \d+\)|unnamed:? ?\d+(\.\d+)*|\.\.\.\d+|__index_level_\d+__")


def tidy(text: str) -> str:
    """A name without stray or no-break spaces, its accents composed."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip().strip("\ufeff\u200b")


def bare(name: str) -> str:
    """A name without its platform's prefix: `Input.system` and `INPUT:system` are `system`."""
    prefix = _PLATFORM_PREFIX.match(name)
    return name[prefix.end() :] if prefix else name


def words(name: str) -> list[str]:
    """The lower-case words of a name in snake_case, camelCase or plain writing."""
    return [word.lower() for word in _WORD.findall(name)]


def is_unnamed(name: str) -> bool:
    """Whether this is a blank header, or the name that pandas or R makes up for one."""
    return bool(_UNNAMED.fullmatch(name.lower()))


def is_id_like(name: str) -> bool:
    """Whether the column numbers things, so that its numbers measure nothing."""
    parts = [word for word in words(bare(name)) if not word.isdigit()]
    folded = fold(bare(name))
    return (
        is_unnamed(name)
        or not folded
        or folded in _ID_NAMES
        or bool(_ID_PHRASE.fullmatch(folded))
        or (bool(parts) and (parts[-1] in _ID_WORDS or parts[0] == "id"))
    )


def distinct_names(header: Iterable[str]) -> list[str]:
    """Give each column a name of its own: a second `Q1` is `Q1 (2)`, a blank is `(column 3)`."""
    names: dict[str, None] = {}
    seen: dict[str, int] = {}
    for position, cell in enumerate(header, start=1):
        name = base = " ".join(tidy(cell).split()) or f"(column {position})"
        while name in names:
            seen[base] = seen.get(base, 1) + 1
            name = f"{base} ({seen[base]})"
        names[name] = None
    return list(names)
