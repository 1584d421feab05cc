"""The requester's operations, with MTurk's documented limits, states, paging and errors."""

import json
import re
import string
from abc import ABC
from collections.abc import Sequence
from decimal import Decimal
from xml.etree import ElementTree

from surveys.payments.money import to_cents, to_units
from surveys.recruiters.calls import STAND_IN_CREDENTIAL, is_loopback
from surveys.recruiters.mturk import qualifications
from surveys.recruiters.mturk.recruiter import QUESTION_SCHEMA
from surveys.recruiters.mturk.stand_in import model
from surveys.recruiters.mturk.stand_in.market import (
    DAY,
    Assignment,
    Hit,
    Json,
    QualificationType,
    fee_on,
    now,
)
from surveys.recruiters.stand_in import Denied, Reply, Request, StandIn
from surveys.spec.recruiting import Recruiting

ID_ALPHABET = string.ascii_uppercase + string.digits
_LONGEST = {"Title": 128, "Description": 2000, "Keywords": 1000, "RequesterAnnotation": 255}
_MASTERS = (qualifications.MASTERS, qualifications.SANDBOX_MASTERS)
_SYSTEM_TYPES = (
    *_MASTERS,
    qualifications.APPROVAL_RATE,
    qualifications.HITS_APPROVED,
    qualifications.LOCALE,
    qualifications.ADULT,
)


def _reply(status: int, document: Json) -> Reply:
    return Reply.json(status, document, Content_Type="application/x-amz-json-1.1")


def _require(condition: object, code: str, message: str) -> None:
    if not condition:
        error = {"Message": message, "TurkErrorCode": f"AWS.MechanicalTurk.{code}"}
        raise Denied(_reply(400, {"__type": "RequestError"} | error))


