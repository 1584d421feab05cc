"""A study at a glance."""

from django.http import HttpResponse
from django.shortcuts import render

from surveys.models import Study
from surveys.panel.frame import PanelRequest, Tab, page
from surveys.panel.frame.navigation import CARDS
from surveys.status import progress


@page("studies/<study>/", link=Tab("Overview", ""))
def overview(request: PanelRequest, study: Study) -> HttpResponse:
    cards = [card(request, study) for card in CARDS]
    context = {"study": study, "progress": progress(study), "cards": cards}
    return render(request, "surveys/overview.html", context)
