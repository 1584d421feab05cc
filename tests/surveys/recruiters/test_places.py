import pytest

from evalsuite.core.errors import InputError
from surveys.exclusions import exclude_rater, restore_rater
from surveys.payments import ledger
from surveys.recruiters import publishing, review
from surveys.recruiters.stand_in import Fault
from surveys.recruiters.status import recruiting_status
from surveys.status import progress
from surveys.studies import add_judges
from tests.surveys.recruiters.hiring import LONG_MESSAGE


def places(market):
    return sum(market.recruitment.listings.values_list("places", flat=True))


def test_a_dropout_adds_no_place_and_frees_their_pages(market):
    market.publish()
    market.worker().finish()
    dropout = market.worker()
    dropout.rate()
    market.sync()
    dropout.give_back()
    market.sync()

    market.worker().finish()
    market.sync()

    assert places(market) == 2 and progress(market.study).valid == 4
    assert market.paid("reward") == [200, 200]


def test_work_that_is_paid_but_left_out_brings_one_new_place(market):
    market.publish(review_hours=0)
    market.worker().finish()
    market.worker().finish(passes=False)

    market.sync()
    market.sync()
    assert (places(market), market.vacant) == (3, 1)

    market.worker().finish()
    market.sync()
    assert progress(market.study).full and market.paid("reward") == [200] * 3


def test_a_rejection_brings_one_new_place_whoever_reopens_it(market):
    market.publish()
    market.worker().finish()
    careless = market.worker().finish(passes=False)
    market.sync()

    review.decide(careless.submission, "reject", message=LONG_MESSAGE, category="FAILED_CHECK")
    market.sync()

    assert market.vacant == 1
    assert places(market) == {"prolific": 2, "mturk": 3}[market.name]


@pytest.mark.parametrize("fault", [Fault.LOSE_REPLY, Fault.LOSE_REQUEST, Fault.ERROR_AFTER])
def test_a_troubled_extension_adds_its_places_once(market, fault):
    market.publish(budget=100)
    add_judges(market.study, count=2)
    market.fail_next("grow", fault)

    market.sync()

    assert market.sync() == [] and (places(market), market.vacant) == (4, 4)


def test_a_full_hit_is_followed_by_a_new_one(mturk):
    mturk.publish(spec={"prompts": 1, "judges": 8}, budget=100)
    add_judges(mturk.study, count=3)

    assert mturk.sync() == []
    assert [hit.places for hit in mturk.platform.hits.values()] == [9, 2]


def test_reruns_stop_at_the_budget_until_a_person_raises_it(market):
    recruitment = market.publish(review_hours=0, budget="9.00")
    while market.vacant:
        market.worker().finish(passes=False)
        market.sync()

    assert market.paid("reward") == [200] * 3 and ledger.spent_cents(recruitment) <= 900
    needed = recruiting_status(market.study)["budget_needed_cents"]
    assert needed == 5 * recruitment.place_cents
    with pytest.raises(InputError, match="spent or on offer already"):
        publishing.set_budget(recruitment, 100)

    publishing.set_budget(recruitment, needed)
    market.sync()
    assert market.vacant == 2


def test_an_item_that_lacks_three_judgments_takes_three_people(market):
    market.publish(spec={"prompts": 1, "judges": 3, "pages_per_rater": 10})

    assert market.vacant == 3


def test_places_that_are_no_longer_needed_are_withdrawn(market, clock):
    market.publish()
    first, _ = market.worker().finish(), market.worker().finish()
    market.sync()
    exclude_rater(first.rater, note="A second thought")
    market.sync()
    assert market.vacant == 1

    restore_rater(first.rater, note="A third")
    market.sync()
    assert market.vacant == 0 and market.recruitment.state == "live"

    exclude_rater(first.rater, note="A fourth")
    clock.advance(seconds=2)
    market.sync()
    assert (market.vacant, places(market)) == (1, 3)


def test_a_rater_who_finds_no_work_is_paid(market):
    market.publish()
    first, _ = market.worker().finish(), market.worker().finish()
    market.sync()
    exclude_rater(first.rater, note="A second thought")
    market.sync()
    restore_rater(first.rater, note="A third")

    late = market.worker()
    assert late.seat.stage == "no_work"
    late.hand_in(seconds=20)
    market.sync()

    assert market.paid("reward") == [200] * 3


def test_when_each_judge_reads_everything_one_who_hands_in_early_is_replaced(market):
    market.publish(spec={"pages_per_rater": "all", "prompts": 3}, review_hours=0)
    market.worker().finish()
    early = market.worker()
    early.rate()
    early.hand_in()
    market.sync()

    market.worker().finish()
    market.sync()

    assert progress(market.study).full and market.vacant == 0


def test_nobody_is_hired_for_the_pages_of_a_held_check_and_the_status_says_so(prolific):
    prolific.publish(spec={"prompts": 1, "judges": 6}, review_hours=0, budget=100)
    for _ in range(5):
        prolific.worker().finish(passes=False)

    prolific.sync()

    assert prolific.vacant == 0
    assert "held attention check: 6" in recruiting_status(prolific.study)["advice"][0]
