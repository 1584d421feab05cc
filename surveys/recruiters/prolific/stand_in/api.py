"""The researcher's API, with Prolific's documented limits, states, paging and errors."""

import json
import re
from abc import ABC
from collections.abc import Callable, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import TypeVar

from django.utils import timezone
from pydantic import ValidationError

from surveys.recruiters.calls import STAND_IN_CREDENTIAL
from surveys.recruiters.prolific.stand_in.market import Json, NewStudy, Study, Submission
from surveys.recruiters.stand_in import Denied, Reply, Request, StandIn
from surveys.spec.recruiting import Recruiting

T = TypeVar("T")

PREFIX = "/api/v1"
HEX = "0123456789abcdef"
WORKSPACE = "0" * 24
_MOVES = {
    "PUBLISH": (("UNPUBLISHED",), "ACTIVE"),
    "PAUSE": (("ACTIVE",), "PAUSED"),
    "START": (("PAUSED",), "ACTIVE"),
    "STOP": (("ACTIVE", "PAUSED"), "STOPPED"),
}
#: For each action on a submission: the status that it needs, and the one that it leaves.
_DECISIONS = {
    "APPROVE": ("AWAITING REVIEW", "APPROVED"),
    "REJECT": ("AWAITING REVIEW", "REJECTED"),
    "UNREJECT": ("REJECTED", "AWAITING REVIEW"),
}
_CATEGORIES = ("FAILED_CHECK", "LOW_EFFORT", "TOO_QUICKLY", "NO_DATA", "OTHER")
#: Each operation's method and path. `*` is an id.
_ROUTES = {
    "get_project": "GET /projects/*/",
    "list_studies": "GET /projects/*/studies/",
    "get_balance": "GET /workspaces/*/balance/",
    "get_cost": "POST /study-cost-calculator/",
    "create_study": "POST /studies/",
    "get_study": "GET /studies/*/",
    "change_study": "PATCH /studies/*/",
    "move_study": "POST /studies/*/transition/",
    "list_submissions": "GET /submissions/",
    "get_submission": "GET /submissions/*/",
    "move_submission": "POST /submissions/*/transition/",
    "request_return": "POST /submissions/*/request-return/",
    "create_bonus": "POST /submissions/bonus-payments/",
    "pay_bonus": "POST /bulk-bonus-payments/*/pay/",
    "list_secrets": "GET /hooks/secrets/",
    "create_secret": "POST /hooks/secrets/",
    "create_hook": "POST /hooks/subscriptions/",
    "confirm_hook": "POST /hooks/subscriptions/*/",
    "delete_hook": "DELETE /hooks/subscriptions/*/",
}
_PATTERNS = {name: re.compile(route.replace("*", "([^/]+)")) for name, route in _ROUTES.items()}


def _error(status: int, detail: object) -> Reply:
    title = "Not found." if status == 404 else "There was an error in the request."
    body = {"status": status, "error_code": 140000 + status, "title": title, "detail": detail}
    return Reply.json(status, {"error": body})


def _require(condition: object, detail: str, status: int = 400) -> None:
    if not condition:
        raise Denied(_error(status, detail))


