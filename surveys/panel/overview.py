"""A study at a glance: before it opens, what it will take; afterwards, how it is going."""

from typing import TYPE_CHECKING, Any

from django.http import HttpResponse
from django.shortcuts import render

from evalsuite.core.addresses import public_url
from surveys.models import Check, Rater, Slot, Study
from surveys.pace import pace
from surveys.panel.drafts import has_pages, is_draft
from surveys.panel.frame import PanelRequest, Tab, page
from surveys.panel.frame.navigation import CARDS
from surveys.payments.cost import estimate_cost
from surveys.payments.money import show
from surveys.raters import takes_link_raters
from surveys.review.latest import latest_review
from surveys.status import progress

if TYPE_CHECKING:
    from surveys.review.measures import Review

_LEASES_SHOWN = 5


@page("studies/<study>/", link=Tab("Overview", ""))
def overview(request: PanelRequest, study: Study) -> HttpResponse:
    context = {
        "study": study,
        "spec": study.spec,
        "has_pages": has_pages(study),
        "cards": [card(request, study) for card in CARDS],
        "rehearsals": study.rehearsals.exclude(mode=Study.Mode.PREVIEW).order_by("-pk")[:10],
    }
    if is_draft(study):
        return render(request, "surveys/overview_draft.html", context | _plan(study))
    return render(request, "surveys/overview.html", context | _collection(request, study))


def _plan(study: Study) -> dict[str, Any]:
    cost = estimate_cost(study)
    return {
        "cost": cost,
        "least": show(cost.base_cents, cost.currency),
        "most": show(cost.total_cents, cost.currency),
        "prompts": study.prompts.count(),
        "checks": study.checks.count(),
        "systems": sorted(study.outputs.values_list("system", flat=True).distinct()),
    }


def _collection(request: PanelRequest, study: Study) -> dict[str, Any]:
    pages, latest = progress(study), latest_review(study)
    # Whoever has the link can add judgments, which a viewer may not.
    shares_link = request.can_edit and takes_link_raters(study)
    return {
        "progress": pages,
        "share": pages.valid / pages.slots if pages.slots else None,
        "pace": pace(study, pages),
        "link": public_url(study.entry_path, request) if shares_link else "",
        "leases": _leases(study),
        "held_checks": study.checks.filter(state=Check.State.HELD).count() if pages.held else 0,
        "latest": latest,
        **(_figures(latest.review) if latest.review else {}),
    }


def _leases(study: Study) -> list[tuple[Slot, Rater]]:
    leased = study.slots.filter(state=Slot.State.LEASED).select_related("holder", "item__prompt")
    return [(s, s.holder) for s in leased.order_by("expires_at")[:_LEASES_SHOWN] if s.holder]


def _figures(review: "Review") -> dict[str, Any]:
    seen, passed = review.checks["raters"].sum(), review.checks["passed"].sum()
    timeline = {
        "type": "scatter",
        "mode": "lines",
        "fill": "tozeroy",
        "fillcolor": "rgba(80, 150, 180, .14)",
        "x": review.timeline.index,
        "y": review.timeline,
        "hovertemplate": "%{y:,} pages by %{x|%e %b %H:%M}<extra></extra>",
    }
    times = {
        "type": "bar",
        "x": review.page_times.index,
        "y": review.page_times,
        "hovertemplate": "%{y:,} pages in about %{x:.0f} s<extra></extra>",
    }
    return {
        "raters": len(review.raters),
        "flagged": int((review.raters["flags"] > 0).sum()),
        "pass_rate": passed / seen if seen else None,
        "doubtful_checks": int(review.checks["doubt"].count()),
        "median_seconds": review.median_seconds,
        "timeline": len(review.timeline) > 1 and _figure(timeline, {"type": "date"}),
        "times": len(review.page_times) > 0 and _figure(times, {"ticksuffix": " s"}),
    }


def _figure(trace: dict[str, Any], x_axis: dict[str, str]) -> dict[str, Any]:
    axes = {"xaxis": {**x_axis, "showgrid": False}, "yaxis": {"rangemode": "tozero", "nticks": 5}}
    return {"data": [trace], "layout": {"height": 190, "bargap": 0.12, **axes}}
