"""Open, pause and close a study, and try it out first."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from evalsuite.core.errors import InputError
from evalsuite.core.jobs import JobRun, start_job
from surveys.models import Study
from surveys.panel.drafts import has_pages
from surveys.panel.frame import POST, PanelRequest, page
from surveys.panel.work import Done, at, is_large, perform
from surveys.studies import change_state, rehearse

_DONE: dict[str, str] = {
    Study.State.OPEN: "The study is open.",
    Study.State.PAUSED: "The study is paused. A page already in a rater’s hand can still be sent.",
    Study.State.CLOSED: "The study is closed.",
}


@page("studies/<study>/state/", methods=POST)
def study_state(request: PanelRequest, study: Study) -> HttpResponse:
    state = request.POST.get("state", "")
    if state not in _DONE:
        raise InputError("A study can be opened, paused or closed.")
    change_state(study, Study.State(state), actor=request.user)
    messages.success(request, _DONE[state])
    return redirect("overview", study.name)


@page("studies/<study>/preview/", methods=POST)
def preview(request: PanelRequest, study: Study) -> HttpResponse:
    return redirect(
        rehearse(_to_try(study), mode=Study.Mode.PREVIEW, actor=request.user).entry_path
    )


@page("studies/<study>/pilot/", methods=POST)
def pilot(request: PanelRequest, study: Study) -> HttpResponse:
    real = _to_try(study)
    return perform(request, open_pilot, real, title=f"Pilot {real.name}", large=is_large(real))


def open_pilot(actor: User, study: Study) -> Done:
    return at("overview", rehearse(study, mode=Study.Mode.PILOT, actor=actor))


@page("studies/<study>/simulate/", methods=POST)
def simulation(request: PanelRequest, study: Study) -> HttpResponse:
    real = _to_try(study)
    job = start_job(
        simulate_job,
        title=f"Simulate raters for {real.name}",
        params={"study_id": real.pk},
        study_id=real.pk,
        owner=request.user,
    )
    return redirect("job", job.pk)


def simulate_job(run: JobRun, *, study_id: int) -> dict[str, Any]:
    from surveys.simulate import Crowd, planted_quality, simulate

    crowd = Crowd()
    copy = simulate(Study.objects.get(pk=study_id), crowd, on_progress=run.progress)
    return {
        "path": reverse("overview", args=[copy.name]),
        "study": copy.name,
        "planted_ranking": list(planted_quality(copy, seed=crowd.seed)),
    }


def _to_try(study: Study) -> Study:
    if not has_pages(study):
        raise InputError(f"{study.name!r} holds imported ratings and has no pages to try.")
    return study.rehearses or study
