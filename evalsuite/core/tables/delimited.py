"""CSV and TSV files."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evalsuite.core.errors import InputError
from evalsuite.core.tables import formulas, limits
from evalsuite.core.tables.grid import Grid, grid_from_rows, table_from_grid
from evalsuite.core.tables.table import Table

_SAMPLE_CHARACTERS = 64_000
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t ]*(?=\n)', re.IGNORECASE)


def read_delimited(text: str, name: str, *, tabs_first: bool) -> Table:
    if hint := _EXCEL_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = _separator(text, "\t,;" if tabs_first else ",;\t")
    grid = _split(text, separator, name)
    if "'" in text:
        grid = [formulas.unescape(column) for column in grid]
    return replace(table_from_grid(grid, name), semicolons=separator == ";")


def _separator(text: str, candidates: str) -> str:
    """The separator that gives the most regular rows (van den Burg, Nazábal and Sutton, 2019)."""
    from clevercsv.detect_pattern import pattern_score
    from clevercsv.dialect import SimpleDialect

    sample = text[:_SAMPLE_CHARACTERS].rsplit("\n", 1)[0]
    return max(candidates, key=lambda mark: pattern_score(sample, SimpleDialect(mark, '"', "")))


def _split(text: str, separator: str, name: str) -> Grid:
    # Where the header was typed as `a, b, c`, the spaces belong to the separator.
    first = re.search(rf"^(?!#).*?{re.escape(separator)}(.?)", text[:_SAMPLE_CHARACTERS], re.M)
    spaced = first is not None and first[1] == " "
    if not spaced and (grid := _split_regular(text, separator, name)):
        return grid
    return grid_from_rows(_rows(text, separator, name, spaced=spaced), name)


def _split_regular(text: str, separator: str, name: str) -> Grid | None:
    """Arrow's parser, several times faster, for well-quoted rows that are all equally long."""
    if not separator.isascii() or not text.strip("\n"):
        return None
    # Arrow lets an unclosed quote swallow the rows after it, so quotes are checked first.
    mark = f"\\x{ord(separator):02x}"
    cell = rf'("([^"]|"")*"|[^"{mark}\n][^{mark}\n]*|)'
    whole = pa.array([text], pa.large_string())
    if (
        '"' in text
        and not pc.match_substring_regex(whole, rf"^{cell}([{mark}\n]{cell})*$")[0].as_py()
    ):
        return None
    width = len(next(_rows(text[: 4 * limits.MAX_CELL_LENGTH], separator, name, spaced=False)))
    limits.check_shape(name, rows=1, columns=width)
    if not width or (text.count("\n") + 1) * width > limits.MAX_CELLS:
        return None
    titles = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(whole.buffers()[2]),
            pyarrow.csv.ReadOptions(column_names=titles, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(titles, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.columns)


def _rows(text: str, separator: str, name: str, *, spaced: bool) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_LENGTH))
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)
    last_good_line = 0
    try:
        for row in reader:
            yield row
            last_good_line = reader.line_num
    except csv.Error as error:
        place = f"{name}, line {last_good_line + 1}"
        if "limit" in str(error):
            raise limits.cell_too_long(place) from None
        raise InputError(
            f"{place}: a cell starts with a quote but does not end with one. Put quotes around "
            'the whole cell and double those inside it: "She said ""no"" twice".'
        ) from None
