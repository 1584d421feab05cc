"""The workers' side of the stand-in: accepting, the framed page, and externalSubmit."""

from collections.abc import Mapping
from html import escape
from urllib.parse import parse_qsl, urlencode

from surveys.recruiters.base import Exit
from surveys.recruiters.mturk.recruiter import PREVIEW
from surveys.recruiters.mturk.stand_in.api import ID_ALPHABET, RequesterApi
from surveys.recruiters.mturk.stand_in.market import Assignment, Hit, now
from surveys.recruiters.stand_in import Reply, Request, Turn

_ANSWER_SCHEMA = (
    "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2005-10-01/"
    "QuestionFormAnswers.xsd"
)
_SUBMIT_PATH = "/mturk/externalSubmit"


class MTurkStandIn(RequesterApi):
    """Its workers meet all of MTurk's own qualifications, and ours as we grant them."""

    def new_worker(self) -> str:
        return "A" + self.new_id(ID_ALPHABET, 13)

    def take_place(self, worker: str) -> Turn | None:
        with self.lock:
            self.tick()
            hit = next((hit for hit in self.hits.values() if self._open_to(hit, worker)), None)
            if hit is None:
                return None
            number = hit.abandoned.pop() if hit.abandoned else self.new_id(ID_ALPHABET, 30)
            self.accepted[number] = Assignment(number, hit, worker, now())
            hit.assignments.append(self.accepted[number])
            ids = {"assignmentId": number, "workerId": worker, "turkSubmitTo": self.url}
            return Turn(number, worker, _address(hit, ids))

    def _open_to(self, hit: Hit, worker: str) -> bool:
        if not hit.available or any(work.worker == worker for work in hit.assignments):
            return False
        return all(
            (worker in self.types[wish["QualificationTypeId"]].holders)
            != (wish["Comparator"] == "DoesNotExist")
            for wish in hit.request.get("QualificationRequirements", [])
            if wish["QualificationTypeId"] in self.types
        )

    def hand_in(self, turn: Turn, leave: Exit, *, seconds: float | None = None) -> None:
        with self.lock:
            if leave.url == self.url + _SUBMIT_PATH:
                self._submit(leave.fields, seconds)
            else:
                self.give_back(turn)

    def give_back(self, turn: Turn) -> None:
        with self.lock:
            if work := self._in_progress(turn.id):
                work.hit.abandon(work)

    def _in_progress(self, number: str) -> Assignment | None:
        self.tick()
        work = self.accepted.get(number)
        return work if work and work.status == "Accepted" else None

    def _submit(self, fields: Mapping[str, str], seconds: float | None = None) -> bool:
        work = self._in_progress(fields.get("assignmentId", ""))
        if work is None or len(fields) < 2:
            return False
        answers = "".join(
            f"<Answer><QuestionIdentifier>{escape(name)}</QuestionIdentifier>"
            f"<FreeText>{escape(value)}</FreeText></Answer>"
            for name, value in fields.items()
            if name != "assignmentId"
        )
        work.answer = (
            f'<QuestionFormAnswers xmlns="{_ANSWER_SCHEMA}">{answers}</QuestionFormAnswers>'
        )
        work.status, work.submitted_at = "Submitted", now()
        if seconds is not None:
            work.accepted_at = work.submitted_at - seconds
        self.assignments[work.id] = work
        return True

    def worker_site(self, request: Request) -> Reply:
        if (request.method, request.path) == ("POST", _SUBMIT_PATH):
            if self._submit(dict(parse_qsl(request.body.decode()))):
                return Reply.page("The HIT has been submitted")
            return Reply.page("There was a problem submitting this HIT", status=400)
        if request.path != "/":
            return Reply.page("Not found", status=404)
        if request.method == "POST" and (turn := self.take_place(self.new_worker())):
            return Reply.page("MTurk stand-in: HIT accepted", _frame(turn.url))
        hit = next((hit for hit in self.hits.values() if hit.available), None)
        if hit is None:
            return Reply.page("MTurk stand-in: no HIT is available")
        accept = '<form method="post"><button>Accept as a new worker</button></form>'
        preview = _frame(_address(hit, {"assignmentId": PREVIEW}))
        return Reply.page(f"MTurk stand-in: {hit.request['Title']}", accept + preview)


def _address(hit: Hit, ids: Mapping[str, str]) -> str:
    return hit.url + ("&" if "?" in hit.url else "?") + urlencode({"hitId": hit.id, **ids})


def _frame(url: str) -> str:
    return f'<iframe title="Task" src="{escape(url)}" style="width: 100%; height: 85vh"></iframe>'
