"""What a study will cost: rewards, the platform's fees, and raters hired to redo lost work."""

from dataclasses import asdict, dataclass
from decimal import Decimal
from functools import cache
from math import ceil, sqrt

from surveys.models import Study
from surveys.payments.money import percent_of, show, to_cents
from surveys.payments.workload import Workload, study_workload
from surveys.spec import CheckRule
from surveys.spec.recruiting import Recruiting

# Work that is lost for other reasons than checks: a researcher's exclusions, a late answer.
SPARE_SHARE = 0.05
# Near the end each newcomer finds only a few pages, and is still paid in full.
LAST_RATERS = 2
# By then a rater who has not been stopped hardly ever will be.
_PAGES_FOLLOWED = 200


@dataclass(frozen=True)
class Cost:
    currency: str
    platform: str | None
    pages: int
    pages_per_rater: int
    #: One rater's visit, and where the figure comes from: "given", "timed" or "reading".
    minutes: int
    minutes_from: str
    reward_cents: int
    #: The platform's charge on one reward.
    fee_cents: int
    #: Raters needed if no work is lost, and the allowance of further ones.
    raters: int
    reruns: int
    target_hourly_cents: int

    @property
    def place_cents(self) -> int:
        return self.reward_cents + self.fee_cents

    @property
    def base_cents(self) -> int:
        """The least that a full study costs."""
        return self.raters * self.place_cents

    @property
    def total_cents(self) -> int:
        return (self.raters + self.reruns) * self.place_cents

    @property
    def hourly_cents(self) -> int:
        return self.reward_cents * 60 // self.minutes

    def to_json(self) -> dict[str, object]:
        derived = ("base_cents", "total_cents", "hourly_cents")
        return asdict(self) | {name: getattr(self, name) for name in derived}

    def rows(self) -> list[tuple[str, str]]:
        """The estimate as labelled lines, for a terminal or a page."""

        def money(cents: int) -> str:
            return show(cents, self.currency)

        source = {"given": "as given", "timed": "as timed", "reading": "from the texts' length"}
        short = self.hourly_cents < self.target_hourly_cents
        against = f", under the target of {money(self.target_hourly_cents)}" if short else ""
        no_fees = "not counted: " + ("set `fee_percent`" if self.platform else "choose a platform")
        return [
            ("Pages", f"{self.pages:,}, up to {self.pages_per_rater:,} for each rater"),
            ("Time", f"{self.minutes:,} min for each rater, {source[self.minutes_from]}"),
            (
                "Reward",
                f"{money(self.reward_cents)}, or {money(self.hourly_cents)} an hour{against}",
            ),
            ("Raters", f"{self.raters:,}, for {money(self.raters * self.reward_cents)}"),
            ("Fees", money(self.raters * self.fee_cents) if self.fee_cents else no_fees),
            (
                "Reruns",
                f"up to {self.reruns:,} more raters, for "
                f"{money(self.total_cents - self.base_cents)} with fees, "
                "hired only if work is lost",
            ),
            ("Total", f"{money(self.base_cents)} to {money(self.total_cents)}"),
        ]


def estimate_cost(study: Study, recruiting: Recruiting | None = None) -> Cost:
    """The cost of a whole study, at list prices. It calls no platform."""
    return price(study_workload(study), recruiting or study.spec.recruiting)


def price(work: Workload, recruiting: Recruiting | None = None) -> Cost:
    """The cost of any amount of work, at list prices. It needs no database."""
    recruiting = recruiting or Recruiting()
    seconds = work.intro_seconds + work.page_seconds * work.pages_per_rater
    minutes = recruiting.minutes or ceil(seconds / 60)
    hourly_cents = to_cents(recruiting.target_rate)
    reward = to_cents(recruiting.reward) if recruiting.reward else -(-hourly_cents * minutes // 60)
    raters = max(work.judges, ceil(work.pages / work.pages_per_rater))
    return Cost(
        currency=recruiting.currency,
        platform=recruiting.platform,
        pages=work.pages,
        pages_per_rater=work.pages_per_rater,
        minutes=minutes,
        minutes_from="given" if recruiting.minutes else "timed" if work.timed else "reading",
        reward_cents=reward,
        fee_cents=list_fee(reward, recruiting),
        raters=raters,
        reruns=_reruns(work, raters, recruiting.failed_checks),
        target_hourly_cents=hourly_cents,
    )


def list_fee(cents: int, recruiting: Recruiting, *, bonus: bool = False) -> int:
    """The platform's published fee on one payment. Prolific's own quote, with VAT, replaces it."""
    given = recruiting.fee_percent
    if recruiting.platform == "mturk":
        # HITs stay under ten assignments, at which the fee would double.
        masters = percent_of(cents, 5) if recruiting.mturk.masters and not bonus else 0
        return max(1, percent_of(cents, 20 if given is None else given)) + masters
    if given is not None:
        return percent_of(cents, given)
    if recruiting.platform == "prolific":
        return percent_of(cents, Decimal("33.3" if recruiting.prolific.academic else "42.8"))
    return 0


def _reruns(work: Workload, raters: int, failure_rate: float) -> int:
    """Enough further raters for about 99 studies in 100."""
    if not raters:
        return 0
    mean, deviation = 1.0, 0.0
    if work.checks:
        pages = min(work.pages_per_rater, _PAGES_FOLLOWED)
        mean, deviation = _valid_share(pages, work.checks, failure_rate)
    expected = raters / mean
    margin = max(2.5 * sqrt(expected) * deviation / mean, SPARE_SHARE * raters)
    return ceil(expected + margin) + LAST_RATERS - raters


@cache
def _valid_share(pages: int, rule: CheckRule, failure_rate: float) -> tuple[float, float]:
    """The mean and standard deviation of the share of one rater's pages that count.

    A failed page is lost, and so is all the work of a rater whom the rule stops. Failures are
    taken as independent, which loses more than the same number made by a careless few.
    """
    going = [1.0]  # The chance of each count of failures, in a rater not yet stopped.
    for seen in range(1, pages + 1):
        going = [
            0.0
            if rule.too_many(failed=failed, seen=seen)
            else passing * (1 - failure_rate) + failing * failure_rate
            for failed, (passing, failing) in enumerate(zip([*going, 0], [0, *going], strict=True))
        ]
    mean = sum(chance * (1 - failed / pages) for failed, chance in enumerate(going))
    square = sum(chance * (1 - failed / pages) ** 2 for failed, chance in enumerate(going))
    # A rule that stops nearly everyone would otherwise ask for a budget without bound.
    return max(mean, 0.2), sqrt(max(square - mean**2, 0))
