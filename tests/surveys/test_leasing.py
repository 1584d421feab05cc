from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from surveys import journey, sql
from surveys.exclusions import exclude_rater, restore_rater
from surveys.leasing import expire_all_leases
from surveys.models import Judgment
from surveys.status import progress
from surveys.studies import State, add_judges, change_state
from tests.factories import Person, fill_study, make_study

pytestmark = pytest.mark.django_db


def valid_per_item(study):
    return sorted(Counter(study.judgments.valid().values_list("item_id", flat=True)).values())


def test_each_item_gets_exactly_its_judges_and_nobody_sees_one_twice():
    study = fill_study(make_study(prompts=7, judges=3, pages_per_rater=4))

    assert valid_per_item(study) == [3] * 7
    assert study.judgments.values("rater", "item").distinct().count() == 21
    assert max(study.raters.values_list("pages_done", flat=True)) == 4


def test_a_repeated_submit_is_stored_once_and_shows_the_same_next_page():
    person = Person(make_study())
    form = {"step": str(person.seat.step), **person.form()}

    first, second = (journey.respond(person.ticket, form) for _ in range(2))

    assert Judgment.objects.count() == 1
    assert first.seat.slot_id == second.seat.slot_id


def test_a_page_records_its_order_its_turn_and_its_time(clock):
    person = Person(make_study())
    person.rate()
    shown = person.seat.shown
    clock.advance(seconds=90)

    person.rate()

    judgment = Judgment.objects.latest("pk")
    assert (judgment.shown, judgment.sequence) == (shown, 2)
    assert 90 <= judgment.seconds < 150


def test_a_live_lease_is_not_given_away_but_an_expired_one_is(clock):
    study = make_study(prompts=1, judges=1)
    Person(study)

    assert Person(study).seat.stage == "no_work"
    clock.advance(minutes=31)
    assert Person(study).has_page


def test_a_late_answer_counts_while_its_slot_is_unclaimed(clock):
    study = make_study(prompts=1, judges=1)
    slow = Person(study)
    clock.advance(minutes=31)
    expire_all_leases()
    assert progress(study).open == 1

    slow.rate()

    assert progress(study).valid == 1


def test_a_late_answer_to_a_claimed_slot_is_kept_and_used_if_the_claimant_leaves(clock):
    study = make_study(prompts=1, judges=1)
    slow = Person(study)
    clock.advance(minutes=31)
    Person(study)

    slow.rate()
    assert (progress(study).valid, progress(study).excluded) == (0, 1)

    clock.advance(minutes=31)
    expire_all_leases()
    assert study.judgments.valid().get().rater == slow.rater


def test_a_pause_takes_the_page_in_hand_and_deals_no_more():
    study = make_study()
    person = Person(study)
    change_state(study, State.PAUSED)

    person.rate()
    assert (progress(study).valid, person.has_page, person.seat.stage) == (1, False, "rating")

    change_state(study, State.OPEN)
    person.send()
    assert person.has_page


def test_an_answer_after_closing_is_kept_without_changing_the_result():
    study = make_study()
    person = Person(study)
    change_state(study, State.CLOSED)

    person.rate()

    assert (progress(study).valid, progress(study).excluded) == (0, 1)
    assert person.seat.stage == "finished"


def test_a_check_failed_after_closing_stops_nobody():
    study = make_study(checks=True, prompts=8)
    person = Person(study)
    for passes in (False, True, True):
        person.rate(passes=passes)
    change_state(study, State.CLOSED)

    person.rate(passes=False)

    assert progress(study).valid == 2


def test_a_spare_fills_the_slot_of_an_added_judge(clock):
    study = make_study(prompts=1, judges=1)
    slow = Person(study)
    clock.advance(minutes=31)
    Person(study).rate()
    slow.rate()

    add_judges(study, count=1)

    assert progress(study).valid == 2


