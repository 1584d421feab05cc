"""Names that are probably one name typed two ways."""

import unicodedata
from collections.abc import Iterable


def loose(name: str) -> str:
    """A name without regard to letter case, spaces, wide letters, or a closing `.` or `.0`."""
    key = "".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
    # pandas writes the id 11 as 11.0 once its column has a blank.
    return key[:-2] if key.endswith(".0") and key[:-2].isdigit() else key


def lookalikes(names: Iterable[str]) -> list[list[str]]:
    """The groups of distinct names that are `loose`ly the same, each in the order given."""
    names = list(names)
    keys = list(map(loose, names))
    if len(set(keys)) == len(keys):
        return []
    groups: dict[str, list[str]] = {}
    for key, name in zip(keys, names, strict=True):
        groups.setdefault(key, []).append(name)
    return [group for group in groups.values() if len(group) > 1]
