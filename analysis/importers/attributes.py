"""Columns by which results might be broken down, such as a genre or a rater's language."""

from dataclasses import replace
from itertools import islice

from analysis.importers.questions import Question
from analysis.importers.roles import Context, Finder, Origin
from analysis.importers.usual_names import may_be_attribute
from evalsuite.core.tables import Table
from evalsuite.core.tables.columns import bare

_MAX_ATTRIBUTES = 20
_MAX_VALUES = 50
_MAX_VALUE_LENGTH = 60


def with_attributes(
    questions: list[Question], finder: Finder, item_rows: dict[str, int], *, unused: list[str]
) -> list[Question]:
    """Offer unused columns, and the item table's. The answers will show what each is about."""
    shared = {bare(column): Origin((column,)) for column in grouping(finder.table, unused)}
    items = finder.items
    of_items = [] if items is None else grouping(items, items.columns)

    def of_item(question: Question) -> dict[str, Origin]:
        context = Context({}, item_rows.get(question.column))
        return {
            name: finder.named([name], "items", context)
            for name in of_items
            if context.item is not None
        }

    return [replace(question, attributes=shared | of_item(question)) for question in questions]


def grouping(table: Table, columns: list[str]) -> list[str]:
    """The columns that hold a few short texts, as genres or worded answers are."""

    def has_few_short_values(column: str) -> bool:
        texts = table.distinct(column)[1]
        return 1 < len(texts) <= _MAX_VALUES and max(map(len, texts)) <= _MAX_VALUE_LENGTH

    named = filter(may_be_attribute, columns)
    return list(islice(filter(has_few_short_values, named), _MAX_ATTRIBUTES))
