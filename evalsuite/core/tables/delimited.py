"""CSV and TSV files."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evalsuite.core.errors import InputError
from evalsuite.core.tables import coded, formulas, limits
from evalsuite.core.tables.grid import Grid, columns_from_rows, grid_from_rows, table_from_grid
from evalsuite.core.tables.table import Table

_SAMPLE_CHARACTERS = 64_000
_TOP_ROWS = 20
_LINE = re.compile(r".*\n|.+")
_EXCEL_HINT = re.compile(r'"?sep=([,;\t|:])"?[,;\t ]*(?=\n)', re.IGNORECASE)


def read_delimited(text: str, name: str, *, tabs_first: bool) -> Table:
    if hint := _EXCEL_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = _separator(text, "\t,;" if tabs_first else ",;\t")
    grid = _split(text, separator, name)
    if "'" in text:
        grid = list(map(formulas.unescape, grid))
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
    spaced = first is not None and first[1] == " " and separator != "\t"
    whole = pa.array([text], pa.large_string())
    well_quoted = '"' not in text or _is_well_quoted(whole, separator)
    if well_quoted and not spaced and (grid := _split_regular(text, whole, separator, name)):
        return grid
    if not well_quoted and separator == "\t":
        # Scripts join cells with tabs and no quoting, so that a quote is just a character.
        lines = text.split("\n")
        if len({line.count("\t") for line in lines if line}) == 1:
            return grid_from_rows((line.split("\t") for line in lines), name)
    return grid_from_rows(_rows(text, separator, name, spaced=spaced), name)


def _is_well_quoted(whole: pa.Array, separator: str) -> bool:
    """Arrow would let an unclosed quote swallow the rows after it."""
    mark = f"\\x{{{ord(separator):x}}}"
    cell = rf'("([^"]|"")*"|[^"{mark}\n][^{mark}\n]*|)'
    return bool(pc.match_substring_regex(whole, rf"^{cell}([{mark}\n]{cell})*$")[0].as_py())


def _split_regular(text: str, whole: pa.Array, separator: str, name: str) -> Grid | None:
    """Arrow's parser, several times faster, where all rows below the first few are equally long."""
    top = list(islice(_rows(text, separator, name, spaced=False), _TOP_ROWS))
    if len(top) < _TOP_ROWS:
        return None
    head, width = columns_from_rows(top, name), len(top[-1])
    # An empty line becomes a whole row, so a small file can stand for a huge table.
    data = whole.buffers()[2]
    lines = np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    if not width or lines * len(head) > limits.MAX_CELLS:
        return None
    titles = [str(position) for position in range(width)]
    try:
        body = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=titles, skip_rows_after_names=_TOP_ROWS, block_size=1 << 22
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values='"' in text, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(titles, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    absent = pa.chunked_array([pa.nulls(len(body), pa.large_string())])
    columns = zip_longest(head, body.columns, fillvalue=absent)
    return coded.encode_all([pa.chunked_array(top.chunks + rest.chunks) for top, rest in columns])


def _rows(text: str, separator: str, name: str, *, spaced: bool) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_LENGTH))
    lines = (line[0] for line in _LINE.finditer(text))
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
