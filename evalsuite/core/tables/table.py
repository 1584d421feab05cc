"""A table of text cells that knows where each came from, and reads columns on request."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalsuite.core.errors import InputError, listing, suggestion
from evalsuite.core.tables.coded import encode
from evalsuite.core.tables.columns import bare, is_id_like, tidy
from evalsuite.core.tables.values import (
    DecimalMark,
    is_missing,
    is_number,
    marks_shown,
    number,
    truth,
)
from evalsuite.core.words import fold

_PLAIN_OR_BLANK = r"^(-?[0-9]{1,15}(\.[0-9]{1,30})?([eE]-[0-9]{1,2})?)?$"
_SAMPLE = 200
#: Numbers under these names say which one it was.
_NUMBERED_THINGS = frozenset(
    {"item", "prompt", "question", "task", "hit", "sample", "example", "instance", "pair", "doc"}
    | {"document", "story", "sentence", "segment", "subject", "participant", "worker", "user"}
)


@dataclass(frozen=True)
class _Distinct:
    """A column's texts that some row has, with each row's index into them and their counts."""

    codes: NDArray[np.intp]
    counts: NDArray[np.intp]
    array: pa.Array

    @classmethod
    def of(cls, column: pa.DictionaryArray) -> Self:
        codes = column.indices.to_numpy().astype(np.intp)
        counts = np.bincount(codes, minlength=len(column.dictionary))
        if (used := counts > 0).all():
            return cls(codes, counts, column.dictionary)
        return cls((used.cumsum() - 1).take(codes), counts[used], column.dictionary.filter(used))

    @cached_property
    def texts(self) -> list[str]:
        return list(self.array.to_numpy(zero_copy_only=False))


@dataclass(frozen=True, eq=False)
class Table:
    """Nothing is converted until its role is known, so `001` and `NA` stay what they were."""

    #: What messages call the table, usually its path.
    name: str
    #: Each column's cells, blank where there is nothing.
    data: Mapping[str, pa.DictionaryArray]
    #: Each row's number in the file. It is the index of every series that a table gives.
    rows: NDArray[np.int64]
    #: What those numbers count: a spreadsheet's rows, a file's lines or a list's records.
    unit: str = "row"
    #: The decimal mark, where the user or a typed format has settled it.
    decimal: DecimalMark | None = None
    #: Semicolons between cells are a sign of decimal commas.
    semicolons: bool = False
    #: Sentences on anything that was skipped.
    notes: tuple[str, ...] = ()
    _distinct: dict[str, _Distinct] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def columns(self) -> list[str]:
        return list(self.data)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Every cell written out, which takes time and memory that the other methods save."""
        return pd.DataFrame({column: self.texts(column) for column in self.data}, index=self.rows)

    def texts(self, column: str) -> "pd.Series[str]":
        texts = pd.array(self.data[column].dictionary_decode(), dtype="str")
        return pd.Series(texts, index=self.rows, name=column)

    def cell(self, position: int, column: str) -> str:
        return str(self.data[column][position].as_py())

    def row(self, position: int) -> list[str]:
        return [self.cell(position, column) for column in self.data]

    def with_columns(self, added: Mapping[str, pa.Array], *, without: Iterable[str] = ()) -> Self:
        gone = set(without)
        kept = {name: column for name, column in self.data.items() if name not in gone}
        return replace(self, data=kept | {name: encode(column) for name, column in added.items()})

    def has(self, *names: str) -> bool:
        """Whether it has all of these columns, in any letter case and spacing."""
        return all(fold(name) in self._spellings[0] for name in names)

    def place(self, row: int | None = None, column: str | None = None) -> str:
        """The start of a message. `row` is one of `rows`."""
        parts = [self.name]
        if row is not None:
            parts.append(f"{self.unit} {row}")
        if column is not None:
            parts.append(f"column {column!r}")
        return ", ".join(parts)

    def first_row(self, where: "NDArray[np.bool_] | pd.Series[bool]") -> int:
        return int(self.rows[np.argmax(where)])

    def only(self, rows: "NDArray[np.bool_] | pd.Series[bool]") -> Self:
        if rows.all():
            return self
        kept = pa.array(np.flatnonzero(rows))
        data = {name: column.take(kept) for name, column in self.data.items()}
        return replace(self, data=data, rows=self.rows[np.asarray(rows)])

    def get(self, name: str) -> str | None:
        """The column that a user means by this name, in any letter case and spacing."""
        if name in self.data:
            return self._only_one([name], name)
        for spellings in self._spellings:
            if found := spellings.get(fold(name)):
                return self._only_one(found, name)
        return None

    def column(self, name: str, *, given_as: str) -> str:
        """Like `get`, for a name that must exist. `given_as` is the option or key that named it."""
        found = self.get(name)
        if found is None:
            hint = suggestion(name, self.columns)
            raise InputError(f"{self.name} has no column {name!r} ({given_as}). {hint}")
        return found

    def find(self, names: Iterable[str], *, besides: Iterable[str] = ()) -> str | None:
        """The first of these usual names that the table has, and has something in."""
        taken = set(besides)
        for name in names:
            found = self.get(name)
            if found is not None and found not in taken and self.has_values(found):
                return found
        return None

    def distinct(self, column: str) -> tuple[NDArray[np.intp], list[str]]:
        """Each row's index into the column's distinct texts. Work on these, not on every cell."""
        found = self._used(column)
        return found.codes, found.texts

    def has_values(self, column: str) -> bool:
        return any(text.strip() for text in self.distinct(column)[1])

    def names(self, column: str) -> "pd.Series[str]":
        """A column of names or ids, without stray spaces."""
        codes, texts = self.distinct(column)
        names = pd.array([tidy(text) for text in texts], dtype="str").take(codes)
        return pd.Series(names, index=self.rows, name=column)

    def filled(self, column: str, *, role: str) -> "pd.Series[str]":
        """Like `names`, where every row needs one."""
        names = self.names(column)
        if (blank := names == "").any():
            raise InputError(
                f"{self.place(self.first_row(blank), column)}: the {role} is missing. "
                "Fill it in, or delete the row."
            )
        return names

    def holds(self, column: str, values: Iterable[str]) -> NDArray[np.bool_]:
        """Which rows hold one of these values, in any letter case."""
        wanted = {tidy(value).casefold() for value in values}
        codes, texts = self.distinct(column)
        return np.array([tidy(text).casefold() in wanted for text in texts], dtype=bool)[codes]

    def truths(self, column: str) -> "pd.Series[bool]":
        """A column of true and false in any spelling, missing where it is blank."""
        codes, texts = self.distinct(column)
        values = [truth(text) for text in texts]
        for code, (text, value) in enumerate(zip(texts, values, strict=True)):
            if value is None and text.strip():
                place = self.place(self.first_row(codes == code), column)
                raise InputError(f"{place}: {text[:60]!r} is neither true nor false. Write one.")
        return pd.Series(pd.array(values, dtype="boolean").take(codes), index=self.rows)

    def is_numeric(self, column: str) -> bool:
        """Whether most of a column's values are numbers.

        A few words among them do not make it a column of text: it is taken, and `numbers` then
        points at the words, where passing the column over would lose it without a sign.
        """
        found = self._used(column)
        step = len(found.array) // _SAMPLE + 1
        sample = zip(found.array[::step].to_pylist(), found.counts[::step], strict=True)
        votes = [n if is_number(text) else -n for text, n in sample if not is_missing(text)]
        return bool(votes) and sum(votes) >= 0

    def is_id(self, column: str) -> bool:
        """Whether a column numbers things. A first `X` may be R's row numbers, or a feature."""
        if fold(column) not in ("x", "v1", "n"):
            return is_id_like(column) or fold(bare(column)) in _NUMBERED_THINGS
        texts = self.distinct(column)[1]
        return (
            len(texts) == len(self)
            and all(text.isdigit() for text in texts)
            and column == self.columns[0]
        )

    def measures(self, *, besides: Iterable[str] = ()) -> list[str]:
        """The numeric columns that are neither unnamed nor ids."""
        taken = set(besides)
        return [
            column
            for column in self.columns
            if column not in taken and not self.is_id(column) and self.is_numeric(column)
        ]

    def numbers(self, column: str) -> "pd.Series[float]":
        """A column of numbers, NaN where one is missing."""
        found = self._used(column)
        by_point = self.decimal != "comma" and not self.semicolons
        if by_point and not pc.match_substring_regex(found.array, _PLAIN_OR_BLANK).false_count:
            plain = pc.if_else(pc.equal(found.array, ""), None, found.array).cast(pa.float64())
            numbers = plain.to_numpy(zero_copy_only=False).take(found.codes)
            return pd.Series(numbers, index=self.rows, name=column)
        codes, texts = self.distinct(column)
        values = self.parse_numbers(column, texts)
        for code, (text, value) in enumerate(zip(texts, values, strict=True)):
            if value is None and not is_missing(text):
                place = self.place(self.first_row(codes == code), column)
                raise InputError(f"{place}: {text[:60]!r} is not a number. Correct or empty it.")
        return pd.Series(np.array(values, dtype=float)[codes], index=self.rows, name=column)

    def parse_numbers(self, column: str, texts: Sequence[str]) -> list[float | None]:
        """Texts from a column as numbers, or None. `1,234` is read as its neighbours show."""
        values: list[float | None] = []
        mark = self.decimal
        for text in texts:
            by_point = number(text, "point")
            by_comma = number(text, "comma") if "," in text or "." in text else None
            if by_point is not None and by_comma is not None and by_point != by_comma:
                mark = mark or self._decimal_mark(column, text)
                values.append(by_point if mark == "point" else by_comma)
            else:
                values.append(by_comma if by_point is None else by_point)
        return values

    def _used(self, column: str) -> _Distinct:
        if column not in self._distinct:
            self._distinct[column] = _Distinct.of(self.data[column])
        return self._distinct[column]

    def _decimal_mark(self, column: str, text: str) -> DecimalMark:
        marks = marks_shown(self.distinct(column)[1])
        if not marks and self.semicolons:
            marks = marks_shown(
                other for name in self.columns for other in self.distinct(name)[1][:_SAMPLE]
            ) or {"comma" if "," in text else "point"}
        if len(marks) == 1:
            return marks.pop()
        if not marks and "," not in text:
            return "point"
        row = self.first_row(self.texts(column).str.contains(text, regex=False))
        raise InputError(
            f"{self.place(row, column)}: {text!r} may be {number(text, 'point'):g} or "
            f"{number(text, 'comma'):g}. Write numbers with a decimal point and no thousands "
            "mark or, for ratings, give --decimal point or --decimal comma."
        )

    @cached_property
    def _spellings(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        """Columns by their folded name, and by their folded name without a platform's prefix."""
        whole: dict[str, list[str]] = {}
        unprefixed: dict[str, list[str]] = {}
        for column in self.columns:
            if fold(column):
                whole.setdefault(fold(column), []).append(column)
                unprefixed.setdefault(fold(bare(column)), []).append(column)
        return whole, unprefixed

    def _only_one(self, found: list[str], name: str) -> str:
        """Refuse a name that fits several columns, unless they hold the same values."""
        first = found[0]
        rivals = [*found[1:], *([f"{first} (2)"] if f"{first} (2)" in self.data else [])]
        if any(not self.texts(rival).equals(self.texts(first)) for rival in rivals):
            raise InputError(
                f"{self.name}: several columns are called {name!r} ({listing([first, *rivals])}) "
                "and they differ. Rename or delete all but one."
            )
        return first
