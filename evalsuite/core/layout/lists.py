"""Paged and searchable lists."""

from collections.abc import Sequence
from typing import TypeVar

from django.core.paginator import Page, Paginator
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

PAGE_SIZE = 50

RowT = TypeVar("RowT")
ModelT = TypeVar("ModelT", bound=Model)


def search_text(request: HttpRequest) -> str:
    # PostgreSQL refuses a NUL in a query.
    return request.GET.get("q", "").replace("\x00", "").strip()[:200]


def searched(request: HttpRequest, rows: QuerySet[ModelT], *fields: str) -> QuerySet[ModelT]:
    """The rows in which any of `fields` holds the text typed into `{% search %}`."""
    if text := search_text(request):
        matches = {f"{field}__icontains": text for field in fields}
        return rows.filter(Q(**matches, _connector=Q.OR))
    return rows


def paged(
    request: HttpRequest, rows: "Sequence[RowT] | QuerySet[Model, RowT]", *, size: int = PAGE_SIZE
) -> "Page[RowT]":
    """The page of ordered rows that `{% pager %}` asked for."""
    return Paginator(rows, size).get_page(request.GET.get("page"))
