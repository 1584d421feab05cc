"""The files to read, each as a table of the rows that count."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from analysis.importers import mturk, prolific, qualtrics
from analysis.importers.row_rules import RowRules, rejected_work
from analysis.importers.tally import Tally, short_names
from analysis.importers.usual_names import EXPORT
from evalsuite.core.errors import InputError, listing
from evalsuite.core.read_options import ReadOptions
from evalsuite.core.tables import READ_SUFFIXES, Table, TableSource, read_table

#: The column that numbers the rows, for files where a row is a prompt.
ROW = "{row}"


@dataclass(frozen=True)
class RatingsFile:
    table: Table
    #: Its names for `{file}` and `{folder}`. A data frame has neither.
    names: dict[str, str]
    #: Qualtrics' own id of each column.
    import_ids: dict[str, str] = field(default_factory=dict)
    #: Tells it from the other files, and stays the same wherever they are moved.
    short_name: str = ""

    @property
    def is_export(self) -> bool:
        """Whether evalsuite wrote it, so that its columns mean what ours do."""
        return self.table.has(*EXPORT)


def open_files(
    sources: Sequence[TableSource], options: ReadOptions, tally: Tally
) -> list[RatingsFile]:
    files = [_open(source, options) for source in _expand(sources, options, tally)]
    exports = [read_table(options.prolific)] if options.prolific else []
    if ratings := [file for file in files if not prolific.is_prolific_export(file.table)]:
        exports += [file.table for file in files if prolific.is_prolific_export(file.table)]
        files = ratings
    rules = RowRules(options, tally, prolific.standing(exports), rejected=set())
    short = short_names(file.table.name for file in files)
    files = [replace(file, short_name=short[file.table.name]) for file in files]
    if not _names_matter(options):
        files = list(_without_copies(files, tally))
        rules.rejected.update(work for file in files for work in rejected_work(file.table))
    kept = []
    for file in files:
        table = file.table
        tally.remark(*table.notes)
        tally.rows_read += len(table)
        if any(ROW in name for name in options.prompt):
            table = with_row_numbers(table)
        if (keep := rules.rows_kept(table)).any():
            kept.append(replace(file, table=mturk.plain_answers(table.only(keep))))
    return kept


def with_row_numbers(table: Table) -> Table:
    return table.with_columns({ROW: pa.array(np.arange(1, len(table) + 1))})


def _expand(
    sources: Sequence[TableSource], options: ReadOptions, tally: Tally
) -> Iterator[TableSource]:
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
        for path in _tables_in(Path(source), tally) if Path(source).is_dir() else [Path(source)]:
            if path.resolve() not in seen:
                seen.add(path.resolve())
                found = True
                yield path
    if not found:
        raise InputError("Name a file of ratings as well as the files that options name.")


def _tables_in(folder: Path, tally: Tally) -> list[Path]:
    visible = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(part.startswith((".", "~$", "__")) for part in path.relative_to(folder).parts)
    ]
    tables = [path for path in visible if path.suffix.lower() in READ_SUFFIXES]
    if not tables:
        raise InputError(f"{folder} holds no file that ends in {', '.join(READ_SUFFIXES)}.")
    # Notes and settings are often kept as JSON beside the tables.
    tables = [path for path in tables if path.suffix.lower() != ".json"] or tables
    if others := sorted(set(visible) - set(tables)):
        tally.remark(
            f"Not read in {folder.resolve().name}, unless named: "
            f"{listing(path.name for path in others)}."
        )
    return tables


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
        alike = earlier.setdefault((len(file.table), len(file.table.data)), [])
        twin = next((old for old in alike if old.cells.equals(file.table.cells)), None)
        if twin is None:
            alike.append(file.table)
            yield file
        else:
            tally.rows_read += len(twin)
            tally.leave_out(f"{file.table.name} is a copy of {twin.name}", rows=len(twin))
