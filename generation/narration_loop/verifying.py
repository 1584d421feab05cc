"""The report of a stored verification study."""

from collections.abc import Iterable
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

#: Who each rater is, where a platform or an invitation tells.
People = dict[int, tuple[str, str]]


def verification_report(study: Study, *, actor: User | None = None) -> Verification:
    if not is_verification(study):
        raise InputError(
            f"{study.name!r} is not a verification study. Draft one with `evalsuite story verify`, "
            f"or see `evalsuite report {study.name}`."
        )
    records = dict(study.outputs.values_list("system", "provenance"))
    report = verify(
        _of_intended_raters(study),
        groups={system: record["group"] for system, record in records.items()},
        predicted={system: record["predicted"] for system, record in records.items()},
        normalise=study.provenance["narration"]["normalise"],
    )
    results_seen.send(Study, study=study, what="report", actor=actor)
    return report


def _of_intended_raters(study: Study) -> Ratings:
    ratings, people = study_ratings(study), _people([study.pk])
    choose = _strangers if "invite_raters" in study.provenance else _returning
    left_out, remarks = choose(study, people)
    names = study.raters.filter(pk__in=left_out).values_list("name", flat=True)
    notes = (*ratings.source.notes, *study.provenance.get("notes", ()), *remarks)
    return replace(
        ratings,
        scores=ratings.scores[~ratings.scores["rater"].isin(list(names))],
        source=replace(ratings.source, notes=notes),
    )


def _returning(study: Study, people: People) -> tuple[list[int], list[str]]:
    """Those who trained the surrogate would only be confirming their own taste."""
    known = set(_people(study.provenance.get("keep_out", ())).values())
    again = [pk for pk, person in people.items() if person in known]
    notes = [f"Raters left out because they rated an earlier round: {len(again)}."] * bool(again)
    if study.raters.filter(source="link").exists():
        notes.append("Raters who came by the open link are anonymous, and may have rated before.")
    return again, notes


def _strangers(study: Study, people: People) -> tuple[list[int], list[str]]:
    """What was evolved for particular raters is for them to judge."""
    earlier = _people(study.provenance["invite_back"])
    followed = {earlier.get(pk) for pk in study.provenance["invite_raters"]}
    # While one of them is anonymous, anybody may be that one.
    others = [pk for pk, person in people.items() if not followed & {person, None}]
    notes = ["This study was for the raters whose taste was followed, and speaks only for them."]
    if others:
        notes.append(f"Raters left out because they are other people: {len(others)}.")
    if None in followed or study.raters.filter(pages_done__gt=0).count() > len(people):
        notes.append("Some raters are anonymous, so nothing shows that they are those people.")
    return others, notes


def _people(studies: Iterable[int]) -> People:
    people: People = {}
    for study in Study.objects.filter(pk__in=studies):
        hired = identities(study)
        for pk, label in study.raters.filter(pages_done__gt=0).values_list("pk", "label"):
            if pk in hired or label:
                people[pk] = hired.get(pk) or ("invitation", label.casefold())
    return people
