"""The fields that we use of Prolific's replies."""

from datetime import datetime

from pydantic import AliasChoices, AliasPath, BaseModel, Field, JsonValue


class Page(BaseModel):
    results: list[JsonValue]
    next_link: str | None = Field(
        default=None, validation_alias=AliasPath("_links", "next", "href")
    )

    @property
    def has_next(self) -> bool:
        return bool(self.next_link)


class Project(BaseModel):
    workspace: str


class Balance(BaseModel):
    currency_code: str
    available_balance: float


class StudyCost(BaseModel):
    total_cost: float


class Study(BaseModel):
    id: str
    status: str
    internal_name: str | None = None
    total_available_places: int
    places_taken: int | None = None


class Submission(BaseModel):
    """A list's rows and a single submission name the participant differently."""

    id: str
    participant: str = Field(validation_alias=AliasChoices("participant_id", "participant"))
    status: str
    study_id: str | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None
    return_requested: datetime | None = None
    #: In cents.
    bonus_payments: list[float] = Field(default_factory=list)


class Transition(BaseModel):
    status: str


class Bonus(BaseModel):
    """In cents, although the request is in whole units."""

    id: str
    amount: float
    total_amount: float


class Secret(BaseModel):
    value: str


class Subscription(BaseModel):
    id: str
