import json
import shutil

import numpy as np
import pytest

pytest.importorskip("transformers")

import torch

from evalsuite.core.errors import InputError
from generation.stories import stages
from generation.stories.authors import WritingOptions, find_authors
from generation.stories.finetuning import fine_tune_writer
from generation.stories.folder import TASKS, StoryFolder
from generation.stories.metrics import incorporation
from generation.stories.mixture import Ranking, Weights
from generation.stories.rescorers.causal import CausalRescorer
from generation.stories.rescorers.files import load_rescorer
from generation.stories.runtime import Batcher
from generation.stories.settings import ASPECTS, Sampling, Training
from generation.stories.writer import Writer
from tests.generation.toys import TOPICS, toy_examples

BRIEF = Training(epochs=1, max_steps=6, batch_size=4, learning_rate=1e-2)


class Stopped(Exception):
    pass


def stop_at(step):
    def progress(done, total):
        if done == step:
            raise Stopped

    return progress


@pytest.fixture
def folder(toy_system, tmp_path):
    return StoryFolder(shutil.copytree(toy_system.path, tmp_path / "copy"))


@pytest.mark.parametrize("task", TASKS)
def test_each_writer_learns(toy_system, task):
    record = json.loads((toy_system.model(task) / "training.json").read_text())

    assert record["validation_loss"] < 0.2 * record["validation_loss_before"]


def test_a_trained_system_plans_on_topic_and_tells_its_plan(toy_system):
    options = WritingOptions(plot_tokens=36, max_tokens=30)
    _, author, _ = find_authors(str(toy_system.path), options)
    prompts = [f"Tale 4 2 of the {topic}" for topic in TOPICS]

    written = list(author.write(prompts, range(6), {}))

    assert sum(topic in output.text for topic, output in zip(TOPICS, written, strict=True)) >= 5
    assert all(output.plot.startswith("<A0> ent 0 <V>") for output in written)
    assert not any("<" in output.text or "ent" in output.text for output in written)
    assert np.mean([incorporation(o.plot, o.text)["word_incorporation"] for o in written]) > 60


def test_a_stopped_run_resumes_to_the_very_same_weights(folder, tiny):
    def trained(**how):
        stages.train_writer(folder, "plot", tiny("bart"), BRIEF, again=True, **how)
        return (folder.model("plot") / "model.safetensors").read_bytes()

    straight = trained()
    with pytest.raises(Stopped):
        trained(progress=stop_at(3))
    with pytest.raises(InputError, match="other data or settings"):
        stages.train_writer(folder, "plot", tiny("bart"), Training(max_steps=9), again=True)
    steps = []

    assert trained(progress=lambda done, total: steps.append(done)) == straight
    assert steps == [3, 4, 5]
    assert not list(folder.path.glob("checkpoints/*"))
    assert not folder.weights("causal").exists(), "they were tuned for the old plot model"


def test_a_batch_split_to_save_memory_learns_the_same(tiny):
    def losses(most):
        writer = Writer.load(tiny("t5"))
        for module in writer.model.modules():
            module.train = lambda mode=True: None  # No dropout, whose masks follow the batch.

        def memory(module, inputs, output):
            if len(output) > most:
                raise torch.OutOfMemoryError

        writer.model.lm_head.register_forward_hook(memory)
        return fine_tune_writer(writer, "story", toy_examples(12), BRIEF)

    assert losses(1) == pytest.approx(losses(4), rel=1e-3)


def test_training_that_diverges_says_so(tiny):
    writer = Writer.load(tiny("bart"))
    writer.model.lm_head.register_forward_hook(lambda module, inputs, output: output * torch.inf)

    with pytest.raises(InputError, match="diverged at step 1"):
        fine_tune_writer(writer, "plot", toy_examples(4), BRIEF)


