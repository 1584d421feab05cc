"""MTurk's batch results: turning its several ways of storing answers into plain columns."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from evalsuite.core.documents import parse_json
from evalsuite.core.tables import Table, fold
from evalsuite.core.tables.coded import without_nulls
from evalsuite.core.tables.records import table_from_records
from evalsuite.core.tables.values import truth

#: The columns of a radio group, where the last part of the name is the option.
_OPTION_COLUMNS = (
    re.compile(r"(?P<group>answer\..+?)[_.-]?(?P<option>\d+)\.(on|(?P=option))", re.IGNORECASE),
    re.compile(r"(?P<group>answer\..+)[_.-](?P<option>[^_.-]+)\.on", re.IGNORECASE),
    re.compile(r"(?P<group>answer\..+)\.(?P<option>[^\s.].*)", re.IGNORECASE),
    re.compile(r"(?P<group>winner)_(?P<option>.+)", re.IGNORECASE),
)


def plain_answers(table: Table) -> Table:
    """One column for each question, whichever way the task's form stored it."""
    return _join_radio_groups(_spread_task_answers(table))


def _spread_task_answers(table: Table) -> Table:
    """`Answer.taskAnswers` holds a whole form as JSON: a list of one object."""
    column = next((name for name in table.columns if fold(name) == "answertaskanswers"), None)
    if column is None or not table.has_values(column):
        return table
    records = []
    for row, text in zip(table.rows.tolist(), table.texts(column), strict=True):
        form = parse_json(text, source=table.place(row, column)) if text.strip() else {}
        records.append((row, {"Answer": form[0] if isinstance(form, list) and form else form}))
    answers = table_from_records(records, table.name, unit=table.unit)
    # A row whose form is empty is not among the answers.
    found = pd.Index(answers.rows).get_indexer(pd.Index(table.rows))
    positions = pa.array(found, mask=found < 0)
    added = {name: without_nulls(cells.take(positions)) for name, cells in answers.data.items()}
    return table.with_columns(added, without=[column])


def _join_radio_groups(table: Table) -> Table:
    """From true and false in `Answer.fluency.1` to `.5`, make `Answer.fluency`."""
    joined: dict[str, pa.Array] = {}
    spent: set[str] = set()
    for pattern in _OPTION_COLUMNS:
        for group, options in _groups(table, pattern, spent).items():
            if group in joined or group in table.columns:
                continue
            ticks = np.column_stack([table.truths(name).fillna(False) for name in options])
            patterns, codes = np.unique(ticks.astype(bool), axis=0, return_inverse=True)
            labels = np.array(list(options.values()))
            chosen = pa.array(["|".join(labels[ticked]) for ticked in patterns])
            joined[group] = chosen.take(codes.ravel())
            # Check boxes may be ticked together, and each of them is then a question of its own.
            if patterns.sum(axis=1).max() <= 1:
                spent.update(options)
    return table.with_columns(joined, without=spent) if joined else table


def _groups(table: Table, pattern: re.Pattern[str], spent: set[str]) -> dict[str, dict[str, str]]:
    """Each group of true-or-false columns, with the option that each column stands for."""
    groups: dict[str, dict[str, str]] = {}
    for column in table.columns:
        if column not in spent and (found := pattern.fullmatch(column)):
            groups.setdefault(found["group"], {})[column] = found["option"]
    return {
        group: options
        for group, options in groups.items()
        if len(options) > 1
        and all(
            truth(text) is not None or not text
            for name in options
            for text in table.distinct(name)[1]
        )
    }
