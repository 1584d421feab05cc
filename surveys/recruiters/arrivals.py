"""Let in a rater who comes from a platform, or bring them back to where they were."""

from collections.abc import Mapping

from surveys.locking import study_lock
from surveys.models import Rater
from surveys.raters import admit
from surveys.recruiters import audience, submissions
from surveys.recruiters.base import Claim, Exit, NotRecognised, Platform, Recruiter, recruiter_for
from surveys.recruiters.models import Recruitment, Submission


class TurnedAway(Exception):
    """`notice` is the phrase of the study's wording that says why."""

    def __init__(self, notice: str, leave: Exit) -> None:
        self.notice, self.leave = notice, leave


def arrive(recruitment: Recruitment, params: Mapping[str, str], *, address: str = "") -> Rater:
    """The rater for these URL parameters. Takes no slot.

    Someone who holds a place on the platform is let in even when no work is left, and is paid.
    """
    recruiter = recruiter_for(recruitment)
    claim = recruiter.read_claim(params)
    key = submissions.claim_key(recruitment, claim)
    known = recruitment.submissions.filter(key=key).first()
    if known and known.rater:
        return known.rater
    report = None if known else recruiter.verify(claim)

    study = recruitment.study
    with study_lock(study.pk):
        if report:
            submission = submissions.record(recruitment, report)
        else:
            submission = submissions.for_claim(recruitment, claim)
        if submission.rater:
            return submission.rater
        # Asked under the lock, for a person who opens two places at once.
        _check_welcome(recruiter, claim)
        if submission.state != Submission.State.WORKING:
            raise NotRecognised
        # "link" is the source of those who came by the study's own link, whom nobody pays.
        platform = "panel" if recruitment.platform == "link" else recruitment.platform
        rater = submission.rater = admit(
            study,
            source="simulated" if study.simulated else platform,
            confirmed=submission.verified,
            address=address,
        )
        submission.save(update_fields=["rater"])
        if not submission.verified:
            submissions.lapse_rivals(submission)
        # The place may be one that a dropout left. Their pages are freed during the instructions.
        recruitment.nudge()
    return rater


def _check_welcome(recruiter: Recruiter, claim: Claim) -> None:
    recruitment = recruiter.recruitment
    if not audience.may_take_part(recruitment, claim.worker_id):
        raise TurnedAway("not_eligible", recruiter.exit(claim, Rater.Stage.DECLINED))
    if isinstance(recruiter, Platform):
        if recruitment.due_at is None:
            raise TurnedAway("unavailable", Exit(give_back=True))
    elif recruitment.state != Recruitment.State.LIVE:
        # We cannot pause a panel, so those whom it still sends get their way back to it.
        raise TurnedAway("no_work", recruiter.exit(claim, Rater.Stage.NO_WORK))


def exit_of(rater_id: int, ending: str) -> Exit:
    submission = Submission.objects.select_related("recruitment").filter(rater_id=rater_id).first()
    if submission is None or not submission.worker_id:
        return Exit()
    recruiter = recruiter_for(submission.recruitment)
    if isinstance(recruiter, Platform) and submission.state not in (
        Submission.State.WORKING,
        Submission.State.TIMED_OUT,
        Submission.State.LAPSED,
    ):
        return Exit()
    return recruiter.exit(Claim(submission.remote_id, submission.worker_id), ending)
