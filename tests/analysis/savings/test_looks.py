"""Stored studies with a stopping rule, rated through the same steps as on the web."""

import pytest

from analysis.planning.review import review
from analysis.savings.schedule import take_due_looks
from analysis.stored import study_ratings
from evalsuite.core.errors import InputError
from surveys import leasing
from surveys.exclusions import exclude_rater, restore_page
from surveys.models import Exclusion, Output
from surveys.simulate import Crowd, planted_opinion, simulate
from surveys.status import is_collecting, progress
from surveys.studies import add_judges, change_state
from tests.factories import Person, make_study

pytestmark = pytest.mark.django_db

TWO = ("alpha", "beta")
ALPHA_WINS = {"alpha": 5, "beta": 1}


def sequential(*, stopping=None, **spec):
    defaults = {"kind": "pairwise", "systems": TWO, "prompts": 100, "judges": 1}
    rule = {"overlap": 0} | (stopping or {})
    return make_study(**defaults | {"pages_per_rater": 4} | spec, stopping=rule)


def send(study, raters, scores=None):
    return [Person(study).rate_all(scores=scores) for _ in range(raters)]


def result(study, a="alpha", b="beta", criterion="quality"):
    return review(study_ratings(study)).pair(criterion, a, b)


def conduct(study):
    return study_ratings(study).source.design["conduct"]


def test_only_the_first_stage_is_open_with_its_overlap():
    study = sequential(stopping={"overlap": 6})

    pages = progress(study)
    assert (pages.open, pages.waiting, pages.slots) == (26, 80, 106)
    first = study.slots.filter(state="open")
    systems = dict(study.outputs.values_list("pk", "system"))
    assert sum(systems[slot.shown[0]] == "alpha" for slot in first) in range(10, 17)
    prompts = {slot.item.prompt.key for slot in first}
    assert len(prompts) == 20
    assert prompts != {f"Prompt {number}" for number in range(20)}


def test_a_settled_pair_stops_taking_slots():
    study = sequential()
    send(study, 5, ALPHA_WINS)
    take_due_looks()

    found = result(study)
    assert (found.status, found.look, found.prompts, found.difference) == ("settled", 1, 20, 1)
    # Twenty wins of twenty have a p of 2**-19, which five looks make larger.
    assert 2**-19 < found.p < 0.01
    assert (progress(study).slots, is_collecting(study)) == (20, False)
    assert not Person(study).has_page
    assert conduct(study)["looks"] == [
        {"judgments": 20, "outcome": "Declared comparisons: 1 settled."}
    ]


def test_nothing_is_decided_between_looks():
    study = sequential(pages_per_rater=3)
    send(study, 6, ALPHA_WINS)
    take_due_looks()

    assert (result(study).status, result(study).p) == ("open", None)
    assert is_collecting(study)


def test_a_pair_that_nobody_can_tell_apart_is_given_up():
    study = sequential()
    send(study, 5)
    take_due_looks()
    assert (result(study).status, progress(study).open) == ("open", 20)

    send(study, 5)
    take_due_looks()
    assert (result(study).status, result(study).significant) == ("futile", False)
    assert progress(study).slots == 40


def test_a_few_raters_cannot_settle_a_pair_by_themselves():
    study = sequential(pages_per_rater=10)
    send(study, 4, ALPHA_WINS)
    take_due_looks()
    assert (result(study).status, result(study).looks_taken) == ("open", 2)

    send(study, 2, ALPHA_WINS)
    assert (result(study).status, result(study).look) == ("settled", 3)


def test_raters_who_come_before_the_look_are_not_turned_away():
    study = sequential()
    send(study, 5, ALPHA_WINS)

    late = Person(study)
    assert late.has_page
    take_due_looks()
    late.rate_all(scores={"beta": 5})

    assert (late.seat.pages_done, progress(study).valid) == (1, 21)
    assert result(study).prompts == 20


def test_a_dropout_does_not_hold_up_a_look(clock):
    study = sequential(pages_per_rater=1)
    Person(study)
    send(study, 19, ALPHA_WINS)
    take_due_looks()
    assert progress(study).open == 0

    clock.advance(minutes=6)
    take_due_looks()
    assert progress(study).open == 1
    send(study, 1, ALPHA_WINS)
    take_due_looks()
    assert result(study).significant

    clock.advance(minutes=30)
    leasing.expire_all_leases()
    take_due_looks()
    assert (progress(study).open, is_collecting(study)) == (0, False)


def test_excluding_a_rater_withdraws_the_look_and_rating_goes_on():
    study = sequential()
    people = send(study, 5, ALPHA_WINS)
    take_due_looks()

    exclude_rater(people[0].rater, reason=Exclusion.Reason.PLATFORM)
    assert not result(study).significant
    take_due_looks()
    assert (progress(study).open, progress(study).waiting) == (4, 80)

    send(study, 1, ALPHA_WINS)
    take_due_looks()
    assert result(study).significant
    assert "changed the outcome of 1 comparison." in conduct(study)["notes"][0]
    assert conduct(study)["exploratory"] == []


def test_a_researchers_exclusion_after_a_look_makes_the_study_exploratory():
    study = sequential()
    people = send(study, 6, ALPHA_WINS)
    take_due_looks()
    change_state(study, "closed")
    exclude_rater(people[0].rater, note="Did not like the answers.")

    assert "1 exclusion after the first look" in conduct(study)["exploratory"][0]
    assert "since the last look" in conduct(study)["notes"][0]


