"""Choosing the reader for a table."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from evalsuite.core.errors import InputError
from evalsuite.core.tables import limits
from evalsuite.core.tables.delimited import read_delimited
from evalsuite.core.tables.frames import read_frame, read_parquet
from evalsuite.core.tables.records import read_records
from evalsuite.core.tables.table import Table
from evalsuite.core.tables.values import DecimalMark
from evalsuite.core.tables.workbooks import read_workbook
from evalsuite.core.text_files import decode_with_encoding, read_bytes

TableSource = Path | str | pd.DataFrame | Table

_JSON = (".json", ".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xlsm")
_PARQUET = (".parquet", ".pq")
READ_SUFFIXES = (".csv", ".tsv", *_JSON, *_WORKBOOKS, *_PARQUET)
_NOT_READ = (".xls", ".xlsb", ".ods", ".numbers", ".sav", ".dta", ".rds", ".pkl", ".pdf", ".docx")
_PACKED = (".zip", ".gz", ".bz2", ".xz", ".zst", ".7z", ".tar")


def read_table(
    source: TableSource,
    *,
    name: str | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
) -> Table:
    """Read a file by its suffix, or take a data frame. An unknown suffix is read as CSV.

    `name` is what messages call the table, such as an upload's own name.
    """
    if isinstance(source, Table):
        table = source
    elif isinstance(source, pd.DataFrame):
        table = read_frame(source, name or "the data frame")
    else:
        table = _read_file(Path(source), name or str(source), sheet)
    return replace(table, decimal=decimal) if decimal else table


def _read_file(path: Path, name: str, sheet: str | None) -> Table:
    suffix = path.suffix.lower()
    if suffix in _PACKED:
        raise InputError(f"{name} is an archive. Unpack it, and give the files inside.")
    if suffix in _NOT_READ:
        raise InputError(f"{name}: {suffix} files are not read. Save it as .xlsx or .csv.")
    data = read_bytes(path, limit=limits.MAX_BYTES, name=name)
    if suffix in _WORKBOOKS:
        return read_workbook(data, name, sheet=sheet)
    if suffix in _PARQUET:
        return read_parquet(data, name)
    text, encoding = decode_with_encoding(data)
    del data
    if re.match(r"[^\n]{0,200}[\0-\x08]", text):
        raise InputError(
            f"{name} is not a text file. Save it as CSV in UTF-8, or correct its suffix."
        )
    if suffix in _JSON:
        table = read_records(text, name)
    else:
        table = read_delimited(text, name, tabs_first=suffix != ".csv")
    if encoding.startswith("utf"):
        return table
    note = f"{name} is read as {encoding}. If letters look wrong, save it as UTF-8."
    return replace(table, notes=(*table.notes, note))
