from contextlib import suppress
from itertools import count

import pytest
from django.db import connection, transaction

from evalsuite.core.errors import InputError
from evalsuite.core.signals import home_restored
from surveys.payments import bonuses, ledger, payouts
from surveys.payments.summary import pay_summary
from surveys.recruiters import calls, publishing, review
from surveys.recruiters.base import recruiter_for
from surveys.recruiters.models import Payment
from surveys.recruiters.stand_in import Fault


@pytest.fixture
def earner(market):
    return paid_worker(market)


def paid_worker(market):
    market.publish(budget=1000)
    worker = market.worker().finish()
    market.sync()
    return worker.submission


def grant(submission, cents=150, reason="Thanks"):
    [payment] = bonuses.grant_bonuses([submission], amount_cents=cents, reason=reason)
    return payment


def state(payment):
    payment.refresh_from_db()
    return payment.state


def stuck(market):
    return list(ledger.needing_a_person(ledger.payments(market.recruitment)))


def test_a_bonus_is_paid_once_however_often_it_is_asked_for(market, earner):
    payment = grant(earner)
    assert bonuses.grant_bonuses([earner, earner], amount_cents=150, reason=" thanks ") == []
    for _ in range(3):
        market.sync()

    assert state(payment) == "paid" and market.paid("bonus") == [150]
    assert ledger.spent_cents(market.recruitment) == market.platform.spent_cents


@pytest.mark.parametrize("fault", [Fault.LOSE_REPLY, Fault.ERROR_AFTER, Fault.THROTTLE])
def test_a_lost_reply_does_not_pay_twice_while_reads_lag(market, earner, clock, fault):
    clock.advance(minutes=10)
    market.platform.lag_seconds = 300
    payment = grant(earner)
    market.fail_next("bonus", *[fault] * (calls.ATTEMPTS if fault == Fault.THROTTLE else 1))
    market.sync()
    assert state(payment) != "paid"

    market.sync()
    market.sync()
    clock.advance(minutes=10)
    market.sync()

    assert state(payment) == "paid" and market.paid("bonus") == [150]


def test_mturk_repeats_a_lost_request_only_while_its_token_lasts(mturk, clock):
    earner = paid_worker(mturk)
    soon = grant(earner)
    mturk.fail_next("bonus", Fault.LOSE_REQUEST)
    mturk.sync()
    mturk.sync()
    assert state(soon) == "paid"

    late = grant(earner, 75)
    mturk.fail_next("bonus", Fault.LOSE_REQUEST)
    mturk.sync()
    clock.advance(hours=24)
    mturk.sync()
    assert mturk.paid("bonus") == [150] and stuck(mturk) == [late]


def test_prolific_is_never_asked_again_but_by_a_person(prolific, clock):
    payment = grant(paid_worker(prolific))
    prolific.fail_next("bonus", Fault.LOSE_REQUEST)
    prolific.sync()
    with pytest.raises(InputError, match="an hour to show it"):
        payouts.resolve(payment, "resend")
    clock.advance(hours=2)
    prolific.sync()
    assert prolific.platform.calls["pay_bonus"] == 1 and stuck(prolific) == [payment]

    payouts.resolve(payment, "resend")
    prolific.sync()
    prolific.sync()
    assert state(payment) == "paid" and prolific.paid("bonus") == [150]


def test_a_resend_of_what_has_settled_meanwhile_pays_nothing(market, earner, clock):
    payment = grant(earner)
    market.fail_next("bonus", Fault.LOSE_REPLY)
    market.sync()
    clock.advance(hours=30)

    payouts.resolve(payment, "resend")
    market.sync()

    assert state(payment) == "paid" and market.paid("bonus") == [150]


def test_of_two_equal_bonuses_the_lost_one_is_not_taken_for_paid(prolific, clock):
    earner = paid_worker(prolific)
    first, second = grant(earner, reason="One"), grant(earner, reason="Two")
    prolific.fail_next("bonus", None, Fault.LOSE_REQUEST)
    for _ in range(4):
        prolific.sync()

    assert (state(first), state(second)) == ("paid", "sent") and prolific.paid("bonus") == [150]


def test_a_bonus_that_prolific_reads_in_another_unit_is_not_paid(prolific):
    payment = grant(paid_worker(prolific), 20_000)
    prolific.platform.cents_per_bonus_unit = 1

    prolific.sync()

    assert state(payment) == "refused" and "read $200.00 as $2.00" in payment.problem
    assert prolific.platform.calls["pay_bonus"] == 0 and stuck(prolific) == [payment]


def test_a_bonus_that_the_account_cannot_cover_waits_for_a_person(market, earner):
    payment = grant(earner, 50_000)
    market.platform.opening_cents = 10_000
    market.sync()
    assert state(payment) == "refused"

    market.platform.opening_cents = 100_000
    payouts.resolve(payment, "resend")
    market.sync()
    assert market.paid("bonus") == [50_000]


def test_two_workers_who_read_the_same_line_pay_it_once(market, earner):
    grant(earner)
    one, other = (next(payouts.bonus_steps(recruiter_for(market.recruitment))) for _ in range(2))

    one.run()
    other.run()

    assert market.paid("bonus") == [150]


class Killed(BaseException):
    pass


