"""The list of studies."""

from django.http import HttpResponse
from django.shortcuts import render

from surveys.panel.frame import Menu, PanelRequest, page, paged, searched, visible_studies


@page("", link=Menu("Studies", order=0))
def studies(request: PanelRequest) -> HttpResponse:
    found = visible_studies(request.user).order_by("-pk")
    return render(
        request, "surveys/studies.html", {"rows": paged(request, searched(request, found, "name"))}
    )
