"""Enter bonuses in the ledger, for the next sync to pay."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from statistics import median

from django.contrib.auth.models import User
from django.db.models import Q, Sum

from evalsuite.core.audit import audit
from evalsuite.core.errors import InputError
from surveys.journey import Stage
from surveys.locking import study_lock
from surveys.payments import ledger
from surveys.payments.money import show, to_cents, to_units
from surveys.recruiters.base import Platform, recruiter_for
from surveys.recruiters.models import Payment, Recruitment, Submission

Kind = Payment.Kind
MAX_REASON_CHARACTERS = 900


class OverBudget(InputError):
    pass


@dataclass(frozen=True)
class TopUp:
    """What would bring everyone who was paid up to the target hourly rate."""

    payments: Sequence[Payment]

    @property
    def total_cents(self) -> int:
        return sum(payment.total_cents for payment in self.payments)


def paying_platform(recruitment: Recruitment) -> Platform:
    recruiter = recruiter_for(recruitment)
    if not isinstance(recruiter, Platform):
        raise InputError(f"These raters came from {recruiter.title}. Review and pay them there.")
    return recruiter


def _check_earner(submission: Submission) -> None:
    if not submission.worker_id:
        raise InputError(f"{submission.name}'s platform id was erased, so they cannot be paid.")
    if not submission.verified or submission.state == Submission.State.WORKING:
        raise InputError(
            f"The platform has not shown {submission.name}'s work as handed in. A bonus can "
            "follow once a sync has seen it."
        )


def grant_bonuses(
    earners: Sequence[Submission], *, amount_cents: int, reason: str, actor: User | None = None
) -> list[Payment]:
    """Grant a bonus to each of a study's submissions, or to none, and return those that are new.

    The same amount for the same reason is one bonus, however often it is asked for.
    """
    if not earners:
        raise InputError("Name at least one rater.")
    reason = " ".join(reason.split())
    if amount_cents < 1:
        raise InputError("A bonus must be at least 0.01.")
    if not 0 < len(reason) <= MAX_REASON_CHARACTERS or re.search("[\0-\x1f]", reason):
        raise InputError(f"Give a reason of 1 to {MAX_REASON_CHARACTERS} characters of plain text.")
    for recruitment in {submission.recruitment for submission in earners}:
        paying_platform(recruitment)
    key = hashlib.sha256(f"{amount_cents}/{reason.casefold()}".encode()).hexdigest()
    study_id = earners[0].recruitment.study_id
    with study_lock(study_id):
        fresh = Submission.objects.select_related("rater").prefetch_related("recruitment")
        chosen = fresh.in_bulk([submission.pk for submission in earners]).values()
        for submission in chosen:
            _check_earner(submission)
        granted = Payment.objects.filter(submission__recruitment__study_id=study_id, key=key)
        had = set(granted.values_list("submission_id", flat=True))
        new = [_line(s, Kind.BONUS, key, amount_cents, reason) for s in chosen if s.pk not in had]
        _enter(new, actor)
    return new


def grant_late_reward(submission: Submission, *, actor: User | None = None) -> None:
    if not submission.payments.filter(kind=Kind.LATE_REWARD).exists():
        recruitment, reason = submission.recruitment, "Your reward: your time ran out."
        line = _line(
            submission, Kind.LATE_REWARD, Kind.LATE_REWARD, recruitment.reward_cents, reason
        )
        _enter([line], actor)


def median_seconds(recruitment: Recruitment) -> float | None:
    """The median time for a full share of pages, among those who finished and were kept."""
    finished = recruitment.submissions.filter(
        verified=True, rater__stage=Stage.FINISHED, rater__barred="", rater__pages_done__gt=0
    ).exclude(seconds=None)
    times = [
        (seconds, pages)
        for seconds, pages in finished.values_list("seconds", "rater__pages_done")
        if seconds and pages
    ]
    # A short share is mostly instructions, so it is scaled up only when there is no full one.
    full = [seconds for seconds, pages in times if pages >= recruitment.pages_per_rater]
    scaled = full or [seconds * recruitment.pages_per_rater / pages for seconds, pages in times]
    return median(scaled) if scaled else None


def plan_top_up(recruitment: Recruitment) -> TopUp:
    """For its raters, and those whom the study hired before in the same currency."""
    hired = recruitment.study.recruitments.filter(currency=recruitment.currency).order_by("pk")
    return TopUp([line for each in hired for line in _top_ups(each)])


def _top_ups(recruitment: Recruitment) -> list[Payment]:
    """Goes by the median time, so that neither idling nor speed changes anyone's pay."""
    seconds = median_seconds(recruitment)
    if seconds is None:
        return []
    hourly_cents = to_cents(recruitment.terms.target_rate)
    reason = f"A top-up to {show(hourly_cents, recruitment.currency)} an hour."
    # A top-up that a person cancelled is not offered again, but a cancelled reward was no pay.
    not_cancelled = [state for state in Payment.State if state != Payment.State.CANCELLED]
    as_wage = Q(payments__kind=Kind.TOP_UP) | Q(
        payments__kind__in=[Kind.REWARD, Kind.LATE_REWARD], payments__state__in=not_cancelled
    )
    paid = recruitment.submissions.exclude(worker_id="").annotate(
        wage=Sum("payments__amount_cents", filter=as_wage)
    )
    lines = []
    for submission in paid.filter(wage__gt=0).select_related("rater").order_by("pk"):
        pages = submission.rater.pages_done if submission.rater else 0
        owed = ceil(round(hourly_cents * seconds * pages / recruitment.pages_per_rater / 3600, 6))
        if owed > submission.wage:
            lines.append(
                _line(submission, Kind.TOP_UP, f"to {owed}", owed - submission.wage, reason)
            )
    return lines


