"""Start the job that picks candidates by a surrogate, and show what it picked."""

from typing import TYPE_CHECKING, Any, Literal

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from ninja import File, Form, Schema, UploadedFile
from pydantic import NonNegativeInt

from analysis.models import StoredSurrogate
from analysis.panel.surrogates.forms import METHODS, offer
from analysis.panel.surrogates.pages import SURROGATE, verdict_notices
from evalsuite.core.errors import listing
from evalsuite.core.models import Job
from surveys.models import Study
from surveys.panel.frame import (
    EDITOR,
    GET_AND_POST,
    PanelRequest,
    download,
    endpoint,
    errors_in,
    form_for,
    page,
    uploaded,
    visible_studies,
)
from surveys.panel.jobs import job_summary

if TYPE_CHECKING:
    from analysis.surrogates import Surrogate

PAIRS_SHOWN = 3


class SelectionForm(forms.Form):
    candidates = forms.FileField(label="Candidates")
    criteria = forms.MultipleChoiceField(
        label="Pick for",
        widget=forms.CheckboxSelectMultiple,
        help_text="Several criteria count equally.",
    )
    method = forms.ChoiceField(label="Fit to use", required=False)
    name = forms.CharField(label="Name of the new study", required=False, max_length=80)
    force = forms.BooleanField(label="Run even on a fit that loses to the mean", required=False)


@page(
    "studies/<study>/surrogates/<int:surrogate>/select/",
    methods=GET_AND_POST,
    read=EDITOR,
    objects=SURROGATE,
)
def selection_start(
    request: PanelRequest, study: Study, surrogate: StoredSurrogate
) -> HttpResponse:
    from generation.selection import start_selection

    loaded = surrogate.load(raters=False)
    form = _selection_form(request, loaded)
    if form.is_valid():
        chosen = {key: value for key, value in form.cleaned_data.items() if value}
        with errors_in(form), uploaded([chosen.pop("candidates")]) as [path]:
            return redirect(
                "job", start_selection(surrogate, path, owner=request.user, **chosen).pk
            )
    context = {
        "title": "Pick the best candidates",
        "lead": "Scores every candidate, keeps each prompt's best, and drafts a pairwise study of "
        "those against random picks. Nothing opens until you open it.",
        "form": form,
        "submit": "Start",
        "losses": [notice for notice in verdict_notices(loaded) if notice[1] == "error"],
    }
    return render(request, "generation/selection_start.html", context)


def _selection_form(request: PanelRequest, surrogate: "Surrogate") -> SelectionForm:
    """It starts on what can run: the best fit where this one loses, and criteria with a winner."""
    fits = surrogate.criteria
    hopeless = {name for name in surrogate.losing if fits[name].winner is None}
    initial = {
        "criteria": [name for name in fits if name not in hopeless] or [*fits],
        "method": "best" if set(surrogate.losing) - hopeless else "",
    }
    form = form_for(request, SelectionForm, initial=initial)
    offer(form, "criteria", [(name, name) for name in fits])
    offer(form, "method", [("", "As fitted"), *METHODS])
    columns = [name for name in surrogate.features if name not in (surrogate.text_features or ())]
    needed = listing(["prompt", "text", *columns], limit=20)
    form.fields["candidates"].help_text = f"Several rows a prompt, with the columns {needed}."
    return form


def _finished(job: Job) -> dict[str, Any]:
    from generation.selection import selection_job

    if job.handler != f"{selection_job.__module__}.{selection_job.__name__}" or not job.result:
        raise Http404
    return dict(job.result)


@page("selections/<int:job>/", objects={"job": Job})
def selection(request: PanelRequest, job: Job) -> HttpResponse:
    result = _finished(job)
    # The draft belongs to whoever started the job, and may since have been deleted.
    draft = visible_studies(request.user).filter(provenance__job=job.pk).order_by("pk").first()
    prompts = (
        draft.prompts.order_by("pk").prefetch_related("outputs")[:PAIRS_SHOWN] if draft else []
    )
    context = {"job": job, "result": result, "draft": draft, "prompts": prompts}
    return render(request, "generation/selection.html", context)


@page("selections/<int:job>/<which>.csv", objects={"job": Job}, plain=("which",))
def selection_file(request: PanelRequest, job: Job, which: str) -> HttpResponse:
    from evalsuite.core.tables import table_bytes
    from generation.selection import best_picks, scored_candidates

    result, tables = _finished(job), {"best": best_picks, "scores": scored_candidates}
    if which not in tables:
        raise Http404
    return download(table_bytes(tables[which](job), ".csv"), f"{result['study']}-{which}.csv")


class SelectionOptions(Schema):
    criteria: list[str] = []
    method: Literal["fused", "equal", "pooled", "shrunk", "best"] | None = None
    force: bool = False
    name: str = ""
    seed: NonNegativeInt = 0


@endpoint("POST", "surrogates/{surrogate}/selections", objects=SURROGATE, tags=["Surrogates"])
def select(
    request: PanelRequest,
    surrogate: StoredSurrogate,
    candidates: File[UploadedFile],
    options: Form[SelectionOptions],
) -> dict[str, Any]:
    """Start a job that keeps each prompt's best, and drafts a study against random picks."""
    from generation.selection import start_selection

    with uploaded([candidates]) as [path]:
        return job_summary(start_selection(surrogate, path, owner=request.user, **options.dict()))
