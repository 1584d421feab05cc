"""Rows that are left out before their answers are read, each for a stated reason."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.importers import prolific, qualtrics
from analysis.importers.tally import Tally
from evalsuite.core.errors import InputError
from evalsuite.core.read_options import ReadOptions
from evalsuite.core.tables import Table, fold

Work = tuple[str, ...]


@dataclass(frozen=True)
class RowRules:
    options: ReadOptions
    tally: Tally
    #: Whether each Prolific participant's submission stands, if there is an export.
    stands: dict[str, bool]
    #: A batch downloaded twice has the same work as `Submitted`, and later as `Rejected`.
    rejected: set[Work]

    def rows_kept(self, table: Table) -> NDArray[np.bool_]:
        keep = np.ones(len(table), dtype=bool)
        for reason, rows in self._left_out(table):
            if count := int((rows & keep).sum()):
                self.tally.leave_out(reason, rows=count)
                keep &= ~rows
        return keep

    def _left_out(self, table: Table) -> Iterator[tuple[str, NDArray[np.bool_]]]:
        yield "rejected work", _rejected(table)
        if status := table.get("AssignmentStatus"):
            undecided = table.holds(status, ["submitted"])
            if self.rejected and (work := _work(table, undecided)):
                undecided[undecided] = [key in self.rejected for key in work]
                yield "rejected work", undecided
            yield "work never submitted", table.holds(status, ["expired", "skipped", "active"])
        for column in table.columns:
            if column.upper().startswith("GOLDEN:"):
                yield "Toloka's control tasks", ~table.holds(column, [""])
        if qualtrics.is_qualtrics(table):
            yield from qualtrics.unreal_responses(
                table, keep_unfinished=self.options.keep_unfinished
            )
        if self.stands:
            reason = "returned, rejected or timed out on Prolific"
            yield reason, prolific.withdrawn_rows(table, self.stands, self.tally)
        for name, values in _wanted_values(self.options).items():
            column = table.column(name, given_as="--only")
            yield f"another value of {name!r} (--only)", ~table.holds(column, values)


def rejected_work(table: Table) -> list[Work]:
    return _work(table, _rejected(table))


def _rejected(table: Table) -> NDArray[np.bool_]:
    """MTurk and Toloka give a status. MTurk's `Reject` column holds the requester's own marks."""
    status = table.get("AssignmentStatus")
    if status is None:
        return np.zeros(len(table), dtype=bool)
    rejected = table.holds(status, ["rejected"])
    if "Reject" in table.columns:
        rejected |= ~table.holds("Reject", ["", "na", "nan"]) & table.holds(status, ["submitted"])
    return rejected


def _work(table: Table, rows: NDArray[np.bool_]) -> list[Work]:
    """What identifies the work on these rows, whatever has since been decided about it."""
    if not rows.any() or table.get("AssignmentId") is None:
        return []
    ids = ("hitid", "assignmentid", "workerid", "submittime")
    columns = [
        name
        for name in table.columns
        if fold(name) in ids or name.lower().startswith(("input.", "answer."))
    ]
    return list(zip(*(table.data[name].filter(rows).to_pylist() for name in columns), strict=True))


def _wanted_values(options: ReadOptions) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for rule in options.only:
        name, equals, value = rule.partition("=")
        if not equals:
            raise InputError(f"--only {rule!r} needs a column and a value, as in --only round=2.")
        wanted.setdefault(name, []).extend([value, *value.split(",")])
    return wanted
