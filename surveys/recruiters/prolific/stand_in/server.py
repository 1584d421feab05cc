"""The participants' side of the stand-in, and the webhooks that their actions set off."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from html import escape

from django.utils import timezone

from surveys.recruiters.base import Exit
from surveys.recruiters.prolific import webhooks
from surveys.recruiters.prolific.stand_in.api import HEX, ResearcherApi
from surveys.recruiters.prolific.stand_in.market import Study, Submission
from surveys.recruiters.stand_in import Reply, Request, Turn


@dataclass(frozen=True)
class Delivery:
    url: str
    headers: dict[str, str]
    body: bytes


class ProlificStandIn(ResearcherApi):
    """Its participants pass every filter but those that name people or studies."""

    def new_worker(self) -> str:
        return self.new_id(HEX, 24)

    def take_place(self, worker: str) -> Turn | None:
        with self.lock:
            self.tick()
            study = next((s for s in self.studies.values() if self._open_to(s, worker)), None)
            if study is None:
                return None
            work = Submission(self.new_id(HEX, 24), study, worker, timezone.now())
            study.submissions[worker] = self.submissions[work.id] = work
            self.set_status(work, "ACTIVE")
            url = study.terms.external_study_url
            for name, value in (
                ("PROLIFIC_PID", worker),
                ("STUDY_ID", study.id),
                ("SESSION_ID", work.id),
            ):
                url = url.replace(f"{{{{%{name}%}}}}", value)
            return Turn(work.id, worker, url)

    def _open_to(self, study: Study, worker: str) -> bool:
        chosen = {f.filter_id: f.selected_values for f in study.terms.filters}
        barred_from = [study.id, *chosen.get("previous_studies_blocklist", [])]
        return (
            study.vacant > 0
            and worker in chosen.get("custom_allowlist", [worker])
            and worker not in chosen.get("custom_blocklist", [])
            and not any(
                worker in other.submissions
                for other in self.studies.values()
                if other.id in barred_from
            )
        )

    def hand_in(self, turn: Turn, leave: Exit, *, seconds: float | None = None) -> None:
        with self.lock:
            self.tick()
            self._complete(self.submissions[turn.id], leave.code or "NOCODE", seconds)

    def _complete(self, work: Submission, code: str, seconds: float | None = None) -> None:
        if work.status != "ACTIVE":
            return
        work.code, work.completed_at = code, timezone.now()
        if seconds is not None:
            work.started_at = work.completed_at - timedelta(seconds=seconds)
        codes = work.study.terms.completion_codes
        actions = {step.action for entry in codes if entry.code == code for step in entry.actions}
        if "REQUEST_RETURN" in actions:
            work.return_requested = work.completed_at
        self.set_status(
            work, "APPROVED" if "AUTOMATICALLY_APPROVE" in actions else "AWAITING REVIEW"
        )

    def give_back(self, turn: Turn) -> None:
        with self.lock:
            work = self.submissions[turn.id]
            if work.status in ("ACTIVE", "AWAITING REVIEW"):
                self.set_status(work, "RETURNED")

    def deliveries(self) -> Iterator[Delivery]:
        """The signed requests that Prolific would now send. The caller posts them, or does not."""
        with self.lock:
            events, self.events = self.events, []
        for submission_id in events:
            body = json.dumps({"event_type": webhooks.EVENT, "resource_id": submission_id}).encode()
            stamp = str(int(timezone.now().timestamp()))
            headers = {
                "X-Event-ID": self.new_id(HEX, 24),
                "X-Prolific-Request-Timestamp": stamp,
                "X-Prolific-Request-Signature": webhooks.signature(
                    self.hook_secret, stamp, body
                ).decode(),
            }
            for hook in self.hooks.values():
                if hook["is_enabled"]:
                    yield Delivery(hook["target_url"], headers, body)

    def worker_site(self, request: Request) -> Reply:
        if request.path == "/submissions/complete":
            # Prolific knows who is logged in. Here it is whoever began last.
            active = [work for work in self.submissions.values() if work.status == "ACTIVE"]
            if not active:
                return Reply.page("Prolific stand-in: nobody is taking part", status=400)
            self._complete(active[-1], request.query.get("cc", "NOCODE"))
            return Reply.page(
                "Prolific stand-in: your submission is in", '<a href="/">Go again</a>'
            )
        if request.path != "/":
            return Reply.page("Not found", status=404)
        if request.method == "POST" and (turn := self.take_place(self.new_worker())):
            return Reply(303, headers={"Location": turn.url})
        study = next((study for study in self.studies.values() if study.vacant), None)
        if study is None:
            return Reply.page("Prolific stand-in: no study has a place")
        offer = (
            f"<p>{escape(study.terms.name)}</p><p>{study.terms.description}</p>"
            '<form method="post"><button>Take part as a new participant</button></form>'
        )
        return Reply.page("Prolific stand-in", offer)
