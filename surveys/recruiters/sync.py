"""Bring our records and a platform into line. Everything that moves money happens here."""

import logging
import time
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
#: How long the scheduler pays for one recruitment before it reads, and turns to the others, again.
SLICE = timedelta(seconds=15)
#: How long a sync on demand waits for one that is under way.
PATIENCE_SECONDS = 60
# An outage would otherwise leave every waiting bonus in doubt, one after another.
MAX_UNKNOWN_IN_A_ROW = 3
MAX_PROBLEMS = 10

Series = Callable[[Platform], Iterator[Step]]
Progress = Callable[[int, int], None]


def _real() -> QuerySet[Recruitment]:
    """A rehearsal is synced only by the command that runs its stand-in."""
    return Recruitment.objects.filter(study__mode=Study.Mode.REAL)


def sync_due() -> None:
    """The scheduler's action."""
    for recruitment in _real().filter(due_at__lte=timezone.now()).order_by("due_at"):
        try:
            sync(recruitment, sliced=True)
        except Exception:
            logger.exception("Recruitment %s could not be synced", recruitment.pk)


def sync_study(study: Study, *, on_progress: Progress | None = None) -> list[str]:
    """Sync now, and return whatever went wrong."""
    problems: list[str] = []
    recruitments = list(_real().filter(study=study).order_by("pk"))
    for recruitment in recruitments:
        if recruitment.due_at or recruitment is recruitments[-1]:
            problems += _sync_in_turn(recruitment, on_progress)
    return problems


def _sync_in_turn(recruitment: Recruitment, on_progress: Progress | None) -> list[str]:
    """Each arrival sets the scheduler off, so in a busy study it is often at work already."""
    give_up_at = time.monotonic() + PATIENCE_SECONDS
    while not sync(recruitment, on_progress=on_progress):
        if time.monotonic() > give_up_at:
            return ["Another sync is under way. The scheduler will finish what it leaves."]
        time.sleep(0.2)
    return list(recruitment.problems)


def sync(
    recruitment: Recruitment, *, sliced: bool = False, on_progress: Progress | None = None
) -> bool:
    """Sync one recruitment. False means that another process is doing so."""
    run = _Run(recruitment, sliced=sliced, on_progress=on_progress)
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
    def __init__(
        self, recruitment: Recruitment, *, sliced: bool, on_progress: Progress | None
    ) -> None:
        self.recruitment, self.sliced, self.on_progress = recruitment, sliced, on_progress
        self.row = Recruitment.objects.filter(pk=recruitment.pk)
        self.problems: list[str] = []
        self.at_rest = self.stopped = self.has_more = False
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
        decided = self.recruitment.submissions.exclude(decision="")
        self._series(self._paying(review.decision_steps, decided.count), platform)
        self._series(listings.steer_steps, platform)
        owed = ledger.payments(self.recruitment).filter(state__in=ledger.UNDER_WAY)
        self._series(self._paying(payouts.bonus_steps, owed.count), platform)

    def _paying(self, series: Series, count: Callable[[], int]) -> Series:
        """Thousands of payments can take an hour, for which a pause or a dropout must not wait."""

        def steps(platform: Platform) -> Iterator[Step]:
            until, total = timezone.now() + SLICE, count() if self.on_progress else 0
            for done, step in enumerate(series(platform), start=1):
                yield step
                if self.on_progress:
                    self.on_progress(done, max(done, total))
                if self.sliced and timezone.now() >= until:
                    self.has_more = True
                    return

        return steps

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
        if self.has_more and not failed:
            return timezone.now()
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
