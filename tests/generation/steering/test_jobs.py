from weakref import WeakSet

import pandas as pd
import pytest
from django.core.files.storage import default_storage

from analysis.fitting import fit_study, store_surrogate
from analysis.surrogates import surrogate_from_json
from evalsuite.core.errors import InputError
from evalsuite.core.jobs import cancel_job, retry_job, run_job
from evalsuite.core.models import Job
from generation.steering.comparing import outputs_table, start_comparison
from generation.steering.jobs import start_steering
from generation.steering.search import Steering
from generation.stories.authors import WritingOptions
from generation.stories.measuring import measure_file
from surveys.models import Study
from surveys.outputs_file import read_outputs
from tests.analysis.surrogates.studies import rated_study

pytestmark = pytest.mark.django_db
PROMPTS = [f"A new prompt {number}" for number in range(12)]


def liking(**coefficients):
    document = {"criteria": {"quality": {"coefficients": {"intercept": 0, **coefficients}}}}
    return store_surrogate(surrogate_from_json(document))


def finish(job):
    job = run_job(job.pk)
    assert job.state == Job.State.DONE, job.error + job.log
    return job.result, Study.objects.get(name=job.result["study"])


def lengths(study, system):
    return [
        len(output.text.split()) for output in study.outputs.filter(system=system).order_by("pk")
    ]


def test_a_story_system_becomes_three_systems_in_a_likert_draft(toy_system):
    prompts = ["Tale of the map", "Tale of the ship"]
    theirs = pd.DataFrame({"prompt": [*prompts, "Unused"], "system": "Guan", "text": list("abc")})
    options = WritingOptions(plot_tokens=14, max_tokens=12, weights={"inter": 0.1})

    job = start_comparison(
        [str(toy_system.path)],
        prompts,
        name="tales",
        options=options,
        outside=[read_outputs(theirs)],
    )
    result, study = finish(job)

    assert job.queue == "gpu"
    assert result["systems"] == ["Guan", "prompt-to-story", "naive-plot", "aristotelian-plot"]
    assert (study.state, study.spec.kind, study.outputs.count()) == ("draft", "likert", 8)
    made = study.outputs.filter(system="aristotelian-plot").first().provenance
    assert set(made) == {"model", "revision", "settings", "seed", "plot"}
    assert made["settings"]["weights"]["inter"] == 0.1
    assert "rescorer-causal=sha256:" in made["revision"]
    assert "weights" not in study.outputs.filter(system="naive-plot").first().provenance["settings"]
    table = outputs_table(study)
    assert read_outputs(table).features.empty, "a seed is no feature"
    assert "entities" in measure_file(table, verbs=False).systems["naive-plot"]


def test_what_cannot_end_in_a_study_is_refused_before_any_writing(endpoint, tmp_path):
    theirs = read_outputs(pd.DataFrame({"prompt": PROMPTS[:11], "system": "Guan", "text": "x"}))
    (tmp_path / "data").mkdir()
    good = {"models": [endpoint.model], "prompts": PROMPTS, "name": "tales"}
    for change, message in [
        ({"outside": [theirs]}, "'Guan' has no output for 1 of the prompts"),
        ({"models": [endpoint.model] * 2}, "Two systems would be called 'toy'"),
        ({"name": "two words"}, "only letters"),
        ({"prompts": [" "]}, "There are no prompts"),
        ({"options": WritingOptions(template="Write.")}, "no {prompt}"),
        ({"models": [str(tmp_path)]}, "generate train"),
    ]:
        with pytest.raises(InputError, match=message):
            start_comparison(**good | change)
    with pytest.raises(InputError, match="'bleu', 'entities', which cannot be measured"):
        start_steering(liking(bleu=1, entities=1), Steering(model=endpoint.model), prompts=PROMPTS)
    assert not Job.objects.exists()


def test_nothing_is_paid_for_until_every_model_can_take_every_prompt(endpoint, tiny, tmp_path):
    options = WritingOptions(max_tokens=4, batch_size=2)
    for model, prompts, message in [
        (str(tmp_path), PROMPTS, "Cannot load the model"),
        (tiny("gpt2"), [*PROMPTS, "map " * 125], "reads 128 tokens at most"),
    ]:
        job = start_comparison([endpoint.model, model], prompts, name="tales", options=options)
        assert message in run_job(job.pk).error
    assert not endpoint.requests


def test_only_one_model_is_in_memory_at_a_time(tiny, monkeypatch):
    from generation.stories.generators import local

    load, alive, counts = local.load_writer, WeakSet(), []

    def counted(*args, **kwargs):
        alive.add(model := load(*args, **kwargs))
        counts.append(len(alive))
        return model

    monkeypatch.setattr(local, "load_writer", counted)
    models, options = [tiny("gpt2"), tiny("llama")], WritingOptions(max_tokens=4)
    finish(start_comparison(models, PROMPTS[:2], name="tales", options=options))

    assert counts == [1, 1]


