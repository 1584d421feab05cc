"""Failures that other tools' users have reported. Each test names its GitHub thread."""

from datetime import timedelta

import pytest
from django.utils import timezone

from evalsuite.core.errors import InputError
from surveys.payments import ledger
from surveys.payments.bonuses import grant_bonuses
from surveys.recruiters import calls, publishing, review
from surveys.recruiters.arrivals import arrive
from surveys.recruiters.models import Submission
from surveys.recruiters.stand_in import Fault
from surveys.status import progress
from tests.surveys.recruiters.hiring import LONG_MESSAGE


def test_work_that_prolific_timed_out_is_not_marked_approved(prolific, clock):
    """Dallinger/Dallinger#9392"""
    prolific.publish()
    late = prolific.worker().rate_all()
    prolific.sync()
    assert late.submission.state == "working"

    clock.advance(hours=1)
    late.hand_in()
    prolific.sync()

    assert late.submission.state == "timed_out"
    assert list(review.queue(prolific.study)) == [late.submission]
    assert not ledger.payments(prolific.recruitment).exists()
    assert prolific.platform.calls["move_submission"] == 0


@pytest.mark.parametrize("raters", [5, 6])
def test_every_prolific_page_is_read_and_none_past_a_full_last_one(prolific, raters):
    """Dallinger/Dallinger#9343 and #9606"""
    prolific.publish(spec={"prompts": 1, "judges": 6})
    prolific.platform.longest_page = 3
    for _ in range(raters):
        prolific.worker().finish()
    prolific.platform.calls.clear()

    assert prolific.sync() == []
    assert prolific.paid("reward") == [200] * raters
    assert prolific.platform.calls["list_submissions"] == 2


def test_prolific_gets_filters_and_its_error_bodies_are_shown(prolific):
    """Dallinger/Dallinger#8729"""
    age = {"filter_id": "age", "selected_range": {"lower": 21}}
    prolific.publish(min_approval_rate=95, prolific={"filters": [age]})
    [listed] = prolific.platform.studies.values()
    assert [f.filter_id for f in listed.terms.filters] == ["approval_rate", "age"]

    prolific.publish(syncs=False, prolific={"filters": [{"selected_values": ["1"]}]})
    [problem] = prolific.sync()
    assert "400" in problem and "filters.0.filter_id" in problem and "Field required" in problem


def test_amounts_keep_their_currency(prolific):
    """Dallinger/Dallinger#3732"""
    prolific.platform.currency = "GBP"
    with pytest.raises(InputError, match="pays in GBP, and the study is priced in USD"):
        prolific.publish()

    prolific.publish(currency="gbp")
    worker = prolific.worker().finish()
    prolific.sync()
    grant_bonuses([worker.submission], amount_cents=150, reason="Thanks")
    prolific.sync()

    lines = ledger.study_payments(prolific.study)
    assert list(lines.values_list("amount_cents", "currency")) == [(150, "GBP"), (150, "GBP")]
    assert prolific.paid("bonus") == [150]


@pytest.mark.parametrize("way_out", ["return", "timeout", "rejection"])
def test_dropouts_do_not_keep_their_items(prolific, clock, way_out):
    """davidjurgens/potato#155"""
    prolific.publish(spec={"lease_minutes": 600})
    worker = prolific.worker()
    worker.rate()
    if way_out == "return":
        worker.give_back()
    elif way_out == "timeout":
        clock.advance(hours=1)
    else:
        worker.hand_in()
        prolific.sync()
        review.decide(worker.submission, "reject", message=LONG_MESSAGE, category="NO_DATA")
    prolific.sync()

    pages = progress(prolific.study)
    assert (pages.open, pages.leased, pages.valid) == (4, 0, 0)
    assert prolific.vacant == 2


def test_rejoining_resumes_the_same_rater(market):
    """PAIR-code/deliberate-lab#1009"""
    market.publish()
    worker = market.worker()
    worker.rate()

    again = arrive(market.recruitment, worker.turn.params)

    assert (again.pk, again.pages_done) == (worker.rater.pk, 1)
    assert market.study.raters.count() == 1


def test_an_abandoned_assignment_id_is_paid_to_its_second_worker(mturk):
    """NYUCCL/psiTurk#190"""
    mturk.publish()
    first = mturk.worker()
    first.rate()
    first.give_back()
    second = mturk.worker()
    assert second.turn.id == first.turn.id and second.rater != first.rater

    second.finish()
    mturk.sync()
    grant_bonuses([second.submission], amount_cents=50, reason="Thanks")
    mturk.sync()

    assert [bonus["WorkerId"] for bonus in mturk.platform.bonuses] == [second.turn.worker]
    assert first.submission.state == "lapsed"
    assert {j.rater_id for j in mturk.study.judgments.valid()} == {second.rater.pk}


