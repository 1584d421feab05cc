import pytest

from evalsuite.core.errors import InputError
from surveys.payments import ledger
from surveys.rater.exits import exit_for
from surveys.recruiters import calls, review
from surveys.recruiters.base import Exit
from surveys.recruiters.stand_in import Fault
from surveys.status import progress
from surveys.studies import change_state
from tests.surveys.recruiters.hiring import LONG_MESSAGE


def doubts(market):
    return [submission.doubt for submission in review.queue(market.study)]


def test_work_left_out_of_the_analysis_is_paid_unless_a_person_objects(market, clock):
    market.publish()
    market.worker().finish()
    careless = market.worker().finish(passes=False)
    market.sync()

    [row] = review.review_rows(list(review.queue(market.study)))
    assert (row["rater"], row["checks_failed"], row["checks_seen"]) == (careless.rater.name, 2, 2)
    assert market.paid("reward") == [200] and review.rules_for(market.study)

    clock.advance(hours=25)
    market.sync()
    assert market.paid("reward") == [200, 200] and doubts(market) == []
    assert progress(market.study).valid == 2


def test_a_rejection_is_recorded_when_confirmed_and_can_be_reversed(market):
    market.publish()
    hasty = market.worker().finish(seconds=30)
    market.sync()
    assert doubts(market) == ["Took 30 s, where 600 s were planned."]

    review.decide(hasty.submission, "reject", message=LONG_MESSAGE, category="low_effort")
    assert hasty.submission.state == "submitted" and progress(market.study).valid == 2
    with pytest.raises(InputError, match="on its way already"):
        review.decide(hasty.submission, "approve")
    market.sync()
    assert hasty.submission.state == "rejected" and progress(market.study).valid == 0
    assert market.paid("reward") == []

    review.decide(hasty.submission, "approve")
    market.sync()
    assert market.paid("reward") == [200] and progress(market.study).valid == 2
    with pytest.raises(InputError, match="is approved, so there is nothing to reject"):
        review.decide(hasty.submission, "reject", message=LONG_MESSAGE, category="OTHER")


@pytest.mark.parametrize(
    ("message", "category", "objection"),
    [
        ("Too short.", "OTHER", "needs 100 characters"),
        (LONG_MESSAGE, "", "Choose a category"),
        (LONG_MESSAGE, "FAILED_CHECK", "takes 2 failed checks, and they failed 1"),
        (LONG_MESSAGE, "TOO_QUICKLY", "3 standard deviations"),
    ],
)
def test_a_rejection_must_follow_prolifics_rules(prolific, message, category, objection):
    prolific.publish()
    worker = prolific.worker()
    worker.rate(passes=False)
    worker.finish(seconds=10)
    prolific.sync()

    with pytest.raises(InputError, match=objection):
        review.decide(worker.submission, "reject", message=message, category=category)


def test_each_ending_has_its_prolific_code_and_no_consent_is_never_paid_by_us(prolific, clock):
    asked = [{"question": "What do you rate?", "options": ["texts", "cats"], "answer": "texts"}]
    prolific.publish(spec={"consent": "Do you agree?", "comprehension": asked, "judges": 4})
    declines = prolific.worker(start=False)
    declines.send({"decline": "1"})
    confused, careless, good = (prolific.worker() for _ in range(3))
    for worker, answer in (confused, 1), (confused, 1), (careless, 0), (good, 0):
        worker.send({"question-0": str(answer)})
    careless.rate_all(passes=False)
    good.rate_all()

    [there] = prolific.platform.studies.values()
    types = {entry.code: entry.code_type for entry in there.terms.completion_codes}
    workers = (declines, confused, careless, good)
    assert [types[exit_for(worker.visit).code] for worker in workers] == [
        "NO_CONSENT",
        "OTHER",
        "FAILED_ATTENTION_CHECK",
        "COMPLETED",
    ]
    for worker in workers:
        worker.hand_in()
    prolific.sync()
    with pytest.raises(InputError, match="only a return request"):
        review.decide(confused.submission, "reject", message=LONG_MESSAGE, category="OTHER")
    clock.advance(days=2)
    prolific.sync()
    assert prolific.paid("reward") == [200, 200]


