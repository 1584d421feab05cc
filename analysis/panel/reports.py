"""Make, read and download a study's reports, and follow one up with a pairwise study."""

import gzip
import io
from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar
from zipfile import ZIP_DEFLATED, ZipFile

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from ninja import Query, Schema, Status

from analysis.models import StoredReport
from evalsuite.core.apart import apart
from evalsuite.core.errors import InputError
from evalsuite.core.models import AuditEvent
from surveys.models import Study
from surveys.panel.drafts import has_pages
from surveys.panel.frame import (
    GET_AND_POST,
    POST,
    VIEWER,
    PanelRequest,
    Tab,
    download,
    endpoint,
    errors_in,
    form_for,
    page,
    paged,
)
from surveys.panel.jobs import job_summary
from surveys.signals import results_seen
from surveys.status import is_collecting, progress
from surveys.studies import draft_pairwise

if TYPE_CHECKING:
    from analysis.reports import Report, ReportSettings

T = TypeVar("T")

#: A larger study's report is made by a job.
MAX_JUDGMENTS_ON_THE_SPOT = 1000
#: A request that must answer with a larger study's report or bundle waits for another process.
MAX_JUDGMENTS_IN_PROCESS = 5000
FOLLOWED_SYSTEMS = 3
# The page carries its scripts inline, so it gets an origin of its own, with no cookie or network.
SANDBOX_POLICY = (
    "sandbox allow-scripts allow-downloads allow-modals; default-src 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_REPORT = {"report": StoredReport}
_TAGS = ["Reports"]


class SettingsForm(forms.Form):
    alpha = forms.FloatField(
        required=False, initial=0.05, help_text="The chance of a false verdict in a criterion."
    )
    margin = forms.FloatField(
        label="Equivalence margin",
        required=False,
        help_text="The largest difference that does not matter.",
    )
    by = forms.CharField(
        label="Break down by",
        required=False,
        help_text="Prompt attributes or background questions, with commas.",
    )


def _settings(alpha: float | None, margin: float | None, by: list[str]) -> "ReportSettings":
    from analysis.reports import ReportSettings

    names = [name.strip() for name in by if name.strip()]
    return ReportSettings().changed(alpha=alpha, margin=margin, by=names)


# A report, like an export, is only a view of the judgments, so a viewer may ask for one.
@page(
    "studies/<study>/reports/",
    methods=GET_AND_POST,
    write=VIEWER,
    link=Tab("Reports", "Results", 0),
)
def reports(request: PanelRequest, study: Study) -> HttpResponse:
    form = form_for(request, SettingsForm)
    if form.is_valid():
        with errors_in(form):
            chosen = form.cleaned_data
            settings = _settings(chosen["alpha"], chosen["margin"], chosen["by"].split(","))
            return _make(request, study, settings)
    context = {
        "study": study,
        "form": form,
        "rows": paged(request, study.reports.defer("document").select_related("owner")),
        "has_judgments": study.judgments.exists(),
        "interim": is_collecting(study),
    }
    return render(request, "analysis/reports.html", context)


def _make(request: PanelRequest, study: Study, settings: "ReportSettings") -> HttpResponse:
    from analysis.reporting import start_report, store_report

    if study.judgments.count() > MAX_JUDGMENTS_ON_THE_SPOT:
        return redirect("job", start_report(study, settings, owner=request.user).pk)
    stored = store_report(study, settings, owner=request.user)
    return redirect("report", stored.study.name, stored.pk)


# A stored report never changes, and a large one takes a few tenths of a second to read and draw.
@lru_cache(maxsize=4)
def _loaded(stored: StoredReport, digest: str) -> "Report":
    return stored.load()


@lru_cache(maxsize=4)
def _gzipped_page(stored: StoredReport, digest: str) -> bytes:
    return gzip.compress(_loaded(stored, digest).to_html().encode(), compresslevel=1)


def _look_at(request: PanelRequest, stored: StoredReport) -> "Report":
    results_seen.send(Study, study=stored.study, what="report", actor=request.user)
    return _loaded(stored, stored.digest)


@page("studies/<study>/reports/<int:report>/", objects=_REPORT)
def report(request: PanelRequest, study: Study, report: StoredReport) -> HttpResponse:
    from analysis.follow_up import ranked_systems
    from analysis.reports.charts import standings
    from analysis.reports.figures import plotly_figure

    read = _look_at(request, report)
    systems = ranked_systems(read) if has_pages(study) else []
    context = {
        "study": study,
        "stored": report,
        "report": read,
        "by": ",".join(read.settings.by),
        "outdated": _outdated(study, report),
        "criteria": [
            (name, found, chart, plotly_figure(chart))
            for name, found in read.criteria.items()
            for chart in [standings(name, found, read.settings.level)]
        ],
        "systems": systems if len(systems) > 1 else [],
        "top": systems[:FOLLOWED_SYSTEMS],
    }
    return render(request, "analysis/report.html", context)


def _outdated(study: Study, stored: StoredReport) -> bool:
    since = AuditEvent.objects.filter(study_id=study.pk, created_at__gt=stored.created_at)
    return (
        study.judgments.filter(pk__gt=stored.last_judgment or 0).exists()
        or progress(study).valid != stored.judgments_used
        or is_collecting(study) != stored.interim
        or since.filter(action__regex="excluded|restored").exists()
    )


@page("studies/<study>/reports/<int:report>/full/", objects=_REPORT)
def report_full(request: PanelRequest, study: Study, report: StoredReport) -> HttpResponse:
    read, headers = _look_at(request, report), {"Content-Security-Policy": SANDBOX_POLICY}
    if "gzip" not in request.headers.get("Accept-Encoding", ""):
        return HttpResponse(read.to_html(), headers=headers)
    headers["Content-Encoding"] = "gzip"
    return HttpResponse(_gzipped_page(report, report.digest), headers=headers)


@page("studies/<study>/reports/<int:report>/report.<suffix>", objects=_REPORT, plain=("suffix",))
def report_download(
    request: PanelRequest, study: Study, report: StoredReport, suffix: str
) -> HttpResponse:
    return _as_file(_look_at(request, report), study, suffix)


def _as_file(report: "Report", study: Study, suffix: str) -> HttpResponse:
    from analysis.reports.files import FORMS, exported_files

    name = f"{study.name}-report.{suffix}"
    if form := FORMS.get(f".{suffix}"):
        return download(form(report), name)
    if suffix != "zip":
        raise InputError(f"A report comes as {', '.join(FORMS)} or .zip.")
    packed = io.BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for path, text in exported_files(report):
            archive.writestr(path, text)
    return download(packed.getvalue(), name)


@page("studies/<study>/reports/data.zip")
def report_bundle(request: PanelRequest, study: Study) -> HttpResponse:
    from analysis.reporting import study_bundle

    pack = partial(study_bundle, study, actor=request.user)
    return download(_sparing_raters(study, pack), f"{study.name}-data.zip")


def _sparing_raters(study: Study, work: Callable[[], T]) -> T:
    return apart(work) if study.judgments.count() > MAX_JUDGMENTS_IN_PROCESS else work()


@page("studies/<study>/reports/pairwise/", methods=POST)
def follow_up(request: PanelRequest, study: Study) -> HttpResponse:
    systems = request.POST.getlist("systems")
    if len(set(systems)) < 2:
        raise InputError("Choose at least two systems to compare.")
    draft = draft_pairwise(study, systems=systems, owner=request.user)
    messages.success(request, "Here is the pairwise draft. Word each question as a choice.")
    return redirect("design", draft.name)


class Settings(Schema):
    alpha: float | None = None
    margin: float | None = None
    by: list[str] = []


Format = Literal["json", "html", "md", "tex", "zip"]


@endpoint("GET", "studies/{study}/report", tags=_TAGS)
def get_report(
    request: PanelRequest, study: Study, settings: Query[Settings], format: Format = "json"
) -> HttpResponse:
    """The report of the study as it now stands. For a large study, POST to `reports` instead."""
    from analysis.reporting import study_report

    make = partial(study_report, study, _settings(**dict(settings)), actor=request.user)
    return _as_file(_sparing_raters(study, make), study, format)


@endpoint(
    "POST", "studies/{study}/reports", role=VIEWER, tags=_TAGS, response={202: dict[str, Any]}
)
def start_report(
    request: PanelRequest, study: Study, settings: Query[Settings]
) -> Status[dict[str, Any]]:
    """Make the report in the background. The job's result has its id, as `report`."""
    from analysis import reporting

    job = reporting.start_report(study, _settings(**dict(settings)), owner=request.user)
    return Status(202, job_summary(job))


@endpoint("GET", "studies/{study}/reports", tags=_TAGS)
def list_reports(request: PanelRequest, study: Study, page: int = 1) -> dict[str, Any]:
    """The stored reports, newest first, 50 to a page."""
    keys = ("id", "created_at", "interim", "judgments_used", "settings", "version")
    rows = paged(request, study.reports.values(*keys))
    return {"count": rows.paginator.count, "reports": list(rows)}


@endpoint("GET", "studies/{study}/reports/{report}", objects=_REPORT, tags=_TAGS)
def get_stored_report(
    request: PanelRequest, study: Study, report: StoredReport, format: Format = "json"
) -> HttpResponse:
    """A report exactly as it was made."""
    return report_download(request, study, report, format)
