import io

import pandas as pd
import pytest

from evalsuite.core.jobs import run_job
from surveys.models import Study
from tests.factories import Person, fill_study, make_study, outputs_frame
from tests.researchers import Researcher, upload

SPEC = "name: s\nkind: likert\ncriteria: [quality]\njudges: 2\n"


@pytest.fixture
def ada(db):
    return Researcher()


def create(client, spec=SPEC, **files):
    files = {"spec": upload(spec, "study.yaml"), "outputs": upload(outputs_frame()), **files}
    return client.post("/api/studies", files)


def test_a_study_goes_from_creation_to_its_report(ada):
    created = create(ada)
    assert (created.status_code, created.json()["state"]) == (201, "draft")
    opened = ada.post("/api/studies/s/open").json()
    assert ada.get(opened["entry_path"]).status_code == 200

    fill_study(Study.objects.get(), scores={"beta": 5})
    ada.post("/api/studies/s/close")

    status = ada.get("/api/studies/s").json()
    assert (status["state"], status["valid"], status["slots"]) == ("closed", 8, 8)
    assert len(pd.read_csv(io.BytesIO(ada.get("/api/studies/s/export").content))) == 24
    report = ada.get("/api/studies/s/report?alpha=0.1").json()
    assert report["criteria"]["quality"]["systems"]["beta"]["mean"] == 5

    job = ada.post("/api/studies/s/reports?alpha=0.1")
    run_job(job.json()["id"])
    stored = ada.get(f"/api/jobs/{job.json()['id']}").json()["result"]["report"]
    assert job.status_code == 202
    assert ada.get(f"/api/studies/s/reports/{stored}").json() == report
    assert [row["id"] for row in ada.get("/api/studies/s/reports").json()["reports"]] == [stored]


def test_bad_input_is_named_and_stores_nothing(ada):
    refused = create(ada, SPEC + "jugdes: 4")

    assert refused.status_code == 400
    assert refused.json()["detail"].startswith("study.yaml, line 5")
    assert ada.post("/api/studies").status_code == 422
    assert ada.get("/api/studies").json() == {"count": 0, "studies": []}
    assert ada.get("/api/jobs/one").status_code == ada.get(f"/api/jobs/{10**30}").status_code == 404


def test_a_study_is_extended_cloned_and_deleted(ada):
    create(ada)

    ada.send("/api/studies/s/judges", {"count": 1})
    ada.post("/api/studies/s/prompts", {"outputs": upload(outputs_frame(first=4, prompts=1))})

    assert ada.send("/api/studies/s/clone", {"name": "t"}).json()["slots"] == 15
    assert b"judges: 3" in ada.get("/api/studies/t/spec").content
    assert ada.delete("/api/studies/s").status_code == 204
    assert [row["name"] for row in ada.get("/api/studies").json()["studies"]] == ["t"]
    assert ada.get("/api/studies?page=2").json() == {"count": 1, "studies": []}


def test_raters_are_invited_listed_excluded_restored_and_erased(ada):
    study = make_study(name="s", owner=ada.user)
    Person(study).rate_all()
    links = ada.send("/api/studies/s/invitations", {"people": ["Kim"]}).json()

    worked, invited = ada.get("/api/studies/s/raters?sort=-flags").json()["raters"]

    assert (worked["pages"], worked["same_answer"], worked["agreement"]) == (4, 1, None)
    assert (invited["state"], invited["flags"]) == ("not started", [])
    path = f"/api/studies/s/raters/{worked['id']}"
    assert ada.send(f"{path}/exclude", {"reason": ""}).status_code == 400
    assert ada.send(f"{path}/exclude", {"reason": "A bot"}).json()["state"] == "excluded"
    assert ada.send(f"{path}/restore", {"reason": "Not so"}).json()["state"] == "finished"
    assert ada.get(links["Kim"]).status_code == 200
    ada.post(f"/api/studies/s/raters/{invited['id']}/erase")
    assert study.raters.get(pk=invited["id"]).label == ""


def test_the_openapi_document_describes_each_route_and_its_token(ada):
    document = ada.get("/api/openapi.json").json()

    operations = [found for path in document["paths"].values() for found in path.values()]
    assert all(operation["security"] and operation["tags"] for operation in operations)
    assert len({operation["operationId"] for operation in operations}) == len(operations) > 20
    exclude = document["paths"]["/api/studies/{study}/raters/{rater}/exclude"]["post"]
    assert [part["schema"]["type"] for part in exclude["parameters"]] == ["string", "integer"]