def test_workers_past_the_first_page_are_paid_and_get_their_bonus(mturk):
    """NYUCCL/psiTurk#203"""
    mturk.publish(spec={"prompts": 1, "judges": 7})
    mturk.platform.longest_page, mturk.platform.empty_first_page = 3, True
    workers = [mturk.worker().finish() for _ in range(7)]
    mturk.sync()
    grant_bonuses([worker.submission for worker in workers], amount_cents=25, reason="Thanks")
    mturk.sync()

    assert (mturk.paid("reward"), mturk.paid("bonus")) == ([200] * 7, [25] * 7)


def test_approving_what_is_approved_already_is_a_success(mturk):
    """Dallinger/Dallinger#3072"""
    mturk.publish()
    worker = mturk.worker().finish().hand_in()
    mturk.fail_next("approve", Fault.LOSE_REPLY)

    assert mturk.sync() == []
    review.decide(worker.submission, "approve")
    assert mturk.sync() == []

    assert mturk.platform.calls["ApproveAssignment"] == 2
    assert (worker.submission.state, worker.submission.doubt) == ("approved", "")
    assert mturk.paid("reward") == [200] and worker.submission.payments.count() == 1


def test_repeating_an_expiry_is_a_success(mturk):
    """Dallinger/Dallinger#3109"""
    mturk.publish()
    publishing.change_recruiting(mturk.recruitment, "paused")
    mturk.fail_next("move", Fault.LOSE_REPLY)

    assert mturk.sync() == []
    assert mturk.platform.calls["UpdateExpirationForHIT"] == 2
    assert mturk.vacant == 0 and mturk.recruitment.listings.get().state == "paused"


def test_a_bonus_waits_until_a_sync_has_seen_the_assignment(mturk, clock):
    """facebookresearch/Mephisto#1081"""
    mturk.publish()
    clock.advance(minutes=5)
    mturk.platform.lag_seconds = 60
    worker = mturk.worker().finish()
    mturk.sync()
    with pytest.raises(InputError, match="once a sync has seen it"):
        grant_bonuses([worker.submission], amount_cents=50, reason="Thanks")

    clock.advance(minutes=2)
    mturk.sync()
    grant_bonuses([worker.submission], amount_cents=50, reason="Thanks")
    mturk.sync()
    assert mturk.paid("bonus") == [50] and mturk.platform.calls["SendBonus"] == 1


def test_a_throttled_sync_backs_off_and_resumes_at_the_hit_that_it_missed(mturk, monkeypatch):
    """allenai/amti#12"""
    mturk.publish(spec={"prompts": 1, "judges": 27})
    pauses = []
    monkeypatch.setattr(calls, "FIRST_PAUSE_SECONDS", 1)
    monkeypatch.setattr(calls.time, "sleep", pauses.append)
    for _ in range(19):
        mturk.worker().finish()

    seen = []
    for _ in range(3):
        mturk.fail_next("list", None, None, *[Fault.THROTTLE] * calls.ATTEMPTS)
        assert "Throttling" in mturk.sync()[0]
        seen.append(mturk.recruitment.submissions.filter(verified=True).count())

    assert seen == [9, 18, 19]
    assert pauses[:4] == sorted(pauses[:4]) and pauses[3] >= 8
    assert mturk.recruitment.due_at > timezone.now() + timedelta(minutes=3)
    assert mturk.sync() == [] and len(mturk.paid("reward")) == 19


@pytest.mark.parametrize("days", [31, 130])
def test_rejecting_old_work_stops_trying_and_keeps_our_copy(mturk, clock, days):
    """NRGI/resourcecontracts.org#1384"""
    mturk.publish()
    worker = mturk.worker().finish(passes=False)
    mturk.sync()
    review.decide(worker.submission, "reject", message="You failed both checks.")
    clock.advance(days=days)

    mturk.sync()
    mturk.sync()

    submission = worker.submission
    assert submission.decision == "" and mturk.platform.calls["RejectAssignment"] <= 1
    assert worker.rater.judgments.count() == 2
    if days == 31:
        assert submission.state == Submission.State.APPROVED
    else:
        assert "HITDoesNotExist" in submission.doubt
