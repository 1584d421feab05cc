import pytest
from scipy.stats import binom

from surveys.checks import CheckResult, checks_to_review, decide_check
from surveys.models import Check, Judgment, Rater
from surveys.raters import admit
from surveys.status import progress, study_status
from tests.factories import Person, fill_study, make_study

pytestmark = pytest.mark.django_db


def rate_with_wrong_keys(study, wrong, *, raters):
    """Careful raters, who fail exactly the checks whose keys are wrong."""
    for _ in range(raters):
        person = Person(study)
        while person.has_page:
            person.rate(passes=person.seat.check.id not in wrong)


def test_a_failure_excludes_that_page_and_reopens_its_slot():
    study = make_study(checks=True, judges=1)
    person = Person(study)

    person.rate(passes=False)
    person.rate_all()
    assert (progress(study).valid, progress(study).excluded, progress(study).open) == (3, 1, 1)

    assert progress(fill_study(study)).valid == 4


def test_a_rater_who_fails_too_many_is_stopped_and_all_their_pages_reopen():
    study = make_study(checks=True, prompts=8, judges=1)
    person = Person(study)

    for passes in (True, True, False, False):
        person.rate(passes=passes)

    assert person.seat.barred == "stopped"
    assert (progress(study).valid, progress(study).open, progress(study).excluded) == (0, 8, 4)


def test_two_failures_in_eight_are_not_more_than_a_quarter():
    study = make_study(checks=True, prompts=8, judges=1)
    person = Person(study)

    for passes in [False, *[True] * 6, False]:
        person.rate(passes=passes)

    assert (person.seat.barred, progress(study).valid) == ("", 6)


def test_failing_one_check_on_several_pages_is_one_failure():
    person = Person(make_study(checks=True, prompts=1, per_page=1)).rate_all(passes=False)

    assert (person.seat.pages_done, person.seat.barred) == (3, "")


def test_a_wrong_key_is_held_after_five_raters_and_not_rerun():
    study = make_study(checks=True, prompts=6, judges=3)
    wrong = study.checks.first()

    rate_with_wrong_keys(study, {wrong.pk}, raters=12)

    status = study_status(study)
    assert wrong.judgments.count() == 5
    assert (status["valid"], status["held"], status["raters_excluded"]) == (15, 3, 0)
    assert [(c["id"], c["held"]) for c in status["checks_to_review"]] == [(wrong.pk, True)]


@pytest.mark.parametrize("prompts", [2, 6, 30])
def test_two_wrong_keys_are_both_held_and_their_victims_reinstated(prompts):
    study = make_study(checks=True, prompts=prompts, judges=3)
    wrong = set(study.checks.order_by("pk").values_list("pk", flat=True)[:2])

    rate_with_wrong_keys(study, wrong, raters=35)

    assert set(study.checks.filter(state="held").values_list("pk", flat=True)) == wrong
    assert not study.raters.exclude(barred="").exists()
    assert progress(study).valid == 3 * (prompts - 2)


def test_careless_raters_do_not_get_a_sound_check_held():
    study = make_study(checks=True, prompts=3)

    for _ in range(10):
        Person(study).rate_all(passes=False)

    assert not study.checks.filter(state="held").exists()
    assert Rater.objects.filter(barred="stopped").count() == 10
    assert progress(fill_study(study)).full


@pytest.mark.parametrize("decision", ["correct", "retire"])
def test_mending_a_check_regrades_past_answers_without_overfilling(decision):
    study = make_study(checks=True, prompts=6, judges=3)
    wrong = study.checks.first()
    rate_with_wrong_keys(study, {wrong.pk}, raters=6)

    decide_check(wrong, decision=decision)

    assert wrong.judgments.valid().count() == 3
    assert (progress(study).full, progress(study).excluded) == (True, 2)


def test_a_correction_also_excludes_those_who_agreed_with_the_old_key():
    study = fill_study(make_study(checks=True, prompts=4, judges=2))

    decide_check(study.checks.first(), decision="correct")

    assert (progress(study).valid, progress(study).open) == (6, 2)


def test_a_confirmed_check_is_offered_again_and_not_held_twice():
    study = make_study(checks=True, prompts=6, judges=3)
    hard = study.checks.first()
    rate_with_wrong_keys(study, {hard.pk}, raters=5)

    decide_check(hard, decision="confirm")
    rate_with_wrong_keys(study, {hard.pk}, raters=3)

    assert (progress(study).held, progress(study).open) == (0, 3)


def test_review_is_ordered_by_evidence_and_not_by_rate():
    study = make_study(checks=True, prompts=3, judges=9)
    often, once, sound = study.checks.order_by("pk")
    outcomes = {often: [False] * 4 + [True] * 5, once: [False, True], sound: [False] + [True] * 4}
    for check, results in outcomes.items():
        for passes in results:
            Judgment.objects.create(
                study=study,
                item=check.prompt.items.get(),
                rater=admit(study, source="link"),
                shown=[],
                answers={},
                attention_check=check,
                check_answer=check.answer == passes,
            )

    listed = checks_to_review(study)

    assert [(r.check, r.passed, r.raters) for r in listed] == [(often, 5, 9), (once, 1, 2)]


@pytest.mark.parametrize(("passed", "raters"), [(2, 3), (0, 5), (14, 30), (1500, 2000)])
def test_the_evidence_is_a_binomial_tail(passed, raters):
    result = CheckResult(Check(), raters=raters, passed=passed)

    assert result.p_value == pytest.approx(binom.cdf(passed, raters, 0.8))
