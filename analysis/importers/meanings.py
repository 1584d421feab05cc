"""What an answer says: a score, or the side that won."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evalsuite.core.errors import InputError, listing
from evalsuite.core.read_options import ReadOptions
from evalsuite.core.tables import Table, fold
from evalsuite.core.tables.spellings import loose
from evalsuite.core.tables.values import is_missing, is_number, number, truth

LEFT, TIE, RIGHT = 1.0, 0.0, -1.0

_THINGS = ("", "model", "system", "response", "output", "option", "text", "answer")
_SIDES = {
    **{f"{thing}{mark}": LEFT for thing in _THINGS for mark in ("a", "left")},
    **{f"{thing}{mark}": RIGHT for thing in _THINGS for mark in ("b", "right")},
    "first": LEFT,
    "second": RIGHT,
    **dict.fromkeys(("tie", "tied", "draw", "equal", "same", "both", "neither"), TIE),
    **dict.fromkeys(("nopreference", "nodifference", "tiebothbad", "bothbad", "bothgood"), TIE),
}
#: A score with its anchor, as in `5 - Excellent` or `Poor (1)`.
_ANCHORED = re.compile(r"(-?\d+)\s*[-–—:=.)(]\s*[^\W\d_]\D*|[^\W\d_]\D*\((-?\d+)\)")


@dataclass(frozen=True)
class Meanings:
    options: ReadOptions

    @cached_property
    def labels(self) -> dict[str, float]:
        """The number of each worded answer: a score, a side, or NaN where it is to be skipped."""
        labels: dict[str, float] = {}
        for rule in self.options.label:
            text, equals, meant = (part.strip() for part in rule.rpartition("="))
            value = number(meant, "point") if meant else np.nan
            value = _SIDES.get(fold(meant)) if value is None else value
            if not equals or not text or value is None:
                raise InputError(
                    f"--label {rule!r} needs an answer and what it counts as: 'Very good=5', "
                    "'A is better=left', or 'Cannot say=' to skip it."
                )
            if _key(text) in labels and not np.array_equal(
                labels[_key(text)], value, equal_nan=True
            ):
                raise InputError(f"--label gives {text!r} two meanings. Keep one.")
            labels[_key(text)] = value
        return labels

    @cached_property
    def _choices(self) -> list[str]:
        given = self.options.choices
        return [part.strip() for part in (given[0].split(",") if len(given) == 1 else given)]

    @property
    def by_name(self) -> bool:
        """Whether the user has said that winners are the systems' names."""
        return self._choices == ["names"]

    @cached_property
    def declared_sides(self) -> dict[str, float]:
        """The sides as the user spelled them. Anything after the second is a tie."""
        words = [] if self.by_name else list(map(_choice_key, self._choices))
        if len(words) == 1 or len(set(words)) < len(words) or "" in words:
            raise InputError(
                f"--choices {','.join(self._choices)!r} needs different words for the left and the "
                "right side, and perhaps a tie, as in --choices 1,2,0."
            )
        return {word: (LEFT, RIGHT, TIE)[min(place, 2)] for place, word in enumerate(words)}

    def declared_side(self, text: str) -> float | None:
        """The side that options give this answer. NaN means that it is to be skipped."""
        if _choice_key(text) in self.declared_sides:
            return self.declared_sides[_choice_key(text)]
        side = self.labels.get(_key(text))
        return None if side is None else float(np.sign(side))

    def usual_side(self, text: str) -> float | None:
        side = TIE if text == "=" else _SIDES.get(fold(text))
        return side if side == TIE or not (self.declared_sides or self.by_name) else None

    def is_score(self, table: Table, column: str) -> bool:
        """Whether a column holds scores, as numbers or as words that have a number."""
        texts = [text for text in table.distinct(column)[1][:200] if not is_missing(text)]
        worded = sum(_key(text) in self.labels or _anchored(text) is not None for text in texts)
        return table.is_numeric(column) or (worded > 0 and worded * 3 >= len(texts))

    def scores(self, table: Table, column: str) -> NDArray[np.float64]:
        """Each row's score, NaN where it has none."""
        codes, texts = table.distinct(column)
        numbers = table.parse_numbers(column, texts)
        values = [self._score(text, value) for text, value in zip(texts, numbers, strict=True)]
        if None in values and all(truth(text) is not None or is_missing(text) for text in texts):
            values = [
                float(bool(truth(text))) if value is None else value
                for text, value in zip(texts, values, strict=True)
            ]
        if None in values:
            unknown = [text for text, value in zip(texts, values, strict=True) if value is None]
            place = table.place(table.first_row(codes == values.index(None)), column)
            raise InputError(f"{place}: {_unknown_scores(unknown)}")
        return np.array(values, dtype=float).take(codes)

    def _score(self, text: str, value: float | None) -> float | None:
        if self.labels and _key(text) in self.labels:
            return self.labels[_key(text)]
        if value is not None:
            return value
        # Among worded answers `None` may be the lowest score, so it needs a label too.
        if is_missing(text) and not (self.labels and text.strip().lower() == "none"):
            return np.nan
        return _anchored(text)


def _unknown_scores(texts: Iterable[str]) -> str:
    first, *others = (" ".join(text.split()) for text in texts)
    if "|" in first and all(map(is_number, first.split("|"))):
        return (
            f"several answers are ticked ({first}). Keep one, or skip it with --label '{first}='."
        )
    more = f" The same goes for {listing(others)}." if others else ""
    return (
        f"{first[:200]!r} is not a number. Correct it, say what it counts as with "
        f"--label {first[:200] + '=SCORE'!r}, or skip it with nothing after the '='.{more}"
    )


def _anchored(text: str) -> float | None:
    found = _ANCHORED.fullmatch(text.strip())
    return float(found[1] or found[2]) if found else None


def _key(text: str) -> str:
    """An answer without regard to how it was typed, so that `1.0` is `1`."""
    value = number(text, "point")
    return loose(text).replace("’", "'") if value is None else repr(value)


def _choice_key(text: str) -> str:
    """Truth values too: a spreadsheet saves `False` as `FALSE`, or as `FALSCH`."""
    said = truth(text) if len(text.strip()) > 3 and not is_number(text) else None
    return _key(text) if said is None else str(said).lower()
