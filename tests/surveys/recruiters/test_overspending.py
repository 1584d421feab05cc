"""Ways in which money could be wasted, owed or spent past the cap without anyone noticing."""

import pytest

from evalsuite.core.errors import InputError
from surveys.payments import bonuses, ledger
from surveys.recruiters import publishing, review
from surveys.recruiters.prolific.webhooks import signature
from surveys.recruiters.stand_in import Turn
from tests.surveys.recruiters.hiring import LONG_MESSAGE, Worker


def reject(worker):
    review.decide(worker.submission, "reject", message=LONG_MESSAGE, category="FAILED_CHECK")


def test_an_invented_assignment_does_not_set_off_hiring(mturk):
    mturk.publish()
    Worker(mturk, Turn("X", "AX", "http://localhost/?assignmentId=X&workerId=AX")).rate_all()
    while mturk.vacant:
        mturk.worker().finish()
        mturk.sync()

    assert len(mturk.paid("reward")) <= 2


def test_a_rejection_after_the_stop_leaves_no_place_on_offer(prolific, clock):
    prolific.publish()
    prolific.worker().finish()
    careless = prolific.worker().finish(passes=False)
    publishing.change_recruiting(prolific.recruitment, "stopped")
    prolific.sync()
    clock.advance(hours=3)

    reject(careless)
    prolific.sync()

    assert prolific.vacant == 0 and prolific.recruitment.due_at is None


def test_a_listing_that_is_missing_for_a_while_is_not_given_up(prolific, clock):
    prolific.publish()
    prolific.worker().finish()
    clock.advance(hours=2)
    studies, prolific.platform.studies = prolific.platform.studies, {}
    assert "404" in prolific.sync()[0] and not prolific.platform.studies

    prolific.platform.studies = studies
    assert prolific.sync() == [] and prolific.paid("reward") == [200]


def test_raters_of_an_earlier_recruitment_are_topped_up_from_the_latest_budget(prolific):
    first = prolific.publish(budget="5.72")
    prolific.worker().finish(seconds=900)
    publishing.change_recruiting(first, "stopped")
    prolific.sync()
    second = prolific.publish(prolific.study, budget="2.86")

    with pytest.raises(InputError, match=r"crowd budget study 4\.29"):
        bonuses.top_up(second, confirmed_cents=143)
    publishing.set_budget(second, 429)
    bonuses.top_up(second, confirmed_cents=143)

    assert ledger.payments(first).get(kind="top_up").amount_cents == 100
    assert sum(prolific.study.recruitments.values_list("budget_cents", flat=True)) == 572 + 429


def test_reversing_a_rejection_stays_within_the_budget(prolific):
    prolific.publish(budget="5.72")
    prolific.worker().finish()
    careless = prolific.worker().finish(passes=False)
    prolific.sync()
    reject(careless)
    prolific.sync()
    prolific.worker()

    with pytest.raises(InputError, match="pass the budget"):
        review.decide(careless.submission, "approve")


def test_a_place_held_unseen_at_the_stop_keeps_its_money(mturk):
    mturk.publish(budget="4.80")
    worker = mturk.worker().finish()
    mturk.platform.take_place(mturk.platform.new_worker())
    publishing.change_recruiting(mturk.recruitment, "stopped")
    mturk.sync()

    with pytest.raises(InputError, match="pass the budget"):
        bonuses.grant_bonuses([worker.submission], amount_cents=200, reason="Thanks")


def test_a_partial_approval_is_not_completed_by_default(prolific, clock):
    prolific.publish()
    worker = prolific.worker().finish()
    prolific.platform.submissions[worker.turn.id].status = "PARTIALLY APPROVED"
    prolific.sync()
    clock.advance(days=2)
    prolific.sync()

    assert "Partly approved" in worker.submission.doubt
    assert prolific.platform.calls["move_submission"] == 0


def test_someone_who_declines_and_never_returns_is_replaced(prolific, clock):
    prolific.publish(spec={"consent": "Do you agree?"})
    prolific.worker().finish()
    declines = prolific.worker(start=False)
    declines.send({"decline": "1"})
    declines.hand_in()
    prolific.sync()
    assert prolific.vacant == 0

    clock.advance(hours=26)
    prolific.sync()
    assert prolific.vacant == 1


def test_the_webhook_signature_matches_openssls():
    expected = b"86FWgFUUlefScwLE0Z5MvtxlDxn6W0A3PADL6lKmRAY="

    assert signature("secret", "1700000000", b'{"a":1}') == expected
