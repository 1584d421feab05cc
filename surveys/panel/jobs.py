"""Background jobs: their progress, log and results."""

import json
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from evalsuite.core.jobs import cancel_job, retry_job
from evalsuite.core.models import Job
from surveys.models import Study
from surveys.panel.frame import (
    POST,
    Menu,
    PanelRequest,
    Tab,
    endpoint,
    page,
    paged,
    searched,
    visible,
    visible_studies,
)

_JOB = {"job": Job}
_BULKY = ("params", "checkpoint", "result", "log")


@page("jobs/", link=Menu("Jobs", order=80))
def jobs(request: PanelRequest) -> HttpResponse:
    return _job_list(request, visible(request.user, Job.objects.all()))


@page("studies/<study>/jobs/", link=Tab("Jobs", "Manage", order=10))
def study_jobs(request: PanelRequest, study: Study) -> HttpResponse:
    return _job_list(request, Job.objects.filter(study_id=study.pk))


def _job_list(request: PanelRequest, found: QuerySet[Job]) -> HttpResponse:
    rows = paged(request, searched(request, found.defer(*_BULKY), "title", "state"))
    studies = Study.objects.filter(pk__in=[job.study_id for job in rows if job.study_id])
    names = dict(studies.values_list("pk", "name"))
    context = {
        "rows": rows,
        "jobs": [(job, names.get(job.study_id or 0)) for job in rows],
        "live": not all(job.finished for job in rows),
    }
    return render(request, "surveys/jobs.html", context)


@page("jobs/<int:job>/", objects=_JOB)
def job(request: PanelRequest, job: Job) -> HttpResponse:
    """A result may hold the `path` of its page, a `study` by name, or that and a `report`."""
    result = job.result if isinstance(job.result, dict) else {}
    path = str(result.get("path", ""))
    if "report" in result and "study" in result:
        path = reverse("report", args=[result["study"], result["report"]])
    context = {
        "job": job,
        "belongs_to": Study.objects.filter(pk=job.study_id or 0).first(),
        "path": path if path.startswith("/") and not path.startswith("//") else "",
        "made": visible_studies(request.user).filter(name=str(result.get("study", ""))).first(),
        "results": [
            (key.replace("_", " ").capitalize(), _as_text(value))
            for key, value in result.items()
            if key != "path"
        ],
    }
    return render(request, "surveys/job.html", context)


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return "\n".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@page("jobs/<int:job>/cancel/", methods=POST, objects=_JOB)
def job_cancel(request: PanelRequest, job: Job) -> HttpResponse:
    cancel_job(job)
    return redirect("job", job.pk)


@page("jobs/<int:job>/retry/", methods=POST, objects=_JOB)
def job_retry(request: PanelRequest, job: Job) -> HttpResponse:
    retry_job(job)
    return redirect("job", job.pk)


def job_summary(job: Job) -> dict[str, Any]:
    """What an API route returns for the job that it started."""
    keys = ("id", "title", "state", "done", "total", "error", "created_at", "finished_at")
    return {key: getattr(job, key) for key in keys}


@endpoint("GET", "jobs", tags=["Jobs"])
def list_jobs(request: PanelRequest, page: int = 1) -> dict[str, Any]:
    """Your jobs and those of your studies, newest first, 50 to a page."""
    rows = paged(request, visible(request.user, Job.objects.defer(*_BULKY)))
    return {"count": rows.paginator.count, "jobs": [job_summary(job) for job in rows]}


@endpoint("GET", "jobs/{job}", objects=_JOB, tags=["Jobs"])
def get_job(request: PanelRequest, job: Job) -> dict[str, Any]:
    """A job's progress, log and result."""
    return job_summary(job) | {"log": job.log, "result": job.result}


@endpoint("POST", "jobs/{job}/cancel", objects=_JOB, tags=["Jobs"])
def cancel(request: PanelRequest, job: Job) -> dict[str, Any]:
    """Drop a queued job, or ask a running one to stop."""
    cancel_job(job)
    return job_summary(job)


@endpoint("POST", "jobs/{job}/retry", objects=_JOB, tags=["Jobs"])
def retry(request: PanelRequest, job: Job) -> dict[str, Any]:
    """Queue a failed or cancelled job again, from its checkpoint."""
    retry_job(job)
    return job_summary(job)