def test_so_does_restoring_a_page_that_failed_its_check():
    study = sequential(checks=True)
    Person(study).rate(passes=False)
    send(study, 5, ALPHA_WINS)
    take_due_looks()
    assert conduct(study)["exploratory"] == []

    restore_page(study.judgments.get(counted=False), note="It looked careful.")
    assert "1 exclusion after the first look" in conduct(study)["exploratory"][0]


def test_a_page_left_in_hand_after_the_stop_does_not_make_closing_early():
    study = sequential()
    send(study, 5, ALPHA_WINS)
    assert Person(study).has_page
    change_state(study, "paused")
    take_due_looks()
    change_state(study, "closed")

    assert (len(conduct(study)["looks"]), conduct(study)["notes"]) == (1, [])


def test_a_closed_study_takes_a_look_that_it_has_nearly_reached():
    study = sequential(pages_per_rater=3)
    send(study, 6, ALPHA_WINS)
    change_state(study, "closed")

    assert (result(study).status, result(study).prompts) == ("settled", 18)
    assert conduct(study)["exploratory"] == []
    assert "closed at 18 of 100 pages" in conduct(study)["notes"][0]


def test_other_pairs_go_on_when_one_has_stopped():
    study = sequential(systems=("alpha", "beta", "gamma"), pages_per_rater=6)
    send(study, 10, {"alpha": 5})
    take_due_looks()

    outputs = Output.objects.in_bulk()
    left = study.slots.filter(state__in=["open", "waiting"])
    assert {frozenset(outputs[pk].system for pk in slot.shown) for slot in left} == {
        frozenset(["beta", "gamma"])
    }
    assert (progress(study).open, progress(study).waiting) == (20, 60)


def test_a_pair_goes_on_until_every_declared_criterion_has_stopped():
    both, one = (
        sequential(criteria=["quality", "style"], stopping=rule)
        for rule in ({}, {"criteria": ["quality"]})
    )
    for study in (both, one):
        for _ in range(5):
            person = Person(study)
            while person.has_page:
                person.send(person.form(scores=ALPHA_WINS) | {"choice-1": "tie"})
    take_due_looks()

    assert (is_collecting(both), is_collecting(one)) == (True, False)
    assert not result(one, criterion="style").declared


def test_a_likert_study_stops_showing_a_system_whose_pairs_have_all_stopped():
    systems = ("alpha", "beta", "gamma")
    study = sequential(kind="likert", systems=systems, per_page=1, pages_per_rater=6)
    send(study, 10, {"alpha": 5})
    take_due_looks()

    left = study.slots.filter(state="open")
    shown = Output.objects.filter(pk__in=[slot.shown[0] for slot in left])
    assert sorted(shown.values_list("system", flat=True)) == ["beta"] * 20 + ["gamma"] * 20
    assert result(study, "alpha", "gamma").difference == 2


def test_simulating_a_study_runs_through_its_looks():
    draft = sequential(prompts=200, state="draft", checks=True, stopping={"overlap": 20})
    crowd = Crowd(seed=3, opinion=planted_opinion({"alpha": 0.35, "beta": -0.35}))
    copy = simulate(draft, crowd)

    assert result(copy).significant
    assert result(copy).low > 0
    assert progress(copy).valid < 150
    assert not is_collecting(copy)


def test_a_search_spends_its_judgments_on_the_leaders_and_stops():
    quality = {"a": 1.2, "b": 0.6, "c": -0.6, "d": -0.8, "e": -1.0}
    draft = make_study(
        kind="pairwise", systems=tuple(quality), prompts=80, judges=1, find_best={}, state="draft"
    )
    copy = simulate(draft, Crowd(careless=0, opinion=planted_opinion(quality)))

    ratings = study_ratings(copy)
    found = review(ratings)
    assert (found.best.found, found.best.systems) == (True, ["a"])
    assert found.sentences[0].startswith("a is best on quality")
    assert (found.pair("quality", "a", "e").p, is_collecting(copy)) == (None, False)
    games = ratings.choices[["left", "right"]].stack().value_counts()
    assert games["a"] > 2 * games["e"]
    assert len(ratings.choices) < 200


def test_people_rate_a_random_sample_of_the_prompts():
    study = make_study(prompts=50, sample=12, judges=2)

    keys = set(study.slots.values_list("item__prompt__key", flat=True))
    assert (len(keys), progress(study).open) == (12, 24)
    assert keys != {f"Prompt {number}" for number in range(12)}
    assert review(study_ratings(study)) is None


def test_a_study_with_a_rule_cannot_be_extended():
    study = sequential()
    with pytest.raises(InputError, match="cannot be extended"):
        add_judges(study, count=1)
    assert progress(study).slots == 100


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"prompts": 9, "stopping": {}}, "at least 10 prompts"),
        ({"prompts": 10, "kind": "pairwise", "find_best": {"top": 3}}, "at least 4 systems"),
    ],
)
def test_a_rule_that_cannot_work_keeps_the_study_a_draft(spec, message):
    study = make_study(state="draft", **spec)
    with pytest.raises(InputError, match=message):
        change_state(study, "open")
    study.reload()
    assert study.state == "draft"
