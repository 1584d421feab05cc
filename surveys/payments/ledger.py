"""The ledger: every reward and bonus, with its fee, and what the budget has left."""

from datetime import timedelta

from django.db.models import F, Q, QuerySet, Sum
from django.utils import timezone

from evalsuite.core.audit import audit
from surveys.models import Study
from surveys.payments.money import show
from surveys.recruiters.models import Payment, Recruitment, Submission

State = Payment.State

IN_DOUBT = (State.SENT, State.ACCEPTED)
UNDER_WAY = (State.PENDING, *IN_DOUBT)
#: Bonuses settle in minutes. One that does not show after this long is put to a person.
TIME_TO_SETTLE = timedelta(hours=1)
_WITH_FEES = Sum(F("amount_cents") + F("fee_cents"))


def payments(recruitment: Recruitment) -> QuerySet[Payment]:
    return Payment.objects.filter(submission__recruitment=recruitment)


def study_payments(study: Study) -> QuerySet[Payment]:
    found = Payment.objects.filter(submission__recruitment__study=study)
    return found.select_related("submission__rater").order_by("pk")


def needing_a_person(lines: QuerySet[Payment]) -> QuerySet[Payment]:
    overdue = Q(state__in=IN_DOUBT, sent_at__lt=timezone.now() - TIME_TO_SETTLE)
    return lines.filter(overdue | Q(state=State.REFUSED))


def total_cents(lines: QuerySet[Payment]) -> int:
    """With fees."""
    return int(lines.aggregate(total=_WITH_FEES)["total"] or 0)


def spent_cents(recruitment: Recruitment) -> int:
    return total_cents(payments(recruitment).filter(state=State.PAID))


def spent_in_words(study: Study) -> str:
    """Such as "$12.00 and £3.50", with fees. Empty if nothing has been paid."""
    paid = study_payments(study).filter(state=State.PAID).order_by("currency")
    totals = paid.values_list("currency").annotate(cents=_WITH_FEES)
    return " and ".join(show(cents, currency) for currency, cents in totals)


def committed_cents(recruitment: Recruitment, *, more_raters: int = 0) -> int:
    """What will have been spent if every place on offer is taken and every bonus is paid."""
    handed_in = Q(state__in=[Submission.State.SUBMITTED, Submission.State.APPROVED])
    holding = handed_in | Q(state=Submission.State.WORKING, verified=True)
    offered = sum(recruitment.listings.values_list("wanted_places", flat=True))
    # A place taken just before a stop may not show until its time is up.
    if (
        recruitment.stopped_at
        and recruitment.stopped_at + recruitment.time_allowed < timezone.now()
    ):
        offered = 0
    places = max(offered, recruitment.submissions.filter(holding).count() + more_raters)
    extras = payments(recruitment).exclude(kind=Payment.Kind.REWARD).exclude(state=State.CANCELLED)
    return places * recruitment.place_cents + total_cents(extras)


def record_reward(submission: Submission) -> None:
    """Enter the reward for work that the platform has just approved, at whoever's request."""
    recruitment = submission.recruitment
    payment = submission.payments.create(
        key=Payment.Kind.REWARD,
        kind=Payment.Kind.REWARD,
        amount_cents=recruitment.reward_cents,
        fee_cents=recruitment.fee_cents,
        currency=recruitment.currency,
        state=State.PAID,
        paid_at=timezone.now(),
    )
    audit(study_id=recruitment.study_id, action="reward paid", detail=described(payment))


def withdraw_late_reward(submission: Submission) -> bool:
    """Cancel the bonus that stands in for its reward. False means that it may have been paid."""
    late = submission.payments.filter(kind=Payment.Kind.LATE_REWARD)
    late.filter(state__in=[State.PENDING, State.REFUSED]).update(
        state=State.CANCELLED, version=F("version") + 1
    )
    return not late.exclude(state=State.CANCELLED).exists()


def described(payment: Payment) -> str:
    return f"{show(payment.amount_cents, payment.currency)} to {payment.submission.name}"


def change(payment: Payment, **fields: object) -> bool:
    """Change a line, unless someone else has since it was read. Says whether it was changed."""
    unchanged = Payment.objects.filter(pk=payment.pk, version=payment.version)
    if not unchanged.update(version=payment.version + 1, **fields):
        return False
    payment.version += 1
    for name, value in fields.items():
        setattr(payment, name, value)
    return True
