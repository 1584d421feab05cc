import pytest

from evalsuite.core.errors import InputError
from evalsuite.core.jobs import run_job
from generation.rounds import advance, campaign_status
from generation.steering.comparing import outputs_table
from generation.steering.rounds import _pooled, start_story_rounds
from generation.steering.search import Steering
from surveys.models import Study
from surveys.outputs_file import read_outputs
from surveys.simulate import Crowd, fill, simulate
from surveys.studies import change_state
from tests.analysis.surrogates.studies import likes_length, rated_study, story
from tests.factories import make_study, outputs_frame

pytestmark = pytest.mark.django_db


def first_round():
    frame = outputs_frame(prompts=18, systems="ab", checks=True)
    frame["text"] = [story(5 + 7 * row % 15, mark="") for row in frame.index]
    study = make_study(frame=frame, pages_per_rater="all", state="draft")
    return simulate(study, Crowd(careless=0, dropouts=0, opinion=likes_length))


def learn(campaign):
    job = run_job(advance(campaign, background=False).pk)
    assert job.state == "done", job.error + job.log
    campaign.refresh_from_db()
    return job


@pytest.mark.parametrize(("opinion", "gain"), [(likes_length, True), (lambda *_: 0, False)])
def test_rounds_go_on_only_while_raters_confirm_a_gain(endpoint, opinion, gain):
    endpoint.answer = lambda request: " ".join(f"w{n}" for n in range(2 + request["seed"] % 19))
    campaign = start_story_rounds(first_round(), Steering(model=endpoint.model, candidates=6))

    job = learn(campaign)
    second = Study.objects.get(name=job.result["study"])
    assert (job.queue, second.state, second.spec.kind) == ("gpu", "draft", "likert")
    assert second.simulated
    assert second.checks.count() == second.prompts.count() > 12
    change_state(second, Study.State.OPEN)
    fill(second, Crowd(careless=0, dropouts=0, noise=0.2, opinion=opinion))
    learn(campaign)

    rounds = campaign_status(campaign)["rounds"]
    assert [each["gain"] for each in rounds] == ([None, True, None] if gain else [None, False])
    if gain:
        assert (
            rounds[1]["finding"] == "Simulated raters preferred the steered outputs on 'quality'."
        )
        assert (
            campaign.rounds.get(number=2).surrogate.load().origin.ratings
            == 108 + 3 * second.outputs.count()
        )
    else:
        assert campaign.stopped.startswith("No gain")


def test_raters_with_no_taste_to_follow_stop_the_rounds(endpoint):
    by_prompt = rated_study(opinion=lambda rater, output, criterion: 0)
    campaign = start_story_rounds(by_prompt, Steering(model=endpoint.model, method="fused"))

    learn(campaign)

    assert "no taste to follow" in campaign.stopped
    assert not endpoint.requests


def test_rounds_need_a_likert_study(endpoint):
    with pytest.raises(InputError, match="Likert study"):
        start_story_rounds(make_study(kind="pairwise"), Steering(model=endpoint.model))


def test_each_rating_keeps_its_own_text_where_ids_share_a_prompt(endpoint):
    frame = outputs_frame(prompts=18, systems="ab")
    frame["text"] = [story(5 + 7 * row % 15, mark="") for row in frame.index]
    frame["prompt_id"] = [f"id{row // 2}" for row in frame.index]
    frame["prompt"] = [f"Prompt {row // 4}" for row in frame.index]
    study = make_study(frame=frame, state="draft", stopping={"pairs": [["a", "b"]]})
    first = simulate(study, Crowd(careless=0, dropouts=0, opinion=likes_length))

    pooled = _pooled([first])
    assert read_outputs(outputs_table(first)).frame["prompt_id"].nunique() == 18

    rated = pooled.scores.merge(pooled.outputs, on=["prompt", "system"], validate="many_to_one")
    assert sorted(rated["text"].unique()) == sorted(frame["text"].unique())
    assert (len(pooled.outputs), len(pooled.prompts)) == (36, 9)
    job = learn(start_story_rounds(first, Steering(model=endpoint.model, candidates=2)))
    assert Study.objects.get(name=job.result["study"]).spec.stopping.pairs is None
