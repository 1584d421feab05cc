"""What takes seconds in a large study is done by a job, to the same effect."""

import pytest

from evalsuite.core.jobs import run_job
from evalsuite.core.models import Job
from surveys.models import Study
from surveys.panel import uploads, work
from tests.factories import make_study, outputs_frame
from tests.researchers import Researcher, text, upload

SETTINGS = "/studies/s/settings/"


@pytest.fixture
def ada(db, monkeypatch):
    monkeypatch.setattr(work, "MAX_ROWS_ON_THE_SPOT", 0)
    monkeypatch.setattr(uploads, "MAX_BYTES_ON_THE_SPOT", 0)
    return Researcher()


def finish(response):
    """Run the job whose page this is, and return the path of its result."""
    assert response.resolver_match.url_name == "job"
    job = run_job(response.resolver_match.kwargs["job"])
    assert job.state == "done", job.error
    return job.result["path"]


def test_a_large_study_is_made_changed_copied_and_deleted_by_jobs(ada):
    columns = finish(ada.post("/new/", {"outputs": upload(outputs_frame())}, follow=True))
    asked = ada.submit(columns, name="s")
    assert not Study.objects.exists() and finish(asked) == "/studies/s/design/"

    assert "Saved." in text(ada.submit("/studies/s/instructions/", title="No new layout"))
    finish(ada.submit("/studies/s/design/", judges="1"))
    more = upload(outputs_frame(first=4))
    finish(ada.submit(SETTINGS, having="prompts", prompts="", outputs=more))
    finish(ada.submit(SETTINGS, having="judges", judges="", count="1"))
    assert finish(ada.submit(SETTINGS, having="clone", clone="")) == "/studies/s-copy/"
    assert finish(ada.post("/studies/s/pilot/", follow=True)) == "/studies/s-pilot/"
    assert finish(ada.post("/studies/s/delete/", follow=True)) == "/"

    copy = Study.objects.get()
    assert (copy.name, copy.spec.title, copy.slots.count()) == ("s-copy", "No new layout", 16)
    assert copy.memberships.get().user == ada.user


def test_judges_are_not_added_twice_by_a_repeated_click(ada):
    make_study(name="s", owner=ada.user, judges=1)

    for asked in [ada.submit(SETTINGS, having="judges", judges="", count="2") for _ in range(2)]:
        finish(asked)

    assert Study.objects.get().spec.judges == 3


def test_a_job_lends_nobody_its_owners_role_and_does_not_outlast_it(ada):
    study = make_study(name="s", state="draft", owner=ada.user)
    path = ada.post("/studies/s/delete/").url
    ada.post(f"{path}cancel/")
    assert Researcher("kim", study=study, role="editor").post(f"{path}retry/").status_code == 404

    study.memberships.filter(user=ada.user).update(role="editor")
    ada.post(f"{path}retry/")

    assert "no longer its owner" in run_job(Job.objects.get().pk).error
    assert Study.objects.exists()
