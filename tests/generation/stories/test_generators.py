import json
import shutil
import sys

import pytest

from evalsuite.core.errors import InputError
from generation.stories.generators import Sampling, open_generator
from generation.stories.generators import endpoint as endpoints

PROMPTS = ["Tale of the sword", "map", "Tale 1 2 of the crown and the lamp"]
SHORT = Sampling(temperature=1, min_tokens=6, max_tokens=6)


def texts(generator, prompts=PROMPTS, *, sampling=SHORT, seeds=(1, 2, 3)):
    return [each.text for each in generator.generate(prompts, sampling=sampling, seeds=seeds)]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    monkeypatch.delenv("EVALSUITE_MODEL_KEY", raising=False)
    monkeypatch.setattr(endpoints.time, "sleep", (waited := []).append)
    return waited


@pytest.mark.parametrize("kind", ["gpt2", "llama", "bart", "t5"])
def test_any_local_model_writes_by_seed_whatever_the_batch(tiny, kind):
    generator = open_generator(tiny(kind))

    together = texts(generator)

    assert together == texts(open_generator(tiny(kind), batch_size=1))
    assert together != texts(generator, seeds=(4, 5, 6))


def test_temperature_zero_is_the_models_own_greedy_search_and_is_recorded(tiny):
    generator = open_generator(tiny("gpt2"))
    greedy = Sampling(temperature=0, max_tokens=6)
    asked = generator.tokenizer(PROMPTS[0], return_tensors="pt")
    expected = generator.model.generate(**asked, max_new_tokens=6)[0, asked["input_ids"].shape[1] :]

    [output] = generator.generate(PROMPTS[:1], sampling=greedy, seeds=[9])

    assert output.text == generator.tokenizer.decode(expected, skip_special_tokens=True).strip()
    assert (output.model, output.seed, output.settings["temperature"]) == (tiny("gpt2"), 9, 0)
    assert output.revision.startswith("sha256:")
    assert texts(generator, sampling=Sampling(top_p=0.01, max_tokens=6))[0] == output.text


def test_a_prompt_that_does_not_fit_is_refused_and_not_cut(tiny):
    with pytest.raises(InputError, match="reads 128 tokens at most"):
        texts(open_generator(tiny("gpt2")), ["map " * 125], seeds=[0])


def test_pickled_weights_are_not_loaded(tiny, tmp_path):
    import torch

    folder = shutil.copytree(tiny("gpt2"), tmp_path / "model")
    torch.save(open_generator(str(folder)).model.state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()

    with pytest.raises(InputError, match="safetensors"):
        texts(open_generator(str(folder)))


def test_a_half_copied_model_is_refused(tiny, tmp_path):
    folder = shutil.copytree(tiny("bart"), tmp_path / "model")
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:9000])
    with pytest.raises(InputError, match="Cannot load the model"):
        texts(open_generator(str(folder)))

    for path in folder.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(InputError, match="tokenizer's files are missing"):
        open_generator(str(folder))


def test_a_models_own_code_is_not_run(tiny, tmp_path):
    folder = shutil.copytree(tiny("gpt2"), tmp_path / "model")
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    (folder / "config.json").write_text(json.dumps(config))

    with pytest.raises(InputError, match="no code of its own"):
        open_generator(str(folder))
    assert not (tmp_path / "ran").exists()


def test_without_the_extra_the_message_says_what_to_install(monkeypatch, endpoint):
    monkeypatch.setitem(sys.modules, "torch", None)

    with pytest.raises(InputError, match=r"pip install 'human-evalsuite\[generation\]'"):
        open_generator("distilbert/distilgpt2")
    assert len(texts(open_generator(endpoint.model))) == 3, "an endpoint needs no extra"


def test_an_endpoint_answers_in_order_and_records_what_it_was_sent(endpoint, monkeypatch):
    monkeypatch.setenv("EVALSUITE_MODEL_KEY", "sk-test")
    endpoint.answer = lambda request: f" {request['messages'][0]['content']}!\n"

    outputs = list(
        open_generator(endpoint.model, batch_size=2).generate(
            PROMPTS, sampling=SHORT, seeds=[1, 2, 3]
        )
    )

    assert [output.text for output in outputs] == [f"{prompt}!" for prompt in PROMPTS]
    assert (outputs[0].model, outputs[0].revision) == ("toy", "toy-2026 fp_1")
    assert outputs[0].settings == {"temperature": 1, "top_p": 1, "max_tokens": 6}
    assert {(r["path"], r["key"], r["seed"]) for r in endpoint.requests} == {
        ("/v1/chat/completions", "Bearer sk-test", seed) for seed in (1, 2, 3)
    }


def test_another_services_key_is_never_sent(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-other")

    texts(open_generator(endpoint.model))

    assert {request["key"] for request in endpoint.requests} == {None}


def test_a_busy_endpoint_is_waited_for_and_a_renamed_setting_is_followed(endpoint, waits):
    endpoint.replies = [
        (429, {"Retry-After": "7"}, ""),
        (503, {}, ""),
        (400, {}, "Use 'max_completion_tokens' instead."),
    ]

    [output] = open_generator(endpoint.model).generate(["a"], sampling=SHORT, seeds=[0])

    assert waits == [7, 1]
    assert (
        output.settings["max_completion_tokens"]
        == endpoint.requests[-1]["max_completion_tokens"]
        == 6
    )


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (
            (401, {}, "Incorrect key sk-test"),
            r"401: 'Incorrect key \[key\]'. Set EVALSUITE_MODEL_KEY",
        ),
        ((400, {}, "Filtered"), "the prompt that ends 'Tale of the sword'"),
        ((200, {}, "<html>"), "did not answer with a chat completion"),
        ((307, {"Location": "/elsewhere"}, ""), "answered 307"),
    ],
)
def test_a_refusal_is_explained_without_the_key_and_not_repeated(
    endpoint, monkeypatch, reply, message
):
    monkeypatch.setenv("EVALSUITE_MODEL_KEY", "sk-test")
    endpoint.replies = [reply]

    with pytest.raises(InputError, match=message):
        texts(open_generator(endpoint.model, batch_size=1))
    assert len(endpoint.requests) == 1


def test_a_key_goes_in_no_address_and_over_no_open_wire():
    with pytest.raises(InputError, match="no password or query"):
        endpoints.completions_url("https://me:secret@models.invalid/v1", has_key=False)
    with pytest.raises(InputError, match="unencrypted"):
        endpoints.completions_url("http://models.invalid/v1", has_key=True)
