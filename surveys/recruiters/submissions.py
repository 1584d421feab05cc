"""Record what a platform says of a submission, and make the rater's work count or not to match."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence

from django.db.models import Q
from django.utils import timezone

from evalsuite.core.audit import audit
from evalsuite.core.bulk import batches
from surveys import quota
from surveys.exclusions import Reason, exclude_rater, restore_rater
from surveys.journey import Stage
from surveys.locking import study_lock
from surveys.models import Rater, Slot, Study
from surveys.payments import ledger
from surveys.recruiters import doubts
from surveys.recruiters.base import Claim, Recruiter, Report
from surveys.recruiters.models import Listing, Recruitment, Submission

State = Submission.State
Decision = Submission.Decision

# A platform's reads lag its writes, so an older answer must not undo a newer one.
_CANNOT_FOLLOW: dict[str, set[str]] = {
    State.APPROVED: set(State.values) - {State.APPROVED},
    State.REJECTED: {State.WORKING, State.SUBMITTED},
    State.SUBMITTED: {State.WORKING},
}


def claim_key(recruitment: Recruitment, claim: Claim) -> str:
    """Both ids count: MTurk gives an abandoned assignment's id to the next worker."""
    parts = (recruitment.key, claim.remote_id, claim.worker_id)
    return hashlib.sha256("\n".join(parts).casefold().encode()).hexdigest()


def record_all(listing: Listing, reports: Iterable[Report]) -> None:
    """Record the reports that hold news, each in a transaction of its own."""
    recruitment = listing.recruitment
    known = set(listing.submissions.values_list("key", "state", "return_requested"))
    for report in reports:
        key = claim_key(recruitment, report.claim)
        if report.doubt or (key, report.state, report.return_requested) not in known:
            record(recruitment, report)


def for_claim(recruitment: Recruitment, claim: Claim) -> Submission:
    """Found, or made unverified. The caller holds the study's lock."""
    key, known = claim_key(recruitment, claim), recruitment.submissions.select_related("rater")
    try:
        return known.get(key=key)
    except Submission.DoesNotExist:
        ids = {"remote_id": claim.remote_id, "worker_id": claim.worker_id}
        return recruitment.submissions.create(key=key, **ids)


def record(recruitment: Recruitment, report: Report) -> Submission:
    with study_lock(recruitment.study_id):
        submission = for_claim(recruitment, report.claim)
        if report.state in _CANNOT_FOLLOW.get(submission.state, ()):
            return submission
        was = submission.state if submission.verified else None
        if submission.listing_id is None:
            submission.listing = recruitment.listings.filter(remote_id=report.listing_id).first()
        submission.state, submission.verified = report.state, True
        submission.seconds = report.seconds or submission.seconds
        if report.return_requested:
            submission.return_requested, submission.pay_at = True, None
        if was != report.state:
            _after_move(submission, was)
        if report.doubt and not submission.doubt.startswith(report.doubt):
            submission.doubt, submission.pay_at, submission.decision = report.doubt, None, ""
        if _carried_out(submission):
            submission.decision = ""
        submission.save()
        if was is None:
            lapse_rivals(submission)
    return submission


def confirm_visits(study: Study, visits: Sequence[Submission]) -> None:
    """Record that a panel lists these visitors. The caller holds the study's lock."""
    everyone = Submission.objects.filter(recruitment__study=study)
    turns = Counter(everyone.values_list("worker_id", flat=True))
    # For a first visit that has not lapsed, `record` would only set two flags.
    plain = {v.pk for v in visits if v.state == State.WORKING and turns[v.worker_id] == 1}
    for ids in batches(plain):
        Submission.objects.filter(pk__in=ids).update(verified=True)
        Rater.objects.filter(submission__in=ids).update(confirmed=True)
    for visit in visits:
        if visit.pk not in plain:
            report = Report(Claim(visit.remote_id, visit.worker_id), "", State.WORKING)
            record(visit.recruitment, report)


def _carried_out(submission: Submission) -> bool:
    """Whether the decision has been met, or overtaken."""
    if submission.decision == Decision.RETURN and submission.return_requested:
        return True
    if submission.decision == Decision.APPROVE and submission.state == State.REJECTED:
        # A person's change of mind. An approval by default ended when the rejection was seen.
        return False
    return submission.state != State.SUBMITTED


