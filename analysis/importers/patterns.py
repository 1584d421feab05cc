"""Column names with gaps, such as `score{i}` or `{system}_{criterion}`.

`{i}`, `{j}` and `{k}` stand for a number, and any other word for text. What a gap matched in
an answer's column fills the same gap in the other options.
"""

import re
from collections.abc import Iterable, Mapping

from evalsuite.core.tables.columns import bare

Gaps = Mapping[str, str]

GAP = re.compile(r"\{([A-Za-z]+)\}")
NUMBER_GAPS = frozenset("ijk")
_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")


def matches(pattern: str, columns: Iterable[str]) -> dict[str, Gaps]:
    """The columns that fit, each with what stands in the gaps."""
    parts, seen = [], set()
    for position, piece in enumerate(GAP.split(pattern.strip())):
        if position % 2 == 0:
            parts.append(r"[ _]".join(map(re.escape, re.split("[ _]", piece))))
        elif piece in seen:
            parts.append(f"(?P={piece})")
        else:
            seen.add(piece)
            # A system's name is the likeliest to hold the separator, as `gpt_4_fluency` does.
            fits = r"\d+" if piece in NUMBER_GAPS else ".+" if piece == "system" else ".+?"
            parts.append(f"(?P<{piece}>{fits})")
    regex = re.compile("".join(parts), re.IGNORECASE)
    return {
        column: found.groupdict()
        for column in columns
        if len(column) < 300 and (found := regex.fullmatch(bare(column)) or regex.fullmatch(column))
    }


def fill(pattern: str, gaps: Gaps) -> str:
    return GAP.sub(lambda gap: gaps.get(gap[1], gap[0]), pattern)


def numbered(columns: Iterable[str]) -> dict[str, dict[str, str]]:
    """The families of numbered columns: for `score{i}`, each number and its column."""
    families: dict[str, dict[str, str]] = {}
    for column in columns:
        if number := _LAST_NUMBER.search(column):
            pattern = f"{column[: number.start()]}{{i}}{column[number.end() :]}"
            families.setdefault(pattern, {})[number[0]] = column
    return {pattern: family for pattern, family in families.items() if len(family) > 1}


def stem(pattern: str) -> str:
    """What a column is about, without its platform's marks and its gaps."""
    name = re.sub(r"\.label$", "", bare(pattern), flags=re.IGNORECASE)
    if not GAP.search(name):
        return name
    pieces = (piece.strip(" ._-:") for piece in GAP.split(name)[::2])
    return "_".join(piece for piece in pieces if piece)