def test_trained_work_is_not_replaced_unasked(toy_system, tiny):
    with pytest.raises(InputError, match="--again"):
        stages.train_writer(toy_system, "plot", tiny("bart"), BRIEF)
    with pytest.raises(InputError, match="--again"):
        stages.train_rescorers(toy_system, "causal", tiny("gpt2"), BRIEF)


def test_five_encoders_are_trained_one_by_one_and_resume(folder, tiny):
    started = []

    def progress(done, total):
        started.extend([done] * (done == 0))
        if len(started) == 3 and done == 1:
            started.append("stopped")
            raise Stopped

    def run():
        two_steps = Training(max_steps=2, batch_size=2)
        stages.train_rescorers(
            folder, "encoder", tiny("roberta"), two_steps, frozen=False, progress=progress
        )

    with pytest.raises(Stopped):
        run()
    with pytest.raises(InputError, match="rescorers --architecture encoder"):
        stages.tune_weights(folder, "encoder")
    run()
    stages.tune_weights(folder, "encoder", sampling=Sampling(top_k=2, max_tokens=3), plots=2)
    options = WritingOptions(rescorer="encoder", plot_tokens=3, max_tokens=3)
    author = find_authors(str(folder.path), options)[-1]
    [output] = author.write(["map"], [0], {})

    assert started == [0, 0, 0, "stopped", 0, 0]
    assert len(set(author.trained.teller.rescorer.classifiers.values())) == 5
    assert output.settings["rescorer"] == "encoder"


def test_a_rescorer_for_another_tokenizer_is_refused(toy_system, tiny):
    with pytest.raises(InputError, match="another tokenizer"):
        load_rescorer(toy_system.rescorer("causal"), Writer.load(tiny("t5")).vocabulary)


def test_the_hinge_step_by_hand():
    weights = Weights(np.array([1.0, 1, 1, 0, 0.01]), rate=0.1)
    gold, hypothesis = np.array([-3.0, -1, -2, -1, -1, -2]), np.array([-1.0, -2, -1, -1, -9, -1])

    weights.compare(gold, hypothesis)
    assert weights.current == pytest.approx([1.1, 0.9, 1, 0, 0])
    weights.compare(hypothesis, gold)
    assert weights.current == pytest.approx([1.1, 0.9, 1, 0, 0]), "gold won, so no step is taken"
    weights.compare(gold, gold)
    assert weights.ranking_accuracy == 0.5
    assert weights.mean == pytest.approx({"relevance": 1.1, "entity": 0.9, "inter": 1, "verb": 0})


def test_tuning_raises_a_helpful_rescorer_and_silences_a_harmful_one(toy_system, writer):
    trained = load_rescorer(toy_system.rescorer("causal"), writer.vocabulary).classifier
    heads, inter, verb = trained.heads, ASPECTS.index("inter"), ASPECTS.index("verb")
    heads.weight.data[verb], heads.bias.data[verb] = -heads.weight[inter], -heads.bias[inter]
    sampling, rescorer = Sampling(top_k=5, max_tokens=30), CausalRescorer(trained, ASPECTS)
    ranking = Ranking(writer, rescorer, toy_examples(16, seed=9), sampling, Batcher(16))
    start = np.array([0, 0, 1.0, 0, 1.0])
    learning = Weights(start, 0.02)

    ranking.run(learning, seed=0)

    assert learning.current[inter] > 1 > 0.5 > learning.current[verb]


def test_ablations_are_the_rows_of_the_papers_table(folder):
    sampling = Sampling(top_k=5, max_tokens=10)
    mixtures = stages.tune_weights(folder, sampling=sampling, ablations=True, plots=4)

    assert {m.name: len(m.weights) for m in mixtures} == (
        {"all": 5, "all but intra": 4, "none": 0} | dict.fromkeys(ASPECTS, 1)
    )
    assert json.loads(folder.weights("causal").read_text()) == mixtures[0].weights
    assert all(0 <= m.ranking_accuracy <= 1 for m in mixtures)
    assert mixtures[-1].entities == 2, "with no rescorer, plots open as the toy world's do"
