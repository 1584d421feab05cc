"""The reports of stored studies: making them, keeping them, and recording who saw results."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import pandas as pd
from django.contrib.auth.models import User

from analysis.models import StoredReport
from analysis.ratings import Ratings
from analysis.reports import Report, ReportSettings, build_report
from analysis.reports.bundle import bundle_bytes
from analysis.stored import study_ratings
from evalsuite import __version__
from evalsuite.core.bulk import to_json
from evalsuite.core.errors import InputError
from evalsuite.core.jobs import JobRun, start_job
from evalsuite.core.models import Job
from surveys.models import Study
from surveys.signals import results_seen
from surveys.studies import with_judgments


def study_report(
    study: Study,
    settings: ReportSettings | None = None,
    *,
    actor: User | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """The report of the study as it now stands, for a person to read."""
    return open_report(store_report(study, settings, owner=actor, progress=progress), actor=actor)


def store_report(
    study: Study,
    settings: ReportSettings | None = None,
    *,
    owner: User | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> StoredReport:
    """Make the report, or find the one made from the very same ratings, settings and version.

    A study with no judgments gets the report of its simulated rehearsal, if it has one.
    """
    return _store(*_ratings(study), settings or ReportSettings(), owner, progress)


def report_with_bundle(
    study: Study, settings: ReportSettings, *, progress: Callable[[int, int], None] | None = None
) -> tuple[Report, Callable[[], bytes]]:
    """The report, and a way to pack the very judgments behind it, whatever arrives meanwhile."""
    rated, ratings = _ratings(study)
    report = open_report(_store(rated, ratings, settings, None, progress))
    return report, partial(_pack, rated, ratings, settings, None)


def _store(
    rated: Study,
    ratings: Ratings,
    settings: ReportSettings,
    owner: User | None,
    progress: Callable[[int, int], None] | None,
) -> StoredReport:
    digest = _digest(ratings, settings)
    if stored := rated.reports.filter(digest=digest).first():
        return stored
    report = build_report(ratings, settings, progress=progress)
    return rated.reports.create(
        owner=owner,
        headline=report.headline,
        interim=report.interim,
        last_judgment=ratings.source.design["last_judgment"],
        judgments_used=ratings.source.design["pages_used"],
        settings=asdict(report.settings),
        version=report.version,
        digest=digest,
        document=to_json(report.to_dict()),
    )


def open_report(stored: StoredReport, *, actor: User | None = None) -> Report:
    """Record the look: a study that is extended after one is reported as exploratory."""
    results_seen.send(Study, study=stored.study, what="report", actor=actor)
    return stored.load()


def study_bundle(
    study: Study, settings: ReportSettings | None = None, *, actor: User | None = None
) -> bytes:
    """The study's pseudonymised judgments and spec, as a zip archive that `analyze` reads."""
    return _pack(*_ratings(study), settings or ReportSettings(), actor)


def _pack(rated: Study, ratings: Ratings, settings: ReportSettings, actor: User | None) -> bytes:
    data = bundle_bytes(ratings, settings)
    results_seen.send(Study, study=rated, what="export", actor=actor)
    return data


def start_report(
    study: Study, settings: ReportSettings | None = None, *, owner: User | None = None
) -> Job:
    """Store the report in the background. The job's result has its id as `report`."""
    params = {"study_id": study.pk, "settings": asdict(settings or ReportSettings())}
    title = f"Report on {study.name}"
    return start_job(make_report, title=title, params=params, study_id=study.pk, owner=owner)


def make_report(run: JobRun, *, study_id: int, settings: dict[str, Any]) -> dict[str, Any]:
    """The result holds no finding, so that the list of jobs is no look at the results."""
    study = Study.objects.get(pk=study_id)
    chosen = ReportSettings().changed(**settings)
    stored = store_report(study, chosen, owner=run.job.owner, progress=run.progress)
    return {"report": stored.pk, "study": study.name}


def _ratings(study: Study) -> tuple[Study, Ratings]:
    rated = with_judgments(study)
    ratings = study_ratings(rated)
    if ratings.scores.empty and ratings.choices.empty and ratings.models is None:
        raise InputError(
            f"{study.name} has no judgments yet. Open it to raters, or rehearse it with "
            f"`evalsuite study simulate {study.name}`."
        )
    if rated != study:
        note = f"{study.name} has no judgments yet, so this is its simulated rehearsal."
        source = replace(ratings.source, notes=(note, *ratings.source.notes))
        ratings = replace(ratings, source=source)
    return rated, ratings


def _digest(ratings: Ratings, settings: ReportSettings) -> str:
    facts = [asdict(ratings.source), asdict(settings), __version__]
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    tables = [ratings.scores, ratings.choices, ratings.outputs, ratings.prompts, ratings.raters]
    tables += [ratings.models.scores, ratings.models.choices] if ratings.models else []
    for table in tables:
        if table is not None and len(table):
            digest.update(repr(list(table.columns)).encode())
            digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    return digest.hexdigest()
