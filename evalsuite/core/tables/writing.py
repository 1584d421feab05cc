"""Writing a table in a format that `read_table` reads back to the same cells."""

import io
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evalsuite.core.errors import InputError
from evalsuite.core.tables import formulas
from evalsuite.core.tables.coded import encode, text_column, without_nulls
from evalsuite.core.tables.frames import arrow_column
from evalsuite.core.text_files import write_file

_BATCH_ROWS = 20_000
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL_LENGTH = 1_048_576, 16_384, 32_767


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write the format that the suffix names. A failure leaves any earlier file as it was."""
    write_file(path, table_bytes(frame, path.suffix, name=str(path)))


def table_bytes(frame: pd.DataFrame, suffix: str, *, name: str = "The table") -> bytes:
    """The contents of a file with this suffix, such as `.csv`, for a download."""
    if suffix.lower() not in _WRITERS:
        raise InputError(f"{name}: end the file's name with one of {', '.join(_WRITERS)}.")
    columns = [arrow_column(column) for _, column in frame.items()]
    file = io.BytesIO()
    _WRITERS[suffix.lower()](pa.table(columns, names=list(map(str, frame.columns))), file)
    return file.getvalue()


def _write_delimited(table: pa.Table, file: BinaryIO, *, separator: str) -> None:
    header = pa.table([[title] for title in table.column_names], names=table.column_names)
    between = pa.scalar(separator, pa.large_string())
    for part in (
        header,
        *(table.slice(at, _BATCH_ROWS) for at in range(0, len(table), _BATCH_ROWS)),
    ):
        lines = pc.binary_join_element_wise(*map(_csv_cells, part), between)
        file.write("".join(f"{line}\n" for line in lines.to_pylist()).encode())


def _csv_cells(column: pa.ChunkedArray) -> pa.Array:
    cells = without_nulls(encode(column))
    return _quoted(formulas.escape(cells.dictionary)).take(cells.indices)


def _quoted(column: pa.Array) -> pa.Array:
    """Quote any cell that holds a separator: Excel splits on semicolons in much of the world."""
    needs_quotes = pc.match_substring_regex(column, r'[",;\t\r\n]|^ ')
    if not pc.any(needs_quotes).as_py():
        return column
    quote, nothing = (pa.scalar(text, pa.large_string()) for text in ('"', ""))
    doubled = pc.replace_substring(column, '"', '""')
    return pc.if_else(
        needs_quotes, pc.binary_join_element_wise(quote, doubled, quote, nothing), column
    )


def _write_workbook(table: pa.Table, file: BinaryIO) -> None:
    import xlsxwriter

    longest = max(
        (pc.max(pc.utf8_length(text_column(column))).as_py() or 0 for column in table), default=0
    )
    if (
        len(table) >= _SHEET_ROWS
        or table.num_columns > _SHEET_COLUMNS
        or longest > _SHEET_CELL_LENGTH
    ):
        raise InputError(
            f"A sheet holds at most {_SHEET_ROWS - 1:,} rows, {_SHEET_COLUMNS:,} columns and "
            f"{_SHEET_CELL_LENGTH:,} characters in a cell. Write .csv or .parquet instead."
        )
    with xlsxwriter.Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        for position, title in enumerate(table.column_names):
            sheet.write_string(0, position, title, bold)
        # A cell written as a string is never a formula or a link, whatever it starts with.
        writers = {str: sheet.write_string, bool: sheet.write_boolean}
        row = 0
        for batch in _plain(table).to_batches(_BATCH_ROWS):
            for cells in zip(*(column.to_pylist() for column in batch), strict=True):
                row += 1
                for position, cell in enumerate(cells):
                    if cell is not None and cell != "":
                        writers.get(type(cell), sheet.write_number)(row, position, cell)


def _write_json_lines(table: pa.Table, file: BinaryIO) -> None:
    for batch in _plain(table).to_batches(_BATCH_ROWS):
        members = map(_json_members, batch.column_names, batch.columns)
        lines = pc.binary_join_element_wise(*members, pa.scalar(", ", pa.large_string()))
        file.write("".join(f"{{{line}}}\n" for line in lines.to_pylist()).encode())


def _json_members(title: str, column: pa.Array) -> pa.Array:
    """Each row's `"title": value`, written once for each distinct value."""
    as_json = json.JSONEncoder(ensure_ascii=False).encode
    cells, key = column.dictionary_encode(null_encoding="encode"), as_json(title)
    members = [f"{key}: {as_json(value)}" for value in cells.dictionary.to_pylist()]
    return pa.array(members, pa.large_string()).take(cells.indices)


def _write_json(table: pa.Table, file: BinaryIO) -> None:
    file.write(json.dumps(_plain(table).to_pylist(), ensure_ascii=False, indent=1).encode())


def _write_parquet(table: pa.Table, file: BinaryIO) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(table, file)


def _plain(table: pa.Table) -> pa.Table:
    """Numbers and truth values as they are, and everything else, such as times, as text."""
    kept = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
    columns = [
        column if any(is_kind(column.type) for is_kind in kept) else text_column(column)
        for column in table
    ]
    return pa.table(columns, names=table.column_names)


_WRITERS: dict[str, Callable[[pa.Table, BinaryIO], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".xlsx": _write_workbook,
    ".jsonl": _write_json_lines,
    ".json": _write_json,
    ".parquet": _write_parquet,
}
WRITE_SUFFIXES = tuple(_WRITERS)
