import pytest
from django.core.files.storage import default_storage

from analysis import import_uploads
from evalsuite.core.jobs import cancel_job, retry_job, run_job
from evalsuite.core.models import Job
from surveys.models import Study
from tests.researchers import Researcher, soup, text, upload

RATINGS = "prompt,system,rater,wit\np,a,ann,1\np,b,ann,2\n"
FEATURES = "prompt,system,bleu\np,a,0.5\n"


@pytest.fixture
def ada(db):
    return Researcher()


def send(client, ratings=RATINGS):
    files = {"files": upload(ratings, "old.csv"), "features": upload(FEATURES, "f.csv")}
    return client.post("/api/imports", {"name": "old", **files})


def kept(job):
    return sum(map(default_storage.exists, job.params["keys"]))


def test_many_answers_are_stored_by_a_job_which_then_removes_the_files(ada, monkeypatch):
    monkeypatch.setattr(import_uploads, "STORED_AT_ONCE", 1)

    assert "old.csv, row 4" in send(ada, RATINGS + "p,,ann,3").json()["detail"]
    reply = send(ada)
    job = Job.objects.get()
    assert (reply.status_code, reply.json()["id"], kept(job)) == (202, job.pk, 2)
    assert not Study.objects.exists()

    job = run_job(job.pk)

    study = Study.objects.get()
    assert (job.result["added"], job.study_id, kept(job)) == (2, study.pk, 0)
    assert "evalsuite-upload" not in str(job.result)
    assert study.outputs.get(system="a").features == {"bleu": 0.5}
    assert study.memberships.get().user == ada.user


def test_large_files_are_read_by_the_job_too(ada, monkeypatch):
    monkeypatch.setattr(import_uploads, "READ_AT_ONCE_BYTES", 1)

    page = ada.submit("/import/", ratings=upload(RATINGS + "p,,ann,3", "old.csv"), name="old")
    job = run_job(Job.objects.get().pk)

    assert "Import ratings as old" in text(page)
    assert job.error.startswith("old.csv, row 4")
    assert kept(job) == 0
    retry_job(job)
    assert "Send them again" in run_job(job.pk).error


def test_a_cancelled_import_can_be_retried(ada, monkeypatch):
    monkeypatch.setattr(import_uploads, "STORED_AT_ONCE", 1)
    send(ada)
    job = Job.objects.get()

    job = run_job(job.pk, on_progress=lambda done, total: done and cancel_job(job))

    assert (job.state, Study.objects.count()) == ("cancelled", 0)
    retry_job(job)
    assert run_job(job.pk).result["added"] == 2


def test_a_complaint_unfolds_the_options_that_it_names(ada):
    page = ada.submit("/import/", ratings=upload(RATINGS + "p,A,ann,3"), name="old", rater="rater")

    fields = soup(page).select("form > .columns [name]")
    assert [field["name"] for field in fields] == ["rater", "similar_names"]


def test_the_page_says_what_was_read_and_names_no_folder(ada):
    files = [
        upload(RATINGS, "a.csv"),
        upload("Ratings,,,\n" + RATINGS.replace("ann", "bob"), "b.csv"),
    ]

    page = text(ada.submit("/import/", ratings=files, name="old"))

    assert "Read 4 rows from 2 files" in page
    assert "b.csv: the header is row 2" in page
    assert "evalsuite-upload" not in page
