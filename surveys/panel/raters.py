"""Raters: their records and flags, exclusions, invitations and erasure."""

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render

from evalsuite.core.addresses import public_url
from surveys.exclusions import exclude_rater, restore_rater
from surveys.models import Exclusion, Rater, Slot, Study
from surveys.panel.drafts import has_pages, is_draft
from surveys.panel.frame import (
    EDITOR,
    GET_AND_POST,
    OWNER,
    POST,
    PanelRequest,
    Tab,
    download,
    errors_in,
    form_for,
    page,
    paged,
    searched,
)
from surveys.panel.judgments import shown_judgments, with_details
from surveys.panel.ranking import Measures, measures_of, ranked
from surveys.panel.spec_forms import LinesField
from surveys.raters import erase_rater, invite, rater_path
from surveys.review.latest import latest_review

_RATER = {"rater": Rater}
_VIEWS = {"": "All", "flagged": "Flagged", "working": "Holding a page", "excluded": "Excluded"}
_STAGES: dict[str, str] = {
    Rater.Stage.RATING: "rating",
    Rater.Stage.COMMENT: "finished",
    Rater.Stage.FINISHED: "finished",
    Rater.Stage.NO_WORK: "found no work",
    Rater.Stage.DECLINED: "declined",
    Rater.Stage.UNQUALIFIED: "did not qualify",
}
_BARS: dict[str, str] = {Exclusion.Reason.STOPPED: "stopped", Exclusion.Reason.DROPPED: "dropped"}


def standing(rater: Rater) -> str:
    if rater.barred:
        return _BARS.get(rater.barred, "excluded")
    return _STAGES.get(rater.stage, "not started")


def flags_in(measures: Measures) -> list[str]:
    if not measures:
        return []
    from surveys.review.flags import FLAGS

    return [flag for flag in FLAGS if measures[flag]]


def _has_raters(study: Study) -> bool:
    return not is_draft(study) and study.provenance.get("has_raters", True)


@page("studies/<study>/raters/", link=Tab("Raters", "Collect", 10, _has_raters))
def raters(request: PanelRequest, study: Study) -> HttpResponse:
    latest, show = latest_review(study), request.GET.get("show", "")
    measures = latest.raters
    found = searched(request, study.raters.defer("consent_text"), "name", "label")
    if show == "flagged":
        flagged = [] if measures is None else measures.index[measures["flags"] > 0].tolist()
        found = found.filter(pk__in=flagged)
    elif show == "working":
        found = found.filter(pk__in=_leases(study).values("holder_id"))
    elif show == "excluded":
        found = found.exclude(barred="")
    rows, table = ranked(request, found, measures, default="-flags")
    held = {s.holder_id: s for s in _leases(study).filter(holder__in=[row for row, _ in table])}
    context = {
        "study": study,
        "rows": rows,
        "latest": latest,
        "views": _VIEWS,
        "show": show,
        "table": [(r, standing(r), held.get(r.pk), m, flags_in(m)) for r, m in table],
    }
    return render(request, "surveys/raters.html", context)


def _leases(study: Study) -> QuerySet[Slot]:
    return study.slots.filter(state=Slot.State.LEASED)


class ReasonForm(forms.Form):
    decision = forms.ChoiceField(choices=[("exclude", "exclude"), ("restore", "restore")])
    reason = forms.CharField(label="Reason, for the audit trail", max_length=1000)


@page("studies/<study>/raters/<int:rater>/", methods=GET_AND_POST, objects=_RATER)
def rater(request: PanelRequest, study: Study, rater: Rater) -> HttpResponse:
    form = form_for(request, ReasonForm)
    if form.is_valid():
        with errors_in(form):
            if form.cleaned_data["decision"] == "exclude":
                exclude_rater(rater, note=form.cleaned_data["reason"], actor=request.user)
                messages.success(request, f"{rater.name} is excluded, and their slots are open.")
            else:
                restore_rater(rater, note=form.cleaned_data["reason"], actor=request.user)
                messages.success(request, f"{rater.name} is restored.")
            return redirect("rater", study.name, rater.pk)
    latest = latest_review(study)
    measures = measures_of(latest.raters, [rater.pk]).get(rater.pk, {})
    rows = paged(request, with_details(rater.judgments.all()))
    context = {
        "study": study,
        "rater": rater,
        "standing": standing(rater),
        "form": form,
        "latest": latest,
        "measures": measures,
        "flags": flags_in(measures),
        "background": list(rater.background.items()),
        "exclusions": rater.exclusions.filter(judgment=None).select_related("created_by"),
        "rows": rows,
        "judgments": shown_judgments(study, rows, blind=has_pages(study)),
        "blind": has_pages(study),
    }
    return render(request, "surveys/rater.html", context)


@page("studies/<study>/raters/<int:rater>/erase/", methods=POST, write=OWNER, objects=_RATER)
def rater_erase(request: PanelRequest, study: Study, rater: Rater) -> HttpResponse:
    erase_rater(rater, actor=request.user)
    messages.success(request, f"The personal data of {rater.name} is erased.")
    return redirect("rater", study.name, rater.pk)


class InviteForm(forms.Form):
    people = LinesField(
        label="Whom to invite", help_text="A name or a note on each line. Only your team sees it."
    )


def _can_invite(study: Study) -> bool:
    return has_pages(study) and not study.simulated


def _invited(study: Study) -> QuerySet[Rater]:
    return study.raters.filter(source="invitation", erased_at__isnull=True).order_by("pk")


@page(
    "studies/<study>/invitations/",
    methods=GET_AND_POST,
    read=EDITOR,
    link=Tab("Invitations", "Collect", 30, _can_invite),
)
def invitations(request: PanelRequest, study: Study) -> HttpResponse:
    form = form_for(request, InviteForm)
    if form.is_valid():
        with errors_in(form):
            invite(study, labels=form.cleaned_data["people"].split("\n"), actor=request.user)
            return redirect("invitations", study.name)
    rows = paged(request, searched(request, _invited(study), "label", "name"))
    table = [(row, standing(row), public_url(rater_path(row), request)) for row in rows]
    context = {"study": study, "form": form, "rows": rows, "table": table}
    return render(request, "surveys/invitations.html", context)


@page("studies/<study>/invitations/links.csv", read=EDITOR)
def invitations_download(request: PanelRequest, study: Study) -> HttpResponse:
    import pandas as pd

    from evalsuite.core.tables import table_bytes

    rows = [(row.label, public_url(rater_path(row), request)) for row in _invited(study)]
    table = pd.DataFrame(rows, columns=["for", "link"], dtype="str")
    return download(table_bytes(table, ".csv"), f"{study.name}-invitations.csv")
