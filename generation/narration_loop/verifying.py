"""The report of a stored verification study."""

from dataclasses import replace

from django.contrib.auth.models import User

from analysis.ratings import Ratings
from analysis.stored import study_ratings
from evalsuite.core.errors import InputError
from generation.narration.verification import Verification, verify
from generation.narration_loop.marks import is_verification
from surveys.models import Study
from surveys.recruiters.audience import identities
from surveys.signals import results_seen


def verification_report(study: Study, *, actor: User | None = None) -> Verification:
    if not is_verification(study):
        raise InputError(
            f"{study.name!r} is not a verification study. Draft one with `evalsuite story verify`, "
            f"or see `evalsuite report {study.name}`."
        )
    records = dict(study.outputs.values_list("system", "provenance"))
    report = verify(
        _of_fresh_raters(study),
        groups={system: record["group"] for system, record in records.items()},
        predicted={system: record["predicted"] for system, record in records.items()},
        normalise=study.provenance["narration"]["normalise"],
    )
    results_seen.send(Study, study=study, what="report", actor=actor)
    return report


def _of_fresh_raters(study: Study) -> Ratings:
    """Those who trained the surrogate would only be confirming their own taste."""
    ratings = study_ratings(study)
    notes = [*ratings.source.notes, *study.provenance.get("notes", ())]
    if "invite_back" in study.provenance:
        notes.append("This study was for the raters whose taste was followed, and speaks for them.")
    elif returning := returning_raters(study):
        ratings = replace(ratings, scores=ratings.scores[~ratings.scores["rater"].isin(returning)])
        notes.append(f"Raters left out because they rated an earlier round: {len(returning)}.")
    if "keep_out" in study.provenance and study.raters.filter(source="link").exists():
        notes.append("Raters who came by the open link are anonymous, and may have rated before.")
    return replace(ratings, source=replace(ratings.source, notes=tuple(notes)))


def returning_raters(study: Study) -> list[str]:
    earlier = Study.objects.filter(pk__in=study.provenance.get("keep_out", ()))
    known = {person for each in earlier for person in _people(each).values()}
    return [name for name, person in _people(study).items() if person in known]


def _people(study: Study) -> dict[str, tuple[str, str]]:
    """Who each rater is, where a platform or an invitation tells."""
    hired, people = identities(study), {}
    for pk, name, label in study.raters.filter(pages_done__gt=0).values_list("pk", "name", "label"):
        if pk in hired or label:
            people[name] = hired.get(pk) or ("invitation", label.casefold())
    return people
