from itertools import product
from math import prod

import pytest

from evalsuite.core.errors import InputError
from surveys.models import Study
from surveys.payments.cost import _valid_share, estimate_cost, price
from surveys.payments.money import read_amount, show, to_units
from surveys.payments.workload import Workload
from surveys.spec import CheckRule
from surveys.spec.recruiting import Recruiting
from surveys.studies import rehearse
from tests.factories import Person, make_study, outputs_frame

WORK = Workload(pages=330, judges=3, pages_per_rater=10, page_seconds=60, intro_seconds=60)


@pytest.mark.parametrize(
    ("terms", "reward", "fee"),
    [
        ({}, 220, 0),
        ({"platform": "mturk"}, 220, 44),
        ({"platform": "mturk", "reward": "0.02"}, 2, 1),
        ({"platform": "prolific"}, 220, 94),
        ({"platform": "prolific", "currency": "GBP", "prolific": {"academic": True}}, 165, 55),
        ({"platform": "connect", "fee_percent": 25, "hourly_rate": 10}, 184, 46),
    ],
)
def test_eleven_minutes_at_list_prices(terms, reward, fee):
    cost = price(WORK, Recruiting.model_validate(terms))

    assert (cost.minutes, cost.raters, cost.reward_cents, cost.fee_cents) == (11, 33, reward, fee)
    assert (cost.base_cents, cost.total_cents) == (33 * (reward + fee), 37 * (reward + fee))


def test_a_reward_under_the_target_says_so():
    rows = dict(price(WORK, Recruiting(reward="1.10")).rows())

    assert rows["Reward"] == "$1.10, or $6.00 an hour, under the target of $12.00"


def test_the_share_of_work_that_counts_matches_every_case_counted_out():
    rule, rate, mean = CheckRule(), 0.15, 0
    for fails in product([False, True], repeat=10):
        if not any(rule.too_many(failed=sum(fails[:n]), seen=n) for n in range(1, 11)):
            mean += prod(rate if f else 1 - rate for f in fails) * (1 - sum(fails) / 10)

    assert _valid_share(10, rule, rate)[0] == pytest.approx(mean)


def test_time_comes_from_the_words_shown_and_then_from_a_pilot(db, clock):
    frame = outputs_frame(prompts=10, systems=["a", "b"]).assign(text="word " * 1000)
    study = make_study(frame=frame, truncate_words=239, state="draft")

    # 45 s to arrive, then ten pages of 480 words at 4 a second and two answers at 4 s.
    assert (estimate_cost(study).minutes, estimate_cost(study).minutes_from) == (23, "reading")

    pilot = rehearse(study, mode=Study.Mode.PILOT)
    for seconds, expected in (2, (23, "reading")), (200, (18, "timed")), (200, (35, "timed")):
        person = Person(pilot)
        while person.has_page:
            clock.advance(seconds=seconds)
            person.rate()
        assert (estimate_cost(study).minutes, estimate_cost(study).minutes_from) == expected


def test_amounts_are_exact_and_doubtful_ones_are_refused():
    assert [read_amount(text) for text in ("1.1", " 19.99", ".5", "7")] == [110, 1999, 50, 700]
    assert (to_units(5), show(123456, "GBP"), show(-5, "CHF")) == ("0.05", "£1,234.56", "-0.05 CHF")
    for text in ("1,500", "$2", "-1", "1.005", "1e3", "nan", ""):
        with pytest.raises(InputError, match="not an amount"):
            read_amount(text)


@pytest.mark.parametrize("state", ["draft", "open"])
def test_a_rater_is_priced_for_no_more_pages_than_the_sample_has(db, state):
    cost = estimate_cost(make_study(prompts=20, sample=4, judges=3, state=state))

    assert (cost.pages, cost.pages_per_rater, cost.raters) == (12, 4, 3)
