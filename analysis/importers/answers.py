"""Every answer of every file in one long frame, each with the place that it came from."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.importers.layout import Layout
from analysis.importers.meanings import Meanings
from analysis.importers.questions import Question
from analysis.importers.roles import JOINER, REQUIRED, Origin
from analysis.importers.tally import Tally, counted
from evalsuite.core.errors import InputError
from evalsuite.core.read_options import flag
from evalsuite.core.tables import Table
from evalsuite.core.tables.columns import tidy
from evalsuite.core.tables.spellings import loose

Codes = NDArray[np.signedinteger]
#: Positions in a table, or a slice for all of them, which copies nothing.
Rows = NDArray[np.intp] | slice
Column = NDArray[np.generic]

NOTHING = -1
#: Before the name of an attribute's column in the frame.
ATTRIBUTE = "attribute:"
#: The numeric columns of our own export.
EXPORT_NUMBERS = ("position", "sequence", "seconds")


@dataclass
class Answers:
    """`frame` has a row for each answer.

    Its columns: `question` (an index into `questions`), `file`, `row` (a number across all
    files), `paired`, `value` (the score, or later the preference), `excluded`, and a categorical
    for each role that some file has.
    """

    frame: pd.DataFrame
    layouts: list[Layout]
    questions: list[Question]
    #: The number across all files of each file's first row.
    offsets: list[int]
    tally: Tally

    def place(self, where: "NDArray[np.bool_] | pd.Series[bool]", role: str | None = None) -> str:
        """Where the first of these answers, or its value for a role, is in its file."""
        file, row, number = (
            int(self.frame[key].iloc[np.argmax(where)]) for key in ("file", "row", "question")
        )
        table, question = self.layouts[file].file.table, self.questions[number]
        columns = question.origins[role].columns if role else (question.column,)
        return table.place(int(table.rows[row - self.offsets[file]]), *columns[:1])

    def from_elsewhere(self) -> NDArray[np.bool_]:
        """Which answers are not from our own export, whose scores have been checked already."""
        foreign = np.array([not layout.file.is_export for layout in self.layouts])
        if foreign.all():
            return np.ones(len(self.frame), dtype=bool)
        return foreign[self.frame["file"].to_numpy(dtype=np.intp)]

    def drop(self, where: "NDArray[np.bool_] | pd.Series[bool]", reason: str) -> None:
        self.exclude(where, reason)
        self.frame = self.frame[~np.asarray(where)] if where.any() else self.frame

    def exclude(self, where: "NDArray[np.bool_] | pd.Series[bool]", reason: str) -> None:
        """Keep these answers only for the comparison with and without exclusions."""
        rows, used = self.frame["row"].to_numpy(), ~self.frame["excluded"].to_numpy()
        leaving = np.asarray(where) & used
        emptied = _count_distinct(rows[used]) - _count_distinct(rows[used & ~leaving])
        self.tally.leave_out(reason, rows=emptied, answers=int(leaving.sum()))
        self.frame = self.frame.assign(excluded=~used | leaving)


def _count_distinct(rows: NDArray[np.int32]) -> int:
    return int(np.count_nonzero(np.bincount(rows)))


@dataclass
class _Vocabulary:
    """The names that a role has in all files, each with a number."""

    clean: Callable[[str], str] = tidy
    numbers: dict[str, int] = field(default_factory=dict)

    def codes(self, texts: Iterable[str]) -> Codes:
        numbers = self.numbers
        names = map(self.clean, texts)
        codes = [numbers.setdefault(name, len(numbers)) if name else NOTHING for name in names]
        return np.array(codes, dtype=_narrowest(len(numbers)))


def _narrowest(count: int) -> np.dtype[np.signedinteger]:
    """The type of a categorical's codes. Most of the time at a million rows goes to memory."""
    return np.min_scalar_type(-count - 2)


