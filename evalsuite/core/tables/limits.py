"""How large a table may be. Each reader checks these before it spends the memory."""

from evalsuite.core.errors import InputError
from evalsuite.core.text_files import MEGABYTE

MAX_BYTES = 1000 * MEGABYTE
MAX_COLUMNS = 20_000
MAX_ROWS = 20_000_000
MAX_CELLS = 100_000_000
MAX_CELL_LENGTH = 1_000_000


def check_shape(name: str, *, rows: int, columns: int) -> None:
    for count, limit, unit in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells, empty ones included"),
    ):
        if count > limit:
            raise InputError(
                f"{name} has more than the limit of {limit:,} {unit}. "
                "Split it, or remove what is not needed."
            )


def check_unpacked(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} unpacks to more than the limit of {MAX_BYTES // MEGABYTE:,} MB. "
            "Split it, or remove what is not needed."
        )


def cell_too_long(place: str) -> InputError:
    return InputError(
        f"{place}: a cell is longer than the limit of {MAX_CELL_LENGTH:,} characters. "
        "Shorten it, or look for a quote that is never closed."
    )
