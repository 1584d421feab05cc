"""A file of numbers about each output, for surrogates to learn from."""

from collections.abc import Sequence
from functools import reduce

import pandas as pd

from analysis.importers.roles import JOINER, listed, usual_column
from analysis.importers.tally import without_folders
from analysis.importers.usual_names import ROLES
from analysis.ratings import Ratings
from evalsuite.core.errors import InputError, listing
from evalsuite.core.read_options import ReadOptions
from evalsuite.core.tables import Table, TableSource, read_table, roles


def read_features(
    source: TableSource, options: ReadOptions | None = None, ratings: Ratings | None = None
) -> pd.DataFrame:
    """One row for each output: `prompt`, `system`, `text` if known, and each numeric column.

    The columns that `options` names are used where this file has them too. Where it identifies
    prompts in several ways, the way that fits the `ratings` is taken. `attrs["notes"]` says
    which columns were taken.
    """
    options = options or ReadOptions()
    table = read_table(source, decimal=options.decimal)
    keys = {
        "prompt": _named(table, options.prompt) or _prompt_column(table, ratings),
        "system": _named(table, [options.system] if options.system else [])
        or _usual(table, "system"),
    }
    taken = [column for columns in keys.values() for column in columns]
    taken += filter(None, [table.get("prompt"), table.get("rater")])
    features = table.measures(besides=taken)
    text = table.find(roles.OUTPUT_TEXT, besides=[*taken, *features])
    if not features and text is None:
        raise InputError(
            f"{table.name} has no column of numbers to use as a feature. Ids and unnamed columns "
            f"are never taken. It has {listing(table.columns, limit=14)}."
        )
    frame = pd.DataFrame({role: _names(table, columns, role) for role, columns in keys.items()})
    if text is not None:
        frame["text"] = table.texts(text)
    numbers = pd.DataFrame(
        {column: table.numbers(column) for column in features}, index=frame.index
    )
    frame = pd.concat([frame, numbers], axis=1).drop_duplicates()
    if (repeats := frame.duplicated(["prompt", "system"])).any():
        row = frame[repeats].iloc[0]
        raise InputError(
            f"{table.place(int(frame.index[repeats][0]))}: the system {row['system']!r} already "
            f"has other values for the prompt {row['prompt'][:60]!r}. Keep one row for each "
            "output."
        )
    frame = frame.reset_index(drop=True)
    described = "; ".join(f"{role} from {listing(columns)}" for role, columns in keys.items())
    notes = (
        *table.notes,
        f"Read {len(frame):,} outputs from {table.name}: {described}; features "
        f"{listing(features, limit=20) or 'none'}.",
    )
    frame.attrs["notes"] = without_folders(notes, [table.name])
    return frame


def _named(table: Table, given: Sequence[str]) -> list[str]:
    columns = [table.get(part) for name in given for part in listed(name, table)]
    return [] if None in columns else list(filter(None, columns))


def _usual(table: Table, role: str) -> list[str]:
    column = usual_column(table, role) or table.find(ROLES[role].last_resort)
    if column is None:
        raise InputError(
            f"{table.name} has no {role} column. Features join the ratings on 'system' and "
            f"'prompt': call one of its columns {role!r}. It has "
            f"{listing(table.columns, limit=14)}."
        )
    return [column]


def _prompt_column(table: Table, ratings: Ratings | None) -> list[str]:
    if ratings is not None:
        rated = {*ratings.scores["prompt"].unique(), *ratings.choices["prompt"].unique()}
        for name in ROLES["prompt"].usual:
            if (column := table.find([name])) and table.names(column).isin(rated).any():
                return [column]
    return _usual(table, "prompt")


def _names(table: Table, columns: list[str], role: str) -> "pd.Series[str]":
    parts = (table.filled(column, role=role) for column in columns)
    return reduce(lambda name, part: name + JOINER + part, parts)
