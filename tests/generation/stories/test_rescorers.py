from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("transformers")

import torch

from evalsuite.core.errors import InputError
from generation.stories import stages
from generation.stories.rescorers import accuracy, files, probes
from generation.stories.rescorers.causal import CausalRescorer
from generation.stories.rescorers.files import load_rescorer
from generation.stories.rescorers.learning import new_classifier, pair_logits
from generation.stories.rescorers.pairs import make_pairs
from generation.stories.rescorers.probes import frozen_features
from generation.stories.settings import ASPECTS, Training
from generation.stories.writer import Writer
from tests.generation.toys import save_model, toy_examples


@pytest.fixture(scope="module")
def pairs(writer):
    return make_pairs(toy_examples(100, seed=7), writer.vocabulary, max_tokens=30, seed=0)


def test_pairs_are_equally_long_prefixes_that_part_at_the_first_change(writer, pairs):
    assert {pair.aspect for pair in pairs} == set(ASPECTS)
    assert len({len(pair.positive) - pair.plot_start for pair in pairs}) > 20
    for pair in pairs:
        assert pair.changed < len(pair.positive) == len(pair.negative) <= pair.plot_start + 30
        assert pair.positive[: pair.changed] == pair.negative[: pair.changed]
        assert pair.positive[pair.changed] != pair.negative[pair.changed]
        if pair.aspect == "entity":
            assert (pair.positive[-2], pair.changed) == (
                writer.vocabulary.entity,
                len(pair.positive) - 1,
            )


def test_no_prompt_or_plot_crosses_a_fold(writer):
    examples = [
        replace(e, plot=f"<V> {n // 10} {n % 10} <SENT>") for n, e in enumerate(toy_examples(60))
    ]
    folded = accuracy.fold_pairs(examples, writer.vocabulary, folds=3, max_tokens=30, seed=0)
    fold_of = dict(zip([pair.prompt for pair in folded.pairs], folded.folds, strict=True))

    for pair, fold in zip(folded.pairs, folded.folds, strict=True):
        lent = writer.vocabulary.decode(pair.negative[pair.plot_start :])
        assert fold_of[pair.prompt] == fold
        assert any(e.plot.startswith(lent) and fold_of[e.prompt] == fold for e in examples)


@pytest.mark.parametrize("kind", ["gpt2", "roberta"])
def test_shared_passes_give_the_features_of_separate_ones(classifier, pairs, kind):
    judge, some = classifier(kind), pairs[:15]
    columns = torch.tensor([ASPECTS.index(pair.aspect) for pair in some])
    with torch.no_grad():
        shared = judge.heads(frozen_features(judge, some)[:, :, -1].float())
        alone = torch.stack([pair_logits(judge, [pair])[0][-1] for pair in some])

    assert torch.allclose(shared[torch.arange(15), :, columns], alone, atol=0.01)


@pytest.mark.parametrize(
    ("architecture", "kind", "frozen"),
    [
        ("trees", "bart", False),
        ("cnn", "bart", False),
        ("encoder", "roberta", True),
        ("encoder", "roberta", False),
        ("causal", "gpt2", True),
        ("causal", "gpt2", False),
    ],
)
def test_each_architecture_learns(tiny, writer, pairs, architecture, kind, frozen):
    own = [pair for pair in pairs if pair.aspect == "intra"]
    training = Training(epochs=3, batch_size=8, learning_rate=5e-3)
    learner = accuracy.make_learner(
        architecture, tiny(kind), own, writer.vocabulary, training=training, frozen=frozen
    )

    logits = learner(list(range(75)), list(range(75, 100)))

    assert np.mean(logits[:, 0] > logits[:, 1]) > 0.75


def test_the_saved_rescorer_tells_real_plots_from_spoilt_ones(toy_system, writer, pairs):
    judge = load_rescorer(toy_system.rescorer("causal"), writer.vocabulary).classifier
    for aspect in ("entity", "inter", "intra", "verb"):
        with torch.no_grad():
            found = pair_logits(judge, [pair for pair in pairs if pair.aspect == aspect])
        assert np.mean([logits[-1, 0] > logits[-1, 1] for logits in found]) > 0.8, aspect


