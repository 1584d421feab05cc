"""Price a recruitment, publish it once a person has confirmed the price, and start and stop it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from django.contrib.auth.models import User
from django.utils import timezone
from pydantic import JsonValue

from evalsuite.core.addresses import public_url
from evalsuite.core.audit import audit
from evalsuite.core.documents import validate
from evalsuite.core.errors import InputError
from surveys.locking import study_lock
from surveys.models import Study
from surveys.payments import ledger
from surveys.payments.bonuses import paying_platform
from surveys.payments.cost import Cost, price
from surveys.payments.money import show, to_cents, to_units
from surveys.payments.workload import study_workload
from surveys.recruiters import audience
from surveys.recruiters.base import Platform, recruiter_class, recruiter_for
from surveys.recruiters.calls import PlatformError, is_loopback
from surveys.recruiters.models import Recruitment
from surveys.spec.recruiting import Recruiting
from surveys.studies import change_state

State = Recruitment.State
MAX_BUDGET_CENTS = 10**9


@dataclass(frozen=True)
class Quote:
    """What a person confirms. Nothing has been stored or published."""

    recruitment: Recruitment
    cost: Cost
    notices: list[str]
    balance_cents: int | None

    @property
    def budget_cents(self) -> int:
        return self.recruitment.budget_cents

    def rows(self) -> list[tuple[str, str]]:
        recruitment, currency = self.recruitment, self.cost.currency
        where = f" at {recruitment.endpoint}" if recruitment.endpoint else ""
        rows = [
            ("Platform", recruiter_class(recruitment.platform).title + where),
            *self.cost.rows(),
        ]
        terms = recruitment.terms
        if terms.exclude_raters_of:
            rows.append(("Kept out", f"the raters of {', '.join(terms.exclude_raters_of)}"))
        if terms.only_raters_of:
            people = audience.invited(recruitment).values("worker_id").distinct().count()
            rows.append(("Only", f"{people:,} of the raters of {', '.join(terms.only_raters_of)}"))
        if self.balance_cents is not None:
            rows.append(("Balance", show(self.balance_cents, currency)))
        return [*rows, ("Budget", show(self.budget_cents, currency))]

    def to_json(self) -> dict[str, object]:
        return self.cost.to_json() | {
            "budget_cents": self.budget_cents,
            "balance_cents": self.balance_cents,
            "notices": self.notices,
        }


def terms_for(study: Study, changes: Mapping[str, JsonValue] | None = None) -> Recruiting:
    """The study's `recruiting` section, with changes. None puts a key back to its default."""
    given = study.spec.recruiting.model_dump(mode="json", exclude_unset=True)
    for key, value in (changes or {}).items():
        if isinstance(value, dict) and isinstance(given.get(key), dict):
            given[key] |= value
        elif value is None:
            given.pop(key, None)
        else:
            given[key] = value
    defaults = audience.default_terms(study, str(given.get("platform")).strip().lower())
    return validate(defaults | given, Recruiting, source=f"{study.name}: recruiting")


def draft(study: Study, terms: Recruiting, *, stand_in: str = "") -> tuple[Recruitment, Cost]:
    """An unsaved recruitment at list prices. Calls nothing."""
    if terms.platform is None:
        raise InputError("Choose a platform: prolific, mturk, connect, sona or link.")
    if bool(stand_in) != (study.mode != Study.Mode.REAL) or (
        stand_in and not is_loopback(stand_in)
    ):
        real = (study.rehearses or study).name
        raise InputError(
            f"Only a real study is published, and only a copy meets a stand-in. Run `evalsuite "
            f"crowd rehearse {real}`, or clone it for a paid pilot."
        )
    _check_not_hiring(study)
    cost = price(study_workload(study, remaining=True), terms)
    if not cost.pages:
        raise InputError(f"{study.name!r} is full, so there is nobody to hire.")
    recruitment = Recruitment(
        study=study,
        platform=terms.platform,
        endpoint=stand_in or recruiter_class(terms.platform).configured_endpoint(),
        site=public_url(""),
        stored_terms=terms.model_dump(mode="json", exclude_unset=True),
        currency=cost.currency,
        reward_cents=cost.reward_cents,
        fee_cents=cost.fee_cents,
        minutes=cost.minutes,
        pages_per_rater=cost.pages_per_rater,
    )
    audience.name_audience(recruitment)
    return recruitment, cost


def _check_not_hiring(study: Study) -> None:
    if earlier := study.recruitments.exclude(state=State.STOPPED).first():
        raise InputError(
            f"{study.name!r} is already published on {earlier.platform}. See `evalsuite crowd "
            f"status {study.name}`, or stop it before publishing again."
        )


def quote(study: Study, terms: Recruiting, *, stand_in: str = "") -> Quote:
    """Price the pages that are not filled yet, with the platform's own fee and balance."""
    recruitment, cost = draft(study, terms, stand_in=stand_in)
    recruiter = recruiter_for(recruitment)
    notices, balance = recruiter.notices(), None
    try:
        recruiter.check_terms()
        if isinstance(recruiter, Platform):
            _check_reachable(recruitment)
            account = recruiter.account()
            if account.currency != cost.currency:
                raise InputError(
                    f"This {recruiter.title} account pays in {account.currency}, and the study is "
                    f"priced in {cost.currency}. Set `currency: {account.currency}` in the "
                    "terms (under `recruiting`, or in a --terms file), and check the hourly rate."
                )
            cost, balance = replace(cost, fee_cents=account.fee_cents), account.available_cents
    except InputError as error:
        # A closed service is the likeliest cause of whatever failed.
        context = notices if isinstance(recruiter, Platform) else []
        raise InputError(" ".join([str(error), *context])) from None
    recruitment.fee_cents = cost.fee_cents
    recruitment.budget_cents = to_cents(terms.budget) if terms.budget else cost.total_cents
    return Quote(recruitment, cost, notices + _money_notices(recruitment, cost, balance), balance)


