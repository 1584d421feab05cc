"""Who may take part: earlier raters are kept out, or are the only ones invited."""

from django.db.models import Q, QuerySet

from evalsuite.core.errors import InputError
from surveys.models import Study
from surveys.recruiters.models import Recruitment, Submission
from surveys.studies import find_study

_HANDED_IN = (Submission.State.SUBMITTED, Submission.State.APPROVED, Submission.State.REJECTED)


def default_terms(study: Study, platform: str) -> dict[str, list[str]]:
    """A follow-up study's provenance says whether it wants fresh raters or the same ones."""
    hired = Study.objects.filter(recruitments__platform=platform).distinct().order_by("pk")
    keys = {"exclude_raters_of": "keep_out", "only_raters_of": "invite_back"}
    return {
        term: [earlier.name for earlier in hired.filter(pk__in=study.provenance[key])]
        for term, key in keys.items()
        if study.provenance.get(key)
    }


def identities(study: Study) -> dict[int, tuple[str, str]]:
    """Each confirmed rater's platform and id there, for recognising people across studies."""
    known = Submission.objects.filter(rater__study=study, verified=True).exclude(worker_id="")
    rows = known.values_list("rater_id", "recruitment__platform", "worker_id")
    return {rater_id: (platform, worker_id) for rater_id, platform, worker_id in rows}


def name_audience(recruitment: Recruitment) -> None:
    """Fix which earlier recruitments the terms refer to, by id: a study's name can be reused."""
    terms = recruitment.terms
    # Someone hired twice for one study would rate the same items twice.
    own = recruitment.study.recruitments.filter(platform=recruitment.platform)
    recruitment.notes["kept_out"] = [
        *own.values_list("pk", flat=True),
        *_recruitments_of(terms.exclude_raters_of, recruitment),
    ]
    recruitment.notes["invited"] = _recruitments_of(terms.only_raters_of, recruitment)
    if recruitment.notes["invited"] and not invited(recruitment).exists():
        raise InputError("`only_raters_of` leaves nobody to invite: no work there was kept.")


def _recruitments_of(names: list[str], recruitment: Recruitment) -> list[int]:
    if recruitment.rehearsal:
        return []
    found: list[int] = []
    for name in names:
        there = find_study(name).recruitments.filter(platform=recruitment.platform)
        if not there:
            raise InputError(
                f"{name!r} hired nobody through {recruitment.platform}, so its raters cannot be "
                "recognised. Take it out of `exclude_raters_of` and `only_raters_of`."
            )
        found += [earlier.pk for earlier in there]
    return found


def _took_part() -> QuerySet[Submission]:
    worked = Q(state__in=_HANDED_IN) | Q(rater__pages_done__gt=0)
    return Submission.objects.filter(worked, verified=True).exclude(worker_id="")


def kept_out(recruitment: Recruitment) -> QuerySet[Submission]:
    """The submissions of those who may not take a place, this recruitment's own included."""
    return _took_part().filter(
        recruitment__in=[recruitment.pk or 0, *recruitment.notes["kept_out"]]
    )


def invited(recruitment: Recruitment) -> QuerySet[Submission]:
    """The submissions of those invited back, whose earlier work was kept."""
    kept = _took_part().filter(
        recruitment__in=recruitment.notes["invited"], rater__barred="", rater__pages_done__gt=0
    )
    # A follow-up on some raters' taste has places for those raters only.
    provenance = recruitment.study.provenance
    if followed := provenance.get("invite_raters"):
        elsewhere = ~Q(recruitment__study__in=provenance.get("invite_back", []))
        return kept.filter(Q(rater__in=followed) | elsewhere)
    return kept


def may_take_part(recruitment: Recruitment, worker_id: str) -> bool:
    at_work = recruitment.submissions.filter(state=Submission.State.WORKING, rater__isnull=False)
    if any(
        group.filter(worker_id=worker_id).exists() for group in (kept_out(recruitment), at_work)
    ):
        return False
    everyone = not recruitment.notes["invited"]
    return everyone or invited(recruitment).filter(worker_id=worker_id).exists()
