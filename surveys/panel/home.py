"""The list of studies."""

from django.db.models.functions import Coalesce
from django.http import HttpResponse
from django.shortcuts import render

from surveys.models import Study
from surveys.panel.frame import Menu, PanelRequest, page, paged, searched, visible_studies
from surveys.status import progress_by_study

_STUDIES_ON_A_PAGE = 20


@page("", link=Menu("Studies", order=0))
def studies(request: PanelRequest) -> HttpResponse:
    found = visible_studies(request.user).exclude(mode=Study.Mode.PREVIEW)
    # Newest first, each followed by its rehearsals.
    found = found.order_by(Coalesce("rehearses_id", "pk").desc(), "pk")
    found = searched(request, found, "name", "stored_spec__title")
    rows = paged(request, found, size=_STUDIES_ON_A_PAGE)
    progress = progress_by_study([study.pk for study in rows])
    table = [(study, progress[study.pk]) for study in rows]
    return render(request, "surveys/studies.html", {"rows": rows, "table": table})
