"""What a study paid, for its methods paragraph."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Count, Sum

from surveys.models import Study
from surveys.payments import bonuses, ledger
from surveys.payments.money import show, to_cents
from surveys.recruiters.base import recruiter_class
from surveys.recruiters.models import Payment, Recruitment, Submission


def spent_cents(study: Study) -> int:
    """Everything that platforms have confirmed as paid, with fees."""
    return ledger.total_cents(ledger.study_payments(study).filter(state=Payment.State.PAID))


def pay_summary(study: Study) -> dict[str, object] | None:
    """The facts of each recruitment that paid anyone, and sentences for a methods section."""
    paying = study.recruitments.filter(submissions__payments__state=Payment.State.PAID)
    facts = [_summary(recruitment) for recruitment in paying.distinct().order_by("pk")]
    sentence = " ".join(part for entry in facts for part in _sentences(entry))
    return {"sentence": sentence, "recruitments": facts} if facts else None


def _sentences(facts: dict[str, Any]) -> Iterator[str]:
    def money(key: str) -> str:
        return show(facts[key], facts["currency"])

    where = f"a stand-in for {facts['platform']}" if facts["rehearsal"] else facts["platform"]
    people = f"{facts['raters_paid']:,} {'rater' if facts['raters_paid'] == 1 else 'raters'}"
    yield f"On {where}, a reward of {money('reward_cents')} was paid to {people}."
    if left_out := facts["left_out_and_paid"]:
        yield f"That includes {left_out:,} whose work was left out of the analysis."
    if facts["hourly_cents"]:
        topped = "With a top-up, pay" if facts["top_up_cents"] else "Pay"
        yield (
            f"{topped} came to {money('hourly_cents')} an hour at the median time of "
            f"{facts['median_minutes']:g} minutes."
        )
    if facts["raters_rejected"]:
        yield f"The work of {facts['raters_rejected']:,} was rejected, and not paid."
    yield f"The cost with bonuses and fees was {money('total_cents')}."


def _summary(recruitment: Recruitment) -> dict[str, Any]:
    paid = ledger.payments(recruitment).filter(state=Payment.State.PAID)
    rewards = paid.filter(kind__in=[Payment.Kind.REWARD, Payment.Kind.LATE_REWARD])
    wages = dict(paid.values_list("kind").annotate(Sum("amount_cents")))
    states = dict(recruitment.submissions.values_list("state").annotate(Count("pk")))
    seconds = bonuses.median_seconds(recruitment)
    topped_up = (
        paid.filter(kind=Payment.Kind.TOP_UP)
        .values_list("submission")
        .annotate(cents=Sum("amount_cents"))
    )
    # Those who did a full share have the largest top-up, and they are the ones who were timed.
    full_pay = recruitment.reward_cents + max((cents for _, cents in topped_up), default=0)
    return {
        "platform": recruiter_class(recruitment.platform).title,
        "rehearsal": recruitment.rehearsal,
        "currency": recruitment.currency,
        "reward_cents": recruitment.reward_cents,
        "target_hourly_cents": to_cents(recruitment.terms.target_rate),
        "median_minutes": round(seconds / 60, 1) if seconds else None,
        "hourly_cents": int(full_pay * 3600 / seconds) if seconds else None,
        "raters_paid": rewards.count(),
        "left_out_and_paid": rewards.filter(submission__rater__barred__gt="").count(),
        "raters_rejected": states.get(Submission.State.REJECTED, 0),
        "bonus_cents": wages.get(Payment.Kind.BONUS, 0),
        "top_up_cents": wages.get(Payment.Kind.TOP_UP, 0),
        "total_cents": ledger.total_cents(paid),
    }
