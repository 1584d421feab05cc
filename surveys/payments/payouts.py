"""Pay bonuses at most once, whatever is lost and wherever the process dies.

    pending -> sent -> (accepted ->) paid

`sent` is committed before the call. From there a line moves on only by the platform's word or a
person's, and is sent again only where the platform promises to recognise the repeat.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from evalsuite.core.audit import audit
from evalsuite.core.errors import InputError
from surveys.payments import ledger
from surveys.payments.bonuses import paying_platform
from surveys.payments.money import show
from surveys.recruiters.base import Platform
from surveys.recruiters.calls import OutcomeUnknown, Refused, Unavailable
from surveys.recruiters.models import Payment
from surveys.recruiters.steps import Step

State = Payment.State
Resolution = Literal["paid", "resend", "cancel"]


def bonus_steps(platform: Platform) -> Iterator[Step]:
    restored_at = platform.recruitment.restored_at
    # Whatever the backup's home paid last needs time to show.
    if restored_at and timezone.now() < restored_at + ledger.TIME_TO_SETTLE:
        return
    lines = ledger.payments(platform.recruitment).select_related("submission__rater").order_by("pk")
    in_doubt = lines.filter(state__in=ledger.IN_DOUBT)
    overdue = list(ledger.needing_a_person(in_doubt))
    for payment in in_doubt.filter(sent_at__gte=timezone.now() - ledger.TIME_TO_SETTLE):
        yield Step(_reconcile, platform, payment)
    for payment in lines.filter(state=State.PENDING):
        yield Step(_pay, platform, payment)
    # Last, so that lines which may never clear do not use up a throttled sync.
    for payment in overdue:
        yield Step(_reconcile, platform, payment)


def _pay(platform: Platform, payment: Payment) -> None:
    if _must_wait(payment):
        return
    try:
        ready = platform.prepare_bonus(payment)
        payment.fee_cents = ready.fee_cents
        _check_after_restore(platform, payment)
    except Refused as refusal:
        problem = str(refusal)
        ledger.change(payment, state=State.REFUSED, problem=problem, fee_cents=payment.fee_cents)
        return
    with transaction.atomic():
        claimed = not _must_wait(payment) and ledger.change(
            payment,
            state=State.SENT,
            sent_at=timezone.now(),
            fee_cents=ready.fee_cents,
            remote_id=ready.remote_id,
            shown_before=ready.shown_before,
            problem="",
        )
    if not claimed:
        return
    try:
        _send(platform, payment)
    except Refused as refusal:
        ledger.change(payment, state=State.REFUSED, problem=str(refusal))
    except Unavailable:
        ledger.change(payment, state=State.PENDING, sent_at=None)
        raise


def _check_after_restore(platform: Platform, payment: Payment) -> None:
    """The home that made the backup may have gone on paying. A person's `resend` overrides this."""
    if platform.recruitment.restored_at is None or payment.version:
        return
    submission = payment.submission
    known = submission.payments.filter(state=State.PAID).exclude(kind=Payment.Kind.REWARD)
    unknown = platform.bonus_cents(submission) - sum(line.amount_cents for line in known)
    if unknown > 0:
        raise Refused(
            f"{platform.title} shows {show(unknown, payment.currency)} in bonuses that the "
            "restored backup does not know of. This may be one of them."
        )


def _must_wait(payment: Payment) -> bool:
    """Of two like bonuses in doubt, the platform's list could not tell which one was paid."""
    alike = payment.submission.payments.filter(amount_cents=payment.amount_cents)
    return alike.filter(state__in=ledger.IN_DOUBT).exists()


def _send(platform: Platform, payment: Payment) -> None:
    try:
        paid = platform.send_bonus(payment)
    except OutcomeUnknown as error:
        ledger.change(payment, problem=str(error))
        raise
    if paid:
        _settle(platform, payment)
    else:
        ledger.change(payment, state=State.ACCEPTED)


def _reconcile(platform: Platform, payment: Payment) -> None:
    if _settle_if_shown(platform, payment):
        return
    assert payment.sent_at is not None
    if (
        payment.state == State.SENT
        and timezone.now() < payment.sent_at + platform.bonus_repeat_window
    ):
        # A repeat is refused if the first one was paid. Only the platform's list settles that.
        with suppress(Refused):
            _send(platform, payment)


def _settle_if_shown(platform: Platform, payment: Payment) -> bool:
    shown = platform.bonuses_shown(payment) > payment.shown_before
    if shown:
        _settle(platform, payment)
    return shown


def _settle(platform: Platform, payment: Payment) -> None:
    with transaction.atomic():
        if ledger.change(payment, state=State.PAID, paid_at=timezone.now(), problem=""):
            study_id = platform.recruitment.study_id
            audit(study_id=study_id, action="bonus paid", detail=ledger.described(payment))


def resolve(payment: Payment, resolution: Resolution, *, actor: User | None = None) -> None:
    """Record what a person found on the platform's own site."""
    recruitment = payment.submission.recruitment
    platform = paying_platform(recruitment)
    payment.refresh_from_db()
    stuck = ledger.needing_a_person(Payment.objects.filter(pk=payment.pk)).exists()
    if not stuck and (payment.state, resolution) != (State.PENDING, "cancel"):
        wait = " Give the platform an hour to show it." if payment.state in ledger.IN_DOUBT else ""
        raise InputError(f"Payment {payment.pk} is {payment.state}, and needs no decision.{wait}")
    # The person may have looked before it settled.
    with suppress(Refused):
        if payment.state in ledger.IN_DOUBT and _settle_if_shown(platform, payment):
            return
    changes: dict[Resolution, dict[str, object]] = {
        "paid": {"state": State.PAID, "paid_at": timezone.now()},
        "resend": {"state": State.PENDING, "sent_at": None},
        "cancel": {"state": State.CANCELLED},
    }
    with transaction.atomic():
        if not ledger.change(payment, problem="", **changes[resolution]):
            raise InputError(f"Payment {payment.pk} has just changed. Look at it again.")
        detail = f"{resolution}: {ledger.described(payment)}"
        audit(study_id=recruitment.study_id, action="payment resolved", detail=detail, actor=actor)
        recruitment.nudge()
