"""Numbers and truth values as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

DecimalMark = Literal["point", "comma"]

_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "–", "—", "."})
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1", "1.0", "checked", "selected"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0", "0.0", "unchecked"), False),
    # Excel writes truth values in the user's language.
    **dict.fromkeys(("wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro"), True),
    **dict.fromkeys(("falsch", "faux", "falso", "onwaar"), False),
}


def _number_pattern(point: str, thousands: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?")


_PATTERNS = {"point": _number_pattern(".", ","), "comma": _number_pattern(",", ".")}
_TO_PYTHON = {"point": str.maketrans("", "", ", '"), "comma": str.maketrans(",", ".", ". '")}


def is_missing(text: str) -> bool:
    """Whether a cell that should hold a number says that there is none."""
    return text.strip().lower() in _MISSING


def truth(text: str) -> bool | None:
    return _TRUTHS.get(text.strip().lower().removesuffix(".") or "?")


def number(text: str, mark: DecimalMark) -> float | None:
    """The finite number that the text is when decimals are marked this way."""
    text = text.strip()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    if len(text) > 400 or not _PATTERNS[mark].fullmatch(text):
        return None
    value = float(text.translate(_TO_PYTHON[mark]))
    return value if math.isfinite(value) else None


def is_number(text: str) -> bool:
    return number(text, "point") is not None or number(text, "comma") is not None


def marks_shown(texts: Iterable[str]) -> set[DecimalMark]:
    """The decimal marks that some text proves to be in use, as `4,5` does and `4,500` does not."""
    marks: set[DecimalMark] = set()
    for text in texts:
        if "," in text or "." in text:
            by_point, by_comma = number(text, "point"), number(text, "comma")
            if (by_point is None) != (by_comma is None):
                marks.add("comma" if by_point is None else "point")
    return marks


def as_text(value: object) -> str:
    """A typed value as the cell that a CSV file would hold: `3.0` is `3`, and nothing is blank."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
