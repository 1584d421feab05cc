from random import Random

import pytest

from evalsuite.core.errors import InputError
from surveys.export import export_frame
from surveys.models import Study
from surveys.payments import ledger
from surveys.payments.export import ledger_frame
from surveys.recruiters import publishing, rehearsal
from surveys.recruiters.base import recruiter_for
from surveys.recruiters.models import Recruitment
from surveys.recruiters.sync import sync_due
from surveys.simulate import simulate
from surveys.status import progress
from surveys.studies import clone_study, delete_study, rehearse
from tests.factories import make_study

ARISTOTELIAN = {
    "prompts": 110,
    "systems": ["a", "b", "c", "d", "e"],
    "criteria": ["relevance", "overall"],
    "judges": 3,
    "checks": True,
    "state": "draft",
}


def run(study, platform, **crowd):
    terms = publishing.terms_for(study, {"platform": platform, "minutes": 47})
    with rehearsal.rehearsing(study, terms, mode=Study.Mode.SIMULATED) as running:
        rehearsal.run_crowd(running, rehearsal.crowd_that(**crowd))
        publishing.change_recruiting(running.recruitment, "stopped")
        rehearsal.sync(running.recruitment)
        balance = recruiter_for(running.recruitment).account().available_cents
    return running, balance


@pytest.mark.parametrize("platform", ["prolific", "mturk"])
def test_the_aristotelian_protocol_fills_under_budget_and_the_books_agree(db, platform):
    study = make_study(**ARISTOTELIAN)

    running, balance = run(study, platform, fails=0.15, leaves=0.1, seed=1)

    recruitment, pages = running.recruitment, progress(running.study)
    spent = ledger.spent_cents(recruitment)
    assert (pages.slots, pages.valid) == (330, 330) and pages.excluded > 30
    assert recruitment.submissions.filter(state__in=["returned", "lapsed"]).count() >= 2
    assert 33 * recruitment.place_cents < spent <= recruitment.budget_cents
    assert running.platform.opening_cents - balance == spent
    assert recruitment.problems == []
    assert not study.judgments.exists() and study.state == "draft"


def test_it_also_fills_when_every_rater_fails_15_percent_of_checks(prolific):
    """The same share of failures, spread evenly, stops far more raters."""
    prolific.publish(spec=ARISTOTELIAN | {"systems": ["a"]}, review_hours=0)
    rng = Random(0)
    while prolific.vacant:
        for _ in range(prolific.vacant):
            worker, leaves = prolific.worker(), rng.random() < 0.1
            while worker.has_page and not (leaves and worker.seat.pages_done == 4):
                worker.rate(passes=rng.random() >= 0.15)
            worker.give_back() if worker.has_page else worker.hand_in()
        prolific.sync()

    spent = ledger.spent_cents(prolific.recruitment)
    assert progress(prolific.study).valid == 330
    assert spent == prolific.platform.spent_cents <= prolific.recruitment.budget_cents


def test_rehearsed_work_is_marked_and_can_be_replaced_or_deleted(db):
    study = make_study(state="draft")
    run(study, "mturk", fails=0, leaves=0)
    running, _ = run(study, "prolific", fails=0, leaves=0)

    assert list(Recruitment.objects.all()) == [running.recruitment]
    assert export_frame(running.study)["simulated"].all()
    assert ledger_frame(running.study)["rehearsal"].all()
    delete_study(study)
    assert not Recruitment.objects.exists()


def test_a_rehearsal_ignores_the_real_account(prolific, monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "the-real-one")

    running, _ = run(make_study(state="draft"), "prolific", fails=0, leaves=0)

    assert progress(running.study).full and not prolific.platform.calls


def test_copies_of_a_published_study_publish_nothing(prolific):
    prolific.publish(spec={"recruiting": {"platform": "prolific"}})
    copies = [simulate(prolific.study), rehearse(prolific.study, mode=Study.Mode.PILOT)]
    clone_study(prolific.study, name="clone")
    prolific.recruitment.nudge()
    sync_due()

    assert Recruitment.objects.count() == len(prolific.platform.studies) == 1
    for copy in copies:
        with pytest.raises(InputError, match="Only a real study is published"):
            prolific.publish(copy)
    with pytest.raises(InputError, match="only a copy meets a stand-in"):
        clone = Study.objects.get(name="clone")
        publishing.quote(clone, clone.spec.recruiting, stand_in=prolific.platform.endpoint)
