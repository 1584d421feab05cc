"""Recruiting over the REST API. Amounts are integer cents, but for the terms of study.yaml."""

from typing import Any, Literal

from ninja import Field, Schema

from surveys.models import Study
from surveys.panel.crowd.access import PAYMENT, SUBMISSION, quote_for, require_spender
from surveys.panel.frame import OWNER, PanelRequest, endpoint, paged
from surveys.payments import bonuses, ledger, payouts
from surveys.payments.cost import estimate_cost
from surveys.payments.export import payment_row
from surveys.recruiters import publishing, review
from surveys.recruiters.models import Payment, Recruitment, Submission
from surveys.recruiters.status import recruiting_status
from surveys.recruiters.sync import sync_study

TAGS = ["Recruiting"]


class RecruitingTerms(Schema):
    terms: dict[str, Any] = Field({}, description="Keys of the `recruiting` section to change.")


class Publication(RecruitingTerms):
    confirm_cents: int = Field(description="The quote's `budget_cents`.")


class RecruitingState(Schema):
    state: Literal["live", "paused", "stopped"]


class RecruitingBudget(Schema):
    budget_cents: int


class ReviewDecision(Schema):
    decision: Literal["approve", "reject", "return"]
    message: str = Field("", max_length=5000)
    category: str = Field("", max_length=30)


class Bonus(Schema):
    raters: list[str]
    amount_cents: int = Field(le=10**9)
    reason: str


class TopUp(Schema):
    confirm_cents: int = Field(description="The status's `top_up_cents`.")


class PaymentResolution(Schema):
    resolution: payouts.Resolution


def _synced(study: Study) -> dict[str, Any]:
    sync_study(study)
    return recruiting_status(study)


@endpoint("GET", "studies/{study}/cost", tags=TAGS)
def get_cost(request: PanelRequest, study: Study) -> dict[str, object]:
    """The estimate at list prices. Calls no platform."""
    return estimate_cost(study).to_json()


@endpoint("POST", "studies/{study}/recruiting/quote", role=OWNER, tags=TAGS)
def quote_recruiting(
    request: PanelRequest, study: Study, body: RecruitingTerms
) -> dict[str, object]:
    """The cost with the platform's own fee. Publishes nothing."""
    return quote_for(request, study, body.terms).to_json()


@endpoint("POST", "studies/{study}/recruiting", role=OWNER, tags=TAGS)
def publish_recruiting(request: PanelRequest, study: Study, body: Publication) -> dict[str, Any]:
    """Open the study and hire raters, if the confirmed amount is still the budget."""
    offer = quote_for(request, study, body.terms)
    publishing.publish(offer, confirmed_cents=body.confirm_cents, actor=request.user)
    return _synced(study)


@endpoint("GET", "studies/{study}/recruiting", tags=TAGS)
def get_recruiting(request: PanelRequest, study: Study) -> dict[str, Any]:
    """Raters, spending and problems, as of the last sync."""
    return recruiting_status(study, with_address=request.can_edit)


@endpoint("POST", "studies/{study}/recruiting/sync", tags=TAGS)
def sync_recruiting(request: PanelRequest, study: Study) -> dict[str, Any]:
    """Read the platform, pay what is due and add places, now."""
    return _synced(study)


@endpoint("POST", "studies/{study}/recruiting/state", tags=TAGS)
def steer_recruiting(request: PanelRequest, study: Study, body: RecruitingState) -> dict[str, Any]:
    """Pause, resume or stop."""
    state = Recruitment.State(body.state)
    publishing.change_recruiting(publishing.latest(study), state, actor=request.user)
    return _synced(study)


@endpoint("POST", "studies/{study}/recruiting/budget", role=OWNER, tags=TAGS)
def change_budget(request: PanelRequest, study: Study, body: RecruitingBudget) -> dict[str, Any]:
    """Change the cap on rewards, bonuses and fees."""
    require_spender(request)
    publishing.set_budget(publishing.latest(study), body.budget_cents, actor=request.user)
    return recruiting_status(study)


@endpoint("GET", "studies/{study}/review", tags=TAGS)
def get_review(request: PanelRequest, study: Study, page: int = 1) -> dict[str, Any]:
    """Doubtful work with its evidence, and the platform's rules."""
    rows = paged(request, review.queue(study))
    return {
        "count": rows.paginator.count,
        "submissions": review.review_rows(list(rows)),
        "rules": review.rules_for(study),
    }


@endpoint("POST", "studies/{study}/review/{submission}", role=OWNER, objects=SUBMISSION, tags=TAGS)
def decide_review(
    request: PanelRequest, study: Study, submission: Submission, body: ReviewDecision
) -> dict[str, Any]:
    """Approve, reject or ask for a return. The next sync carries it out."""
    decision, actor = Submission.Decision(body.decision), request.user
    review.decide(submission, decision, message=body.message, category=body.category, actor=actor)
    return review.review_rows([submission])[0]


@endpoint("GET", "studies/{study}/payments", tags=TAGS)
def list_payments(request: PanelRequest, study: Study, page: int = 1) -> dict[str, Any]:
    """The ledger, and the numbers of the payments that need a person."""
    lines = ledger.study_payments(study)
    rows = paged(request, lines)
    return {
        "count": rows.paginator.count,
        "payments": [payment_row(line) for line in rows],
        "to_resolve": list(ledger.needing_a_person(lines).values_list("pk", flat=True)),
    }


@endpoint("POST", "studies/{study}/bonuses", role=OWNER, tags=TAGS)
def grant_bonuses(request: PanelRequest, study: Study, body: Bonus) -> list[dict[str, Any]]:
    """Returns the new bonuses. Repeating the request pays nobody again."""
    require_spender(request)
    earners = review.find_submissions(study, body.raters)
    new = bonuses.grant_bonuses(
        earners, amount_cents=body.amount_cents, reason=body.reason, actor=request.user
    )
    return [payment_row(line) for line in new]


@endpoint("POST", "studies/{study}/top-up", role=OWNER, tags=TAGS)
def grant_top_up(request: PanelRequest, study: Study, body: TopUp) -> list[dict[str, Any]]:
    """Bring everyone's pay up to the target hourly rate."""
    require_spender(request)
    recruitment = publishing.latest(study)
    plan = bonuses.top_up(recruitment, confirmed_cents=body.confirm_cents, actor=request.user)
    return [payment_row(line) for line in plan.payments]


@endpoint("POST", "studies/{study}/payments/{payment}", role=OWNER, objects=PAYMENT, tags=TAGS)
def resolve_payment(
    request: PanelRequest, study: Study, payment: Payment, body: PaymentResolution
) -> dict[str, Any]:
    """Settle a payment that the platform refused, or never confirmed."""
    require_spender(request)
    payouts.resolve(payment, body.resolution, actor=request.user)
    return payment_row(payment)
