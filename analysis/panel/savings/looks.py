"""Where a stopping rule stands, and who has looked at the results."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from analysis.savings.conduct import conduct_of
from analysis.savings.models import Event
from surveys.models import Study
from surveys.panel.frame import PanelRequest, Tab, endpoint, overview_card, page, paged


def _has_opened(study: Study) -> bool:
    return study.opened_at is not None


@page("studies/<study>/looks/", link=Tab("Looks at results", "Collect", order=70, when=_has_opened))
def looks(request: PanelRequest, study: Study) -> HttpResponse:
    from analysis.savings.looks import looks_of

    record = looks_of(study)
    events = paged(
        request, Event.objects.filter(study=study).select_related("actor").order_by("-pk")
    )
    return render(request, "savings/looks.html", {**record, "study": study, "events": events})


@overview_card
def rule_card(request: PanelRequest, study: Study) -> str:
    spec, exploratory = study.spec, conduct_of(study)["exploratory"]
    is_draft = study.state == Study.State.DRAFT
    if not (is_draft or spec.stopping or spec.find_best or spec.sample or exploratory):
        return ""
    latest = (
        Event.objects.filter(study=study, kind__in=[Event.Kind.LOOK, Event.Kind.REVISED])
        .order_by("pk")
        .last()
    )
    context = {"study": study, "latest": latest, "exploratory": exploratory}
    return render_to_string("savings/card.html", context)


@endpoint("GET", "studies/{study}/looks", tags=["Plans"])
def get_looks(request: PanelRequest, study: Study) -> dict[str, Any]:
    """The standing of the study's stopping rule, and the record of looks at its results."""
    from analysis.savings.looks import looks_of

    return looks_of(study)
