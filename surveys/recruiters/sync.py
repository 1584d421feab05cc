"""Bring our records and a platform into line. Everything that moves money happens here."""

import logging
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from surveys.models import Study
from surveys.payments import ledger, payouts
from surveys.recruiters import listings, review, submissions
from surveys.recruiters.base import Platform, Recruiter, recruiter_for
from surveys.recruiters.calls import OutcomeUnknown, PlatformError, Refused, Unavailable
from surveys.recruiters.models import Listing, Recruitment, Submission
from surveys.recruiters.steps import Step

logger = logging.getLogger(__name__)

POLL = timedelta(minutes=1)
LONGEST_POLL = timedelta(minutes=15)
#: A sync that has shown no life for this long has crashed.
LEASE = timedelta(minutes=5)
# An outage would otherwise leave every waiting bonus in doubt, one after another.
MAX_UNKNOWN_IN_A_ROW = 3
MAX_PROBLEMS = 10

Series = Callable[[Platform], Iterator[Step]]


def _real() -> QuerySet[Recruitment]:
    """A rehearsal is synced only by the command that runs its stand-in."""
    return Recruitment.objects.filter(study__mode=Study.Mode.REAL)


def sync_due() -> None:
    """The scheduler's action."""
    for recruitment in _real().filter(due_at__lte=timezone.now()).order_by("due_at"):
        try:
            sync(recruitment)
        except Exception:
            logger.exception("Recruitment %s could not be synced", recruitment.pk)


def sync_study(study: Study) -> list[str]:
    """Sync now, and return whatever went wrong."""
    problems: list[str] = []
    recruitments = list(_real().filter(study=study).order_by("pk"))
    for recruitment in recruitments:
        if recruitment.due_at or recruitment is recruitments[-1]:
            busy = ["Another sync is under way. The scheduler will finish what it leaves."]
            problems += recruitment.problems if sync(recruitment) else busy
    return problems


def sync(recruitment: Recruitment) -> bool:
    """Sync one recruitment. False means that another process is doing so."""
    run = _Run(recruitment)
    if not run.begin():
        return False
    try:
        run.work(recruiter_for(recruitment))
    except BaseException:
        run.problems.append("The sync was cut short, and will be tried again.")
        raise
    finally:
        run.end()
    return True


class _Run:
    def __init__(self, recruitment: Recruitment) -> None:
        self.recruitment = recruitment
        self.row = Recruitment.objects.filter(pk=recruitment.pk)
        self.problems: list[str] = []
        self.at_rest = self.stopped = False
        self.unknown_in_a_row = 0
        self.busy_until = self.provisional_due = timezone.now() + LEASE

    def begin(self) -> bool:
        free = self.row.filter(Q(busy_until=None) | Q(busy_until__lte=timezone.now()))
        # Set now, so that `end` can tell whether a nudge came in meanwhile.
        if not free.update(busy_until=self.busy_until, due_at=self.provisional_due):
            return False
        self.recruitment.refresh_from_db()
        return True

    def work(self, recruiter: Recruiter) -> None:
        if isinstance(recruiter, Platform):
            self._work_platform(recruiter)
        else:
            submissions.lapse_overdue(recruiter)
        if not self.problems and _is_settled(recruiter):
            if isinstance(recruiter, Platform):
                self._attempt(Step(recruiter.tear_down))
            self.at_rest = not self.problems

    def _work_platform(self, platform: Platform) -> None:
        hiring = listings.is_hiring(self.recruitment)
        if not hiring:
            # A pause comes first, so that it never waits behind a long read.
            self._series(listings.steer_steps, platform)
        if self._series(listings.pull_steps, platform):
            submissions.lapse_overdue(platform)
        self._series(review.decision_steps, platform)
        self._series(listings.steer_steps, platform)
        self._series(payouts.bonus_steps, platform)

    def _series(self, series: Series, platform: Platform) -> bool:
        """Run the steps, and say whether all of them went through."""
        complete = not self.stopped
        for step in () if self.stopped else series(platform):
            if not self._attempt(step):
                complete = False
                if self.stopped or step.essential:
                    break
        return complete

    def _attempt(self, step: Step) -> bool:
        try:
            self._keep_lease()
            step.run()
        except PlatformError as error:
            self.problems.append(str(error))
            if isinstance(error, OutcomeUnknown):
                self.unknown_in_a_row += 1
            elif isinstance(error, Refused):
                self.unknown_in_a_row = 0
            outage = self.unknown_in_a_row >= MAX_UNKNOWN_IN_A_ROW
            self.stopped = outage or isinstance(error, Unavailable)
            return False
        self.unknown_in_a_row = 0
        return True

    def _keep_lease(self) -> None:
        renewed = timezone.now() + LEASE
        if renewed - self.busy_until > LEASE / 10:
            if not self.row.filter(busy_until=self.busy_until).update(busy_until=renewed):
                raise Unavailable("Another sync has taken over from this one.")
            self.busy_until = renewed

    def end(self) -> None:
        failed = self.recruitment.failed_syncs + 1 if self.problems else 0
        mine = self.row.filter(busy_until=self.busy_until)
        mine.filter(due_at=self.provisional_due).update(due_at=self._next_due(failed))
        mine.update(
            busy_until=None,
            failed_syncs=failed,
            problems=list(dict.fromkeys(self.problems))[:MAX_PROBLEMS],
            synced_at=self.recruitment.synced_at if self.stopped else timezone.now(),
        )
        self.recruitment.refresh_from_db()

    def _next_due(self, failed: int) -> datetime | None:
        if self.at_rest:
            return None
        wait: timedelta = POLL * 2 ** min(max(failed - 1, 0), 4)
        return timezone.now() + min(wait, LONGEST_POLL)


def _is_settled(recruiter: Recruiter) -> bool:
    """Whether hiring has ended, and nobody can still hand in work or be owed money."""
    recruitment = recruiter.recruitment
    if recruitment.stopped_at is None:
        return False
    waiting = Q(verified=False, state=Submission.State.WORKING)
    if not isinstance(recruiter, Platform):
        return not recruitment.submissions.filter(waiting).exists()
    # A place taken just before the stop may not show until its work is handed in.
    recent = timezone.now() < recruitment.stopped_at + recruiter.time_to_confirm
    published = recruitment.listings.all()
    undecided = Q(state__in=[Submission.State.WORKING, Submission.State.SUBMITTED])
    return not (
        (recent and published.exists())
        or any(listings.may_reopen(recruiter, listing) for listing in published)
        or published.filter(Q(state=Listing.State.OPEN) | Q(remote_id="")).exists()
        or (recruitment.wants_removal and published.exclude(state=Listing.State.DELETED).exists())
        or recruitment.submissions.filter(undecided | ~Q(decision="") | ~Q(pay_at=None)).exists()
        or ledger.payments(recruitment).filter(state__in=ledger.UNDER_WAY).exists()
    )
