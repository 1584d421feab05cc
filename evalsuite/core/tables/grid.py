"""From the rows of a sheet or a delimited file to a table: its header, and only its data."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalsuite.core.errors import InputError
from evalsuite.core.tables import coded, limits
from evalsuite.core.tables.columns import distinct_names, is_unnamed
from evalsuite.core.tables.table import Table
from evalsuite.core.tables.values import as_text, is_missing, is_number

#: Columns of text from the file's first row on. A cell is null where its row had already ended.
Grid = list[pa.DictionaryArray]

_ROWS_SEARCHED = 40
_CHUNK_ROWS = 2_000
_TOTALS = frozenset({"total", "totals", "grand total", "sum", "mean", "average", "avg"})
_as_text = lru_cache(maxsize=4096, typed=True)(as_text)


def grid_from_rows(rows: Iterable[Sequence[object]], name: str) -> Grid:
    return coded.encode_all(columns_from_rows(rows, name))


def columns_from_rows(rows: Iterable[Sequence[object]], name: str) -> list[pa.ChunkedArray]:
    """Turn rows into columns a few at a time, so that the cells never all exist as objects."""
    columns: list[list[pa.Array]] = []
    height = 0
    remaining = iter(rows)
    while chunk := list(islice(remaining, _CHUNK_ROWS)):
        width = max(len(columns), *map(len, chunk))
        limits.check_shape(name, rows=height + len(chunk), columns=width)
        if width > len(columns):
            earlier = pa.nulls(height, pa.large_string())
            columns.extend([earlier] for _ in range(width - len(columns)))
        absent = pa.nulls(len(chunk), pa.large_string())
        for parts, cells in zip_longest(columns, zip_longest(*chunk)):
            parts.append(_text_array(cells) if cells else absent)
        height += len(chunk)
    return [pa.chunked_array(parts) for parts in columns]


def _text_array(cells: tuple[object, ...]) -> pa.Array:
    try:
        return pa.array(cells, pa.large_string())
    except pa.ArrowTypeError:
        return pa.array(list(map(_as_text, cells)), pa.large_string())


def table_from_grid(grid: Grid, name: str) -> Table:
    filled = list(map(coded.filled, grid))
    if not any(column.any() for column in filled):
        raise InputError(f"{name} is empty. Save or export it again.")
    rows = np.flatnonzero(np.logical_or.reduce(filled))
    top = _header_row(grid, filled, rows[:_ROWS_SEARCHED])
    header = [column[top].as_py() for column in grid]
    for cell, column in zip(header, filled, strict=True):
        if cell is None and column[top:].any():
            raise InputError(
                f"{name}, row {top + int(column[top:].argmax()) + 1}: the row has more cells than "
                f'the header in row {top + 1}. Put "quotes" around text that holds the separator.'
            )
    notes = [f"{name}: the header is row {top + 1}."] if top != rows[0] else []
    if top != rows[0]:
        header = _with_groups(header, [column[rows[rows < top][-1]].as_py() for column in grid])
    body = [column[top + 1 :] for column in grid]
    numbers = np.arange(top + 2, len(grid[0]) + 1)
    table = make_table(name, [cell or "" for cell in header], body, numbers)
    for rows_found, what in (
        (_repeated_headers(table, header), "repeats the header"),
        (_closing_fence(table), "ends a Markdown block"),
        (_totals(table), "sums up the rows above it"),
    ):
        notes += [f"{table.place(row)} {what}, and is not read." for row in rows_found[:3]]
        if rows_found:
            table = table.only(~np.isin(table.rows, rows_found))
    return replace(table, notes=tuple(notes))


def make_table(
    name: str, header: Sequence[str], columns: Grid, row_numbers: NDArray[np.int64]
) -> Table:
    """Name the columns, and drop empty rows and the empty columns that have no name."""
    limits.check_shape(name, rows=len(row_numbers), columns=len(columns))
    data = {}
    in_use = np.zeros(len(row_numbers), dtype=bool)
    for title, column in zip(distinct_names(header), columns, strict=True):
        texts = column.dictionary
        if texts.nbytes > limits.MAX_CELL_LENGTH:
            too_long = pc.greater(pc.utf8_length(texts), limits.MAX_CELL_LENGTH)
            if (found := coded.rows_where(column, too_long)).any():
                raise limits.cell_too_long(f"{name}, row {row_numbers[found.argmax()]}")
        # Fixed-width exports pad with NULs, which no page shows and PostgreSQL refuses.
        if coded.may_hold(texts, "\0"):
            column = coded.with_texts(column, pc.replace_substring(texts, "\0", ""))
        filled = coded.filled(column)
        in_use |= filled
        if filled.any() or not is_unnamed(title):
            data[title] = coded.without_nulls(column)
    if not in_use.any():
        raise InputError(f"{name} has no rows below its header. Save or export it again.")
    return Table(name, data, row_numbers).only(in_use)


def _header_row(grid: Grid, filled: list[NDArray[np.bool_]], rows: NDArray[np.intp]) -> int:
    """The first row that spans the table, below any title, comments or group names."""
    marks = np.array([column[rows] for column in filled]).T
    used = marks[:, marks.any(axis=0)]
    # The first column counts as named, since pandas and R leave their index without a name.
    widths = used[:, 1:].sum(axis=1) + 1
    # Not the widest, which may be a row with a stray separator.
    full = np.sort(widths)[-2 if len(widths) > 2 else -1]
    comments = np.array([(grid[0][row].as_py() or "").startswith("# ") for row in rows])
    # A header may be `# prompt,system,score`, but then it is as wide as the rows below it.
    wide = np.flatnonzero(np.where(comments, widths >= full, widths > full / 2))
    first = int(wide[0])
    if first + 1 < len(rows) and widths[first] < widths[first + 1] >= full:
        below = [column[rows[first + 1]].as_py() or "" for column in grid]
        if not any(len(cell) > 40 or is_number(cell) for cell in below) and _above_numbers(
            grid, rows[first + 2 :]
        ):
            first += 1
    return int(rows[first])


def _with_groups(header: list[str | None], above: list[str | None]) -> list[str | None]:
    """Tell repeated names apart by the groups above them: `GPT fluency`, `Human fluency`."""
    uses = Counter(filter(None, header))
    if sum(map(bool, above)) < 2:
        return header
    groups: Iterable[str | None] = accumulate(above, lambda earlier, cell: cell or earlier)
    return [
        f"{group} {cell}" if group and cell and uses[cell] > 1 else cell
        for group, cell in zip(groups, header, strict=True)
    ]


def _above_numbers(grid: Grid, rows: NDArray[np.intp]) -> bool:
    return any(is_number(column[row].as_py() or "") for row in rows[:1] for column in grid)


def _repeated_headers(table: Table, header: Sequence[str | None]) -> list[int]:
    """Where files were joined end to end."""
    named = [cell for cell in header if cell and cell in table.data]
    if len(named) < 2:
        return []
    for name in named:
        column = table.data[name]
        table = table.only(coded.rows_where(column, pc.equal(column.dictionary, name)))
        if not len(table):
            return []
    return list(table.rows)


def _closing_fence(table: Table) -> list[int]:
    """A table copied from a chat is between two lines of backticks. The first passes as a title."""
    last = table.row(-1) if len(table) > 1 else []
    return [int(table.rows[-1])] if "".join(last).strip() == "```" else []


def _totals(table: Table) -> list[int]:
    """Last rows with a label such as `Total` in the first cell, and only numbers after it."""
    rows = []
    for position in range(len(table) - 1, max(len(table) - 4, 1), -1):
        label = table.cell(position, table.columns[0])
        if label.strip(" :").lower() not in _TOTALS:
            break
        rest = table.row(position)[1:]
        # A system may be called `mean`, but then it has other rows, or a full one.
        alone = (table.texts(table.columns[0]) == label).sum() == 1
        sure = "total" in label.lower() or "" in rest
        if not (alone and sure and all(is_missing(cell) or is_number(cell) for cell in rest)):
            break
        rows.append(int(table.rows[position]))
    return rows
