"""MTurk as a recruiter: ExternalQuestion HITs that all show the recruitment's entry page."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, NotRequired, TypedDict, TypeVar
from urllib.parse import urlsplit
from xml.sax.saxutils import escape

from django.utils import timezone

from evalsuite.core.errors import InputError
from surveys.journey import Stage
from surveys.payments.cost import list_fee
from surveys.payments.money import to_cents, to_units
from surveys.recruiters import calls
from surveys.recruiters.base import (
    Account,
    Claim,
    Evidence,
    Exit,
    ListingReport,
    NotRecognised,
    Platform,
    Preview,
    ReadyBonus,
    Report,
)
from surveys.recruiters.calls import Refused
from surveys.recruiters.models import Listing, Payment, Submission
from surveys.recruiters.mturk import qualifications
from surveys.recruiters.mturk.client import Client, Credentials

if TYPE_CHECKING:
    from mypy_boto3_mturk import MTurkClient
    from mypy_boto3_mturk.type_defs import AssignmentTypeDef, BonusPaymentTypeDef

Page = TypeVar("Page", bound=Mapping[str, object])

PRODUCTION = "https://mturk-requester.us-east-1.amazonaws.com"
QUESTION_SCHEMA = (
    "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2006-07-14/"
    "ExternalQuestion.xsd"
)
PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
CLOSURE = (
    "Amazon's documentation says that Mechanical Turk closed for good on 2026-09-30, so expect "
    "this endpoint to refuse. Use Prolific for a new study."
)
MAX_FEEDBACK_CHARACTERS = 1024

_STATES = {
    "Submitted": Submission.State.SUBMITTED,
    "Approved": Submission.State.APPROVED,
    "Rejected": Submission.State.REJECTED,
}


class Paging(TypedDict):
    MaxResults: int
    NextToken: NotRequired[str]


class MTurk(Platform):
    title = "MTurk"
    # A HIT made with under ten assignments can never reach ten, and at ten the fee doubles.
    max_places = 9
    reopens_rejected = False
    deletes_listings = True
    # Tokens last 24 hours.
    bonus_repeat_window = timedelta(hours=23)
    rules = (
        "A rejection withholds pay, and lowers the approval rate that a worker's income rests on.",
        "It needs feedback of up to 1,024 characters.",
        "It can be reversed for 30 days from submission, while the HIT exists. Approval is final.",
        "MTurk approves whatever is not reviewed within 30 days.",
    )

    @classmethod
    def configured_endpoint(cls) -> str:
        return calls.endpoint_from_environment("EVALSUITE_MTURK_ENDPOINT", PRODUCTION)

    @property
    def _at_amazon(self) -> bool:
        host = urlsplit(self.recruitment.endpoint).hostname or ""
        return host.endswith((".amazonaws.com", ".api.aws"))

    def notices(self) -> list[str]:
        return [CLOSURE, *super().notices()] if self._at_amazon else super().notices()

    @cached_property
    def _client(self) -> Client:
        credentials = (
            Credentials() if self.recruitment.rehearsal else Credentials.from_environment()
        )
        return Client(self.recruitment.endpoint, credentials)

    def check_terms(self) -> None:
        if len(self.public_title) > 128:
            raise InputError("MTurk takes a `title` of at most 128 characters. Shorten it.")
        if len(list(qualifications.requirements(self.recruitment))) > 10:
            raise InputError("MTurk takes ten qualifications, ours included. Remove some.")

    def account(self) -> Account:
        balance = self._client.read(lambda mturk: mturk.get_account_balance())["AvailableBalance"]
        return Account(
            "USD", to_cents(balance), list_fee(self.recruitment.reward_cents, self.terms)
        )

    # Raters

    def read_claim(self, params: Mapping[str, str]) -> Claim:
        assignment, worker = params.get("assignmentId", ""), params.get("workerId", "")
        if assignment == PREVIEW:
            raise Preview
        if not (
            re.fullmatch("[A-Z0-9]{1,64}", assignment) and re.fullmatch("A[A-Z0-9]{1,63}", worker)
        ):
            raise NotRecognised
        return Claim(remote_id=assignment, worker_id=worker)

    def exit(self, claim: Claim, ending: str) -> Exit:
        if ending == Stage.DECLINED:
            return Exit(give_back=True)
        # MTurk wants one field beside the id.
        fields = {"assignmentId": claim.remote_id, "done": "1"}
        return Exit(url=f"{self._worker_site}/mturk/externalSubmit", fields=fields)

    @property
    def _worker_site(self) -> str:
        """Follows from our endpoint. `turkSubmitTo` is a visitor's to edit, and is never read."""
        endpoint = urlsplit(self.recruitment.endpoint)
        if not self._at_amazon:
            return f"{endpoint.scheme}://{endpoint.netloc}"
        return f"https://{'workersandbox' if 'sandbox' in endpoint.netloc else 'www'}.mturk.com"

    # HITs

    def set_up(self) -> None:
        qualifications.grant_all(self._client, self.recruitment)

    def tear_down(self) -> None:
        """The qualification types stay: deleting one deletes the HIT types that use it."""

    def create(self, listing: Listing) -> str:
        recruitment = self.recruitment
        question = (
            f'<ExternalQuestion xmlns="{QUESTION_SCHEMA}">'
            f"<ExternalURL>{escape(recruitment.entry_url)}</ExternalURL>"
            "<FrameHeight>0</FrameHeight></ExternalQuestion>"
        )
        try:
            made = self._client.write(
                lambda mturk: mturk.create_hit(
                    Title=self.public_title,
                    Description=self.public_description,
                    Keywords=self.terms.mturk.keywords,
                    Reward=to_units(recruitment.reward_cents),
                    MaxAssignments=listing.wanted_places,
                    LifetimeInSeconds=int(self._lifetime.total_seconds()),
                    AssignmentDurationInSeconds=int(recruitment.time_allowed.total_seconds()),
                    Question=question,
                    QualificationRequirements=list(qualifications.requirements(recruitment)),
                    RequesterAnnotation=listing.token,
                    UniqueRequestToken=listing.token,
                )
            )
        except Refused as refusal:
            if named := re.search(r"HitAlreadyExists.*?\b([A-Z0-9]{20,64})\b", str(refusal)):
                return named[1]
            raise
        return made["HIT"]["HITId"]

    @property
    def _lifetime(self) -> timedelta:
        return timedelta(days=self.terms.mturk.lifetime_days)

    def _pages(self, request: Callable[["MTurkClient", Paging], Page]) -> Iterator[Page]:
        """Each page is retried by itself. An empty page is not the end: a missing token is."""
        paging: Paging = {"MaxResults": 100}
        while True:
            page = self._client.read(lambda mturk: request(mturk, paging))
            yield page
            if not page.get("NextToken"):
                return
            paging["NextToken"] = str(page["NextToken"])

    def find(self, listing: Listing) -> str | None:
        for page in self._pages(lambda mturk, paging: mturk.list_hits(**paging)):
            for hit in page["HITs"]:
                if hit.get("RequesterAnnotation") == listing.token:
                    return hit["HITId"]
        return None

    def read(self, listing: Listing) -> ListingReport:
        hit = self._client.read(lambda mturk: mturk.get_hit(HITId=listing.remote_id))["HIT"]
        if hit["HITStatus"] == "Disposed":
            state = Listing.State.DELETED
        elif hit["Expiration"] <= timezone.now():
            resumable = listing.wanted_state in (Listing.State.OPEN, Listing.State.PAUSED)
            state = Listing.State.PAUSED if resumable else Listing.State.STOPPED
        elif hit["HITStatus"] in ("Reviewable", "Reviewing"):
            state = Listing.State.FULL
        else:
            state = Listing.State.OPEN
        places = hit["MaxAssignments"]
        unfinished = hit.get("NumberOfAssignmentsAvailable", 0) + hit.get(
            "NumberOfAssignmentsPending", 0
        )
        return ListingReport(state, places, has_submissions=unfinished != places)

    def grow(self, listing: Listing) -> None:
        try:
            self._client.write(
                lambda mturk: mturk.create_additional_assignments_for_hit(
                    HITId=listing.remote_id,
                    NumberOfAdditionalAssignments=listing.wanted_places - listing.places,
                    UniqueRequestToken=f"{listing.token}-{listing.wanted_places}",
                )
            )
        except Refused:
            # A repeat is an error, whose wording is not documented. The HIT itself tells.
            if self.read(listing).places < listing.wanted_places:
                raise

    def move(self, listing: Listing) -> None:
        if listing.wanted_state == Listing.State.DELETED:
            self._client.write(lambda mturk: mturk.delete_hit(HITId=listing.remote_id))
            return
        opening = listing.wanted_state == Listing.State.OPEN
        moment = timezone.now() + (self._lifetime if opening else -timedelta(days=1))
        try:
            self._client.read(
                lambda mturk: mturk.update_expiration_for_hit(
                    HITId=listing.remote_id, ExpireAt=moment
                )
            )
        except Refused as refusal:
            if not re.search("already (been )?processed", str(refusal)):
                raise

    # Assignments

    def reports(self, listing: Listing) -> Iterator[Report]:
        for page in self._pages(
            lambda mturk, paging: mturk.list_assignments_for_hit(HITId=listing.remote_id, **paging)
        ):
            yield from map(_report, page["Assignments"])

    def report(self, submission: Submission) -> Report:
        found = self._client.read(
            lambda mturk: mturk.get_assignment(AssignmentId=submission.remote_id)
        )
        return _report(found["Assignment"])

    def objection(self, evidence: Evidence, *, message: str, category: str) -> str | None:
        if len(message) > MAX_FEEDBACK_CHARACTERS or re.search("[\0-\b\v\f\x0e-\x1f]", message):
            return f"MTurk takes {MAX_FEEDBACK_CHARACTERS:,} characters of plain text at most."
        return None

    def decide(self, submission: Submission) -> Report:
        """A repeat changes nothing, and is refused: the caller then reads the assignment."""
        assignment, claim = submission.remote_id, Claim(submission.remote_id, submission.worker_id)
        if submission.decision == Submission.Decision.REJECT:
            self._client.read(
                lambda mturk: mturk.reject_assignment(
                    AssignmentId=assignment, RequesterFeedback=submission.message
                )
            )
            return Report(claim, "", Submission.State.REJECTED)
        self._client.read(
            lambda mturk: mturk.approve_assignment(
                AssignmentId=assignment,
                OverrideRejection=submission.state == Submission.State.REJECTED,
            )
        )
        return Report(claim, "", Submission.State.APPROVED)

    # Bonuses

    def prepare_bonus(self, payment: Payment) -> ReadyBonus:
        return ReadyBonus(list_fee(payment.amount_cents, self.terms, bonus=True))

    def send_bonus(self, payment: Payment) -> bool:
        submission = payment.submission
        self._client.write(
            lambda mturk: mturk.send_bonus(
                WorkerId=submission.worker_id,
                AssignmentId=submission.remote_id,
                BonusAmount=to_units(payment.amount_cents),
                Reason=f"{payment.reason} {_reference(payment)}",
                UniqueRequestToken=payment.token,
            )
        )
        return True

    def bonuses_shown(self, payment: Payment) -> int:
        bonuses = self._bonuses(payment.submission)
        return sum(_reference(payment) in bonus.get("Reason", "") for bonus in bonuses)

    def bonus_cents(self, submission: Submission) -> int:
        return sum(to_cents(bonus["BonusAmount"]) for bonus in self._bonuses(submission))

    def _bonuses(self, submission: Submission) -> Iterator["BonusPaymentTypeDef"]:
        assignment = submission.remote_id
        for page in self._pages(
            lambda mturk, paging: mturk.list_bonus_payments(AssignmentId=assignment, **paging)
        ):
            yield from page["BonusPayments"]


def _reference(payment: Payment) -> str:
    """MTurk's list of bonuses has no tokens, so the reason carries the start of ours."""
    return f"(ref. {payment.token[:8]})"


def _report(assignment: "AssignmentTypeDef") -> Report:
    return Report(
        Claim(assignment["AssignmentId"], assignment["WorkerId"]),
        assignment["HITId"],
        _STATES[assignment["AssignmentStatus"]],
        (assignment["SubmitTime"] - assignment["AcceptTime"]).total_seconds(),
    )