def test_the_rating_path_takes_a_fixed_few_statements(monkeypatch):
    person = Person(make_study(checks=True))
    form = {"step": str(person.seat.step), **person.form()}
    monkeypatch.setattr(sql, "_rows", by_hand := Mock(wraps=sql._rows))

    with CaptureQueriesContext(connection) as queries:
        journey.respond(person.ticket, form)

    statements = by_hand.call_count + sum("SAVEPOINT" not in query["sql"] for query in queries)
    assert statements == {"sqlite": 7, "postgresql": 9}[connection.vendor]


class TestEveryRaterReadsEveryItem:
    def test_each_judge_takes_one_whole_place(self):
        study = fill_study(make_study(prompts=2, per_page=1, judges=3, pages_per_rater="all"))

        assert sorted(study.raters.values_list("pages_done", flat=True)) == [0, 6, 6, 6]
        assert study.judgments.filter(sequence=1).values("item").distinct().count() == 3

    def test_a_dropouts_whole_place_is_offered_again_in_the_same_order(self, clock):
        study = make_study(judges=1, pages_per_rater="all")
        dropout = Person(study)
        first_item = dropout.seat.item_id
        dropout.rate()
        assert not Person(study).has_page

        clock.advance(minutes=31)
        successor = Person(study)
        assert successor.seat.item_id == first_item
        successor.rate_all()

        assert set(study.judgments.valid().values_list("rater", flat=True)) == {successor.rater.pk}
        assert valid_per_item(study) == [1] * 4
        assert journey.look(dropout.ticket).seat.barred == "dropped"

    def test_a_long_break_costs_nothing_while_nobody_needs_the_place(self, clock):
        study = make_study(judges=1, pages_per_rater="all")
        person = Person(study)
        person.rate()
        clock.advance(days=3)
        expire_all_leases()

        person.rate_all()

        assert progress(study).full

    def test_restored_work_waits_for_a_whole_place_and_splits_none(self):
        study = make_study(judges=1, pages_per_rater="all")
        first = Person(study).rate_all()
        exclude_rater(first.rater, note="too fast")
        second = Person(study)

        restore_rater(first.rater, note="fast but sound")
        second.rate_all()
        assert second.rater.judgments.valid().count() == 4

        exclude_rater(second.rater, note="a colleague")
        assert first.rater.judgments.valid().count() == 4

    def test_a_holder_whom_closing_cut_short_has_not_finished(self):
        study = make_study(judges=1, pages_per_rater="all")
        holder = Person(study)
        change_state(study, State.CLOSED)
        holder.rate()

        change_state(study, State.OPEN)

        assert not Person(study).has_page
        holder.send()
        assert holder.rate_all().seat.pages_done == 4

    def test_a_failed_page_is_made_up_by_an_extra_rater(self):
        study = make_study(judges=1, pages_per_rater="all", checks=True)
        holder = Person(study)
        holder.rate(passes=False)
        holder.rate_all()

        extra = Person(study).rate_all()

        assert (holder.seat.pages_done, extra.seat.pages_done) == (4, 1)
        assert valid_per_item(study) == [1] * 4


def in_threads(work, arguments):
    def run(argument):
        try:
            return work(argument)
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(run, arguments))


@pytest.mark.django_db(transaction=True)
def test_racing_raters_keep_the_quota_exact():
    study = make_study(prompts=12, judges=3, checks=True, pages_per_rater=6)

    in_threads(lambda k: Person(study).rate_all(passes=k % 4 != 0), range(8))
    fill_study(study)

    assert valid_per_item(study) == [3] * 12


@pytest.mark.django_db(transaction=True)
def test_racing_copies_of_one_submit_are_stored_once():
    study = make_study()
    person = Person(study)
    form = {"step": str(person.seat.step), **person.form()}

    visits = in_threads(lambda _: journey.respond(person.ticket, form), range(8))

    assert (study.judgments.count(), progress(study).leased) == (1, 1)
    assert len({(visit.seat.slot_id, visit.seat.item_id) for visit in visits}) == 1
