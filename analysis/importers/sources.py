"""The files to read, each as a table of the rows that count."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.importers import mturk, prolific, qualtrics
from analysis.importers.tally import Tally
from analysis.importers.usual_names import EXPORT
from evalsuite.core.errors import InputError
from evalsuite.core.read_options import ReadOptions
from evalsuite.core.tables import READ_SUFFIXES, Table, TableSource, fold, read_table

#: The column that numbers the rows, for files where a row is a prompt.
ROW = "{row}"


@dataclass(frozen=True)
class RatingsFile:
    table: Table
    #: Its names for `{file}` and `{folder}`. A data frame has neither.
    names: dict[str, str]
    #: Qualtrics' own id of each column.
    import_ids: dict[str, str] = field(default_factory=dict)

    @property
    def is_export(self) -> bool:
        """Whether evalsuite wrote it, so that its columns mean what ours do."""
        return set(EXPORT) <= set(map(fold, self.table.columns))


def open_files(
    sources: Sequence[TableSource], options: ReadOptions, tally: Tally
) -> list[RatingsFile]:
    files = [_open(source, options) for source in _expand(sources, options)]
    exports = [file.table for file in files if prolific.is_prolific_export(file.table)]
    if len(exports) < len(files):
        files = [file for file in files if not prolific.is_prolific_export(file.table)]
    else:
        exports = []
    if options.prolific:
        exports.append(read_table(options.prolific))
    stands = prolific.standing(exports) if exports else None
    named = _names_matter(options)
    rejected = (
        set()
        if named
        else {key for file in files for key in _work(file.table, _rejected(file.table))}
    )
    kept = []
    for file in files if named else _without_copies(files, tally):
        table = file.table
        tally.remark(*table.notes)
        tally.rows_read += len(table)
        keep = np.ones(len(table), dtype=bool)
        for reason, rows in _rows_left_out(table, options, stands, rejected, tally):
            if count := int((rows & keep).sum()):
                tally.leave_out(reason, rows=count)
                keep &= ~rows
        if any(ROW in name for name in options.prompt):
            table = with_row_numbers(table)
        if keep.any():
            kept.append(replace(file, table=mturk.plain_answers(table.only(keep))))
    return kept


def with_row_numbers(table: Table) -> Table:
    numbers = pd.array(np.arange(1, len(table) + 1), dtype="str")
    return replace(table, cells=table.cells.assign(**{ROW: numbers}))


def _expand(sources: Sequence[TableSource], options: ReadOptions) -> Iterator[TableSource]:
    """A folder stands for the tables in it and below it, apart from those that options name."""
    if not sources:
        raise InputError("Name at least one file of ratings.")
    seen = {path.resolve() for path in (options.items, options.prolific) if path}
    found = False
    for source in sources:
        if not isinstance(source, str | Path):
            found = True
            yield source
            continue
        for path in _tables_in(Path(source)) if Path(source).is_dir() else [Path(source)]:
            if path.resolve() not in seen:
                seen.add(path.resolve())
                found = True
                yield path
    if not found:
        raise InputError("Name a file of ratings as well as the files that options name.")


def _tables_in(folder: Path) -> list[Path]:
    paths = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in READ_SUFFIXES
        and not any(part.startswith((".", "~$", "__")) for part in path.relative_to(folder).parts)
    ]
    if not paths:
        raise InputError(f"{folder} holds no file that ends in {', '.join(READ_SUFFIXES)}.")
    # Notes and settings are often kept as JSON beside the tables.
    return [path for path in paths if path.suffix.lower() != ".json"] or paths


def _open(source: TableSource, options: ReadOptions) -> RatingsFile:
    table = read_table(source, sheet=options.sheet, decimal=options.decimal)
    # Not resolved: the name that the user sees counts, even where it is a link.
    path = Path(os.path.abspath(table.name))  # noqa: PTH100
    names = (
        {} if isinstance(source, pd.DataFrame) else {"file": path.stem, "folder": path.parent.name}
    )
    table, import_ids = qualtrics.without_header_rows(table)
    return RatingsFile(table, names, import_ids)


def _names_matter(options: ReadOptions) -> bool:
    """Whether files with equal contents are still about different things."""
    by_name = options.system_from in ("file", "folder") or options.criterion_from is not None
    return by_name or any(gap in (options.rater or "") for gap in ("{file}", "{folder}"))


def _without_copies(files: list[RatingsFile], tally: Tally) -> Iterator[RatingsFile]:
    earlier: dict[tuple[int, ...], list[Table]] = {}
    for file in files:
        alike = earlier.setdefault(file.table.cells.shape, [])
        twin = next((old for old in alike if old.cells.equals(file.table.cells)), None)
        if twin is None:
            alike.append(file.table)
            yield file
        else:
            tally.rows_read += len(twin)
            tally.leave_out(f"{file.table.name} is a copy of {twin.name}", rows=len(twin))


def _rows_left_out(
    table: Table,
    options: ReadOptions,
    stands: dict[str, bool] | None,
    rejected: set[tuple[str, ...]],
    tally: Tally,
) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    yield "rejected work", _rejected(table)
    if status := table.get("AssignmentStatus"):
        # A batch downloaded twice has the same work as `Submitted`, and later as `Rejected`.
        undecided = table.holds(status, ["submitted"])
        if rejected and (work := _work(table, undecided)):
            undecided[undecided] = [key in rejected for key in work]
            yield "rejected work", undecided
        yield "work that was never submitted", table.holds(status, ["expired", "skipped", "active"])
    for column in table.columns:
        if column.upper().startswith("GOLDEN:"):
            yield "Toloka's control tasks", ~table.holds(column, [""])
    if qualtrics.is_qualtrics(table):
        yield from qualtrics.unreal_responses(table, keep_unfinished=options.keep_unfinished)
    if stands is not None:
        reason = "returned, rejected or timed out on Prolific"
        yield reason, prolific.withdrawn_rows(table, stands, tally)
    for name, values in _wanted_values(options).items():
        column = table.column(name, given_as="--only")
        yield f"another value of {name!r} (--only)", ~table.holds(column, values)


def _rejected(table: Table) -> NDArray[np.bool_]:
    """MTurk and Toloka give a status. MTurk's `Reject` column holds the requester's own marks."""
    status = table.get("AssignmentStatus")
    if status is None:
        return np.zeros(len(table), dtype=bool)
    rejected = table.holds(status, ["rejected"])
    if "Reject" in table.columns:
        rejected |= ~table.holds("Reject", ["", "na", "nan"]) & table.holds(status, ["submitted"])
    return rejected


def _work(table: Table, rows: NDArray[np.bool_]) -> list[tuple[str, ...]]:
    """What identifies the work on these rows, whatever has since been decided about it."""
    if not rows.any() or table.get("AssignmentId") is None:
        return []
    ids = ("hitid", "assignmentid", "workerid", "submittime")
    columns = [
        name
        for name in table.columns
        if fold(name) in ids or name.lower().startswith(("input.", "answer."))
    ]
    return list(table.cells.loc[rows, columns].itertuples(index=False, name=None))


def _wanted_values(options: ReadOptions) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for rule in options.only:
        name, equals, value = rule.partition("=")
        if not equals:
            raise InputError(f"--only {rule!r} needs a column and a value, as in --only round=2.")
        wanted.setdefault(name, []).extend([value, *value.split(",")])
    return wanted
