"""Prolific as a recruiter: one Prolific study for each recruitment."""

import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from html import escape
from statistics import fmean, stdev

from evalsuite.core.errors import InputError
from surveys.journey import Stage
from surveys.models import Exclusion
from surveys.payments.money import show, to_units
from surveys.recruiters import audience, calls
from surveys.recruiters.base import (
    Account,
    Claim,
    Evidence,
    Exit,
    ListingReport,
    NotRecognised,
    Platform,
    ReadyBonus,
    Report,
)
from surveys.recruiters.calls import Missing, PlatformError, Refused
from surveys.recruiters.models import Listing, Payment, Submission
from surveys.recruiters.prolific import replies, webhooks
from surveys.recruiters.prolific.client import Client

API = "https://api.prolific.com/api/v1"
APP = "https://app.prolific.com"
PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
MINIMUM_HOURLY_CENTS = {"USD": 800, "GBP": 600}
MIN_MESSAGE_CHARACTERS = 100

_ID = re.compile("[0-9a-f]{24}")
_STATES = {
    "RESERVED": Submission.State.WORKING,
    "ACTIVE": Submission.State.WORKING,
    "AWAITING REVIEW": Submission.State.SUBMITTED,
    "APPROVED": Submission.State.APPROVED,
    "REJECTED": Submission.State.REJECTED,
    "RETURNED": Submission.State.RETURNED,
    "SCREENED OUT": Submission.State.RETURNED,
    "TIMED OUT": Submission.State.TIMED_OUT,
    "PARTIALLY APPROVED": Submission.State.SUBMITTED,
}
#: For each kind of code: its type on Prolific, and the reason if it asks for a return.
_CODES = {
    "completed": ("COMPLETED", ""),
    Exclusion.Reason.STOPPED: ("FAILED_ATTENTION_CHECK", ""),
    Stage.DECLINED: ("NO_CONSENT", "You did not consent to take part."),
    Stage.UNQUALIFIED: ("OTHER", "The comprehension check was not passed in two attempts."),
}