def gather(layouts: list[Layout], meanings: Meanings, tally: Tally) -> Answers:
    systems = _Vocabulary()
    vocabularies = {"system": systems, "left": systems, "right": systems}
    vocabularies |= {role: _Vocabulary(str) for role in ("text", "prompt_text")}
    pieces: list[dict[str, Column]] = []
    offsets, offset, blanks = [], 0, 0
    headers: dict[str, str] = {}
    for number, layout in enumerate(layouts):
        reader = _FileReader(layout, meanings, vocabularies, headers, tally)
        answered = np.zeros(len(reader.table), dtype=bool)
        row_numbers = np.arange(offset, offset + len(answered), dtype=np.int32)
        found = 0
        for question in layout.questions:
            rows, piece = reader.read(question)
            answered[rows] = True
            piece["row"] = row_numbers[rows]
            found += (count := len(piece["row"]))
            piece["file"] = np.full(count, number, dtype=_narrowest(number))
            piece["question"] = np.full(count, len(pieces), dtype=_narrowest(len(pieces)))
            pieces.append(piece)
        if not answered.all():
            tally.leave_out("no answer", rows=int((~answered).sum()))
        if not layout.sparse:
            blanks += int(answered.sum()) * len(layout.questions) - found
        offsets.append(offset)
        offset += len(answered)
    if blanks:
        tally.remark(f"In the other rows, {counted(blanks, 'cell')} held no answer.")
    questions = [question for layout in layouts for question in layout.questions]
    return Answers(_joined(pieces, vocabularies), layouts, questions, offsets, tally)


def _joined(pieces: list[dict[str, Column]], vocabularies: dict[str, _Vocabulary]) -> pd.DataFrame:
    columns: dict[str, Column | pd.Categorical] = {}
    for key in {key: None for piece in pieces for key in piece}:
        absent = np.int8(NOTHING) if key in vocabularies else np.nan
        parts = [one[key] if key in one else np.full(len(one["row"]), absent) for one in pieces]
        values = np.concatenate(parts) if len(parts) > 1 else parts[0]
        if key in vocabularies:
            names = pd.Index(list(vocabularies[key].numbers), dtype="str")
            columns[key] = pd.Categorical.from_codes(cast(Codes, values), names, validate=False)
        else:
            columns[key] = values
    return pd.DataFrame(columns, copy=False)


