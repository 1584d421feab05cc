from collections import Counter
from random import Random

import pytest

from evalsuite.core.errors import InputError
from evalsuite.core.models import AuditEvent
from surveys.checks import decide_check
from surveys.exclusions import exclude_page, exclude_rater, restore_page, restore_rater
from surveys.leasing import expire_all_leases
from surveys.models import Exclusion
from surveys.status import progress
from tests.factories import Person, fill_study, make_study

pytestmark = pytest.mark.django_db


def test_excluding_reopens_slots_and_restoring_fills_them_again():
    study = make_study(judges=1)
    person = Person(study)
    person.rate()
    person.rate()

    exclude_rater(person.rater, note="same score throughout")
    assert (progress(study).valid, progress(study).open) == (0, 4)

    restore_rater(person.rater, note="a mistake")
    assert (progress(study).valid, progress(study).open) == (2, 2)
    assert Exclusion.objects.get().undone_at is not None
    assert "same score throughout" in AuditEvent.objects.get(action="rater excluded").detail


def test_restored_work_does_not_overfill_items_that_were_rerun():
    study = make_study(judges=1)
    person = Person(study).rate_all()
    exclude_rater(person.rater, note="too fast")
    fill_study(study)

    restore_rater(person.rater, note="fast but sound")

    assert (progress(study).valid, progress(study).excluded) == (4, 4)


def test_a_pardoned_rater_is_not_stopped_again_and_failed_pages_stay_out():
    study = make_study(checks=True, prompts=6, judges=1)
    person = Person(study)
    for passes in (True, False, False):
        person.rate(passes=passes)

    restore_rater(person.rater, note="the checks were unclear")
    person.send()
    person.rate(passes=False)

    assert (person.seat.barred, progress(study).valid) == ("", 1)


def test_a_reason_is_required():
    with pytest.raises(InputError, match="reason"):
        exclude_rater(Person(make_study()).rater, note=" ")


def test_judgments_cannot_be_edited_or_deleted():
    judgment = fill_study(make_study(judges=1)).judgments.first()

    with pytest.raises(TypeError):
        judgment.save()
    with pytest.raises(TypeError):
        judgment.delete()


@pytest.mark.parametrize("pages_per_rater", [3, "all"])
@pytest.mark.parametrize("seed", range(3))
def test_the_quota_survives_any_mix_of_events(seed, pages_per_rater, clock):
    rng = Random(seed)
    study = make_study(checks=True, prompts=5, judges=2, pages_per_rater=pages_per_rater)
    people = [Person(study)]

    def on_a_page(verb):
        if pages := list(study.judgments.order_by("pk")):
            verb(rng.choice(pages), note="because")

    def answer():
        if working := [person for person in people if person.has_page]:
            rng.choice(working).rate(passes=rng.random() < 0.8)

    events = [
        *[answer] * 8,
        *[lambda: people.append(Person(study))] * 3,
        lambda: clock.advance(minutes=20),
        expire_all_leases,
        lambda: exclude_rater(rng.choice(people).rater, note="because"),
        lambda: restore_rater(rng.choice(people).rater, note="because"),
        lambda: on_a_page(exclude_page),
        lambda: on_a_page(restore_page),
        lambda: decide_check(rng.choice(list(study.checks.order_by("pk"))), decision="correct"),
    ]
    for _ in range(70):
        rng.choice(events)()
        counted = study.judgments.valid()
        filled = study.slots.filter(state="filled").values_list("pk", flat=True)
        assert sorted(counted.values_list("slot", flat=True)) == sorted(filled)
        assert not counted.exclude(rater__barred="").exists()

    for _ in range(4):
        clock.advance(hours=1)
        fill_study(study)
    per_item = Counter(study.judgments.valid().values_list("item", flat=True))
    assert list(per_item.values()) == [2] * 5