def top_up(recruitment: Recruitment, *, confirmed_cents: int, actor: User | None = None) -> TopUp:
    """Enter the top-up whose total, with fees, a person has confirmed."""
    paying_platform(recruitment)
    with study_lock(recruitment.study_id):
        plan = plan_top_up(recruitment)
        if plan.payments and plan.total_cents != confirmed_cents:
            raise InputError(
                f"The top-up now costs {show(plan.total_cents, recruitment.currency)} with fees. "
                f"Confirm {to_units(plan.total_cents)} to pay it."
            )
        _enter(plan.payments, actor)
    return plan


def _line(submission: Submission, kind: Kind, key: str, cents: int, reason: str) -> Payment:
    recruitment = submission.recruitment
    return Payment(
        submission=submission,
        kind=kind,
        key=key,
        amount_cents=cents,
        # At the reward's own rate, until the platform names the fee.
        fee_cents=-(-cents * recruitment.fee_cents // recruitment.reward_cents),
        currency=recruitment.currency,
        reason=reason,
    )


def check_budget(recruitment: Recruitment, *, cents: int = 0, more_raters: int = 0) -> None:
    """Refuse spending past the cap. The caller holds the study's lock.

    A person sets only the latest recruitment's budget, so an earlier one that runs short takes
    what it lacks from there.
    """
    recruitment.refresh_from_db(fields=["stopped_at", "budget_cents"])
    needed = ledger.committed_cents(recruitment, more_raters=more_raters) + cents
    short = needed - recruitment.budget_cents
    if short <= 0:
        return
    latest = recruitment.study.recruitments.latest("pk")
    if latest == recruitment or latest.currency != recruitment.currency:
        raise OverBudget(
            f"This would pass the budget of {show(recruitment.budget_cents, recruitment.currency)}."
            f" To raise it: evalsuite crowd budget {recruitment.study.name} {to_units(needed)}"
        )
    check_budget(latest, cents=short)
    latest.budget_cents, recruitment.budget_cents = latest.budget_cents - short, needed
    Recruitment.objects.bulk_update([latest, recruitment], ["budget_cents"])


def _enter(lines: Sequence[Payment], actor: User | None) -> None:
    """The caller holds the study's lock."""
    by_recruitment: dict[Recruitment, list[Payment]] = defaultdict(list)
    for line in lines:
        by_recruitment[line.submission.recruitment].append(line)
    for recruitment, own in by_recruitment.items():
        check_budget(recruitment, cents=sum(line.total_cents for line in own))
        for line in Payment.objects.bulk_create(own):
            action, detail = f"{Kind(line.kind).label.lower()} granted", ledger.described(line)
            audit(study_id=recruitment.study_id, action=action, detail=detail, actor=actor)
        recruitment.nudge()
