"""Do what a form asks on the spot or, where that would take seconds, in a job.

An action is a module-level function `action(actor, [study,] **params) -> Done`. Its params are
JSON values, and running it again after a crash must do no harm.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.module_loading import import_string

from evalsuite.core.errors import InputError
from evalsuite.core.jobs import JobRun, start_job
from surveys.models import Output, Slot, Study
from surveys.panel.frame.access import EDITOR, PanelRequest, Role, has_role

#: Outputs and slots, of which this many are written or deleted in about a second.
MAX_ROWS_ON_THE_SPOT = 30_000


@dataclass(frozen=True)
class Done:
    #: Where to go next.
    path: str
    message: str = ""


def at(page: str, study: Study, message: str = "") -> Done:
    return Done(reverse(page, args=[study.name]), message)


def is_large(*studies: Study, more_rows: int = 0) -> bool:
    rows = sum(model.objects.filter(study__in=studies).count() for model in (Output, Slot))
    return rows + more_rows > MAX_ROWS_ON_THE_SPOT


def perform(
    request: PanelRequest,
    action: Callable[..., Done],
    study: Study | None = None,
    *,
    title: str,
    large: bool,
    role: Role = EDITOR,
    **params: Any,
) -> HttpResponse:
    if large:
        asked = {"action": f"{action.__module__}.{action.__name__}", "role": role, "params": params}
        # The job acts as whoever asked, so it is theirs alone: a colleague cannot retry it.
        job = start_job(
            perform_job,
            title=title,
            params=asked | {"study_id": study and study.pk},
            owner=request.user,
        )
        return redirect("job", job.pk)
    done = action(request.user, *filter(None, [study]), **params)
    if done.message:
        messages.success(request, done.message)
    return redirect(done.path)


def perform_job(
    run: JobRun, *, action: str, study_id: int | None, role: Role, params: dict[str, Any]
) -> dict[str, str]:
    actor, study = run.job.owner, Study.objects.filter(pk=study_id or 0).first()
    if study_id and not (actor and study and has_role(actor, study, role)):
        raise InputError(f"The study is gone, or you are no longer its {role}.")
    done: Done = import_string(action)(actor, *filter(None, [study]), **params)
    return {"path": done.path} | ({"outcome": done.message} if done.message else {})
