import io
from zipfile import ZipFile

import pytest

import evalsuite
from analysis.reporting import (
    report_with_bundle,
    start_report,
    store_report,
    study_bundle,
    study_report,
)
from analysis.reports import ReportSettings
from evalsuite.core.jobs import run_job
from surveys.signals import results_seen
from surveys.simulate import simulate
from tests.analysis.reports.test_bundle import assert_same_numbers
from tests.factories import Person, fill_study, make_study

pytestmark = pytest.mark.django_db


def test_a_report_is_stored_once_with_what_made_it():
    study = fill_study(make_study())

    stored = store_report(study, ReportSettings(seed=7))

    assert store_report(study, ReportSettings(seed=7)) == stored != store_report(study)
    assert (stored.settings["seed"], stored.version) == (7, evalsuite.__version__)
    assert (stored.judgments_used, stored.last_judgment) == (12, study.judgments.latest("pk").pk)
    assert stored.load().headline == stored.headline


def test_a_study_that_is_collecting_gets_an_interim_report_until_it_fills():
    study = make_study()
    Person(study).rate_all()

    early, late = study_report(study), study_report(fill_study(study))

    assert (early.interim, late.interim) == (True, False)
    assert {pair.significant for pair in early.criteria["quality"].pairs} == {None}
    assert study.reports.count() == 2


def test_every_look_is_announced_but_a_job_is_no_look():
    study, looks = fill_study(make_study()), []

    def seen(sender, what, **more):
        looks.append(what)

    results_seen.connect(seen)
    job = run_job(start_report(study, ReportSettings(by=("prompt",))).pk)
    assert (job.result["report"], looks) == (study.reports.get().pk, [])
    study_report(study, ReportSettings(by=("prompt",)))
    study_bundle(study)

    assert (looks, study.reports.count()) == (["report", "export"], 1)


def test_a_study_with_no_judgments_shows_its_rehearsal_or_says_what_to_do():
    study = make_study()
    with pytest.raises(evalsuite.InputError, match="study simulate"):
        study_report(study)

    simulate(study)
    report = study_report(study)

    assert report.simulated and report.headline.startswith("Simulated")
    assert "its simulated rehearsal" in report.notes[0]


@pytest.mark.parametrize("kind", ["likert", "pairwise"])
def test_the_bundle_of_a_study_gives_its_report_again(kind, tmp_path):
    recruiting = {"platform": "link", "link": {"completion_code": "SECRET42"}}
    study = make_study(
        kind=kind, prompts=8, checks=True, pages_per_rater=3, recruiting=recruiting, state="draft"
    )
    simulate(study)
    (tmp_path / "b.zip").write_bytes(data := study_bundle(study))

    report = study_report(study)

    assert_same_numbers(evalsuite.analyze(tmp_path / "b.zip"), report)
    assert "3 raters a page" in report.methods and "attention check" in report.methods
    assert b"SECRET42" not in ZipFile(io.BytesIO(data)).read("study.json")


def test_a_bundle_holds_the_judgments_of_its_report_though_more_arrive(tmp_path):
    study = make_study()
    Person(study).rate_all()
    report, pack = report_with_bundle(study, ReportSettings())
    Person(study).rate_all()

    (tmp_path / "b.zip").write_bytes(pack())

    again = evalsuite.analyze(tmp_path / "b.zip")
    counts = [each.to_dict()["criteria"]["quality"]["n"] for each in (again, report)]
    assert counts == [study_report(study).to_dict()["criteria"]["quality"]["n"] / 2] * 2
