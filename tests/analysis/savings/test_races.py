"""Looks beside raters, other looks and crashes. These also run on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from django.db import connection

from analysis.savings import looks, queue
from analysis.savings.conduct import conduct_of
from analysis.savings.models import Protocol
from analysis.savings.schedule import look_if_due, take_due_looks
from surveys import checks
from surveys.locking import study_lock
from surveys.models import Check
from surveys.status import is_collecting, progress
from tests.analysis.savings.test_looks import ALPHA_WINS, result, send, sequential
from tests.factories import Person

pytestmark = pytest.mark.django_db


@pytest.fixture
def meanwhile(monkeypatch):
    """Do something once, when the next look has chosen its moves and has yet to make them."""

    def schedule(action):
        def interrupted(*args):
            monkeypatch.setattr(looks, "choose_moves", queue.choose_moves)
            moves = queue.choose_moves(*args)
            action()
            return moves

        monkeypatch.setattr(looks, "choose_moves", interrupted)

    return schedule


def in_thread(pool, action, *args):
    def run():
        try:
            return action(*args)
        finally:
            connection.close()

    return pool.submit(run)


def test_a_page_dealt_during_a_look_stays_in_its_raters_hand(meanwhile):
    study, late = sequential(), []
    send(study, 5, ALPHA_WINS)
    meanwhile(lambda: late.append(Person(study)))
    take_due_looks()
    assert (progress(study).leased, progress(study).waiting) == (1, 0)

    late[0].rate_all()
    assert (progress(study).valid, is_collecting(study)) == (21, False)


def test_a_look_that_another_overtakes_undoes_nothing(meanwhile):
    study = sequential(pages_per_rater=10)
    send(study, 4, ALPHA_WINS)
    meanwhile(lambda: (send(study, 2, ALPHA_WINS), looks.take_look(study)))
    take_due_looks()
    assert (progress(study).open, progress(study).waiting) == (0, 0)

    take_due_looks()
    assert [look["judgments"] for look in conduct_of(study)["looks"]] == [60]


def test_a_check_held_during_a_look_is_not_offered(meanwhile):
    study = sequential(checks=True)
    send(study, 5)
    slot = study.slots.filter(state="waiting").order_by("position").first()
    doubted = study.checks.filter(prompt=slot.item.prompt)
    meanwhile(lambda: doubted.update(state=Check.State.HELD))
    for _ in range(2):
        take_due_looks()
        assert study.slots.get(pk=slot.pk).state != "open"
    assert progress(study).open == 20

    checks.decide_check(doubted.get(), decision="confirm")
    take_due_looks()
    assert (progress(study).open, progress(study).held) == (20, 0)


def test_a_look_that_dies_before_its_commit_is_taken_again(monkeypatch):
    study = sequential()
    send(study, 5, ALPHA_WINS)
    with monkeypatch.context() as patch:
        patch.setattr(Protocol, "save", lambda *_, **__: 1 / 0)
        take_due_looks()
    assert (progress(study).waiting, conduct_of(study)["looks"]) == (80, [])

    take_due_looks()
    assert (progress(study).waiting, len(conduct_of(study)["looks"])) == (0, 1)


@pytest.mark.django_db(transaction=True)
def test_raters_go_on_while_a_look_is_worked_out(meanwhile):
    study = sequential()
    send(study, 5)
    with ThreadPoolExecutor(1) as pool:
        meanwhile(lambda: in_thread(pool, send, study, 1).result(timeout=30))
        look_if_due(study)
    look_if_due(study)

    assert (progress(study).valid, progress(study).open) == (24, 16)


@pytest.mark.django_db(transaction=True)
def test_a_look_waits_for_an_answer_that_is_not_yet_committed():
    """On PostgreSQL that answer has an earlier id than those which overtake it."""
    study, sent, commit = sequential(pages_per_rater=2), Event(), Event()
    send(study, 9, ALPHA_WINS)
    slow, quick = Person(study), Person(study)
    looks.take_look(study)
    study.slots.filter(state="waiting").update(state="open")

    def answer_slowly():
        with study_lock(study.pk, shared=True):
            slow.rate(scores=ALPHA_WINS)
            sent.set()
            commit.wait(30)

    with ThreadPoolExecutor(2) as pool:
        in_thread(pool, answer_slowly)
        sent.wait(30)
        quick.rate(scores=ALPHA_WINS)
        look = in_thread(pool, looks.take_look, study)
        with connection.cursor() as cursor:
            while not (
                look.done() or cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone()
            ):
                pass
        commit.set()
    look.result()

    assert not Protocol.objects.get().history_changed()
    assert conduct_of(study)["looks"] == [
        {"judgments": 20, "outcome": "Declared comparisons: 1 settled."}
    ]


# SQLite commits in the order of its ids, so there the case cannot be set up.
test_a_look_waits_for_an_answer_that_is_not_yet_committed.__test__ = connection.vendor != "sqlite"


@pytest.mark.django_db(transaction=True)
def test_six_raters_and_two_schedulers_reach_one_stop():
    study, ended = sequential(systems=("alpha", "beta", "gamma"), prompts=60), Event()

    def rate():
        while Person(study).rate_all(scores={"alpha": 5}).seat.pages_done:
            pass

    def schedule():
        while not ended.wait(0.01):
            look_if_due(study)

    with ThreadPoolExecutor(8) as pool:
        schedulers = [in_thread(pool, schedule) for _ in range(2)]
        faults = [rater.exception() for rater in [in_thread(pool, rate) for _ in range(6)]]
        ended.set()
    assert faults + [each.exception() for each in schedulers] == [None] * 8
    look_if_due(study)

    outcomes = [result(study, *pair).status for pair in [("alpha", "beta"), ("alpha", "gamma")]]
    assert outcomes == ["settled", "settled"]
    assert study.judgments.count() == progress(study).valid == progress(study).slots
    assert conduct_of(study)["notes"] == []
    assert "2 settled" in conduct_of(study)["looks"][-1]["outcome"]
