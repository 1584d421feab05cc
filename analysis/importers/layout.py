"""A file's layout. Long, wide and slotted files all come down to a list of questions."""

from dataclasses import dataclass, replace
from itertools import filterfalse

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
from analysis.importers.attributes import grouping, with_attributes
from analysis.importers.meanings import Meanings
from analysis.importers.one_prompt import ASSUMED, ONE_PROMPT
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
    finder = Finder(file.table, items, meanings.options)
    answers, questions = _questions(file, finder, meanings, item_rows)
    used = finder.claimed.union(*(question.columns for question in questions))
    unused = [] if file.is_export else _unused(file.table, used, answers)
    spare = file.table.measures(besides=set(file.table.columns) - set(unused))
    texts = list(filterfalse(set(spare).__contains__, unused))
    if questions:
        tally.remark(_described(answers, questions))
    if any(question.origins["prompt"] == ONE_PROMPT for question in questions):
        tally.remark(ASSUMED)
    if not answers_named(meanings.options):
        candidates = platform_answers(file.table) or filter(
            usual_names.may_be_criterion, [*spare, *grouping(file.table, texts)]
        )
        if passed_over := [column for column in candidates if column not in used]:
            tally.remark(f"Not taken as answers: {listing(passed_over)}.")
    questions = with_attributes(questions, finder, item_rows, unused=texts)
    if ROW in used and ROW not in file.table.columns:
        file = replace(file, table=with_row_numbers(file.table))
    return Layout(file, questions, spare, sparse=bool(item_rows) or file.is_export)


def _questions(
    file: RatingsFile, finder: Finder, meanings: Meanings, item_rows: dict[str, int]
) -> tuple[list[AnswerColumn], list[Question]]:
    """The columns of answers that are not empty, and the question of each."""
    # The item table says what a column is about, so its name, such as `Q17`, does not.
    columns = [
        replace(answer, criterion="") if answer.column in item_rows and not answer.gaps else answer
        for answer in find_answers(file, finder, meanings, item_rows)
    ]
    finder.claimed |= {answer.column for answer in columns}
    kinds = {answer.kind for answer in columns}
    several = len({(answer.kind, answer.criterion) for answer in columns}) > len(kinds)
    answers = [answer for answer in columns if file.table.has_values(answer.column)]
    questions = []
    for answer in answers:
        context = Context(
            file.names | dict(answer.gaps), item_rows.get(answer.column), file.short_name
        )
        questions.append(question_for(answer, context, finder, several=several))
    return answers, questions


def _unused(table: Table, used: set[str], answers: list[AnswerColumn]) -> list[str]:
    """The columns with no role that may say something about a whole row."""
    columns = [name for name in table.columns if name not in used]
    if platform_answers(table):
        # What the platform itself adds is about the work, never about what was rated.
        columns = [name for name in columns if bare(name) != name]
    if any("i" in answer.gaps and "rater" not in answer.gaps for answer in answers):
        # A numbered column is about its own slot.
        columns = [name for name in columns if not any(map(str.isdigit, name))]
    return columns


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
