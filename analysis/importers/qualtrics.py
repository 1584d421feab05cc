"""Qualtrics exports: the extra header rows, and which responses are real."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalsuite.core.errors import InputError
from evalsuite.core.tables import Table, fold
from evalsuite.core.tables.coded import with_texts
from evalsuite.core.tables.columns import distinct_names

_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']\s*:\s*["']([^"']*)""")
#: `Status` as a number and in words, depending on how the survey was exported.
_PREVIEWS = ("1", "2", "9", "17", "Survey Preview", "Survey Test", "Offline Survey Preview")
_SPAM = ("8", "12", "Spam", "Imported Spam", "Survey Preview Spam")
#: What Qualtrics can write for a question that was seen but not answered.
_UNANSWERED = "-99"


def is_qualtrics(table: Table) -> bool:
    return table.has("Finished", "ResponseId") or table.has("Finished", "StartDate")


def without_header_rows(table: Table) -> tuple[Table, dict[str, str]]:
    """Drop the rows of question texts and of ids. Also gives the column of each `ImportId`."""
    if table.columns[0] == "V1" and fold(table.cell(0, "V1")) == "responseid":
        # The legacy format calls its own columns V1 to V10, and names them in the second row.
        header = zip(table.columns, table.row(0), strict=True)
        names = [text if re.fullmatch(r"V\d+", name) else name for name, text in header]
        table = replace(
            table, data=dict(zip(distinct_names(names), table.data.values(), strict=True))
        )
    top = table.data[table.columns[0]][:2].to_pylist()
    id_rows = [position for position, cell in enumerate(top) if _IMPORT_ID.match(cell)]
    import_ids = {}
    if id_rows:
        cells = zip(table.columns, table.row(id_rows[0]), strict=True)
        import_ids = {found[1]: name for name, cell in cells if (found := _IMPORT_ID.match(cell))}
        skipped = id_rows[0] + 1
    elif is_qualtrics(table):
        skipped = int(table.holds(table.column("Finished", given_as=""), ["Finished"])[0])
    else:
        return table, {}
    if skipped == len(table):
        raise InputError(f"{table.name} has no responses below its header rows. Export it again.")
    data = {name: _answered(column[skipped:]) for name, column in table.data.items()}
    return replace(table, data=data, rows=table.rows[skipped:]), import_ids


def _answered(column: pa.DictionaryArray) -> pa.DictionaryArray:
    texts = column.dictionary
    unanswered = pc.equal(texts, _UNANSWERED)
    return (
        with_texts(column, pc.if_else(unanswered, "", texts)) if unanswered.true_count else column
    )


def unreal_responses(
    table: Table, *, keep_unfinished: bool
) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Each reason to leave responses out, with the rows that it applies to."""
    if status := table.get("Status"):
        yield "previews and tests of the survey", table.holds(status, _PREVIEWS)
        yield "marked as spam by Qualtrics", table.holds(status, _SPAM)
    if channel := table.get("DistributionChannel"):
        yield "previews and tests of the survey", table.holds(channel, ["preview", "test"])
    if not keep_unfinished and (finished := table.get("Finished")):
        unfinished = ~table.truths(finished).fillna(True).to_numpy(dtype=bool)
        yield "unfinished responses (--keep-unfinished uses them)", unfinished