class RequesterApi(StandIn, ABC):
    def __init__(self) -> None:
        super().__init__()
        #: A page may hold fewer results than were asked for, and the first may hold none.
        self.longest_page, self.empty_first_page = 100, False
        self.fee_percent = Decimal(20)
        self.hits: dict[str, Hit] = {}
        #: Those that have been submitted, and the latest to have been accepted under each id.
        self.assignments: dict[str, Assignment] = {}
        self.accepted: dict[str, Assignment] = {}
        self.bonuses: list[Json] = []
        self.types: dict[str, QualificationType] = {}
        self._tokens: dict[str, tuple[float, str]] = {}
        self._expiries: set[tuple[str, float]] = set()

    def take_terms(self, terms: Recruiting) -> None:
        if terms.fee_percent is not None:
            self.fee_percent = terms.fee_percent

    def operation(self, request: Request) -> str | None:
        return request.headers.get("x-amz-target", "").partition(".")[2] or None

    def trouble(self, *, throttled: bool) -> Reply:
        if throttled:
            return _reply(400, {"__type": "ThrottlingException", "Message": "Rate exceeded"})
        return _reply(500, {"__type": "ServiceFault", "Message": "Try again."})

    def answer(self, operation: str, request: Request) -> Reply:
        if f"Credential={STAND_IN_CREDENTIAL}/" not in request.headers.get("authorization", ""):
            return _reply(400, {"__type": "UnrecognizedClientException", "Message": "Unknown key."})
        action = getattr(self, "_" + re.sub("(?<=[a-z])(?=[A-Z])", "_", operation).lower(), None)
        if action is None or operation not in model.service().operation_names:
            return _reply(400, {"__type": "UnknownOperationException", "Message": operation})
        shapes, asked = model.service().operation_model(operation), json.loads(request.body)
        assert shapes.input_shape and shapes.output_shape
        if faults := list(model.violations(asked, shapes.input_shape)):
            return _reply(400, {"__type": "ValidationException", "Message": "; ".join(faults)})
        result = action(asked) or {}
        if faults := list(model.violations(result, shapes.output_shape)):
            raise RuntimeError(f"The stand-in's reply breaks the service model: {faults}")
        return _reply(200, result)

    def pass_time(self) -> None:
        """Old HITs are disposed of too."""
        moment = now()
        for hit in list(self.hits.values()):
            for work in list(hit.assignments):
                deadline = work.accepted_at + hit.request["AssignmentDurationInSeconds"]
                if work.status == "Accepted" and deadline < moment:
                    hit.abandon(work)
                elif work.status == "Submitted" and work.submitted_at + hit.approval_delay < moment:
                    self._pay_reward(work)
            if hit.expires_at + 120 * DAY < moment:
                del self.hits[hit.id]

    # Helpers

    def _shown(self, moment: float) -> bool:
        return moment + self.lag_seconds <= now()

    def _hit(self, asked: Json) -> Hit:
        hit = self.hits.get(asked["HITId"])
        _require(hit and self._shown(hit.created_at), "HITDoesNotExist", "The HIT does not exist.")
        return self.hits[asked["HITId"]]

    def _assignment(self, asked: Json, *, needs_hit: bool = True) -> Assignment:
        work = self.assignments.get(asked["AssignmentId"])
        shown = work and self._shown(work.submitted_at)
        _require(shown, "AssignmentDoesNotExist", "The assignment does not exist.")
        work = self.assignments[asked["AssignmentId"]]
        if needs_hit:
            self._hit({"HITId": work.hit.id})
        return work

    def _page(self, asked: Json, key: str, rows: Sequence[Json]) -> Json:
        if self.empty_first_page and "NextToken" not in asked:
            return {key: [], "NumResults": 0, "NextToken": "0"}
        start = int(asked.get("NextToken", 0))
        page = rows[start : start + min(asked.get("MaxResults", 10), self.longest_page)]
        # As on MTurk, the last page with results still has a token.
        more = {"NextToken": str(start + len(page))} if page else {}
        return {key: list(page), "NumResults": len(page)} | more

    def _check_token(self, asked: Json, code: str) -> None:
        used_at, made = self._tokens.get(asked.get("UniqueRequestToken", ""), (0, ""))
        _require(used_at + DAY < now(), code, f"This token has been used already, for {made}.")

    def _use_token(self, asked: Json, made: str = "") -> None:
        if token := asked.get("UniqueRequestToken"):
            self._tokens[token] = now(), made or f"request {self.new_id(string.hexdigits, 16)}"

    def _afford(self, cents: int) -> None:
        _require(cents <= self.available_cents, "InsufficientFunds", "The balance is too low.")

    @property
    def available_cents(self) -> int:
        return self.funds_cents - sum(hit.held_cents for hit in self.hits.values())

    def _pay_reward(self, work: Assignment) -> None:
        work.status = "Approved"
        self.transfer(work.id, "reward", work.hit.reward_cents, work.hit.fee_cents)

    # HITs

    def _get_account_balance(self, asked: Json) -> Json:
        return {"AvailableBalance": to_units(self.available_cents)}

    def _create_hit(self, asked: Json) -> Json:
        self._check_token(asked, "HitAlreadyExists")
        required = [r["QualificationTypeId"] for r in asked.get("QualificationRequirements", [])]
        places, reward = asked.get("MaxAssignments", 1), to_cents(asked["Reward"])
        within = {key: len(asked.get(key, "")) <= most for key, most in _LONGEST.items()} | {
            "Question": len(asked.get("Question", "").encode()) <= 65_535,
            "LifetimeInSeconds": 30 <= asked["LifetimeInSeconds"] <= 365 * DAY,
            "AssignmentDuration": 30 <= asked["AssignmentDurationInSeconds"] <= 365 * DAY,
            "AutoApprovalDelay": 0 <= asked.get("AutoApprovalDelayInSeconds", 0) <= 30 * DAY,
            "QualificationRequirements": len(required) <= 10,
            "MaxAssignments": places >= 1,
        }
        for key, fits in within.items():
            _require(fits, "InvalidParameterValue", f"{key} is out of range.")
        for type_id in required:
            known = type_id in self.types or type_id in _SYSTEM_TYPES
            _require(known, "QualificationTypeDoesNotExist", f"There is no type {type_id}.")
        url = _external_url(asked.get("Question", ""))
        fee = max(1, fee_on(reward, self.fee_percent + (20 if places >= 10 else 0)))
        fee += fee_on(reward, 5) if set(required) & set(_MASTERS) else 0
        self._afford(places * (reward + fee))
        expiry = now() + asked["LifetimeInSeconds"]
        hit = Hit(self.new_id(ID_ALPHABET, 30), asked, url, reward, fee, places, now(), expiry)
        self.hits[hit.id] = hit
        self._use_token(asked, hit.id)
        return {"HIT": hit.to_json()}

    def _get_hit(self, asked: Json) -> Json:
        return {"HIT": self._hit(asked).to_json()}

    def _list_hits(self, asked: Json) -> Json:
        shown = [hit.to_json() for hit in self.hits.values() if self._shown(hit.created_at)]
        return self._page(asked, "HITs", shown)

    def _create_additional_assignments_for_hit(self, asked: Json) -> None:
        self._check_token(asked, "DuplicateCall")
        hit, more = self._hit(asked), asked["NumberOfAdditionalAssignments"]
        allowed = more >= 1 and (hit.places >= 10 or hit.places + more < 10)
        _require(allowed, "InvalidMaximumAssignmentsIncrease", "A HIT under 10 cannot reach 10.")
        self._afford(more * (hit.reward_cents + hit.fee_cents))
        hit.places += more
        self._use_token(asked)

    def _update_expiration_for_hit(self, asked: Json) -> None:
        hit = self._hit(asked)
        repeated = (hit.id, asked["ExpireAt"]) in self._expiries
        _require(not repeated, "DuplicateCall", "This request has already been processed.")
        self._expiries.add((hit.id, asked["ExpireAt"]))
        hit.expires_at = max(asked["ExpireAt"], now() - 1)

    def _delete_hit(self, asked: Json) -> None:
        hit = self._hit(asked)
        done = hit.status == "Reviewable" and not hit.count("Submitted")
        _require(done, "InvalidHITState", "The HIT must be Reviewable, with all work decided.")
        del self.hits[hit.id]

    # Assignments

    def _list_assignments_for_hit(self, asked: Json) -> Json:
        statuses = asked.get("AssignmentStatuses", ["Submitted", "Approved", "Rejected"])
        listed = sorted(self._hit(asked).assignments, key=lambda work: work.submitted_at)
        shown = [
            w.to_json() for w in listed if w.status in statuses and self._shown(w.submitted_at)
        ]
        return self._page(asked, "Assignments", shown)

    def _get_assignment(self, asked: Json) -> Json:
        work = self._assignment(asked)
        return {"Assignment": work.to_json(), "HIT": work.hit.to_json()}

    def _approve_assignment(self, asked: Json) -> None:
        work = self._assignment(asked)
        reversible = asked.get("OverrideRejection") and now() < work.submitted_at + 30 * DAY
        allowed = work.status == "Submitted" or (work.status == "Rejected" and reversible)
        _require(allowed, "InvalidAssignmentState", f"The assignment is {work.status}.")
        self._pay_reward(work)

    def _reject_assignment(self, asked: Json) -> None:
        work, feedback = self._assignment(asked), asked["RequesterFeedback"]
        plain = re.fullmatch("[\t\r\n -\U0010ffff]{1,1024}", feedback)
        _require(plain, "InvalidParameterValue", "RequesterFeedback is not valid.")
        _require(work.status == "Submitted", "InvalidAssignmentState", f"It is {work.status}.")
        work.status, work.feedback = "Rejected", feedback

    def _send_bonus(self, asked: Json) -> None:
        self._check_token(asked, "DuplicateCall")
        work, cents = self._assignment(asked, needs_hit=False), to_cents(asked["BonusAmount"])
        theirs = work.worker == asked["WorkerId"] and now() < work.submitted_at + 182 * DAY
        _require(theirs and cents, "InvalidParameterValue", "This worker cannot have this bonus.")
        fee = max(1, fee_on(cents, self.fee_percent))
        self._afford(cents + fee)
        self.transfer(work.id, "bonus", cents, fee)
        shown = ("WorkerId", "AssignmentId", "BonusAmount", "Reason")
        self.bonuses.append({key: asked[key] for key in shown} | {"GrantTime": now()})
        self._use_token(asked)

    def _list_bonus_payments(self, asked: Json) -> Json:
        one = ("HITId" in asked) != ("AssignmentId" in asked)
        _require(one, "InvalidParameterValue", "Give either HITId or AssignmentId.")
        wanted = (
            {work.id for work in self._hit(asked).assignments}
            if "HITId" in asked
            else {asked["AssignmentId"]}
        )
        rows = [
            b for b in self.bonuses if b["AssignmentId"] in wanted and self._shown(b["GrantTime"])
        ]
        return self._page(asked, "BonusPayments", rows)

    # Qualifications

    def _create_qualification_type(self, asked: Json) -> Json:
        taken = any(known.name == asked["Name"] for known in self.types.values())
        _require(not taken, "QualificationTypeAlreadyExists", "That name is taken.")
        made = QualificationType(self.new_id(ID_ALPHABET, 30), asked["Name"])
        self.types[made.id] = made
        return {"QualificationType": made.to_json()}

    def _list_qualification_types(self, asked: Json) -> Json:
        found = [t.to_json() for t in self.types.values() if asked.get("Query", "") in t.name]
        return self._page(asked, "QualificationTypes", found)

    def _associate_qualification_with_worker(self, asked: Json) -> None:
        known = asked["QualificationTypeId"] in self.types
        _require(known, "QualificationTypeDoesNotExist", "There is no such type.")
        self.types[asked["QualificationTypeId"]].holders.add(asked["WorkerId"])


def _external_url(question: str) -> str:
    """MTurk requires HTTPS. A rehearsal's pages are on loopback, so that is let through."""
    try:
        root = ElementTree.fromstring(question)
    except ElementTree.ParseError:
        root = ElementTree.Element("invalid")
    url, height = (
        root.findtext(f"{{{QUESTION_SCHEMA}}}{tag}") for tag in ("ExternalURL", "FrameHeight")
    )
    valid = (
        url and height and height.isdecimal() and (url.startswith("https://") or is_loopback(url))
    )
    _require(valid, "XMLParseError", "The question is not a valid ExternalQuestion.")
    return url or ""
