"""The item table, which says what each column of a wide file rates, or what each id stands for."""

from collections import Counter

import pandas as pd

from analysis.importers.sources import RatingsFile
from analysis.importers.tally import Tally, counted
from evalsuite.core.errors import InputError, listing
from evalsuite.core.tables import Table, fold
from evalsuite.core.tables.columns import bare, is_id_like


def columns_rated(items: Table, file: RatingsFile, tally: Tally) -> tuple[Table, dict[str, int]]:
    """The item table without its key, and the position in it of each column that it describes.

    The key is whichever of its columns names the most columns of the file.
    """
    header = {
        fold(name)
        for name in (*file.table.columns, *map(bare, file.table.columns), *file.import_ids)
    } - {""}
    hits = {
        key: sum(fold(text) in header for text in items.distinct(key)[1]) for key in items.columns
    }
    key = max(hits, key=hits.__getitem__)
    if not hits[key]:
        return items, {}
    names = list(items.names(key))
    listed, seen = Counter(names), Counter[str]()
    positions: dict[str, int] = {}
    for position, name in enumerate(names):
        seen[name] += 1
        column = _column(file, name, turn=seen[name], listed=listed)
        if column in positions:
            raise InputError(
                f"{items.place(int(items.rows[position]), key)}: the column {column!r} is "
                "listed twice. Keep one row for it."
            )
        if column is not None:
            positions[column] = position
    if absent := len(names) - len(positions):
        tally.remark(
            f"{file.table.name} lacks {counted(absent, 'column')} that {items.name} lists."
        )
    # A key that is itself the system, in a table with a column per system, stays of use.
    keep = fold(key) in ("system", "model", "criterion", "prompt")
    return (items if keep else items.with_columns({}, without=[key])), positions


def _column(file: RatingsFile, name: str, *, turn: int, listed: Counter[str]) -> str | None:
    """A repeated name is listed as often as it occurs, or as `Q1 (2)`, `Q1.1` or its ImportId."""
    columns = file.table.data
    if name not in columns:
        if name in file.import_ids:
            return file.import_ids[name]
        base, _, number = name.rpartition(".")
        if number.isdecimal() and (copy := f"{base} ({int(number) + 1})") in columns:
            return copy
    copies = [name]
    while (following := f"{name} ({len(copies) + 1})") in columns:
        copies.append(following)
    if len(copies) == 1:
        return file.table.get(name) if name else None
    second_named = copies[1] in listed or (f"{name}.1" in listed and f"{name}.1" not in columns)
    if listed[name] == len(copies) or (listed[name] == 1 and second_named):
        return copies[turn - 1]
    raise InputError(
        f"{file.table.name} has {len(copies)} columns called {name!r}, but the item table "
        f"lists {listed[name]}. List each in order, or call them {listing(copies)}, or give their "
        "ImportIds (--items)."
    )


def joined(items: Table, table: Table) -> Table:
    """Add the item table's columns to each row, by the column of ids that the two share."""
    shared = {key: column for key in items.columns if (column := table.get(key))}
    keys = [key for key in shared if items.names(key).is_unique]
    if not keys:
        raise InputError(
            f"{items.name} (--items) fits nothing in {table.name}. Give it a column that lists "
            f"the names of the rated columns (such as {listing(table.columns[-3:])}), or a "
            "column of distinct ids under the same name as in the ratings."
        )
    key = next(filter(is_id_like, keys), keys[0])
    ids = table.filled(shared[key], role="item")
    positions = pd.Index(items.names(key)).get_indexer(pd.Index(ids))
    if (unknown := positions < 0).any():
        row = table.first_row(unknown)
        raise InputError(
            f"{table.place(row, shared[key])}: {ids[row]!r} is not in {items.name}. Add it there."
        )
    return table.with_columns(
        {name: column.take(positions) for name, column in items.data.items() if name not in shared}
    )
