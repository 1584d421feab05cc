"""The review queue. Work is paid by default: only a person rejects, or asks for a return."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Count, QuerySet
from django.utils import timezone

from evalsuite.core.audit import audit
from evalsuite.core.errors import InputError, suggestion
from surveys import checks
from surveys.exclusions import Reason, exclude_rater
from surveys.locking import study_lock
from surveys.models import Exclusion, Judgment, Study
from surveys.payments import bonuses
from surveys.recruiters import submissions
from surveys.recruiters.base import Evidence, Platform, recruiter_for
from surveys.recruiters.calls import Refused
from surveys.recruiters.models import Submission
from surveys.recruiters.steps import Step

State = Submission.State
Decision = Submission.Decision


def of_study(study: Study) -> QuerySet[Submission]:
    found = Submission.objects.filter(recruitment__study=study)
    return found.select_related("rater", "recruitment").order_by("pk")


def find_submissions(study: Study, names: Sequence[str]) -> list[Submission]:
    """By their pseudonyms: a rater's name, or `s12` for someone who never arrived."""
    known = {submission.name: submission for submission in of_study(study)}
    for name in names:
        if name not in known:
            raise InputError(
                f"{study.name!r} hired nobody called {name!r}. {suggestion(name, known)}"
            )
    return [known[name] for name in dict.fromkeys(names)]


def queue(study: Study) -> QuerySet[Submission]:
    return of_study(study).filter(decision="").exclude(doubt="")


def rules_for(study: Study) -> list[str]:
    recruiters = (recruiter_for(recruitment) for recruitment in study.recruitments.order_by("pk"))
    rules = (rule for found in recruiters if isinstance(found, Platform) for rule in found.rules)
    return list(dict.fromkeys(rules))


def _evidence_for(handed_in: Sequence[Submission]) -> list[Evidence]:
    rater_ids = [submission.rater_id for submission in handed_in if submission.rater_id]
    records = checks.records(rater_ids)
    counted = Judgment.objects.filter(rater_id__in=rater_ids, counted=True)
    valid = dict(counted.values_list("rater_id").annotate(Count("pk")))
    return [
        Evidence(
            ending=Exclusion.Reason(rater.barred).label if rater.barred else rater.stage,
            pages=rater.pages_done,
            valid_pages=valid.get(rater.pk, 0),
            checks_seen=len(records[rater.pk].seen),
            checks_failed=len(records[rater.pk].failed),
            seconds=submission.seconds,
            comment=rater.comment,
        )
        if (rater := submission.rater)
        else Evidence(seconds=submission.seconds)
        for submission in handed_in
    ]


def review_rows(waiting: list[Submission]) -> list[dict[str, Any]]:
    """Submissions with the evidence on each. They hold no platform id."""
    return [
        {
            "id": submission.pk,
            "rater": submission.name,
            "state": submission.state,
            "doubt": submission.doubt,
            "return_requested": submission.return_requested,
            "paid_by_default_at": submission.pay_at and submission.pay_at.isoformat("T", "seconds"),
            **asdict(evidence),
        }
        for submission, evidence in zip(waiting, _evidence_for(waiting), strict=True)
    ]


def decide(
    submission: Submission,
    decision: Submission.Decision,
    *,
    message: str = "",
    category: str = "",
    actor: User | None = None,
) -> None:
    """Record a person's decision, for the next sync to carry out."""
    recruitment = submission.recruitment
    platform = bonuses.paying_platform(recruitment)
    message, category = message.replace("\0", "").strip(), category.strip().upper()
    with study_lock(recruitment.study_id):
        submission.refresh_from_db()
        approved = decision == Decision.APPROVE and submission.state == State.APPROVED
        if approved or submission.decision == decision:
            return
        if submission.state == State.TIMED_OUT and submission.doubt:
            _decide_late_work(submission, decision, message=message, actor=actor)
        else:
            _check(platform, submission, decision, message=message, category=category)
            submission.decision, submission.message = decision, message
            submission.category = category if category in platform.rejection_categories else ""
        submission.pay_at = None
        submission.save()
        action = f"decided to {decision}"
        audit(study_id=recruitment.study_id, action=action, detail=submission.name, actor=actor)
        recruitment.nudge()


