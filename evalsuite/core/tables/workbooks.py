"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from evalsuite.core.errors import InputError, listing, suggestion
from evalsuite.core.tables import limits
from evalsuite.core.tables.grid import grid_from_rows, table_from_grid
from evalsuite.core.tables.table import Table

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    IndexError,
    ValueError,
    CalamineError,
)
_BLOCK_BYTES = 1 << 22
_FAR_COLUMN = re.compile(rb""" r=["']([A-Z]{2,3})\d""")
_CELL_ROW = re.compile(rb""" r=["'][A-Z]{1,3}(\d{1,9})""")
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^<]{0,200}<v>(\d{1,9})<""")
_SHORT_TEXT_BYTES = 500


def read_workbook(data: bytes, name: str, *, sheet: str | None) -> Table:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            merged = _inspect(archive, name)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        chosen = _choose_sheet(workbook, name, sheet, merged=merged)
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(
            f"{name} is not a workbook that can be read. Open it and save it as .xlsx or .csv, "
            "with no password."
        ) from None
    rows = chosen.iter_rows() if chosen.height else ()
    table = table_from_grid(grid_from_rows(_merged(chosen, rows) if merged else rows, name), name)
    notes = [f"{name}: read the sheet {chosen.name!r}."] if len(workbook.sheet_names) > 1 else []
    return replace(table, notes=(*notes, *table.notes))


def _merged(sheet: CalamineSheet, rows: Iterable[list[Any]]) -> Iterator[list[Any]]:
    """A cell merged over several rows, as a prompt is over its outputs, belongs to each."""
    left_edge = sheet.start[1] if sheet.start else 0
    merges: dict[int, dict[int, int]] = {}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        merges.setdefault(top, {})[column - left_edge] = bottom
    carried: dict[int, tuple[int, object]] = {}
    for number, cells in enumerate(rows):
        for column, (bottom, value) in carried.items():
            if number <= bottom:
                cells[column] = value
        for column, bottom in merges.get(number, {}).items():
            if 0 <= column < len(cells):
                carried[column] = bottom, cells[column]
        yield cells


def _choose_sheet(
    workbook: CalamineWorkbook, name: str, wanted: str | None, *, merged: bool
) -> CalamineSheet:
    """The named sheet, or the only one that holds a table and not just notes."""
    # To find merged cells, the library reads the whole sheet a second time.
    load = partial(workbook.get_sheet_by_name, load_merged_cells=merged)
    if wanted is not None:
        for title in workbook.sheet_names:
            if title.strip().casefold() == wanted.strip().casefold():
                return load(title)
        hint = suggestion(wanted, workbook.sheet_names)
        raise InputError(f"{name} has no sheet {wanted!r} (--sheet). {hint}")
    tables = [
        sheet
        for about in workbook.sheets_metadata
        if about.visible == SheetVisibleEnum.Visible
        and (sheet := load(about.name)).width > 1
        and sheet.height > 1
    ]
    if len(tables) > 1:
        raise InputError(
            f"{name} has tables on several sheets: {listing(sheet.name for sheet in tables)}. "
            "Save the one to read as a file of its own or, for ratings, name it with --sheet."
        )
    return tables[0] if tables else load(workbook.sheet_names[0])


def _inspect(archive: zipfile.ZipFile, name: str) -> bool:
    """Refuse a small file that would fill the memory. Returns whether cells may be merged.

    The library holds a sheet as a full rectangle, so one cell in the far corner costs billions,
    and it copies a shared text into every cell that uses it.
    """
    parts = archive.infolist()
    limits.check_unpacked(name, sum(part.file_size for part in parts))
    long_texts = _long_texts(archive)
    copied, cells, merged = 0, 0, False
    for part in parts:
        if not part.filename.lower().endswith(".xml"):
            continue
        far: set[bytes] = set()
        for block in _blocks(archive, part):
            far.update(_FAR_COLUMN.findall(block))
            merged = merged or b"mergeCell" in block
        if not far and not long_texts:
            continue
        width, height = max(map(_column_number, far), default=0), 0
        for block in _blocks(archive, part):
            height = max(height, *map(int, _CELL_ROW.findall(block)), 0)
            copied += sum(long_texts.get(int(index), 0) for index in _SHARED_TEXT.findall(block))
            limits.check_shape(name, rows=height, columns=width)
            limits.check_unpacked(name, copied)
        cells += width * height
        limits.check_shape(name, rows=cells // limits.MAX_COLUMNS, columns=limits.MAX_COLUMNS)
    return merged


def _long_texts(archive: zipfile.ZipFile) -> dict[int, int]:
    """The size of each long shared text, by its index."""
    return {
        index: len(text)
        for part in archive.namelist()
        if part.lower().endswith("sharedstrings.xml")
        for index, text in enumerate(archive.read(part).split(b"<si>")[1:])
        if len(text) > _SHORT_TEXT_BYTES
    }


def _blocks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """A part's XML in blocks that overlap a little, so that no tag is lost at a seam."""
    with archive.open(part) as file:
        tail = b""
        while block := file.read(_BLOCK_BYTES):
            yield tail + block
            tail = block[-300:]


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
