import io
import json
import zipfile

import pytest

from analysis.panel import reports
from evalsuite.core.jobs import run_job
from evalsuite.core.models import Job
from surveys.exclusions import exclude_rater
from surveys.models import Study
from tests.factories import Person, fill_study, make_study
from tests.researchers import Researcher, share_database, soup, text, upload

SCORES = {"a": 2, "b": 5, "c": 1, "d": 4}


@pytest.fixture
def ada(db):
    return Researcher()


@pytest.fixture
def study(ada):
    return make_study(name="s", owner=ada.user, systems="abcd", judges=2)


def test_a_report_is_interim_until_the_study_is_full_and_knows_when_it_is_old(ada, study):
    first = Person(study).rate_all(scores=SCORES)
    early = ada.post("/studies/s/reports/").url
    assert soup(ada.get(early)).h1.text == "Report interim"
    assert "has changed" not in text(ada.get(early))

    fill_study(study, scores=SCORES)
    final = ada.post("/studies/s/reports/").url
    assert "has changed" in text(ada.get(early)) and "has changed" not in text(ada.get(final))
    assert soup(ada.get(final)).h1.text == "Report"
    assert ada.post("/studies/s/reports/").url == final

    exclude_rater(first.rater, note="test")
    assert "has changed" in text(ada.get(final))


def test_one_action_drafts_the_pairwise_study_of_the_top_three(ada, study):
    fill_study(study, scores=SCORES)

    ada.submit(ada.post("/studies/s/reports/").url, having="systems")

    draft = Study.objects.get(name="s-pairwise")
    assert (draft.state, draft.spec.kind, draft.spec.systems) == ("draft", "pairwise", list("bda"))
    assert draft.memberships.get().user == ada.user


def test_the_full_report_is_sandboxed_and_each_form_downloads(ada, study):
    fill_study(study, scores=SCORES)
    path = ada.post("/studies/s/reports/", {"alpha": "0.01"}).url

    policy = ada.get(f"{path}full/")["Content-Security-Policy"]

    assert policy.startswith("sandbox") and "allow-same-origin" not in policy
    assert ada.get(f"{path}report.json").json()["settings"]["alpha"] == 0.01
    assert ada.get(f"{path}report.html")["Content-Disposition"].startswith("attachment")
    assert (
        "methods.txt"
        in zipfile.ZipFile(io.BytesIO(ada.get(f"{path}report.zip").content)).namelist()
    )
    assert zipfile.is_zipfile(io.BytesIO(ada.get("/studies/s/reports/data.zip").content))
    assert "between 1e-12 and 0.5" in text(ada.post("/studies/s/reports/", {"alpha": "5"}))


def test_a_large_studys_bundle_is_packed_in_another_process(transactional_db, monkeypatch):
    share_database(monkeypatch)
    ada = Researcher()
    study = fill_study(make_study(name="s", owner=ada.user))
    here = ada.get("/studies/s/reports/data.zip").content
    monkeypatch.setattr(reports, "MAX_JUDGMENTS_IN_PROCESS", 0)
    monkeypatch.setattr("analysis.reporting.study_ratings", lambda _: pytest.fail("Read here"))

    elsewhere = ada.get("/studies/s/reports/data.zip").content

    first, second = (zipfile.ZipFile(io.BytesIO(z)).read("ratings.csv") for z in (here, elsewhere))
    assert first == second and first.count(b"\n") > study.judgments.count()


def test_a_large_studys_report_is_a_job_that_leads_to_it(ada, study, monkeypatch):
    monkeypatch.setattr(reports, "MAX_JUDGMENTS_ON_THE_SPOT", 0)
    fill_study(study, scores=SCORES)

    path = ada.post("/studies/s/reports/").url
    run_job(Job.objects.get().pk)

    link = soup(ada.get(path)).select_one("a.primary")["href"]
    assert ada.get(link).resolver_match.url_name == "report"


RATINGS = "Frage,system,rater,Note\n" + "".join(
    f"p{p},{system},r{r},{score}\n"
    for p in range(3)
    for r in "12"
    for system, score in SCORES.items()
)


def test_ratings_are_imported_with_options_and_then_browsed(ada):
    def send(**options):
        return ada.submit("/import/", ratings=upload(RATINGS, "old.csv"), name="old", **options)

    refused = send(prompt="Nope")
    assert "old.csv" in text(refused) and "evalsuite-upload" not in text(refused)
    assert soup(refused).select_one("[name=prompt]").text.strip() == "Nope"

    done = send(prompt="Frage", score="Note")
    assert "Added 24 answers" in text(done) and "evalsuite-upload" not in text(done)
    assert "already had 24" in text(send(prompt="Frage", score="Note"))
    study = Study.objects.get()
    for path in ("raters/", f"raters/{study.raters.first().pk}/", "items/", "settings/"):
        assert ada.get(f"/studies/old/{path}").status_code == 200
    assert "a Note 2.0" in text(ada.get(f"/studies/old/items/{study.items.first().pk}/"))
    assert "systems" not in str(
        soup(ada.post("/studies/old/reports/", follow=True)).select("input")
    )


def test_the_api_imports_ratings_but_reads_no_path_and_adds_to_no_strangers_study(ada):
    def send(client, **options):
        form = {"name": "old", "files": upload(RATINGS), "options": json.dumps(options)}
        return client.post("/api/imports", form)

    assert "must be uploaded" in send(ada, items="/nowhere/items.csv").json()["detail"]
    assert send(ada, rater=["a", "b"]).status_code == 400
    assert send(ada, prompt="Frage", score=["Note"]).json()["added"] == 24
    assert send(Researcher("eve"), prompt="Frage", score=["Note"]).status_code == 400