def _check_reachable(recruitment: Recruitment) -> None:
    public = recruitment.site.startswith("https://") and not is_loopback(recruitment.site)
    if not public and not is_loopback(recruitment.endpoint):
        raise InputError(
            f"Raters could not reach {recruitment.site}. Put the server behind HTTPS, and set "
            "EVALSUITE_PUBLIC_URL to its address."
        )


def _money_notices(recruitment: Recruitment, cost: Cost, balance: int | None) -> list[str]:
    budget = recruitment.budget_cents
    if budget < cost.place_cents:
        raise InputError(
            f"The budget is under one rater's {show(cost.place_cents, cost.currency)}."
        )
    if balance is not None and balance < min(budget, cost.base_cents):
        raise PlatformError(
            f"The account holds {show(balance, cost.currency)}, and the first raters cost "
            f"{show(min(budget, cost.base_cents), cost.currency)}. Add funds, or lower `budget`."
        )
    notices = []
    if budget < cost.base_cents:
        notices.append("The budget will run out before the study is full.")
    if balance is not None and balance < budget:
        notices.append("The account's balance is under the budget, so reruns may wait for funds.")
    return notices


def publish(offer: Quote, *, confirmed_cents: int, actor: User | None = None) -> Recruitment:
    """Open the study and record the recruitment. The next sync lists it on the platform."""
    recruitment = offer.recruitment
    study = recruitment.study
    if confirmed_cents != offer.budget_cents:
        raise InputError(
            f"Nothing was published: the budget is {show(offer.budget_cents, recruitment.currency)}"
            f", and you confirmed {show(confirmed_cents, recruitment.currency)}. "
            f"Confirm {to_units(offer.budget_cents)} to go on."
        )
    with study_lock(study.pk):
        _check_not_hiring(study)
        if not Study.objects.filter(pk=study.pk, revision=study.revision).exists():
            raise InputError("The study has changed since it was priced. Price it again.")
        change_state(study, Study.State.OPEN, actor=actor)
        recruitment.save()
        detail = f"{recruitment.platform}, up to {show(offer.budget_cents, recruitment.currency)}"
        audit(study_id=study.pk, action="recruiting published", detail=detail, actor=actor)
    return recruitment


def latest(study: Study) -> Recruitment:
    if recruitment := study.recruitments.order_by("pk").last():
        return recruitment
    raise InputError(f"{study.name!r} is not published. Run: evalsuite crowd publish {study.name}")


def change_recruiting(
    recruitment: Recruitment, state: Recruitment.State, *, actor: User | None = None
) -> None:
    """Pause, resume or stop. Raters who hold a place finish their work, and are paid."""
    with study_lock(recruitment.study_id):
        recruitment.refresh_from_db()
        if recruitment.state == state:
            return
        if recruitment.state == State.STOPPED:
            raise InputError("Recruiting has been stopped for good. Publish again to hire more.")
        recruitment.state = state
        recruitment.stopped_at = timezone.now() if state == State.STOPPED else None
        recruitment.save(update_fields=["state", "stopped_at"])
        action = "recruiting resumed" if state == State.LIVE else f"recruiting {state}"
        audit(study_id=recruitment.study_id, action=action, actor=actor)
        recruitment.nudge()


def remove_listings(recruitment: Recruitment, *, actor: User | None = None) -> None:
    """Stop, and delete the listings once their work is decided. Our own records stay."""
    platform = recruiter_for(recruitment)
    if not (isinstance(platform, Platform) and platform.deletes_listings):
        raise InputError(f"There is nothing that we can delete on {platform.title}. Stop instead.")
    with study_lock(recruitment.study_id):
        change_recruiting(recruitment, State.STOPPED, actor=actor)
        recruitment.wants_removal = True
        recruitment.save(update_fields=["wants_removal"])
        audit(study_id=recruitment.study_id, action="listings to be deleted", actor=actor)
        recruitment.nudge()


def set_budget(recruitment: Recruitment, cents: int, *, actor: User | None = None) -> None:
    paying_platform(recruitment)
    with study_lock(recruitment.study_id):
        recruitment.refresh_from_db()
        committed = ledger.committed_cents(recruitment)
        if cents < committed:
            raise InputError(
                f"{show(committed, recruitment.currency)} is spent or on offer already, so the "
                "budget cannot be less. Stop recruiting to withdraw the open places."
            )
        if cents > MAX_BUDGET_CENTS:
            raise InputError(f"A budget is at most {show(MAX_BUDGET_CENTS, recruitment.currency)}.")
        before, recruitment.budget_cents = recruitment.budget_cents, cents
        recruitment.save(update_fields=["budget_cents"])
        detail = f"{show(before, recruitment.currency)} to {show(cents, recruitment.currency)}"
        audit(study_id=recruitment.study_id, action="budget changed", detail=detail, actor=actor)
        recruitment.nudge()