class ResearcherApi(StandIn, ABC):
    def __init__(self) -> None:
        super().__init__()
        self.currency, self.fee_per_mille = "USD", 428
        self.longest_page = 100
        #: What one unit in `csv_bonuses` is worth. One of Prolific's guides has it as 1.
        self.cents_per_bonus_unit = 100
        self.studies: dict[str, Study] = {}
        self.submissions: dict[str, Submission] = {}
        self.hooks: dict[str, Json] = {}
        self.hook_secret = ""
        #: The submissions whose change of status has yet to be delivered to the hooks.
        self.events: list[str] = []
        self._bulks: dict[str, list[tuple[Submission, int]]] = {}

    @property
    def endpoint(self) -> str:
        return self.url + PREFIX

    def take_terms(self, terms: Recruiting) -> None:
        self.currency = terms.currency
        self.fee_per_mille = 333 if terms.prolific.academic else 428
        if terms.fee_percent is not None:
            self.fee_per_mille = int(terms.fee_percent * 10)

    def operation(self, request: Request) -> str | None:
        if not request.path.startswith(PREFIX):
            return None
        line = _line(request)
        return next((name for name, route in _PATTERNS.items() if route.fullmatch(line)), "unknown")

    def trouble(self, *, throttled: bool) -> Reply:
        return _error(429, "Request was throttled.") if throttled else Reply(502, b"Bad Gateway")

    def answer(self, operation: str, request: Request) -> Reply:
        known = request.headers.get("authorization") == f"Token {STAND_IN_CREDENTIAL}"
        _require(known, "Invalid token.", 401)
        _require(operation in _PATTERNS, "There is no such endpoint.", 404)
        [ids] = [found.groups() for found in _PATTERNS[operation].finditer(_line(request))]
        asked = json.loads(request.body) if request.body else dict(request.query)
        action: Callable[..., Json | Reply] = getattr(self, f"_{operation}")
        result = action(asked, *ids)
        return result if isinstance(result, Reply) else Reply.json(200, result)

    def pass_time(self) -> None:
        now = timezone.now()
        for work in self.submissions.values():
            allowed = timedelta(minutes=work.study.terms.maximum_allowed_time)
            if work.status == "ACTIVE" and work.started_at + allowed < now:
                self.set_status(work, "TIMED-OUT")
            elif work.status == "AWAITING REVIEW" and work.started_at + timedelta(days=21) < now:
                self.set_status(work, "APPROVED")

    def set_status(self, work: Submission, status: str) -> None:
        work.study.statuses[work.status] -= 1
        work.study.statuses[status] += 1
        work.status = status
        self.events.append(work.id)
        if status == "APPROVED":
            reward = work.study.terms.reward
            self.transfer(work.id, "reward", reward, self._fee(reward))

    # Helpers

    def _fee(self, cents: int) -> int:
        return (cents * self.fee_per_mille + 500) // 1000

    @property
    def available_cents(self) -> int:
        return self.funds_cents - sum(
            (study.vacant + study.count("ACTIVE", "AWAITING REVIEW"))
            * (study.terms.reward + self._fee(study.terms.reward))
            for study in self.studies.values()
        )

    def _afford(self, cents: int, times: int = 1) -> None:
        _require(times * (cents + self._fee(cents)) <= self.available_cents, "Insufficient funds.")

    def _study(self, study_id: str) -> Study:
        _require(study_id in self.studies, "There is no such study.", 404)
        return self.studies[study_id]

    def _submission(self, submission_id: str) -> Submission:
        _require(submission_id in self.submissions, "There is no such submission.", 404)
        return self.submissions[submission_id]

    def _page(self, asked: Json, rows: Sequence[T], to_json: Callable[[T], Json]) -> Json:
        number, size = (
            int(asked.get("page", 1)),
            min(int(asked.get("page_size", 20)), self.longest_page),
        )
        _require(number == 1 or (number - 1) * size < len(rows), "Invalid page.", 404)
        following = f"{self.endpoint}/?page={number + 1}" if number * size < len(rows) else None
        return {
            "results": [to_json(row) for row in rows[(number - 1) * size : number * size]],
            "_links": {"next": {"href": following}},
            "meta": {"count": len(rows)},
        }

    # The account

    def _get_project(self, asked: Json, project_id: str) -> Json:
        return {"id": project_id, "workspace": WORKSPACE}

    def _get_balance(self, asked: Json, workspace_id: str) -> Json:
        return {
            "currency_code": self.currency,
            "total_balance": self.funds_cents,
            "available_balance": self.available_cents,
        }

    def _get_cost(self, asked: Json) -> Json:
        one_place = asked["reward"] + self._fee(asked["reward"])
        return {"total_cost": one_place * asked["total_available_places"]}

    # Studies

    def _create_study(self, asked: Json) -> Reply:
        try:
            terms = NewStudy.model_validate(asked)
        except ValidationError as error:
            return _error(400, {".".join(map(str, e["loc"])): [e["msg"]] for e in error.errors()})
        floor = 600 if self.currency == "GBP" else 800
        _require(terms.reward * 60 >= floor * terms.estimated_completion_time, "Reward too low.")
        study = Study(self.new_id(HEX, 24), terms)
        self.studies[study.id] = study
        return Reply.json(201, study.to_json())

    def _list_studies(self, asked: Json, project_id: str) -> Json:
        rows = [study for study in self.studies.values() if study.terms.project == project_id]
        return self._page(asked, rows, Study.to_json)

    def _get_study(self, asked: Json, study_id: str) -> Json:
        return self._study(study_id).to_json()

    def _change_study(self, asked: Json, study_id: str) -> Json:
        study = self._study(study_id)
        _require(set(asked) == {"total_available_places"}, "Only the places can be changed.")
        more = asked["total_available_places"] - study.terms.total_available_places
        if study.switch != "UNPUBLISHED":
            _require(more >= 0, "The places can only be increased.")
            self._afford(study.terms.reward, more)
        study.terms.total_available_places += more
        if more and study.switch == "STOPPED":
            study.switch = "ACTIVE"
        return study.to_json()

    def _move_study(self, asked: Json, study_id: str) -> Json:
        study = self._study(study_id)
        allowed, switch = _MOVES.get(asked.get("action", ""), ((), ""))
        _require(study.status in allowed, f"The study is {study.status}.")
        if study.switch == "UNPUBLISHED":
            self._afford(study.terms.reward, study.terms.total_available_places)
        study.switch = switch
        return study.to_json()

    # Submissions

    def _list_submissions(self, asked: Json) -> Json:
        return self._page(
            asked, list(self._study(asked["study"]).submissions.values()), Submission.as_row
        )

    def _get_submission(self, asked: Json, submission_id: str) -> Json:
        return self._submission(submission_id).in_full()

    def _move_submission(self, asked: Json, submission_id: str) -> Json:
        work = self._submission(submission_id)
        needed, status = _DECISIONS.get(asked.get("action", ""), ("", ""))
        _require(status, "Unknown action.")
        if status == "REJECTED":
            _require(len(asked.get("message", "")) >= 100, "The message needs 100 characters.")
            _require(asked.get("rejection_category") in _CATEGORIES, "Unknown category.")
        if work.status != status:
            _require(work.status == needed, f"The submission is {work.status}.")
            self.set_status(work, status)
        return {"id": work.id, "status": work.status, "participant": work.participant}

    def _request_return(self, asked: Json, submission_id: str) -> Json:
        work = self._submission(submission_id)
        _require(asked.get("request_return_reasons"), "Give a reason.")
        _require(work.status in ("ACTIVE", "AWAITING REVIEW"), f"The submission is {work.status}.")
        work.return_requested = timezone.now()
        return work.in_full()

    def _create_bonus(self, asked: Json) -> Reply:
        study, lines = self._study(asked["study_id"]), []
        for line in asked["csv_bonuses"].splitlines():
            who, _, amount = line.partition(",")
            work = study.submissions.get(who) or self.submissions.get(who)
            if (
                work is None
                or work.study is not study
                or not re.fullmatch(r"\d+(\.\d\d?)?", amount)
            ):
                return _error(400, {"csv_bonuses": ["A line is not valid."]})
            lines.append((work, round(Decimal(amount) * self.cents_per_bonus_unit)))
        bulk_id = self.new_id(HEX, 24)
        self._bulks[bulk_id] = lines
        amount, fees = sum(c for _, c in lines), sum(self._fee(c) for _, c in lines)
        sums = {"amount": amount, "fees": fees, "vat": 0, "total_amount": amount + fees}
        return Reply.json(201, {"id": bulk_id, "study": study.id} | sums)

    def _pay_bonus(self, asked: Json, bulk_id: str) -> Reply:
        """Every repeat pays again."""
        _require(bulk_id in self._bulks, "There is no such bonus.", 404)
        self._afford(sum(cents for _, cents in self._bulks[bulk_id]))
        for work, cents in self._bulks[bulk_id]:
            self.transfer(work.id, "bonus", cents, self._fee(cents))
            work.bonuses.append((cents, timezone.now() + timedelta(seconds=self.lag_seconds)))
        return Reply.json(202, "The request to pay has been received.")

    # Webhooks

    def _list_secrets(self, asked: Json) -> Json:
        return self._page(asked, [{"value": self.hook_secret}] if self.hook_secret else [], dict)

    def _create_secret(self, asked: Json) -> Reply:
        self.hook_secret = self.new_id(HEX, 40)
        return Reply.json(201, {"value": self.hook_secret})

    def _create_hook(self, asked: Json) -> Reply:
        _require(self.hook_secret, "Create a secret first.")
        hook_id, handshake = self.new_id(HEX, 24), self.new_id(HEX, 32)
        self.hooks[hook_id] = asked | {"handshake": handshake, "is_enabled": False}
        return Reply.json(201, asked | {"id": hook_id}, X_Hook_Secret=handshake)

    def _confirm_hook(self, asked: Json, hook_id: str) -> Json:
        _require(hook_id in self.hooks, "There is no such subscription.", 404)
        _require(asked.get("secret") == self.hooks[hook_id]["handshake"], "Wrong secret.")
        self.hooks[hook_id]["is_enabled"] = True
        return {"id": hook_id}

    def _delete_hook(self, asked: Json, hook_id: str) -> Reply:
        _require(self.hooks.pop(hook_id, None), "There is no such subscription.", 404)
        return Reply(204)


def _line(request: Request) -> str:
    return f"{request.method} {request.path.removeprefix(PREFIX)}"
