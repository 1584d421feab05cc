"""A study with a rule, as its report and its bundle tell it."""

import pytest

from analysis.importers import read_ratings
from analysis.imports import import_ratings
from analysis.reporting import study_bundle, study_report
from analysis.reports import build_report
from analysis.reports.bundle import read_bundle
from surveys.export import export_frame
from surveys.simulate import Crowd, planted_opinion, simulate
from tests.factories import Person, make_study

pytestmark = pytest.mark.django_db

QUALITY = {"alpha": 0.6, "beta": -0.3, "gamma": -0.4}


@pytest.mark.parametrize(
    "spec",
    [
        {"kind": "likert", "stopping": {"pairs": [["beta", "alpha"]], "overlap": 5}},
        {"kind": "pairwise", "find_best": {}},
    ],
)
def test_a_bundle_gives_the_studys_own_conclusions(spec, tmp_path):
    draft = make_study(prompts=80, judges=1, pages_per_rater=4, checks=True, state="draft", **spec)
    study = simulate(draft, Crowd(opinion=planted_opinion(QUALITY)))
    (tmp_path / "study.zip").write_bytes(study_bundle(study))

    stored, again = study_report(study), build_report(*read_bundle(tmp_path / "study.zip"))
    assert (stored.interim, stored.exploratory) == (False, False)
    assert again.stopping["summary"] == stored.stopping["summary"]
    for ours, theirs in zip(*(r.criteria["quality"].pairs for r in (stored, again)), strict=True):
        assert (theirs.p, theirs.low, theirs.high) == pytest.approx((ours.p, ours.low, ours.high))
        assert theirs.significant == ours.significant
    if "find_best" in spec:
        assert stored.stopping["best"]["systems"] == ["alpha"]
    else:
        assert stored.criteria["quality"].pairs[0].significant
        assert [pair["declared"] for pair in stored.stopping["pairs"]] == [True, False, False]
        assert stored.criteria["quality"].n < 3 * 80


def test_between_looks_the_report_is_interim_and_gives_no_p():
    study = make_study(prompts=100, judges=1, pages_per_rater=3, stopping={"overlap": 0})
    for _ in range(6):
        Person(study).rate_all(scores={"alpha": 5})

    report = study_report(study)
    assert report.interim
    assert {(pair.p, pair.significant) for pair in report.criteria["quality"].pairs} == {
        (None, None)
    }


def test_an_export_without_its_rule_is_exploratory_even_once_imported():
    study = make_study(prompts=10, judges=1, stopping={})
    Person(study).rate_all(scores={"alpha": 5})
    ratings = read_ratings([export_frame(study)])

    assert build_report(ratings).exploratory
    assert study_report(import_ratings(ratings, name="again").study).exploratory
