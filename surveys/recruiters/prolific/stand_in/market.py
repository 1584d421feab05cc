"""The stand-in's studies and submissions, and the requests that it accepts."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from math import sqrt
from typing import Any, Literal, Self

from django.utils import timezone
from pydantic import BaseModel, ConfigDict, Field, model_validator

Json = dict[str, Any]

#: Submissions in these states fill a place.
HOLDING = ("RESERVED", "ACTIVE", "AWAITING REVIEW", "APPROVED")


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Action(Strict):
    action: Literal["MANUALLY_REVIEW", "AUTOMATICALLY_APPROVE", "REQUEST_RETURN"]
    return_reason: str = ""

    @model_validator(mode="after")
    def _check_reason(self) -> Self:
        if self.action == "REQUEST_RETURN" and not self.return_reason:
            raise ValueError("return_reason is required")
        return self


class CompletionCode(Strict):
    code: str
    code_type: Literal["COMPLETED", "FAILED_ATTENTION_CHECK", "NO_CONSENT", "OTHER"]
    actions: list[Action]


class Filter(BaseModel):
    """Prolific has hundreds of filters, so the stand-in checks only their shape."""

    filter_id: str
    selected_values: list[str] = Field(default_factory=list)
    selected_range: dict[Literal["lower", "upper"], int | str] = Field(default_factory=dict)


class NewStudy(Strict):
    name: str = Field(min_length=1)
    internal_name: str = ""
    description: str = Field(min_length=1)
    external_study_url: str
    prolific_id_option: Literal["url_parameters", "question", "not_required"]
    total_available_places: int = Field(ge=1)
    estimated_completion_time: int = Field(ge=1)
    maximum_allowed_time: int
    reward: int = Field(strict=True, ge=1)
    completion_codes: list[CompletionCode] = Field(min_length=1)
    filters: list[Filter] = Field(default_factory=list)
    project: str

    @model_validator(mode="after")
    def _check(self) -> Self:
        minutes = self.estimated_completion_time
        if self.maximum_allowed_time < 2 + 2 * minutes + 2 * sqrt(minutes):
            raise ValueError("maximum_allowed_time is too short")
        if len({entry.code for entry in self.completion_codes}) < len(self.completion_codes):
            raise ValueError("completion codes must differ")
        return self


@dataclass
class Submission:
    id: str
    study: "Study"
    participant: str
    started_at: datetime
    status: str = ""
    code: str | None = None
    completed_at: datetime | None = None
    return_requested: datetime | None = None
    #: Each bonus's cents, and the moment at which it settles.
    bonuses: list[tuple[int, datetime]] = field(default_factory=list)

    def _shared(self) -> Json:
        times = ("started_at", "completed_at", "return_requested")
        stamps = {name: at.isoformat() if (at := getattr(self, name)) else None for name in times}
        return {"id": self.id, "status": self.status} | stamps

    def as_row(self) -> Json:
        return self._shared() | {"participant_id": self.participant, "study_code": self.code}

    def in_full(self) -> Json:
        return self._shared() | {
            "participant": self.participant,
            "entered_code": self.code,
            "study_id": self.study.id,
            "bonus_payments": [cents for cents, at in self.bonuses if at <= timezone.now()],
        }


@dataclass
class Study:
    id: str
    terms: NewStudy
    #: UNPUBLISHED, ACTIVE, PAUSED or STOPPED: what the researcher last asked for.
    switch: str = "UNPUBLISHED"
    #: By participant, since each may take part once.
    submissions: dict[str, Submission] = field(default_factory=dict)
    statuses: Counter[str] = field(default_factory=Counter)

    def count(self, *statuses: str) -> int:
        return sum(self.statuses[status] for status in statuses)

    @property
    def status(self) -> str:
        handed_in = self.count("AWAITING REVIEW", "APPROVED")
        if self.switch != "STOPPED" and handed_in < self.terms.total_available_places:
            return self.switch
        return "AWAITING REVIEW" if self.count("ACTIVE", "AWAITING REVIEW") else "COMPLETED"

    @property
    def vacant(self) -> int:
        if self.switch != "ACTIVE":
            return 0
        return max(self.terms.total_available_places - self.count(*HOLDING), 0)

    def to_json(self) -> Json:
        facts = {"id": self.id, "status": self.status, "places_taken": self.count(*HOLDING)}
        return self.terms.model_dump() | facts
