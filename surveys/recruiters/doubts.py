"""Sort handed-in work: pay it now, pay it unless a person objects, or leave it to a person."""

from datetime import timedelta

from django.utils import timezone

from surveys.journey import Stage
from surveys.models import Exclusion, Rater, Study
from surveys.recruiters.models import Submission

#: Work done in less than this share of the planned time is worth a look.
HASTY_SHARE = 0.2


def reached_end(rater: Rater) -> bool:
    return rater.stage in (Stage.FINISHED, Stage.COMMENT, Stage.NO_WORK)


def weigh(submission: Submission) -> None:
    """Set its decision, or its doubt and the time at which it is paid anyway. The caller saves."""
    if doubt := _no_work(submission):
        submission.doubt = doubt
    elif doubt := _doubt(submission):
        submission.doubt = doubt
        if not submission.return_requested:
            hours = submission.recruitment.terms.review_hours
            submission.pay_at = timezone.now() + timedelta(hours=hours)
    else:
        submission.decision = Submission.Decision.APPROVE


def _no_work(submission: Submission) -> str:
    rater = submission.rater
    if rater is None:
        return "Handed in, but nobody came to the study with these ids."
    if rater.stage == Stage.DECLINED:
        return "Did not consent."
    began = rater.pages_done or reached_end(rater) or rater.stage == Stage.UNQUALIFIED
    # A rater who meets a pause is offered the way out, through no fault of theirs.
    met_pause = rater.stage == Stage.RATING and (
        rater.slot_id is None or rater.study.state != Study.State.OPEN
    )
    return "" if began or met_pause else "Handed in without rating a page."


def _doubt(submission: Submission) -> str:
    rater, recruitment = submission.rater, submission.recruitment
    assert rater is not None
    if submission.state == Submission.State.TIMED_OUT:
        return "Finished, but the platform had timed them out."
    if rater.barred:
        return f"Left out of the analysis: {Exclusion.Reason(rater.barred).label}."
    if rater.stage == Stage.UNQUALIFIED:
        return "Failed the comprehension questions twice."
    if not reached_end(rater):
        return f"Handed in after {rater.pages_done} of {recruitment.pages_per_rater} pages."
    planned = 60 * recruitment.minutes * rater.pages_done / recruitment.pages_per_rater
    if submission.seconds is not None and submission.seconds < HASTY_SHARE * planned:
        return f"Took {submission.seconds:.0f} s, where {planned:.0f} s were planned."
    return ""
