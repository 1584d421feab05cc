"""Fit a stored study's surrogate, keep it, and find it again."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

from django.contrib.auth.models import User
from django.db import transaction

from analysis.models import StoredSurrogate, SurrogateRater
from analysis.stored import study_ratings
from analysis.surrogates import FitSettings, Surrogate, fit_surrogate
from analysis.surrogates.feature_files import with_feature_table
from analysis.surrogates.settings import settings_from_json
from evalsuite.core.audit import audit
from evalsuite.core.bulk import insert_rows, to_json
from evalsuite.core.errors import InputError
from evalsuite.core.job_files import keep, local_copy
from evalsuite.core.jobs import JobRun, start_job
from evalsuite.core.models import Job
from evalsuite.core.tables import TableSource, limits, read_table
from evalsuite.core.text_files import read_bytes
from surveys.models import Study
from surveys.studies import find_study, with_judgments

POINTS_KEPT = 600


def fit_study(
    study: Study,
    *,
    settings: FitSettings | None = None,
    features: TableSource | None = None,
    owner: User | None = None,
) -> StoredSurrogate:
    """Fit the valid judgments so far. A `features` table replaces the outputs' own numbers."""
    surrogate = _fit(study, settings or FitSettings(), features)
    return store_surrogate(surrogate, study=study, owner=owner)


def _fit(study: Study, settings: FitSettings, features: TableSource | None) -> Surrogate:
    _require_scores(study)
    ratings = study_ratings(study, models=False)
    if features is not None and len(ratings.scores):
        ratings = with_feature_table(ratings, features)
    return fit_surrogate(ratings, settings)


def _require_scores(study: Study) -> None:
    if study.spec.kind == "pairwise":
        raise InputError(
            f"{study.name!r} is a pairwise study, and a surrogate is a regression on scores. "
            "Fit it to a Likert study; a pairwise study can then test its picks."
        )


def start_fit(
    study: Study, *, settings: FitSettings, features: Path | None = None, owner: User | None = None
) -> Job:
    """Queue `fit_study`, so that a large study does not hold up the server that raters use."""
    _require_scores(study)
    kept = features and keep(read_bytes(features, limit=limits.MAX_BYTES), name=features.name)
    params = {
        "settings": asdict(settings),
        "features": kept,
        "file_name": features and features.name,
    }
    return start_job(
        fit_job, title="Fit a surrogate", params=params, study_id=study.pk, owner=owner
    )


def fit_job(
    run: JobRun, *, settings: dict[str, Any], features: str | None, file_name: str | None
) -> dict[str, Any]:
    if run.checkpoint:  # It was stored just before the worker died.
        return dict(run.checkpoint)
    study = Study.objects.filter(pk=run.job.study_id or 0).first()
    if study is None:
        raise InputError("The study was deleted before its surrogate was fitted.")
    table = None
    if features:
        with local_copy(features) as path:
            table = read_table(path, name=file_name)
    surrogate = _fit(study, settings_from_json(settings), table)
    with transaction.atomic():
        stored = store_surrogate(surrogate, study=study, owner=run.job.owner)
        page = f"/studies/{quote(study.name)}/surrogates/{stored.pk}/"
        result = {"surrogate": stored.pk, "summary": describe(stored)["summary"], "path": page}
        run.save(result)
    return result


def store_surrogate(
    surrogate: Surrogate, *, study: Study | None = None, owner: User | None = None
) -> StoredSurrogate:
    document = surrogate.to_dict()
    raters = list(_rater_rows(document))
    for criterion in document["criteria"].values():
        criterion.update(raters={}, skipped={})
    with transaction.atomic():
        stored = StoredSurrogate.objects.create(
            study=study, owner=owner, outline=to_json(document), points=_points(surrogate)
        )
        columns = ["surrogate_id", "criterion", "name", "skipped", "weight", "fit"]
        insert_rows(SurrogateRater, columns, ((stored.pk, *row) for row in raters))
        audit(
            study_id=stored.study_id,
            action="surrogate fitted",
            detail=f"Surrogate {stored.pk}",
            actor=owner,
        )
    return stored


def _rater_rows(document: dict[str, Any]) -> Iterator[tuple[str, str, str, float, str]]:
    for name, criterion in document["criteria"].items():
        for rater, fit in criterion["raters"].items():
            yield name, rater, "", fit.get("weight", 0.0), to_json(fit)
        for rater, reason in criterion["skipped"].items():
            yield name, rater, reason, 0.0, "{}"


def _points(surrogate: Surrogate) -> dict[str, Any]:
    kept = {}
    for name, fit in surrogate.criteria.items():
        if fit.held_out and (points := fit.held_out.points) is not None:
            sample = points.sample(min(len(points), POINTS_KEPT), random_state=0).sort_index()
            columns = sample.drop(columns="prompt").to_dict("list")
            kept[name] = {"outputs": len(points), "columns": columns}
    return kept


def find_surrogate(name: str) -> StoredSurrogate:
    """The latest surrogate of the study of this name or, failing that, the one of this number."""
    if name.isdecimal() and not Study.objects.filter(name=name).exists():
        if stored := StoredSurrogate.objects.filter(pk=int(name)).first():
            return stored
        raise InputError(f"There is no surrogate {name}. See `evalsuite surrogate list`.")
    if stored := with_judgments(find_study(name)).surrogates.first():
        return stored
    raise InputError(f"{name!r} has no surrogate yet. Run `evalsuite surrogate fit {name}`.")


def describe(stored: StoredSurrogate) -> dict[str, Any]:
    """A stored surrogate in brief, as JSON values."""
    outline = json.loads(stored.outline)
    return {
        "id": stored.pk,
        "study": stored.study and stored.study.name,
        "created_at": stored.created_at.isoformat(),
        "verdicts": {name: fit["verdict"] for name, fit in outline["criteria"].items()},
        "summary": outline["summary"],
    }
