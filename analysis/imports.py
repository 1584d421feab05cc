"""Storing ratings from files as a study, so that the panel, surrogates and jobs work on them."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd
from django.contrib.auth.models import User
from django.db.models import Count, OuterRef, Subquery

from analysis.import_rows import NewRows, Progress, change_outputs
from analysis.importers import pages as paging
from analysis.ratings import Ratings
from analysis.savings.model_store import import_model_ratings
from analysis.staging import staging_for
from analysis.stored import study_ratings
from evalsuite.core.audit import audit
from evalsuite.core.documents import validate
from evalsuite.core.errors import InputError
from surveys.models import Judgment, Membership, Study
from surveys.spec import StudySpec
from surveys.spec.parts import MAX_SCALE_POINTS

#: The scores that each criterion's scale must hold. A criterion of choices has none.
_Spans = dict[str, list[float]]


@dataclass(frozen=True)
class Imported:
    study: Study
    #: Counts of answers.
    added: int
    already_stored: int
    #: Sentences on how the files were read.
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        counts = {"added": self.added, "already_stored": self.already_stored}
        return {"study": self.study.name, **counts, "notes": list(self.notes)}


def import_ratings(
    ratings: Ratings,
    *,
    name: str,
    features: pd.DataFrame | None = None,
    owner: User | None = None,
    progress: Progress = lambda done, total: None,
) -> Imported:
    """Store ratings in a new closed study, or add what is new to an earlier import. All or nothing.

    `features` is what `read_features` gives. Call this outside any transaction: it makes many
    short ones, so that raters of other studies need not wait for it.
    """
    notes = (*ratings.source.notes, *(() if features is None else features.attrs["notes"]))
    if features is None and ratings.outputs is not None:
        features = ratings.outputs if ratings.outputs.select_dtypes("number").size else None
    answers = paging.answer_rows(ratings)
    fingerprint, spans = paging.fingerprint(answers), _spans(answers, ratings)
    blank = _new_study(name, ratings, spans)
    with staging_for(blank, waiting=lambda: progress(0, len(answers))) as staging:
        study = _earlier_import(blank, owner) or blank
        new = _new_answers(study, answers, fingerprint)
        rows = NewRows(study, staging, progress)
        if len(new):
            rows.add_pages(paging.pages_of(new), ratings)
        changes = [] if features is None else rows.add_features(features)
        with staging.publishing(study):
            if owner and study is blank:
                study.memberships.create(user=owner, role=Membership.Role.OWNER)
            if len(new):
                _describe(study, ratings, spans, fingerprint)
                detail = f"{len(new):,} answers"
                audit(study_id=study.pk, action="ratings imported", detail=detail, actor=owner)
            change_outputs(changes)
            if ratings.models is not None:
                import_model_ratings(study, ratings.models, actor=owner)
    return Imported(study, len(new), len(answers) - len(new), notes)


def _new_study(name: str, ratings: Ratings, spans: _Spans) -> Study:
    spec = _spec(name, spans)
    has_raters = all("rater" in part for part in (ratings.scores, ratings.choices) if len(part))
    study = Study(
        name=spec.name,
        state=Study.State.CLOSED,
        mode=Study.Mode.SIMULATED if ratings.source.simulated else Study.Mode.REAL,
        provenance={"imports": [], "has_raters": has_raters, "scales": {}, "notes": []},
    )
    study.set_spec(spec)
    return study


def _earlier_import(blank: Study, owner: User | None) -> Study | None:
    """The study that already has the name, provided that these ratings may go into it."""
    name = blank.name
    study = Study.objects.filter(name=name).first()
    if study is None:
        return None
    editors = study.memberships.exclude(role=Membership.Role.VIEWER)
    may_edit = owner is None or owner.is_superuser or editors.filter(user=owner).exists()
    if "imports" not in study.provenance or not may_edit:
        raise InputError(
            f"A study called {name!r} already exists, and ratings are only added to an earlier "
            "import that you may edit. Choose another name."
        )
    if study.mode != blank.mode:
        raise InputError(
            f"{name!r} holds {study.mode} ratings, and these are {blank.mode}. Choose another name."
        )
    if study.provenance["has_raters"] != blank.provenance["has_raters"]:
        raise InputError(
            f"Either {name!r} or these files have rater ids, but not both. Name the column with "
            "--rater, or choose another name."
        )
    return study


def _spans(answers: pd.DataFrame, ratings: Ratings) -> _Spans:
    spans: _Spans = {criterion: [] for criterion in answers["criterion"].unique()}
    for criterion, scores in ratings.scores.groupby("criterion", observed=True)["score"]:
        declared = ratings.source.scales.get(str(criterion), ())
        spans[str(criterion)] = [scores.min(), scores.max(), *declared]
    return spans


def _spec(name: str, spans: _Spans, earlier: StudySpec | None = None) -> StudySpec:
    """The spec for these criteria on top of any earlier ones."""
    scales = {one.name: one.scale for one in earlier.criteria} if earlier else {}
    for criterion, span in spans.items():
        ends = [*(scales.get(criterion) or ()), *span]
        low, high = math.floor(min(ends, default=0)), math.ceil(max(ends, default=0))
        scales[criterion] = (low, high) if 0 < high - low < MAX_SCALE_POINTS else None
    scored = any(spans.values()) or (earlier and earlier.kind == "likert")
    spec = {
        "name": name,
        "kind": "likert" if scored else "pairwise",
        "criteria": [{"name": criterion, "scale": scale} for criterion, scale in scales.items()],
    }
    return validate(spec, StudySpec, source=f"The study {name!r}")


def _new_answers(study: Study, answers: pd.DataFrame, fingerprint: str) -> pd.DataFrame:
    if fingerprint in study.provenance["imports"]:
        return answers.iloc[:0]
    if not study.provenance["imports"]:
        return answers
    stored = paging.answer_rows(study_ratings(study, models=False))
    paging.check_fit(answers, stored)
    # Without rater ids, equal answers in another file are other people's.
    return paging.not_yet_stored(answers, stored) if study.provenance["has_raters"] else answers


def _describe(study: Study, ratings: Ratings, spans: _Spans, fingerprint: str) -> None:
    study.set_spec(_spec(study.name, spans, study.spec))
    study.provenance["imports"].append(fingerprint)
    study.provenance["notes"] += ratings.source.notes
    study.provenance["scales"] |= ratings.source.scales
    if reasons := ratings.source.design.get("conduct", {}).get("exploratory"):
        study.provenance["exploratory"] = reasons
    study.revision += 1
    study.save()
    done = Judgment.objects.filter(rater=OuterRef("pk")).values("rater").annotate(pages=Count("pk"))
    study.raters.update(pages_done=Subquery(done.values("pages")))