def _after_move(submission: Submission, was: str | None) -> None:
    """`was` is what the platform last said of it, if anything."""
    submission.doubt, submission.pay_at, submission.decision = "", None, ""
    # Paying for work that was handed in changes nothing about whether it counts.
    if submission.rater and (was, submission.state) != (State.SUBMITTED, State.APPROVED):
        _follow(submission, submission.rater)
    # The platform has taken back a time-out, and will pay the reward itself.
    reopened = was == State.TIMED_OUT and submission.state in (State.SUBMITTED, State.APPROVED)
    paid_late = reopened and not ledger.withdraw_late_reward(submission)
    if submission.state == State.APPROVED:
        ledger.record_reward(submission)
    elif paid_late:
        submission.doubt = "Its reward was sent as a bonus when it timed out, so paying doubles it."
    elif submission.state == State.REJECTED:
        study_id = submission.recruitment.study_id
        audit(study_id=study_id, action="work rejected", detail=submission.name)
    elif submission.state == State.SUBMITTED or _finished_too_late(submission):
        doubts.weigh(submission)


def _finished_too_late(submission: Submission) -> bool:
    rater = submission.rater
    return submission.state == State.TIMED_OUT and bool(rater and doubts.reached_end(rater))


def _follow(submission: Submission, rater: Rater) -> None:
    if not rater.confirmed:
        Rater.objects.filter(pk=rater.pk).update(confirmed=True)
    gone = submission.state in (State.REJECTED, State.RETURNED, State.TIMED_OUT)
    if gone and not _finished_too_late(submission):
        exclude_rater(rater, reason=Reason.PLATFORM, note=State(submission.state).label.lower())
    elif _is_second_turn(submission):
        exclude_rater(rater, reason=Reason.PLATFORM, note="the same person's second turn")
    elif rater.barred:
        restore_rater(rater, reason=Reason.PLATFORM, note="confirmed by the platform")
    if submission.state != State.WORKING:
        if rater.place is not None and rater.stage == Stage.RATING and not rater.barred:
            exclude_rater(rater, reason=Reason.DROPPED)
        quota.release(Slot.objects.filter(study_id=rater.study_id, holder=rater))


def _is_second_turn(submission: Submission) -> bool:
    recruitment = submission.recruitment
    others = Submission.objects.filter(
        recruitment__study_id=recruitment.study_id, recruitment__platform=recruitment.platform
    ).exclude(Q(pk=submission.pk) | Q(worker_id=""))
    return others.filter(
        worker_id=submission.worker_id, verified=True, rater__barred="", rater__pages_done__gt=0
    ).exists()


def lapse_rivals(submission: Submission) -> None:
    """A place has one holder, so whoever else claimed it has left, or made the claim up."""
    same_place = submission.recruitment.submissions.filter(remote_id=submission.remote_id)
    for rival in same_place.filter(verified=False, state=State.WORKING).exclude(pk=submission.pk):
        lapse(rival)


def lapse_overdue(recruiter: Recruiter) -> None:
    """Free the slots of unconfirmed work. It counts again if the platform confirms it later."""
    recruitment, now = recruiter.recruitment, timezone.now()
    # A panel's list can be days away, and its dropouts' replacements need their pages sooner.
    walked_off = Q(
        rater__stage=Stage.RATING,
        rater__slot__isnull=False,
        rater__leased_at__lt=now - recruitment.time_allowed,
    )
    overdue = recruitment.submissions.filter(
        Q(created_at__lt=now - recruiter.time_to_confirm) | walked_off, verified=False
    ).exclude(state=State.LAPSED, rater__barred__gt="")
    if overdue.exists():
        with study_lock(recruitment.study_id):
            for submission in overdue:
                lapse(submission)


def lapse(submission: Submission) -> None:
    submission.state = State.LAPSED
    submission.save(update_fields=["state"])
    if submission.rater:
        exclude_rater(submission.rater, reason=Reason.PLATFORM, note="never confirmed")
