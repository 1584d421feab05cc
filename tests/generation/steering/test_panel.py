import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from analysis.fitting import fit_study
from evalsuite.accounts.tokens import issue_token
from evalsuite.core.jobs import run_job
from evalsuite.core.models import Job
from generation.models import Campaign
from tests.analysis.surrogates.studies import rated_study
from tests.factories import make_study

pytestmark = pytest.mark.django_db
WRITING = {"template": "Tell: {prompt}", "max_tokens": 50, "temperature": 0.7, "seed": 0}
SEARCH = {"model": "toy", "criteria": ["quality"], "search": "best-of-n", "candidates": 3}
SEARCH |= {"population": 8, "generations": 4, **WRITING}


@pytest.fixture
def ada(client, settings, endpoint):
    settings.EVALSUITE_GENERATORS = [endpoint.model]
    user = User.objects.create_user("ada")
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {issue_token(user, label='script')}"
    return user


def result_page(client, response):
    assert response.status_code == 302, response.context["form"].errors
    job = run_job(Job.objects.get().pk)
    return client.get(job.result["path"]).text


def test_one_action_turns_prompts_into_a_draft(client, ada, endpoint):
    endpoint.answer = lambda request: "<b>" + request["messages"][0]["content"]
    upload = SimpleUploadedFile("more.csv", b"Prompt\nA dog\n")
    form = {"name": "tales", "models": ["toy"], "prompts": "A cat\r\n", "prompts_file": upload}

    shown = result_page(client, client.post(reverse("generate"), form | WRITING))

    assert "&lt;b&gt;Tell: A cat" in shown
    assert "&lt;b&gt;Tell: A dog" in shown
    assert endpoint.url not in shown + client.get(reverse("generate")).text
    assert b"toy-2026 fp_1" in client.get(reverse("generated_file", args=["tales"])).content


def test_a_surrogates_page_starts_steering(client, ada):
    stored = fit_study(study := rated_study(owner=ada))
    address = reverse("steering_start", args=[study.name, stored.pk])

    assert address in client.get(reverse("surrogate", args=[study.name, stored.pk])).text
    assert "Predicted gain" in result_page(client, client.post(address, SEARCH))


def test_a_study_starts_rounds(client, ada):
    study = make_study(owner=ada)

    response = client.post(
        reverse("steering_rounds", args=[study.name]), SEARCH | {"max_rounds": 2}
    )

    assert response.url == reverse("rounds", args=[study.name])
    assert Campaign.objects.get().params["candidates"] == 3


def test_only_the_operators_models_can_be_named(client, ada, endpoint, tmp_path):
    stored = fit_study(study := rated_study(owner=ada))
    for model in (str(tmp_path), f"other@{endpoint.url}"):
        page = client.post(
            reverse("generate"), {"name": "x", "models": [model], "prompts": "a"} | WRITING
        )
        assert "models" in page.context["form"].errors
        for address, body in [
            ("generations", {"name": "x", "models": [model], "prompts": ["a"]}),
            (f"surrogates/{stored.pk}/steerings", {"model": model}),
            (f"studies/{study.name}/steered-rounds", {"model": model}),
        ]:
            reply = client.post(f"/api/{address}", body, content_type="application/json")
            assert "offers no model" in reply.text
    assert not Job.objects.exists()
    assert not Campaign.objects.exists()


def test_the_api_lists_models_and_starts_jobs(client, ada):
    body = {
        "name": "tales",
        "models": client.get("/api/generators").json()["models"],
        "prompts": ["a"],
    }

    started = client.post("/api/generations", body, content_type="application/json").json()

    assert run_job(started["id"]).result["systems"] == ["toy"]
