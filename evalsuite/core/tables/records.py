"""JSON and JSON Lines. Nested objects become columns such as `meta.system`."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from evalsuite.core.documents import MAX_DEPTH, bad_json, too_deep, unique_keys
from evalsuite.core.errors import InputError, listing
from evalsuite.core.tables import limits
from evalsuite.core.tables.coded import encode_all
from evalsuite.core.tables.grid import grid_from_rows, make_table
from evalsuite.core.tables.table import Table
from evalsuite.core.tables.values import as_text

_NEXT_VALUE = re.compile(r"\S")
#: A longer whole number, such as an id, would lose digits as a float.
_EXACT_BELOW = 2**53


def read_records(text: str, name: str) -> Table:
    """Read one document or a value on each line, whichever the text is."""
    values = _values(text, name)
    first, second = next(values, None), next(values, None)
    if first is None:
        raise InputError(f"{name} is empty. Save or export it again.")
    if second is None:
        return table_from_records(enumerate(_records_in(first[1], name), 1), name, unit="record")

    if isinstance(first[1], dict) and (table := _read_flat_lines(text, name, first[1])):
        return table

    def every_line() -> Iterator[tuple[int, object]]:
        yield from (first, second)
        yield from values

    return table_from_records(every_line(), name, unit="line")


def _read_flat_lines(text: str, name: str, first: dict[str, object]) -> Table | None:
    """Arrow's parser, many times faster, where each line has the keys and types of the first."""
    lines = text.count("\n") + (not text.endswith("\n"))
    if len(first) > limits.MAX_COLUMNS or len(first) * lines > limits.MAX_CELLS:
        return None
    # Left to infer types, Arrow would rewrite text that looks like a time.
    types = {bool: pa.bool_(), int: pa.float64(), float: pa.float64()}
    try:
        schema = pa.schema({key: types.get(type(first[key]), pa.string()) for key in first})
        typed = pyarrow.json.read_json(
            pa.BufferReader(text.encode()),
            parse_options=pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error"),
        )
    except (pa.ArrowInvalid, UnicodeError):
        return None
    numbers = [column for column in typed.columns if pa.types.is_floating(column.type)]
    exact = all((pc.max(pc.abs(column)).as_py() or 0) < _EXACT_BELOW for column in numbers)
    if len(typed) != lines or not exact:
        return None
    columns = encode_all(typed.columns)
    return replace(make_table(name, list(first), columns, np.arange(1, lines + 1)), unit="line")


def table_from_records(records: Iterable[tuple[int, object]], name: str, *, unit: str) -> Table:
    """A table of numbered objects, with a column for each key that any of them has."""
    positions: dict[str, int] = {}
    numbers: list[int] = []

    def rows() -> Iterator[list[str]]:
        for number, record in records:
            place = f"{name}, {unit} {number}"
            if not isinstance(record, dict):
                raise InputError(f'{place}: expected an object such as {{"system": "a"}}.')
            numbers.append(number)
            row = [""] * len(positions)
            for key, cell in flatten(record, place):
                if key in positions:
                    row[positions[key]] = cell
                else:
                    positions[key] = len(row)
                    row.append(cell)
            limits.check_shape(name, rows=1, columns=len(row))
            yield row

    try:
        grid = grid_from_rows(rows(), name)
        pa.array(list(positions))
    except UnicodeError:
        raise InputError(
            f"{name} holds half of a character (a lone \\ud800-\\udfff escape), as when text is "
            "cut in the middle of an emoji. Remove it."
        ) from None
    table = make_table(name, list(positions), grid, np.array(numbers, dtype=np.int64))
    return replace(table, unit=unit)


def flatten(
    record: Mapping[str, object], place: str, prefix: str = "", depth: int = 1
) -> Iterator[tuple[str, str]]:
    """Each cell of a record under its dotted name. A list of plain values stays one cell."""
    if depth > MAX_DEPTH:
        raise too_deep(place)
    for key, value in record.items():
        if isinstance(value, str):
            yield f"{prefix}{key}", value
            continue
        if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
            value = {str(index): item for index, item in enumerate(value)}
        if isinstance(value, dict):
            yield from flatten(value, place, f"{prefix}{key}.", depth + 1)
        elif isinstance(value, list):
            yield f"{prefix}{key}", json.dumps(value, ensure_ascii=False, default=str)
        else:
            yield f"{prefix}{key}", as_text(value)


def _values(text: str, name: str) -> Iterator[tuple[int, object]]:
    """Each JSON value in the text, with the line on which it starts."""
    decoder = json.JSONDecoder(object_pairs_hook=unique_keys, strict=False)
    line, start, end = 1, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise bad_json(error, name, line) from None
        yield line, value


def _records_in(document: object, name: str) -> list[object]:
    """The rows of a document: a list, a list under one key, or columns as pandas writes them."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        raise InputError(f'{name} should hold a list of objects such as [{{"system": "a"}}].')
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [
            dict(zip(map(str, document["columns"]), row, strict=False))
            if isinstance(row, list)
            else row
            for row in document["data"]
        ]
    lists = [
        key
        for key, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    if len(lists) > 1:
        raise InputError(f"{name} holds several lists ({listing(lists)}). Keep one to a file.")
    if lists:
        return list(document[lists[0]])
    parts = list(document.values())
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if not all(isinstance(part, dict) for part in parts):
        return [document]
    if all(key.isdigit() for key in parts[0]):
        rows: dict[str, dict[str, object]] = {}
        for column, part in document.items():
            for key, cell in part.items():
                rows.setdefault(key, {})[column] = cell
        return list(rows.values())
    return [{"key": key, **part} for key, part in document.items()]
