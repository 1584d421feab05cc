import re

import pandas as pd
import pytest

from analysis.planning.model_ratings import read_model_ratings
from analysis.reporting import study_report
from analysis.savings.model_judge import start_judging
from analysis.savings.model_store import import_model_ratings, list_judges
from analysis.stored import study_ratings
from benchmarks._chat import ChatServer
from evalsuite.core.jobs import retry_job, run_job
from surveys.export import export_frame
from surveys.status import progress
from tests.factories import fill_study, make_study
from tests.researchers import Researcher, text, upload

pytestmark = pytest.mark.django_db


def shown(request):
    """The number of each text's system, in display order: alpha is 0."""
    return [int(k) for k in re.findall(r"Story \d+\.(\d)", request["messages"][-1]["content"])]


def likes_alpha(request):
    return "\n".join(f"{'ABC'[place]}: {6 - 2 * k}" for place, k in enumerate(shown(request)))


@pytest.fixture
def endpoint():
    with ChatServer() as server:
        server.answer = likes_alpha
        yield server


def judge(study, endpoint):
    return run_job(start_judging(study, model=endpoint.model, background=False).pk)


def test_a_model_rates_every_page_in_both_orders_and_counts_as_no_person(endpoint):
    study = fill_study(make_study(prompts=12, sample=6, judges=1), scores={"alpha": 5})
    job = judge(study, endpoint)

    assert (job.result["ratings"], job.result["outside_scale"], job.result["unreadable"]) == (
        72,
        24,
        0,
    )
    assert sorted(map(shown, endpoint.requests)) == [[0, 1, 2]] * 12 + [[2, 1, 0]] * 12
    assert not any("alpha" in str(request) for request in endpoint.requests)
    means = study_ratings(study).models.scores.groupby("system")["score"].mean()
    assert means.to_dict() == {"alpha": 6, "beta": 4, "gamma": 2}

    report = study_report(study)
    assert (progress(study).valid, len(export_frame(study)), report.criteria["quality"].n) == (
        6,
        18,
        18,
    )
    [result] = report.model_judges
    assert (result.model, result.estimates[0].human_prompts, result.estimates[0].prompts) == (
        "toy",
        6,
        12,
    )
    assert endpoint.url not in report.to_json()


def test_choices_are_stored_by_the_side_shown_and_unreadable_ones_are_counted(endpoint):
    study = make_study(kind="pairwise", prompts=2, state="draft")
    endpoint.answer = lambda r: "AB"[shown(r).index(0)] if 0 in shown(r) else "Who can say?"
    job = judge(study, endpoint)

    assert (job.result["ratings"], job.result["unreadable"]) == (8, 4)
    choices = study_ratings(study).models.choices
    assert (choices["preference"] == choices["left"].map({"alpha": 1}).fillna(-1)).all()
    assert study_report(study).model_judges[0].order_consistency == 1


def test_a_failed_job_resumes_without_asking_again(endpoint):
    study = make_study(prompts=20)

    def answer(request):
        if len(endpoint.requests) == 32:
            endpoint.replies += [(400, {}, "{}")] * 8
        return likes_alpha(request)

    endpoint.answer = answer
    job = judge(study, endpoint)
    assert (job.state, list_judges(study)[0]["ratings"]) == ("failed", 96)

    endpoint.replies.clear()
    asked = len(endpoint.requests)
    retry_job(job)
    assert run_job(job.pk).result["ratings"] == 120
    assert len(endpoint.requests) - asked == 8


def test_a_model_that_gives_no_rating_fails_at_once_and_keeps_its_earlier_ones(endpoint):
    study = make_study(prompts=20)
    judge(study, endpoint)
    endpoint.answer = lambda request: "Once upon a time"

    assert "one was 'Once upon a time'" in judge(study, endpoint).error
    assert (len(endpoint.requests), list_judges(study)[0]["ratings"]) == (40 + 32, 120)


def model_frame(score):
    rows = [(f"Prompt {k}", system) for k in range(4) for system in ("Alpha", "beta", "other")]
    return pd.DataFrame(rows, columns=["prompt", "system"]).assign(quality=score)


def test_importing_again_replaces_a_models_ratings():
    study = make_study()
    for score in (3, 5.5):
        stored = import_model_ratings(study, read_model_ratings([model_frame(score)], name="big"))

    assert (stored.models, stored.ratings, stored.outside_scale) == (["big"], 8, 8)
    assert "Left out model ratings of other systems: 'other'." in stored.notes
    scores = study_ratings(study).models.scores
    assert (set(scores["system"]), list(scores["score"])) == ({"alpha", "beta"}, [5.5] * 8)


def test_the_panel_imports_removes_and_offers_only_the_servers_models(settings):
    settings.EVALSUITE_GENERATORS = ["small"]
    study = make_study()
    ada, path = Researcher(study=study), f"/studies/{study.name}/models/"

    page = ada.submit(path, having="ratings", ratings=upload(model_frame(0), "big.csv"))
    assert "Stored 8 model ratings by big. 8 of them are outside the scale" in text(page)
    ada.post(f"{path}{study.model_judges.get().pk}/remove/")
    assert study_ratings(study).models is None

    api = f"/api/studies/{study.name}/model-judges"
    refused = ada.send(api, {"model": "another"})
    assert (refused.status_code, b"Choose from 'small'" in refused.content) == (400, True)
    assert ada.send(api, {"model": "small"}).json()["state"] == "queued"