class Prolific(Platform):
    title = "Prolific"
    reopens_rejected = True
    asks_for_returns = True
    rejection_categories = ("FAILED_CHECK", "LOW_EFFORT", "TOO_QUICKLY", "NO_DATA", "OTHER")
    rules = (
        "Attention: two failed checks, or one in a study of under 5 minutes.",
        "Speed: only 3 standard deviations or more below the mean time.",
        "Failed comprehension questions or no consent: ask for a return, never reject.",
        "A rejection needs a message of 100 characters, and a study's rejections are capped.",
        "Prolific approves whatever is not reviewed within 21 days.",
    )

    @classmethod
    def configured_endpoint(cls) -> str:
        return calls.endpoint_from_environment("EVALSUITE_PROLIFIC_ENDPOINT", API)

    @cached_property
    def _client(self) -> Client:
        token = self._setting("PROLIFIC_API_TOKEN", "your Prolific API token")
        return Client(self.recruitment.endpoint, token)

    def _setting(self, name: str, meaning: str) -> str:
        if self.recruitment.rehearsal:
            return calls.STAND_IN_CREDENTIAL
        return calls.from_environment(name, meaning=meaning)

    def check_terms(self) -> None:
        recruitment = self.recruitment
        floor = MINIMUM_HOURLY_CENTS[recruitment.currency]
        if recruitment.reward_cents * 60 < floor * recruitment.minutes:
            raise InputError(
                f"Prolific requires at least {show(floor, recruitment.currency)} an hour. "
                "Raise `reward` or `hourly_rate`."
            )

    def account(self) -> Account:
        """Also notes the project and the completion codes, which are stored on publishing."""
        project = self._setting("PROLIFIC_PROJECT_ID", "the id in your Prolific project's address")
        workspace = self._client.get(f"/projects/{project}/", replies.Project).workspace
        codes = {kind: secrets.token_hex(4).upper() for kind in _CODES}
        chosen = {"project": project, "workspace": workspace, "codes": codes}
        self.recruitment.notes = chosen | self.recruitment.notes
        balance = self._client.get(f"/workspaces/{workspace}/balance/", replies.Balance)
        reward = self.recruitment.reward_cents
        one_place = {"reward": reward, "total_available_places": 1}
        cost = self._client.post(
            "/study-cost-calculator/", one_place, replies.StudyCost, harmless=True
        )
        fee = round(cost.total_cost) - reward
        return Account(balance.currency_code, int(balance.available_balance), fee)

    # Raters

    def read_claim(self, params: Mapping[str, str]) -> Claim:
        participant, study, session = (params.get(name, "") for name in PARAMETERS)
        if not all(map(_ID.fullmatch, (participant, study, session))):
            raise NotRecognised
        if not self.recruitment.listings.filter(remote_id=study).exists():
            raise NotRecognised
        return Claim(remote_id=session, worker_id=participant)

    def verify(self, claim: Claim) -> Report | None:
        try:
            found = self._client.get_once(f"/submissions/{claim.remote_id}/", replies.Submission)
        except Refused:
            raise NotRecognised from None
        except PlatformError:
            # Prolific's trouble must not strand a rater. Their work counts once a sync agrees.
            return None
        ours = self.recruitment.listings.filter(remote_id=found.study_id or "").exists()
        if found.participant != claim.worker_id or not ours:
            raise NotRecognised
        return _report(found, found.study_id or "")

    def exit(self, claim: Claim, ending: str) -> Exit:
        codes, endpoint = self.recruitment.notes["codes"], self.recruitment.endpoint
        code = codes.get(ending, codes["completed"])
        site = endpoint.removesuffix("/api/v1") if calls.is_loopback(endpoint) else APP
        return Exit(code=code, url=f"{site}/submissions/complete?cc={code}")

    # The study

    def set_up(self) -> None:
        notes = self.recruitment.notes
        if self.terms.prolific.webhooks and "hook_id" not in notes:
            webhooks.subscribe(self._client, self.recruitment, notes["workspace"])

    def tear_down(self) -> None:
        if self.recruitment.notes.get("hook_id"):
            webhooks.unsubscribe(self._client, self.recruitment)

    def create(self, listing: Listing) -> str:
        recruitment = self.recruitment
        query = "&".join(f"{name}={{{{%{name}%}}}}" for name in PARAMETERS)
        study = {
            "name": self.public_title,
            "internal_name": f"{recruitment.study.name} {listing.token}",
            # Prolific shows it as HTML.
            "description": escape(self.public_description),
            "external_study_url": f"{recruitment.entry_url}?{query}",
            "prolific_id_option": "url_parameters",
            "total_available_places": listing.wanted_places,
            "estimated_completion_time": recruitment.minutes,
            "maximum_allowed_time": recruitment.time_allowed // timedelta(minutes=1),
            "reward": recruitment.reward_cents,
            "completion_codes": list(self._completion_codes()),
            "filters": [*self._filters(), *self.terms.prolific.filters],
            "project": recruitment.notes["project"],
        }
        return self._client.post("/studies/", study, replies.Study).id

    def _completion_codes(self) -> Iterator[dict[str, object]]:
        """None approves by itself: a code can be passed around, and stored answers cannot."""
        for kind, (code_type, reason) in _CODES.items():
            give_back = {"action": "REQUEST_RETURN", "return_reason": reason}
            yield {
                "code": self.recruitment.notes["codes"][kind],
                "code_type": code_type,
                "actions": [give_back if reason else {"action": "MANUALLY_REVIEW"}],
            }

    def _filters(self) -> Iterator[dict[str, object]]:
        terms, notes = self.terms, self.recruitment.notes
        if terms.min_approval_rate:
            span = {"lower": terms.min_approval_rate, "upper": 100}
            yield {"filter_id": "approval_rate", "selected_range": span}
        if terms.min_approved:
            yield {"filter_id": "approval_numbers", "selected_range": {"lower": terms.min_approved}}
        earlier = Listing.objects.filter(recruitment__in=notes["kept_out"])
        published = earlier.exclude(state=Listing.State.DRAFT).values_list("remote_id", flat=True)
        if studies := sorted(published):
            yield {"filter_id": "previous_studies_blocklist", "selected_values": studies}
        if notes["invited"]:
            people = audience.invited(self.recruitment).values_list("worker_id", flat=True)
            yield {"filter_id": "custom_allowlist", "selected_values": sorted(set(people))}

    def find(self, listing: Listing) -> str | None:
        path = f"/projects/{self.recruitment.notes['project']}/studies/"
        studies = self._client.get_all(path, replies.Study)
        return next((s.id for s in studies if listing.token in (s.internal_name or "")), None)

    def read(self, listing: Listing) -> ListingReport:
        study = self._client.get(f"/studies/{listing.remote_id}/", replies.Study)
        places, status = study.total_available_places, _spelled(study.status)
        if status in ("AWAITING REVIEW", "COMPLETED"):
            full = study.places_taken is None or study.places_taken >= places
            return ListingReport(Listing.State.FULL if full else Listing.State.STOPPED, places)
        resting = {"UNPUBLISHED": Listing.State.DRAFT, "PAUSED": Listing.State.PAUSED}
        return ListingReport(resting.get(status, Listing.State.OPEN), places)

    def grow(self, listing: Listing) -> None:
        places = {"total_available_places": listing.wanted_places}
        self._client.write("PATCH", f"/studies/{listing.remote_id}/", places, harmless=True)

    def move(self, listing: Listing) -> None:
        if listing.state == Listing.State.STOPPED:
            raise Refused(
                "The study was stopped on Prolific's site, where only a paused one can be resumed. "
                f"Run `evalsuite crowd stop {self.recruitment.study.name}`, and publish again."
            )
        opening = "PUBLISH" if listing.state == Listing.State.DRAFT else "START"
        closing: dict[str, str] = {Listing.State.PAUSED: "PAUSE", Listing.State.STOPPED: "STOP"}
        action = {"action": closing.get(listing.wanted_state, opening)}
        path = f"/studies/{listing.remote_id}/transition/"
        self._client.write("POST", path, action, harmless=True)

    # Submissions

    def reports(self, listing: Listing) -> Iterator[Report]:
        rows = self._client.get_all(
            "/submissions/", replies.Submission, study=listing.remote_id, ordering="started_at"
        )
        return (_report(row, listing.remote_id) for row in rows)

    def report(self, submission: Submission) -> Report:
        found = self._submission(submission)
        return _report(found, found.study_id or "")

    def _submission(self, submission: Submission) -> replies.Submission:
        return self._client.get(f"/submissions/{submission.remote_id}/", replies.Submission)

    def objection(self, evidence: Evidence, *, message: str, category: str) -> str | None:
        if evidence.ending in (Stage.DECLINED, Stage.UNQUALIFIED):
            return "Prolific allows only a return request here."
        if category not in self.rejection_categories:
            return f"Choose a category from {', '.join(self.rejection_categories)}."
        needed = 2 if self.recruitment.minutes >= 5 else 1
        if category == "FAILED_CHECK" and evidence.checks_failed < needed:
            return f"It takes {needed} failed checks, and they failed {evidence.checks_failed}."
        if category == "TOO_QUICKLY" and not self._too_quick(evidence.seconds):
            return "Their time is not 3 standard deviations below the mean."
        if len(message) < MIN_MESSAGE_CHARACTERS:
            return f"Prolific needs {MIN_MESSAGE_CHARACTERS} characters; this has {len(message)}."
        return None

    def _too_quick(self, seconds: float | None) -> bool:
        times = [t for t in self.recruitment.submissions.values_list("seconds", flat=True) if t]
        return seconds is not None and len(times) > 1 and seconds < fmean(times) - 3 * stdev(times)

    def decide(self, submission: Submission) -> Report:
        path = f"/submissions/{submission.remote_id}/"
        if submission.decision == Submission.Decision.RETURN:
            reasons = {"request_return_reasons": [submission.message]}
            self._client.write("POST", f"{path}request-return/", reasons)
            return self.report(submission)
        if submission.state == Submission.State.REJECTED:
            # Only work that awaits review can be approved. An earlier try may have got it there.
            with suppress(Refused):
                unreject = {"action": "UNREJECT"}
                self._client.write("POST", f"{path}transition/", unreject, harmless=True)
        body = {"action": submission.decision.upper()}
        if submission.decision == Submission.Decision.REJECT:
            body |= {"message": submission.message, "rejection_category": submission.category}
        # Prolific ignores a repeat. Its answer, and not our request, is what we record.
        answer = self._client.post(f"{path}transition/", body, replies.Transition, harmless=True)
        return Report(Claim(submission.remote_id, submission.worker_id), "", _state(answer.status))

    # Bonuses

    def prepare_bonus(self, payment: Payment) -> ReadyBonus:
        submission, cents = payment.submission, payment.amount_cents
        if submission.listing is None:
            raise Missing("Prolific has not shown this submission.")
        request = {
            "study_id": submission.listing.remote_id,
            "csv_bonuses": f"{submission.remote_id},{to_units(cents)}",
        }
        bonus = self._client.post(
            "/submissions/bonus-payments/", request, replies.Bonus, harmless=True
        )
        # Prolific's own guides disagree on the unit, and a slip would pay a hundredfold.
        if round(bonus.amount) != cents:
            raise Refused(
                f"Prolific read {show(cents, payment.currency)} as "
                f"{show(round(bonus.amount), payment.currency)}, so nothing was paid."
            )
        # One that a person marked as paid may show later, and must not pass for this one.
        alike = submission.payments.filter(amount_cents=cents, state=Payment.State.PAID)
        settled = alike.exclude(kind=Payment.Kind.REWARD).count()
        before = max(self.bonuses_shown(payment), settled)
        return ReadyBonus(round(bonus.total_amount) - cents, bonus.id, before)

    def send_bonus(self, payment: Payment) -> bool:
        self._client.write("POST", f"/bulk-bonus-payments/{payment.remote_id}/pay/", {})
        return False

    def bonuses_shown(self, payment: Payment) -> int:
        amounts = self._submission(payment.submission).bonus_payments
        return sum(round(amount) == payment.amount_cents for amount in amounts)

    def bonus_cents(self, submission: Submission) -> int:
        return round(sum(self._submission(submission).bonus_payments))


def _spelled(status: str) -> str:
    return re.sub("[_-]", " ", status.upper())


def _state(status: str) -> Submission.State:
    """A status that we do not know is no outcome."""
    return _STATES.get(_spelled(status), Submission.State.WORKING)


def _report(found: replies.Submission, study_id: str) -> Report:
    seconds = None
    if found.started_at and found.completed_at:
        seconds = (found.completed_at - found.started_at).total_seconds()
    claim = Claim(found.id, found.participant)
    partly = _spelled(found.status) == "PARTIALLY APPROVED"
    doubt = "Partly approved on Prolific's site, for an amount not in the ledger." if partly else ""
    asked = bool(found.return_requested)
    return Report(claim, study_id, _state(found.status), seconds, asked, doubt)