@dataclass
class _FileReader:
    layout: Layout
    meanings: Meanings
    vocabularies: dict[str, _Vocabulary]
    #: The first spelling of each criterion that is named by a header, by its loose form.
    headers: dict[str, str]
    tally: Tally
    _known: dict[tuple[str, Origin], Codes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.table: Table = self.layout.file.table
        self._about_rows = self._row_facts()
        self._own_headers: dict[str, set[str]] = {}
        for question in self.layout.questions:
            for name in question.origins["criterion"].fixed:
                self._own_headers.setdefault(_header_key(name), set()).add(name)

    def read(self, question: Question) -> tuple[Rows, dict[str, Column]]:
        """The rows that answer a question, and the columns for those rows."""
        piece: dict[str, Column] = {}
        if question.kind == "score":
            values = self.meanings.scores(self.table, question.column)
            rows = _where(~np.isnan(values))
            piece["value"] = values[rows]
        else:
            winners = self._codes("winner", Origin((question.column,)))
            rows = _where(winners != NOTHING)
            piece["winner"] = winners[rows]
            piece["value"] = np.full(len(piece["winner"]), np.nan)
        piece["paired"] = np.full(len(piece["value"]), question.kind == "winner")
        piece |= {key: values[rows] for key, values in self._about_rows.items()}
        for role, origin in question.origins.items():
            if role == "confidence":
                piece |= self._confidence(origin, rows)
                continue
            if role == "criterion" and not origin.described:
                origin = Origin(fixed=(self._criterion(origin.fixed[0]),))
            piece[role] = codes = self._codes(role, origin)[rows]
            if role in REQUIRED and (codes == NOTHING).any():
                raise self._blank(role, origin, self._position(rows, codes == NOTHING))
        for name, origin in question.attributes.items():
            piece[ATTRIBUTE + name] = self._codes(ATTRIBUTE + name, origin)[rows]
        return rows, piece

    def _criterion(self, header: str) -> str:
        """Files may type a header differently, but two headers of one file are never one."""
        key = _header_key(header)
        name = self.headers.setdefault(key, header)
        return name if len(self._own_headers[key]) == 1 else header

    def _row_facts(self) -> dict[str, Column]:
        """What is known of a whole row, whichever question it answers."""
        table = self.table
        facts: dict[str, Column] = {}
        for name in ("excluded", "simulated", "stopping_rule"):
            column = table.find([name])
            flags = table.truths(column).fillna(False) if column else np.zeros(len(table), bool)
            facts[name] = np.asarray(flags, dtype=bool)
        named: dict[str, tuple[str, ...]] = {
            "submission": ("AssignmentId", "ResponseId"),
            "prompt_text": ("prompt_text", "prompt"),
        }
        if self.layout.file.is_export:
            named = {"item": ("item",), "prompt_text": ("prompt_text",)}
            facts |= {
                name: table.numbers(column).to_numpy()
                for name in EXPORT_NUMBERS
                if (column := table.find([name]))
            }
        prompts = {
            column
            for question in self.layout.questions
            for column in question.origins["prompt"].columns
        }
        for role, names in named.items():
            if column := table.find(names, besides=prompts):
                facts[role] = self._codes(role, Origin((column,)))
        return facts

    def _codes(self, role: str, origin: Origin) -> Codes:
        vocabulary = self.vocabularies.setdefault(role, _Vocabulary())
        if not origin.columns:
            name = JOINER.join(map(vocabulary.clean, origin.fixed))
            return vocabulary.codes([name]).repeat(len(self.table))
        if (role, origin) not in self._known:
            codes, texts = self._distinct(origin)
            self._known[role, origin] = vocabulary.codes(texts).take(codes)
        return self._known[role, origin]

    def _distinct(self, origin: Origin) -> tuple[NDArray[np.intp], list[str]]:
        """A name of several parts is blank if any part is."""
        codes, texts = self.table.distinct(origin.columns[0])
        for column in origin.columns[1:]:
            more_codes, more = self.table.distinct(column)
            codes, pairs = pd.factorize(codes * len(more) + more_codes)
            texts = [
                _join(texts[pair // len(more)], more[pair % len(more)]) for pair in pairs.tolist()
            ]
        return codes, [_join(text, *origin.fixed) for text in texts] if origin.fixed else texts

    def _confidence(self, origin: Origin, rows: Rows) -> dict[str, Column]:
        """A column that merely has the name may be on another scale, and is then passed over."""
        table, named = self.table, self.meanings.options.confidence
        if not origin.columns or not (named or self.meanings.is_score(table, origin.columns[0])):
            self.tally.remark(
                f"{origin.described} is not a confidence from 1 to 5, and is not used."
            )
            return {}
        values = self.meanings.scores(table, origin.columns[0])[rows]
        if not (outside := (values < 1) | (values > 5)).any():
            return {"confidence": values}
        if not named:
            return self._confidence(Origin(described=origin.described), rows)
        place = table.place(int(table.rows[self._position(rows, outside)]), origin.columns[0])
        raise InputError(
            f"{place}: a confidence runs from 1 to 5, but this is {values[outside][0]:g}. "
            "Rescale the column, or leave out --confidence."
        )

    def _position(self, rows: Rows, where: NDArray[np.bool_]) -> int:
        """The place in the table of the first of these rows for which something holds."""
        return int(np.arange(len(self.table))[rows][where.argmax()])

    def _blank(self, role: str, origin: Origin, position: int) -> InputError:
        what = f"{role} system" if role in ("left", "right") else role
        blank = [column for column in origin.columns if not tidy(self.table.cell(position, column))]
        place = self.table.place(int(self.table.rows[position]), *blank[:1])
        return InputError(
            f"{place}: this row has an answer but no {what}. "
            f"Fill it in, delete the row, or name another column with {flag(role)}."
        )


def _header_key(header: str) -> str:
    return re.sub(r"[_-]", "", loose(header))


def _where(wanted: NDArray[np.bool_]) -> Rows:
    return slice(None) if wanted.all() else np.flatnonzero(wanted)


def _join(*parts: str) -> str:
    tidied = list(map(tidy, parts))
    return JOINER.join(tidied) if all(tidied) else ""