def test_what_no_database_can_store_is_taken_out_of_a_reply(endpoint):
    endpoint.answer = lambda request: "Fin\0 😀\ud83d"

    _, study = finish(start_comparison([endpoint.model], PROMPTS[:1], name="tales"))

    assert study.outputs.get().text == "Fin 😀"


def test_a_prompt_that_a_model_leaves_blank_is_left_out_with_a_note(endpoint):
    endpoint.answer = lambda request: None if request["messages"][0]["content"][-1] == "3" else "Hi"

    result, study = finish(start_comparison([endpoint.model], PROMPTS, name="tales"))

    assert study.prompts.count() == 11
    assert result["notes"] == ["Prompts left out because a system wrote nothing: 1."]


def test_best_of_n_keeps_the_best_and_sets_it_against_a_fresh_draw(endpoint):
    stored = fit_study(rated_study())

    result, study = finish(start_steering(stored, Steering(model=endpoint.model), prompts=PROMPTS))

    assert (study.name, study.state, study.spec.kind) == ("tales-steered", "draft", "pairwise")
    assert len(endpoint.requests) == len({r["seed"] for r in endpoint.requests}) == 12 * 9
    assert sum(lengths(study, "steered")) > sum(lengths(study, "unsteered")) + 24
    assert 0 < result["predicted_gain"]["low"] < result["predicted_gain"]["value"]
    assert any("simulated" in note.lower() for note in result["notes"])
    asked = {request["seed"]: request for request in endpoint.requests}
    for output in study.outputs.all():
        assert endpoint.answer(asked[output.provenance["seed"]]) == output.text


def test_the_papers_metrics_steer_too(endpoint):
    job = start_steering(liking(tokens=-1), Steering(model=endpoint.model), prompts=PROMPTS)

    result, study = finish(job)

    assert result["predicted_steered"] == pytest.approx(-sum(lengths(study, "steered")) / 12)
    assert result["predicted_gain"]["value"] > 2


def test_evolution_finds_the_settings_that_the_surrogate_likes(endpoint):
    steering = Steering(model=endpoint.model, search="evolve", population=6, tuning_prompts=2)

    job = start_steering(liking(length=1), steering, prompts=PROMPTS)
    result, study = finish(job)

    assert result["settings"]["temperature"] > 1.2
    assert result["predicted_gain"]["low"] > 5
    temperatures = {o.system: o.provenance["settings"]["temperature"] for o in study.outputs.all()}
    assert temperatures == {"steered": result["settings"]["temperature"], "unsteered": 0.7}
    job.refresh_from_db()
    assert job.total == 6 * 5 * 2 + 24


def test_evolution_that_finds_nothing_says_that_there_is_nothing_to_rate(endpoint):
    endpoint.answer = lambda request: f"Tale {request['seed']}"
    steering = Steering(model=endpoint.model, search="evolve", population=2, generations=1)

    result, _ = finish(start_steering(liking(length=1), steering, prompts=PROMPTS[:2]))

    assert "no better settings" in result["notes"][0]


def test_evolution_moves_a_story_systems_weights(toy_system):
    options = WritingOptions(plot_tokens=10, max_tokens=8, temperature=1.5)
    steering = Steering(
        model=str(toy_system.path), options=options, search="evolve", population=3, generations=1
    )

    result, study = finish(
        start_steering(liking(plot_vocab_token=1), steering, prompts=PROMPTS[:4])
    )

    made = study.outputs.filter(system="steered").first().provenance
    assert made["settings"]["weights"]["verb"] == result["settings"]["verb"]
    assert made["settings"]["plot"]["top_k"] == result["settings"]["plot_top_k"]


def test_a_cancelled_job_resumes_without_asking_twice(endpoint):
    steering = Steering(model=endpoint.model, candidates=3, options=WritingOptions(batch_size=4))
    _, straight = finish(start_steering(liking(length=1), steering, prompts=PROMPTS))
    endpoint.requests.clear()
    job = start_steering(liking(length=1), steering, prompts=PROMPTS)

    stopped = run_job(job.pk, on_progress=lambda done, total: done == 20 and cancel_job(job))
    assert stopped.state == Job.State.CANCELLED
    assert 20 <= len(endpoint.requests) <= 24
    retry_job(job)
    _, resumed = finish(job)

    assert len(endpoint.requests) == 48
    assert outputs_table(resumed).equals(outputs_table(straight))
    assert default_storage.listdir("generated") == ([], [])
