"""Insert many rows without building a model instance for each."""

import json
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, TypeVar

from django.db import connections, models

T = TypeVar("T")
_SQLITE_VARIABLES = 999


def batches(values: Iterable[T], size: int = 500) -> Iterable[list[T]]:
    """Split values into lists that fit in one SQL statement."""
    iterator = iter(values)
    while batch := list(islice(iterator, size)):
        yield batch


def to_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def insert_rows(
    model: type[models.Model],
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    using: str = "default",
) -> None:
    """Insert rows of database values (JSON as text). Other columns take their field's default."""
    connection = connections[using]
    others = [
        field
        for field in model._meta.concrete_fields
        if field.column not in columns and not field.primary_key
    ]
    defaults = [field.get_db_prep_save(field.get_default(), connection) for field in others]
    quote = connection.ops.quote_name
    names = [*columns, *(str(field.column) for field in others)]
    table = quote(model._meta.db_table)
    target = f"{table} ({', '.join(map(quote, names))})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row([*row, *defaults])
            # Without fresh statistics the planner passes over the indexes that leasing needs.
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {table}")
        else:
            # Many rows a statement, since SQLite updates its sequence table after each one.
            one_row = f"({', '.join(['%s'] * len(names))})"
            for batch in batches(rows, _SQLITE_VARIABLES // len(names)):
                values: list[Any] = [value for row in batch for value in (*row, *defaults)]
                cursor.execute(
                    f"INSERT INTO {target} VALUES {', '.join([one_row] * len(batch))}", values
                )
