"""Names that are probably one name typed two ways."""

import re
import unicodedata
from collections.abc import Iterable

#: Around each name, so that thousands can be handled as one text. No cell holds it.
_END = "\0"
#: pandas writes the id 11 as 11.0 once its column has a blank.
_WHOLE_FLOAT = re.compile(r"(\0\d+)\.0(?=\0)")


def loose(name: str) -> str:
    """A name without regard to letter case, spaces, wide letters, or a closing `.` or `.0`."""
    return _loose_text([name])


def _loose_text(names: list[str]) -> str:
    text = unicodedata.normalize("NFKC", _END.join(["", *names, ""])).casefold()
    text = "".join(text.split()).replace(f".{_END}", _END)
    return (_WHOLE_FLOAT.sub(r"\1", text) if ".0" in text else text)[1:-1]


def lookalikes(names: Iterable[str]) -> list[list[str]]:
    """The groups of distinct names that are `loose`ly the same, each in the order given."""
    names = list(names)
    keys = _loose_text(names).split(_END)
    if len(set(keys)) == len(keys):
        return []
    groups: dict[str, list[str]] = {}
    for key, name in zip(keys, names, strict=True):
        groups.setdefault(key, []).append(name)
    return [group for group in groups.values() if len(group) > 1]
