"""Page through stored rows in the order of a measure that only the review holds."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from django.core.paginator import Page
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from surveys.panel.frame import paged

if TYPE_CHECKING:
    import pandas as pd

ModelT = TypeVar("ModelT", bound=Model)
Measures = Mapping[str, Any]


def ranked(
    request: HttpRequest, rows: QuerySet[ModelT], measures: "pd.DataFrame | None", default: str = ""
) -> tuple["Page[int]", list[tuple[ModelT, Measures]]]:
    """The page of ids that `?sort=[-]measure` asks for, and its rows with their measures.

    Rows that lack the measure come last, in the order in which they were stored.
    """
    sort = request.GET.get("sort", default)
    ids = rows.order_by("pk").values_list("pk", flat=True)
    if measures is not None and sort.removeprefix("-") in measures:
        values = measures[sort.removeprefix("-")].astype(float).reindex(list(ids))
        order = values.sort_values(ascending=not sort.startswith("-"), kind="stable")
        page = paged(request, order.index.tolist())
    else:
        page = paged(request, ids)
    shown = list(page)
    found, known = rows.in_bulk(shown), measures_of(measures, shown)
    return page, [(found[pk], known.get(pk, {})) for pk in shown if pk in found]


def measures_of(measures: "pd.DataFrame | None", ids: list[int]) -> dict[Any, Measures]:
    """These rows as dicts, with None for a measure that does not exist."""
    if measures is None:
        return {}
    rows = measures.loc[measures.index.intersection(ids)].to_dict("index")
    return {
        pk: {str(name): None if value != value else value for name, value in row.items()}
        for pk, row in rows.items()
    }