def approve(study: Study, names: Sequence[str] | None = None, *, actor: User | None = None) -> int:
    """Pay these raters, all or none. By default, all whose work would be paid anyway in the end."""
    with study_lock(study.pk):
        due = queue(study).exclude(pay_at=None)
        chosen = list(due) if names is None else find_submissions(study, names)
        for submission in chosen:
            decide(submission, Decision.APPROVE, actor=actor)
    return len(chosen)


def _check(
    platform: Platform, submission: Submission, decision: str, *, message: str, category: str
) -> None:
    name = submission.name
    if submission.decision:
        raise InputError(f"A decision to {submission.decision} {name} is on its way already.")
    allowed = [State.SUBMITTED, *([State.REJECTED] if decision == Decision.APPROVE else [])]
    if submission.state not in allowed or not submission.remote_id:
        standing = State(submission.state).label.lower() if submission.remote_id else "erased"
        raise InputError(f"{name} is {standing}, so there is nothing to {decision}.")
    if decision == Decision.APPROVE:
        if submission.state == State.REJECTED:
            # Someone else may have been hired in their place.
            reversing = submission.recruitment.submissions.filter(state=State.REJECTED)
            on_their_way = reversing.filter(decision=Decision.APPROVE).count()
            bonuses.check_budget(submission.recruitment, more_raters=1 + on_their_way)
        return
    if decision == Decision.RETURN and not platform.asks_for_returns:
        raise InputError(f"{platform.title} has no return requests. Approve or reject {name}.")
    if not message:
        raise InputError(f"Give a message that tells {name} why.")
    if decision == Decision.REJECT:
        [evidence] = _evidence_for([submission])
        if objection := platform.objection(evidence, message=message, category=category):
            raise InputError(f"{name} cannot be rejected so. {objection}")


def _decide_late_work(
    submission: Submission, decision: str, *, message: str = "", actor: User | None = None
) -> None:
    """The platform is done with timed-out work. We pay it as a bonus, or do not use it."""
    if decision == Decision.APPROVE:
        bonuses.grant_late_reward(submission, actor=actor)
    elif submission.rater:
        note = message or "timed out, and not paid"
        exclude_rater(submission.rater, reason=Reason.PLATFORM, note=note, actor=actor)
    submission.doubt = ""


def decision_steps(platform: Platform) -> Iterator[Step]:
    recruitment = platform.recruitment
    handed_in = recruitment.submissions.select_related("rater").order_by("pk")
    overdue = handed_in.filter(decision="", pay_at__lte=timezone.now())
    if overdue.exists():
        with study_lock(recruitment.study_id):
            for submission in overdue:
                _pay_by_default(submission)
    for submission in handed_in.exclude(decision=""):
        yield Step(_carry_out, platform, submission)


def _pay_by_default(submission: Submission) -> None:
    submission.pay_at = None
    if submission.state == State.SUBMITTED:
        submission.decision = Decision.APPROVE
    else:
        try:
            _decide_late_work(submission, Decision.APPROVE)
        except bonuses.OverBudget as error:
            submission.doubt += f" {error}"
    submission.save()


def _carry_out(platform: Platform, submission: Submission) -> None:
    recruitment = platform.recruitment
    try:
        answered = submissions.record(recruitment, platform.decide(submission))
        if answered.decision and answered.state == State.REJECTED:
            raise Refused(f"{platform.title} keeps it as rejected. Reverse that on its site.")
    except Refused as refusal:
        # It may have been done already, by an earlier request or on the platform's own site.
        with suppress(Refused):
            submissions.record(recruitment, platform.report(submission))
        unmet = recruitment.submissions.filter(pk=submission.pk, decision=submission.decision)
        doubt = f"Could not {submission.decision}. {refusal}"
        unmet.update(decision="", pay_at=None, doubt=doubt)
