"""Which studies without a rule are reported as exploratory."""

import pytest

from analysis.savings.conduct import conduct_of
from surveys.exclusions import exclude_rater
from surveys.export import export_frame
from surveys.studies import add_judges, change_state
from tests.factories import Person, fill_study, make_study

pytestmark = pytest.mark.django_db


def reasons(study):
    return conduct_of(study)["exploratory"]


def test_a_study_that_ran_as_planned_is_not_exploratory_however_often_it_was_seen():
    study = make_study(judges=2)
    Person(study).rate_all()
    export_frame(study)
    export_frame(study)
    fill_study(study)
    change_state(study, "closed")
    exclude_rater(study.raters.first(), note="Rushed.")

    assert reasons(study) == []
    assert list(study.events.values_list("kind", "judgments")) == [("seen", 4)]


def test_extending_is_exploratory_only_after_the_results_were_seen():
    study = make_study(judges=1)
    export_frame(study)
    fill_study(study)
    add_judges(study, count=1)
    assert reasons(study) == []

    export_frame(study)
    add_judges(study, count=1)
    assert reasons(study) == ["The study was extended at 4 pages, after its results were seen."]


def test_closing_early_is_exploratory_until_the_study_is_reopened_unseen():
    study = make_study(judges=2)
    Person(study).rate_all()
    change_state(study, "closed")
    assert reasons(study) == ["The study was closed at 4 of 8 pages, with no declared rule."]

    change_state(study, "open")
    fill_study(study)
    change_state(study, "closed")
    assert reasons(study) == []


def test_reopening_after_reading_the_verdicts_is_exploratory():
    study = make_study(judges=2)
    Person(study).rate_all()
    export_frame(study)
    change_state(study, "closed")
    export_frame(study)
    change_state(study, "open")
    fill_study(study)

    assert "reopened after its results were seen" in reasons(study)[0]
