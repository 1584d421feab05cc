import io
import json

import pandas as pd
import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile

from analysis.fitting import fit_study
from analysis.surrogates import FitSettings, surrogate_from_json
from evalsuite.accounts.tokens import issue_token
from evalsuite.core.jobs import run_job
from evalsuite.core.models import Job
from tests.analysis.surrogates.studies import candidates, rated_study
from tests.factories import make_study

pytestmark = pytest.mark.django_db
FIT = {"features": ["length"], "method": "fused"}


@pytest.fixture
def owner(client, monkeypatch):
    monkeypatch.setattr("evalsuite.core.jobs._nudge", lambda job: None)
    user = User.objects.create_user("ada")
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return user


def upload(frame, name="new.csv"):
    return SimpleUploadedFile(name, frame.to_csv(index=False).encode())


def test_from_the_fit_form_to_the_picks(client, owner):
    study = rated_study(owner=owner)
    base = f"/studies/{study.name}/surrogates/"

    shown = client.post(f"{base}fit/", FIT, follow=True)
    stored = study.surrogates.get()
    file = client.get(f"{base}{stored.pk}/surrogate.json")
    client.post(
        f"{base}{stored.pk}/select/", {"candidates": upload(candidates()), "criteria": "quality"}
    )
    job = run_job(Job.objects.get().pk)
    picks = client.get(job.result["path"])
    best = pd.read_csv(io.BytesIO(client.get(f"{job.result['path']}best.csv").content))

    fit = surrogate_from_json(json.loads(file.content)).criteria["quality"]
    assert f"{fit.coefficients['length']:.4g}" in shown.text
    assert all(rater in shown.text for rater in fit.raters.index)
    assert len(shown.context["figure"]["data"][0]["x"]) == 24
    assert "beats the mean" in client.get(base).text
    assert "Go to tales-picks" in picks.text
    assert "The raters are simulated" in picks.text
    assert best["text"].tolist() == candidates()["text"][1::4].tolist()


def test_a_large_study_is_fitted_by_a_job_with_its_features_file(client, owner, monkeypatch):
    monkeypatch.setattr("analysis.panel.surrogates.pages.FITTED_AT_ONCE", 5)
    study = rated_study(owner=owner)
    rows = [(o.prompt.text, o.system, len(o.text)) for o in study.outputs.all()]
    features = upload(pd.DataFrame(rows, columns=["prompt", "system", "<i>size</i>"]))

    client.post(f"/studies/{study.name}/surrogates/fit/", FIT | {"file": features})
    shown = client.get(run_job(Job.objects.get().pk).result["path"])

    assert study.surrogates.get().load().features == ["<i>size</i>"]
    for page in (shown, client.get(f"/studies/{study.name}/surrogates/")):
        assert "&lt;i&gt;size" in page.text
        assert "<i>" not in page.text


def test_a_fit_that_cannot_be_made_says_why_beside_the_form(client, owner):
    study = make_study(owner=owner)

    refused = client.post(f"/studies/{study.name}/surrogates/fit/", FIT | {"min_ratings": 17})

    assert "no valid scores yet" in refused.text
    assert 'value="17"' in refused.text


def test_skipped_raters_are_listed_with_the_reason(client, owner):
    study = rated_study(owner=owner)
    stored = fit_study(study, settings=FitSettings(min_ratings=99, method="pooled"))

    shown = client.get(f"/studies/{study.name}/surrogates/{stored.pk}/")

    assert shown.context["raters"].rows == [
        [r.name, "fewer than 99 ratings"]
        for r in study.raters.filter(judgments__isnull=False).distinct().order_by("name")
    ]


def test_a_losing_fit_is_refused_until_the_box_is_ticked(client, owner):
    study = rated_study(owner=owner, opinion=lambda rater, output, criterion: 0)
    stored = fit_study(study, settings=FitSettings(features=("length",), quadratic=True))
    url = f"/studies/{study.name}/surrogates/{stored.pk}/select/"

    refused = client.post(url, {"candidates": upload(candidates()), "criteria": "quality"})
    assert "no better than their plain mean" in refused.text
    assert not Job.objects.exists()

    client.post(url, {"candidates": upload(candidates()), "criteria": "quality", "force": "on"})
    assert (
        "loses to the plain mean" in client.get(run_job(Job.objects.get().pk).result["path"]).text
    )


def test_fit_and_select_over_the_api(client, owner):
    study = rated_study(owner=owner)
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(owner, label='script')}"
    url = f"/api/studies/{study.name}/surrogates"

    mistyped = client.post(url, {"feature": ["length"]}, "application/json")
    fitting = client.post(url, {"features": ["length"], "method": "best"}, "application/json")
    number = run_job(fitting.json()["id"]).result["surrogate"]
    form = {"candidates": upload(candidates()), "name": "next", "criteria": ["quality"]}
    selecting = client.post(f"/api/surrogates/{number}/selections", form)

    assert (mistyped.status_code, "feature" in mistyped.json()["detail"]) == (400, True)
    assert client.get(url).json()["surrogates"][0]["verdicts"] == {"quality": "wins"}
    assert client.get(f"/api/surrogates/{number}").json()["criteria"]["quality"]["terms"] == [
        "length"
    ]
    assert run_job(selecting.json()["id"]).result["study"] == "next"
