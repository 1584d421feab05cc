"""The `recruiting` section: who is hired, and for how much. It never publishes anything itself."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, StringConstraints, field_validator, model_validator

from surveys.spec.parts import Name, Section, Text

Amount = Annotated[Decimal, Field(gt=0, le=10_000_000, decimal_places=2)]
Address = Annotated[str, StringConstraints(max_length=2000, pattern=r"^https?://[^\s/{}]+\S*$")]
Platform = Literal["prolific", "mturk", "link", "connect", "sona"]

_PANELS = ("link", "connect", "sona")


class ProlificOptions(Section):
    #: Prolific's own filter objects, passed on as they are.
    filters: list[dict[str, JsonValue]] = Field(default_factory=list, max_length=50)
    academic: bool = False
    webhooks: bool = True


class MTurkOptions(Section):
    countries: list[Annotated[str, StringConstraints(pattern="^[A-Za-z]{2}$", to_upper=True)]] = (
        Field(default_factory=list, max_length=30)
    )
    masters: bool = False
    adult: bool = False
    #: Further QualificationRequirement objects, passed on as they are.
    qualifications: list[dict[str, JsonValue]] = Field(default_factory=list, max_length=10)
    keywords: Annotated[Text, Field(max_length=1000)] = "rating, evaluation, research"
    lifetime_days: int = Field(default=7, ge=1, le=365)


class LinkOptions(Section):
    #: The URL parameter that holds the rater's id. Connect and SONA have their own default.
    parameter: Annotated[str, StringConstraints(pattern=r"^[\w.-]{1,50}$")] | None = None
    completion_code: Name | None = None
    #: `{id}` in an address stands for the rater's id.
    redirect: Address | None = None
    #: For raters who decline consent or fail the comprehension questions.
    early_redirect: Address | None = None
    #: Count work at once, without waiting for the panel's list of ids.
    trust_ids: bool = False
    confirm_days: float = Field(default=7, gt=0, le=365)


class Recruiting(Section):
    platform: Platform | None = None
    description: Annotated[Text, Field(max_length=2000)] = ""

    currency: Annotated[str, StringConstraints(pattern="^[A-Za-z]{3}$", to_upper=True)] = "USD"
    hourly_rate: Amount | None = None
    #: One rater's whole visit. Without it, a pilot's times or the texts' length decide.
    minutes: int | None = Field(default=None, ge=1, le=1440)
    reward: Amount | None = None
    fee_percent: Annotated[Decimal, Field(ge=0, le=500)] | None = None
    failed_checks: float = Field(default=0.15, ge=0, le=0.4)
    budget: Amount | None = None
    #: How long doubtful work waits for a person before it is paid.
    review_hours: float = Field(default=24, ge=0, le=480)

    min_approval_rate: int | None = Field(default=None, ge=0, le=100)
    min_approved: int | None = Field(default=None, ge=0, le=1_000_000)
    exclude_raters_of: list[Name] = Field(default_factory=list, max_length=100)
    only_raters_of: list[Name] = Field(default_factory=list, max_length=100)

    prolific: ProlificOptions = ProlificOptions()
    mturk: MTurkOptions = MTurkOptions()
    link: LinkOptions = LinkOptions()

    @field_validator("platform", mode="before")
    @classmethod
    def _fold_keyword(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("exclude_raters_of", "only_raters_of", mode="before")
    @classmethod
    def _from_one_name(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_platform(self) -> Self:
        if self.platform == "mturk" and self.currency != "USD":
            raise ValueError("MTurk pays in USD: remove `currency`")
        if self.platform == "prolific" and self.currency not in ("USD", "GBP"):
            raise ValueError("Prolific pays in USD or GBP: set `currency` to your workspace's")
        if self.platform in _PANELS and (self.min_approval_rate or self.min_approved):
            raise ValueError(
                "a link cannot check `min_approval_rate` or `min_approved`: set them on the panel"
            )
        return self

    @property
    def target_rate(self) -> Decimal:
        """Pay for an hour. The defaults are those that Prolific advises."""
        return self.hourly_rate or Decimal(9 if self.currency == "GBP" else 12)
