"""Paged and searchable lists."""

import re
from collections.abc import Sequence
from typing import TypeVar

from django.core.paginator import InvalidPage, Page, Paginator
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
        # SQLite's LIKE ignores the case of ASCII letters only.
        how, wanted = ("icontains", text) if text.isascii() else ("iregex", re.escape(text))
        matches = {f"{field}__{how}": wanted for field in fields}
        return rows.filter(Q(**matches, _connector=Q.OR))
    return rows


def paged(
    request: HttpRequest, rows: "Sequence[RowT] | QuerySet[Model, RowT]", *, size: int = PAGE_SIZE
) -> "Page[RowT]":
    """The page of ordered rows that `?page=` asks for.

    Past the end a person gets the last page, and a program, which reads until there is no more,
    an empty one.
    """
    paginator, number = Paginator(rows, size), request.GET.get("page", 1)
    try:
        return paginator.page(number)
    except InvalidPage:
        in_api = hasattr(request, "auth")
        return Page([], 1, paginator) if in_api else paginator.get_page(number)