def test_the_accuracy_table_compares_architectures_on_the_same_pairs(toy_system, tiny, monkeypatch):
    monkeypatch.setattr(probes, "PENALTIES", (1.0,))
    sources = {"encoder": tiny("roberta"), "causal": tiny("gpt2")}
    table = stages.measure_accuracy(
        toy_system, sources, Training(max_tokens=14), base=tiny("bart"), frozen=True, folds=2
    )

    assert [(row.aspect, row.architecture) for row in table] == [
        (a, s) for a in ASPECTS for s in sources
    ]
    for encoder, causal in zip(table[::2], table[1::2], strict=True):
        assert encoder.pairs == causal.pairs
        assert causal.accuracy.low <= causal.accuracy.value <= causal.accuracy.high
        gap = causal.accuracy.value - encoder.accuracy.value
        assert causal.against_encoder.value == pytest.approx(gap)


def test_intervals_count_prompts_and_not_stories():
    by_prompt = np.random.default_rng(1).random(100) < 0.7
    prompts = np.repeat(np.arange(100), 20).astype(object)

    share = accuracy.share_by_prompt(np.repeat(by_prompt, 20).astype(float), prompts=prompts)

    p = by_prompt.mean()
    assert share.value == pytest.approx(p)
    assert share.high - share.low == pytest.approx(2 * 1.96 * np.sqrt(p * (1 - p) / 100), rel=0.1)


def test_a_rescorer_reads_another_tokenizers_pieces_by_their_spelling(tiny):
    from generation.stories.pretrained import load_backbone, load_tokenizer

    vocabulary = Writer.load(tiny("t5")).vocabulary
    ours = new_classifier(tiny("gpt2"), vocabulary, causal=True).backbone.wte.weight
    theirs, words = load_backbone(tiny("gpt2")).wte.weight, load_tokenizer(tiny("gpt2"))

    assert torch.equal(ours[vocabulary.encode("sword")[-1]], theirs[words.vocab["Ġsword"]])


@pytest.mark.parametrize(("kind", "causal"), [("roberta", True), ("gpt2", False), ("bart", True)])
def test_the_wrong_kind_of_backbone_is_refused(tiny, writer, kind, causal):
    with pytest.raises(InputError, match="This rescorer needs"):
        new_classifier(tiny(kind), writer.vocabulary, causal=causal)


@pytest.mark.parametrize(("kind", "more"), [("bloom", {}), ("falcon", {"alibi": True})])
def test_a_backbone_whose_cached_scores_would_be_wrong_is_refused(writer, tmp_path, kind, more):
    with pytest.raises(InputError, match="cannot score several candidates"):
        new_classifier(save_model(kind, tmp_path, **more), writer.vocabulary, causal=True)


def test_no_plot_outruns_a_backbones_positions_or_its_window(writer, classifier, pairs, tmp_path):
    source = save_model("mistral", tmp_path, sliding_window=20)
    windowed = new_classifier(source, writer.vocabulary, causal=True)
    with pytest.raises(InputError, match="Lower their length"):
        CausalRescorer(windowed, ASPECTS).start([[5, 6]], max_tokens=20, width=5)

    with pytest.raises(InputError, match="Lower --max-tokens"):
        pair_logits(classifier("roberta"), [replace(pairs[0], positive=(5,) * 200)])


def test_a_rescorer_in_bfloat16_keeps_exact_positions(classifier, tmp_path, monkeypatch):
    files.save_classifier(classifier("llama"), tmp_path)
    monkeypatch.setattr(files, "best_dtype", lambda device: torch.bfloat16)

    loaded = files.load_classifier(tmp_path, causal=True)

    assert loaded.backbone.dtype == torch.bfloat16
    assert loaded.backbone.rotary_emb.inv_freq.dtype == loaded.heads.weight.dtype == torch.float32
