"""The stand-in's HITs, assignments and qualifications. Times are seconds since 1970."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from django.utils import timezone

Json = dict[str, Any]
DAY = 86_400


def now() -> float:
    return timezone.now().timestamp()


def fee_on(cents: int, percent: Decimal | int) -> int:
    return int((cents * percent + 50) // 100)


@dataclass
class Assignment:
    id: str
    hit: "Hit"
    worker: str
    accepted_at: float
    #: "Accepted" while in progress, which the API does not show.
    status: str = "Accepted"
    submitted_at: float = 0
    answer: str = ""
    feedback: str = ""

    def to_json(self) -> Json:
        return {
            "AssignmentId": self.id,
            "WorkerId": self.worker,
            "HITId": self.hit.id,
            "AssignmentStatus": self.status,
            "AcceptTime": self.accepted_at,
            "SubmitTime": self.submitted_at,
            "AutoApprovalTime": self.submitted_at + self.hit.approval_delay,
            "Answer": self.answer,
        }


@dataclass
class Hit:
    id: str
    request: Json
    url: str
    reward_cents: int
    fee_cents: int
    places: int
    created_at: float
    expires_at: float
    assignments: list[Assignment] = field(default_factory=list)
    #: The ids of abandoned assignments, which go to the next workers.
    abandoned: list[str] = field(default_factory=list)

    @property
    def approval_delay(self) -> int:
        return int(self.request.get("AutoApprovalDelayInSeconds", 30 * DAY))

    def count(self, *statuses: str) -> int:
        return sum(assignment.status in statuses for assignment in self.assignments)

    @property
    def available(self) -> int:
        free = self.places - len(self.assignments)
        return free if free and now() < self.expires_at else 0

    @property
    def status(self) -> str:
        if self.available:
            return "Assignable"
        return "Unassignable" if self.count("Accepted") else "Reviewable"

    @property
    def held_cents(self) -> int:
        open_places = self.available + self.count("Accepted", "Submitted")
        return open_places * (self.reward_cents + self.fee_cents)

    def abandon(self, assignment: Assignment) -> None:
        assignment.status = "Abandoned"
        self.assignments.remove(assignment)
        self.abandoned.append(assignment.id)

    def to_json(self) -> Json:
        shown = ("Title", "Description", "Reward", "Question", "RequesterAnnotation")
        return {key: self.request[key] for key in shown if key in self.request} | {
            "HITId": self.id,
            "HITStatus": self.status,
            "MaxAssignments": self.places,
            "CreationTime": self.created_at,
            "Expiration": self.expires_at,
            "NumberOfAssignmentsAvailable": self.available,
            "NumberOfAssignmentsPending": self.count("Accepted"),
            "NumberOfAssignmentsCompleted": self.count("Approved", "Rejected"),
        }


@dataclass
class QualificationType:
    id: str
    name: str
    holders: set[str] = field(default_factory=set)

    def to_json(self) -> Json:
        return {"QualificationTypeId": self.id, "Name": self.name}