def test_a_worker_killed_at_each_step_pays_nobody_twice_and_forgets_nobody(market, earner, clock):
    """Death comes before each statement in turn. The benchmark does it with real signals."""
    platform = recruiter_for(market.recruitment)
    for step in count(1):
        payment, statements = grant(earner, step), count(1)

        def die(execute, sql, *rest, step=step, statements=statements):
            if "SAVEPOINT" not in sql and next(statements) >= step:
                raise Killed
            return execute(sql, *rest)

        survived = False
        with suppress(Killed), connection.execute_wrapper(die):
            for _ in range(2):
                for part in payouts.bonus_steps(platform):
                    part.run()
            survived = True
        connection.needs_rollback = False
        clock.advance(hours=2)
        for _ in range(2):
            for part in payouts.bonus_steps(platform):
                part.run()
        assert state(payment) == "paid" and market.paid("bonus").count(step) == 1, step
        if survived:
            break
    assert step > 6


def test_a_reason_may_have_the_joiners_that_persian_and_emoji_need(mturk):
    earner, reason = paid_worker(mturk), "\u0645\u06cc\u200c\u0634\u0648\u062f"
    with pytest.raises(InputError, match="plain text"):
        grant(earner, reason="A\0B")

    grant(earner, reason=reason)
    mturk.sync()

    assert mturk.platform.bonuses[0]["Reason"].startswith(reason)


def test_bonuses_stay_within_the_budget(market):
    market.publish(budget="6.00")
    workers = [market.worker().finish() for _ in range(2)]
    market.sync()

    with pytest.raises(InputError, match=r"pass the budget of \$6.00"):
        bonuses.grant_bonuses([w.submission for w in workers], amount_cents=100, reason="Thanks")
    assert not Payment.objects.filter(kind="bonus").exists()


def test_a_top_up_brings_the_median_pace_to_the_target_once(market):
    recruitment = market.publish(spec={"judges": 4}, review_hours=0, budget=100)
    for seconds in (800, 900, 2400):
        market.worker().finish(seconds=seconds)
    market.worker().finish(seconds=100, passes=False)
    market.sync()

    # Fifteen minutes at $12 an hour is $3, of which the reward paid $2.
    plan = bonuses.plan_top_up(recruitment)
    assert [line.amount_cents for line in plan.payments] == [100] * 4
    with pytest.raises(InputError, match="Confirm"):
        bonuses.top_up(recruitment, confirmed_cents=400)
    for _ in range(2):
        bonuses.top_up(recruitment, confirmed_cents=plan.total_cents)
        market.sync()

    assert market.paid("bonus") == [100] * 4
    title, total = {"mturk": ("MTurk", "$14.40"), "prolific": ("Prolific", "$17.16")}[market.name]
    assert pay_summary(market.study)["sentence"] == (
        f"On {title}, a reward of $2.00 was paid to 4 raters. That includes 1 whose work was left "
        "out of the analysis. With a top-up, pay came to $12.00 an hour at the median time of 15 "
        f"minutes. The cost with bonuses and fees was {total}."
    )


@pytest.mark.parametrize("in_backup", [True, False])
def test_a_restored_backup_does_not_pay_again_what_the_old_home_paid(
    market, earner, clock, in_backup
):
    if in_backup:
        grant(earner)
    with transaction.atomic():
        bonuses.grant_bonuses([earner], amount_cents=150, reason="Thanks")
        market.sync()
        transaction.set_rollback(True)
    home_restored.send(None)

    bonuses.grant_bonuses([earner], amount_cents=150, reason="Thanks")
    clock.advance(days=2)
    market.sync()

    [payment] = stuck(market)
    assert market.paid("bonus") == [150] and "restored backup" in payment.problem
    assert publishing.latest(market.study).state == "paused"
    payouts.resolve(payment, "paid")
    assert ledger.spent_cents(market.recruitment) == market.platform.spent_cents


@pytest.mark.parametrize("refused", [False, True])
def test_a_late_reward_that_prolifics_own_approval_replaces_is_neither_paid_nor_wage(
    prolific, clock, refused
):
    recruitment = prolific.publish(budget=100)
    prolific.worker().finish(seconds=900)
    late = prolific.worker().rate_all()
    clock.advance(hours=1)
    prolific.sync()
    review.decide(late.submission, "approve")
    if refused:
        late.submission.payments.update(state="refused")

    prolific.platform.set_status(prolific.platform.submissions[late.turn.id], "APPROVED")
    prolific.sync()

    assert late.submission.payments.get(kind="late_reward").state == "cancelled"
    assert (prolific.paid("reward"), prolific.paid("bonus")) == ([200, 200], [])
    # Fifteen minutes at $12 an hour is $3, and each of the two has had $2.
    assert [line.amount_cents for line in bonuses.plan_top_up(recruitment).payments] == [100, 100]


def test_work_paid_as_a_bonus_is_not_paid_again_when_prolific_takes_its_time_out_back(
    prolific, clock
):
    prolific.publish(budget=100, review_hours=0)
    late = prolific.worker().rate_all()
    clock.advance(hours=1)
    prolific.sync()

    prolific.platform.set_status(prolific.platform.submissions[late.turn.id], "AWAITING REVIEW")
    prolific.sync()

    assert (prolific.paid("reward"), prolific.paid("bonus")) == ([], [200])
    assert "paying doubles it" in review.queue(prolific.study).get().doubt
