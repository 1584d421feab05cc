"""The recruiter interface. A recruiter translates for one platform, and decides nothing."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import ClassVar

from django.utils.module_loading import import_string

from surveys.recruiters.models import Listing, Payment, Recruitment, Submission

_RECRUITERS = {
    "prolific": "surveys.recruiters.prolific.recruiter.Prolific",
    "mturk": "surveys.recruiters.mturk.recruiter.MTurk",
    "link": "surveys.recruiters.link.Link",
    "connect": "surveys.recruiters.link.Connect",
    "sona": "surveys.recruiters.link.Sona",
}


@dataclass(frozen=True)
class Exit:
    """A code to copy, a link to follow or, with `fields`, a form to post to `url`."""

    code: str = ""
    url: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)
    #: Ask the rater to return the task, which frees their place.
    give_back: bool = False


@dataclass(frozen=True)
class Claim:
    """Who a visitor's address says they are."""

    remote_id: str
    worker_id: str


@dataclass(frozen=True)
class Report:
    """What a platform says of one submission."""

    claim: Claim
    listing_id: str
    state: Submission.State
    seconds: float | None = None
    return_requested: bool = False
    #: Why only a person may decide on it.
    doubt: str = ""


@dataclass(frozen=True)
class ListingReport:
    state: Listing.State
    places: int
    #: False if the platform says that there is no submission to list.
    has_submissions: bool = True


@dataclass(frozen=True)
class Account:
    currency: str
    available_cents: int
    #: The charge on one reward.
    fee_cents: int


@dataclass(frozen=True)
class ReadyBonus:
    """A bonus that has been priced, and not yet paid."""

    fee_cents: int
    remote_id: str = ""
    shown_before: int = 0


@dataclass(frozen=True)
class Evidence:
    """What our own records say of a rater's work."""

    ending: str = "never arrived"
    pages: int = 0
    valid_pages: int = 0
    checks_seen: int = 0
    checks_failed: int = 0
    seconds: float | None = None
    comment: str = ""


class Preview(Exception):
    """The visitor is only looking, and has not taken a place."""


class NotRecognised(Exception):
    """The visitor's ids are missing or malformed, or the platform denies them."""


class Recruiter(ABC):
    """How raters come from a platform, and go back to it."""

    title: ClassVar[str]

    def __init__(self, recruitment: Recruitment) -> None:
        self.recruitment = recruitment
        self.terms = recruitment.terms

    @classmethod
    def configured_endpoint(cls) -> str:
        return ""

    def notices(self) -> list[str]:
        """What a person should know before publishing. Calls nothing."""
        return []

    @abstractmethod
    def check_terms(self) -> None:
        """Raise `InputError` for terms that the platform cannot take. Calls nothing."""

    @abstractmethod
    def read_claim(self, params: Mapping[str, str]) -> Claim:
        """Read the entry address's parameters, or raise `Preview` or `NotRecognised`."""

    def verify(self, claim: Claim) -> Report | None:
        """The platform's word on a newcomer, or None where it has to wait for a sync."""
        return None

    @property
    def time_to_confirm(self) -> timedelta:
        """How long work that nobody vouches for may hold its slots."""
        return self.recruitment.time_allowed + timedelta(minutes=10)

    @abstractmethod
    def exit(self, claim: Claim, ending: str) -> Exit:
        """`ending` is a rater's stage, or the reason for which they were stopped."""


class Platform(Recruiter):
    """A recruiter with an API, through which we list work and pay for it.

    Every call may raise a `PlatformError` (see calls.py).
    """

    #: The most places in one listing, if there is a limit.
    max_places: ClassVar[int | None] = None
    #: Whether rejected work gives its place to someone else.
    reopens_rejected: ClassVar[bool]
    #: For how long a repeated bonus is certain not to be paid again.
    bonus_repeat_window: ClassVar[timedelta] = timedelta()
    rules: ClassVar[tuple[str, ...]]
    rejection_categories: ClassVar[tuple[str, ...]] = ()
    asks_for_returns: ClassVar[bool] = False
    deletes_listings: ClassVar[bool] = False

    def notices(self) -> list[str]:
        untried = "This integration has never been run against a live service. Start small."
        return [] if self.recruitment.rehearsal else [untried]

    @property
    def public_title(self) -> str:
        """Never the study's name, which often names its systems."""
        spec = self.recruitment.study.spec
        return spec.title or spec.wording.title

    @property
    def public_description(self) -> str:
        spec, pages = self.recruitment.study.spec, self.recruitment.pages_per_rater
        task = spec.wording.likert_task if spec.kind == "likert" else spec.wording.pairwise_task
        length = spec.wording.length.replace("{total}", str(pages))
        return self.terms.description or f"{task} {length}"

    @abstractmethod
    def account(self) -> Account: ...

    @abstractmethod
    def set_up(self) -> None:
        """Bring up to date whatever the listings rely on. Called at each sync while hiring."""

    @abstractmethod
    def tear_down(self) -> None:
        """Undo `set_up`, once nothing is left to do."""

    @abstractmethod
    def create(self, listing: Listing) -> str:
        """Make the listing with its `wanted_places`, and return its id."""

    @abstractmethod
    def find(self, listing: Listing) -> str | None:
        """The id of a listing whose creation we never heard back from."""

    @abstractmethod
    def read(self, listing: Listing) -> ListingReport: ...

    @abstractmethod
    def grow(self, listing: Listing) -> None:
        """Raise its places to `wanted_places`. A repeat must add nothing."""

    @abstractmethod
    def move(self, listing: Listing) -> None:
        """Bring it to `wanted_state`."""

    @abstractmethod
    def reports(self, listing: Listing) -> Iterator[Report]:
        """Every submission of the listing, from every page."""

    @abstractmethod
    def report(self, submission: Submission) -> Report: ...

    @abstractmethod
    def objection(self, evidence: Evidence, *, message: str, category: str) -> str | None:
        """Why the platform's rules forbid this rejection, if they do."""

    @abstractmethod
    def decide(self, submission: Submission) -> Report:
        """Carry out its `decision`, and return the platform's answer."""

    @abstractmethod
    def prepare_bonus(self, payment: Payment) -> ReadyBonus:
        """Do everything that moves no money."""

    @abstractmethod
    def send_bonus(self, payment: Payment) -> bool:
        """Pay. True means paid, and False that the platform will settle it later."""

    @abstractmethod
    def bonuses_shown(self, payment: Payment) -> int:
        """How many of the submission's bonuses on the platform could be this one."""

    @abstractmethod
    def bonus_cents(self, submission: Submission) -> int:
        """The sum of all its bonuses on the platform."""


def recruiter_class(platform: str) -> type[Recruiter]:
    found: type[Recruiter] = import_string(_RECRUITERS[platform])
    return found


def recruiter_for(recruitment: Recruitment) -> Recruiter:
    return recruiter_class(recruitment.platform)(recruitment)
