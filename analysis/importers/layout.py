"""A file's layout. Long, wide and slotted files all come down to a list of questions."""

from dataclasses import dataclass, replace

from analysis.importers import items as item_table
from analysis.importers import usual_names
from analysis.importers.answer_columns import (
    AnswerColumn,
    answers_named,
    find_answers,
    named_columns,
    no_such_column,
    platform_answers,
)
from analysis.importers.meanings import Meanings
from analysis.importers.questions import Question, question_for
from analysis.importers.roles import Context, Finder
from analysis.importers.sources import ROW, RatingsFile, with_row_numbers
from analysis.importers.tally import Tally
from evalsuite.core.errors import listing
from evalsuite.core.tables import Table
from evalsuite.core.tables.columns import bare

_NAMES_SHOWN = 12


@dataclass(frozen=True)
class Layout:
    file: RatingsFile
    questions: list[Question]
    #: The numeric columns that have no role, and may describe the outputs.
    spare: list[str]
    #: Each rater sees a few of many columns, so that blanks are no news.
    sparse: bool


def find_layouts(
    files: list[RatingsFile], meanings: Meanings, items: Table | None, tally: Tally
) -> list[Layout]:
    # Each batch may have asked about its own criterion, so a column need only be in some file.
    for kind, name in answers_named(meanings.options):
        if files and not any(named_columns(file.table, kind, name, meanings) for file in files):
            raise no_such_column(files[0].table, kind, name)
    return [_layout(file, meanings, items, tally) for file in files]


def _layout(file: RatingsFile, meanings: Meanings, items: Table | None, tally: Tally) -> Layout:
    item_rows: dict[str, int] = {}
    if items is not None:
        items, item_rows = item_table.columns_rated(items, file, tally)
        if not item_rows:
            file, items = replace(file, table=item_table.joined(items, file.table)), None
    table = file.table
    finder = Finder(table, items, meanings.options)
    columns = find_answers(file, finder, meanings, item_rows)
    finder.claimed |= {answer.column for answer in columns}
    # The item table says what a column is about, so its name, such as `Q17`, does not.
    columns = [
        replace(answer, criterion="") if answer.column in item_rows and not answer.gaps else answer
        for answer in columns
    ]
    several = len({(answer.kind, answer.criterion) for answer in columns}) > len(
        {answer.kind for answer in columns}
    )
    answers = [answer for answer in columns if table.has_values(answer.column)]
    questions = [
        question_for(
            answer,
            Context({**file.names, **answer.gaps}, item_rows.get(answer.column)),
            finder,
            several=several,
        )
        for answer in answers
    ]
    used = finder.claimed.union(*(question.columns for question in questions))
    # The columns that a crowd platform adds are about the work, never about the outputs.
    own = [name for name in table.columns if bare(name) == name] if platform_answers(table) else []
    spare = [] if file.is_export else table.measures(besides=[*used, *own])
    if questions:
        tally.remark(_described(answers, questions))
    if not answers_named(meanings.options):
        candidates = platform_answers(table) or filter(usual_names.may_be_criterion, spare)
        if passed_over := [column for column in candidates if column not in used]:
            tally.remark(f"Not taken as answers: {listing(passed_over)}.")
    if ROW in used and ROW not in table.columns:
        file = replace(file, table=with_row_numbers(table))
    return Layout(file, questions, spare, sparse=bool(item_rows) or file.is_export)


def _described(answers: list[AnswerColumn], questions: list[Question]) -> str:
    parts: dict[str, None] = {}
    for kind in ("score", "winner"):
        if names := {answer.pattern: None for answer in answers if answer.kind == kind}:
            parts[
                f"{kind}s from {listing(names, limit=_NAMES_SHOWN if len(names) < 50 else 2)}"
            ] = None
    for question in questions:
        for role, origin in question.origins.items():
            if origin.described and role != "first_per":
                parts[f"{role} from {origin.described}"] = None
    return f"Took {'; '.join(parts)}."