def test_a_return_request_stops_the_default_payment(prolific, clock):
    prolific.publish()
    worker = prolific.worker().finish(passes=False)
    prolific.sync()

    review.decide(worker.submission, "return", message="Please return this study.")
    prolific.sync()
    clock.advance(days=2)
    prolific.sync()
    assert worker.submission.return_requested and prolific.paid("reward") == []
    assert prolific.platform.calls["request_return"] == 1

    worker.give_back()
    prolific.sync()
    assert doubts(prolific) == []

    # They had been replaced by then, so the place that their return reopened is not needed.
    prolific.worker(), prolific.worker()
    prolific.sync()
    assert prolific.vacant == 0


def test_work_is_judged_by_its_answers_and_not_by_its_code(prolific, clock):
    prolific.publish()
    lost_code = prolific.worker().rate_all()
    prolific.platform.hand_in(lost_code.turn, Exit(), seconds=600)
    never_came = prolific.platform.take_place(prolific.platform.new_worker())
    prolific.platform.hand_in(never_came, exit_for(lost_code.visit))
    prolific.sync()
    clock.advance(days=5)
    prolific.sync()

    assert [transfer.turn_id for transfer in prolific.platform.transfers] == [lost_code.turn.id]
    assert doubts(prolific) == ["Handed in, but nobody came to the study with these ids."]


def test_the_platforms_own_approval_reaches_the_ledger(market, clock):
    market.publish()
    market.worker().hand_in()
    market.sync()
    assert doubts(market) == ["Handed in without rating a page."]

    clock.advance(days=31)
    market.sync()

    assert ledger.spent_cents(market.recruitment) == market.platform.spent_cents > 0


def test_a_rater_who_meets_a_pause_can_hand_in_and_is_paid(market):
    market.publish(review_hours=0)
    worker = market.worker(start=False)
    change_state(market.study, "paused")
    worker.send()
    assert not worker.has_page

    worker.hand_in()
    market.sync()

    assert market.paid("reward") == [200]


@pytest.mark.parametrize("pays", [True, False])
def test_finished_work_that_timed_out_is_paid_as_a_bonus_or_not_used(prolific, clock, pays):
    prolific.publish()
    late = prolific.worker().rate_all()
    clock.advance(hours=1)
    prolific.sync()

    if not pays:
        review.decide(late.submission, "reject")
    clock.advance(hours=25)
    prolific.sync()

    assert prolific.paid("bonus") == [200] * pays and prolific.paid("reward") == []
    assert progress(prolific.study).valid == 2 * pays and doubts(prolific) == []


@pytest.mark.parametrize("lets_through", [0, 1])
def test_reversing_a_rejection_on_prolific_survives_an_outage_at_each_of_its_calls(
    prolific, lets_through
):
    prolific.publish()
    hasty = prolific.worker().finish(seconds=30)
    prolific.sync()
    review.decide(hasty.submission, "reject", message=LONG_MESSAGE, category="OTHER")
    prolific.sync()

    review.decide(hasty.submission, "approve")
    prolific.fail_next("approve", *[None] * lets_through, *[Fault.LOSE_REPLY] * calls.ATTEMPTS)
    assert prolific.sync()

    assert prolific.sync() == [] and prolific.paid("reward") == [200]
    assert hasty.submission.state == "approved" and doubts(prolific) == []


def test_approving_several_raters_is_all_or_nothing(prolific):
    prolific.publish()
    hasty, at_work = prolific.worker().finish(seconds=30), prolific.worker()
    prolific.sync()

    with pytest.raises(InputError, match="is working, so there is nothing to approve"):
        review.approve(prolific.study, [hasty.rater.name, at_work.rater.name])
    prolific.sync()
    assert prolific.paid("reward") == []
