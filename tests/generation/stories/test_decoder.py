from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chisquare

pytest.importorskip("transformers")

import torch

from evalsuite.core.errors import InputError
from generation.stories import streamlining
from generation.stories.bans import Repeats
from generation.stories.decoder import Decoding, Request, decode
from generation.stories.rescorers.causal import CausalRescorer
from generation.stories.rescorers.encoders import EncoderRescorer
from generation.stories.rescorers.files import load_rescorer
from generation.stories.runtime import Batcher
from generation.stories.settings import ASPECTS, Sampling
from generation.stories.writer import Writer

PROMPTS = ["Tale of the sword", "the ship", "Tale 1 2 of the crown and the lamp", "map", "horse"]
REQUESTS = [Request(prompt, seed) for seed, prompt in enumerate(PROMPTS)]
SHORT = Sampling(top_k=5, max_tokens=12)


@pytest.fixture(autouse=True)
def in_blocks_like_large_models(monkeypatch):
    monkeypatch.setattr(streamlining, "BLOCK", 12)


@torch.no_grad()
def reencoded(classifier, context, plot):
    """Each aspect's log-probability for one whole sequence, with no cache and no padding."""
    row = [*context, *plot]
    [features] = classifier.features([row], [len(context)], [[len(row) - 1]])
    return torch.nn.functional.logsigmoid(classifier.heads(features))[0]


@torch.no_grad()
def by_the_book(writer, request, sampling, bonus=lambda plot: 0):
    """Top-k sampling written out plainly: one text, no cache, every candidate scored."""
    vocabulary = writer.vocabulary
    source = torch.tensor([vocabulary.source(request.prompt, limit=128)])
    start = [writer.start, *vocabulary.opening]
    rng, repeats, plot = (
        np.random.default_rng(request.seed),
        Repeats(vocabulary, fresh_verbs=False),
        [],
    )
    while len(plot) < sampling.max_tokens:
        logits = writer.model(source, decoder_input_ids=torch.tensor([start + plot])).logits[0, -1]
        logits[[*writer.never.tolist(), *repeats.banned()]] = -torch.inf
        values, tokens = logits.log_softmax(0).topk(sampling.top_k)
        scores = [
            v / sampling.temperature + bonus([*plot, t])
            for v, t in zip(values.tolist(), tokens.tolist(), strict=True)
        ]
        token = int(tokens[np.argmax(scores + rng.gumbel(size=sampling.top_k))])
        if token == vocabulary.end:
            break
        plot.append(token)
        repeats.add(token)
    return plot


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
@torch.inference_mode()
def test_cached_scores_equal_full_reencoding(writer, classifier, kind):
    fast, plain = classifier(kind), classifier(kind)
    streamlining.streamline(fast.backbone)
    decoding = Decoding(
        writer, REQUESTS[:3], replace(SHORT, max_tokens=8), CausalRescorer(fast, ASPECTS)
    )
    while decoding.active:
        before = [list(text) for text in decoding.texts]
        step = decoding.step_in_full(torch.ones(5))
        for row, index in enumerate(step.rows):
            context = writer.vocabulary.context(PROMPTS[index])
            full = [
                reencoded(plain, context, [*before[index], c])
                for c in step.candidates[row].tolist()
            ]
            assert (step.aspect_log_probs[row] - torch.stack(full)).abs().max() < 1e-4
    assert step.aspect_log_probs.std() > 0.05


@pytest.mark.parametrize("kind", ["bart", "mbart", "t5"])
def test_zero_weights_give_plain_top_k_sampling(tiny, classifier, kind):
    writer = Writer.load(tiny(kind))
    rescorer = CausalRescorer(classifier("gpt2", vocabulary=writer.vocabulary), ASPECTS)
    expected = [by_the_book(writer, request, SHORT) for request in REQUESTS]
    writer = writer.streamlined()

    assert list(decode(writer, REQUESTS, SHORT)) == expected
    assert list(decode(writer, REQUESTS, SHORT, rescorer=rescorer, weights={})) == expected
    assert list(decode(writer, REQUESTS, SHORT, rescorer=rescorer)) != expected


def test_first_tokens_follow_the_papers_softmax(writer, classifier):
    judge, weights = classifier("gpt2"), {"relevance": 2.0, "verb": 0.5}
    vocabulary = writer.vocabulary
    with torch.no_grad():
        source = torch.tensor([vocabulary.source("map", limit=128)])
        logits = writer.model(source, decoder_input_ids=torch.tensor([[2, 0]])).logits[0, -1]
    logits[[*writer.never.tolist(), vocabulary.end]] = -torch.inf
    values, tokens = logits.log_softmax(0).topk(5)
    judged = torch.stack(
        [reencoded(judge, vocabulary.context("map"), [t]) for t in tokens.tolist()]
    )
    shares = (values / 0.7 + 2 * judged[:, 0] + 0.5 * judged[:, 4]).double().softmax(0)

    requests = [Request("map", seed) for seed in range(1500)]
    one = Sampling(top_k=5, min_tokens=1, max_tokens=1)
    rescorer = CausalRescorer(judge, ASPECTS)
    drawn = decode(writer, requests, one, rescorer=rescorer, weights=weights, batcher=Batcher(500))
    counts = Counter(token for (token,) in drawn)

    assert chisquare([counts[t] for t in tokens.tolist()], 1500 * shares.numpy()).pvalue > 0.01


def test_batch_size_and_order_do_not_change_a_seeded_result(toy_system):
    writer = Writer.for_decoding(toy_system.model("plot"))
    rescorer = load_rescorer(toy_system.rescorer("causal"), writer.vocabulary)

    def run(requests, size):
        sampling = Sampling(temperature=1.6, top_k=5, max_tokens=50)
        return list(
            decode(
                writer,
                requests,
                sampling,
                rescorer=rescorer,
                weights=dict.fromkeys(ASPECTS, 0.2),
                batcher=Batcher(size),
            )
        )

    alone = run(REQUESTS, 1)
    assert len(set(map(len, alone))) > 1, "rows should leave the batch at different steps"
    assert run(REQUESTS, 2) == run(REQUESTS, 16) == run(REQUESTS[::-1], 3)[::-1] == alone


def test_lazy_encoders_choose_as_exhaustive_ones_do_in_fewer_passes(writer, classifier):
    judges = {aspect: classifier("roberta", seed=seed) for seed, aspect in enumerate(ASPECTS)}
    for judge in judges.values():
        judge.heads.bias.data += 2
    sampling, context = replace(SHORT, max_tokens=5), writer.vocabulary.context

    def bonus(prompt, plot):
        at_entity = plot[-2:-1] == [writer.vocabulary.entity]
        asked = [a for a in ASPECTS if a != "entity" or at_entity]
        return sum(
            float(reencoded(judges[a], context(prompt), plot)[ASPECTS.index(a)]) for a in asked
        )

    expected = [
        by_the_book(writer, r, sampling, lambda plot, r=r: bonus(r.prompt, plot))
        for r in REQUESTS[:3]
    ]
    passes = []
    for judge in judges.values():
        judge.heads.register_forward_hook(lambda _, inputs, output: passes.append(len(output)))

    assert (
        list(decode(writer, REQUESTS[:3], sampling, rescorer=EncoderRescorer(judges))) == expected
    )
    assert sum(passes) < 0.5 * 25 * sum(map(len, expected))


@torch.inference_mode()
def test_an_encoder_past_its_limit_keeps_the_prompt_and_the_newest_tokens(writer, classifier):
    judge = classifier("roberta")
    context, plot = writer.vocabulary.context("the ship"), [10 + n % 50 for n in range(200)]
    scoring = EncoderRescorer({"verb": judge}).start([context], max_tokens=250, width=1)
    for token in plot[:-1]:
        scoring.advance(torch.tensor([[token]]), torch.tensor([0]))

    newest = plot[-(judge.max_tokens - len(context)) :]
    found = scoring.log_probs(torch.tensor([plot[-1:]]))[0, 0, 4]
    assert found == pytest.approx(float(reencoded(judge, context, newest)[4]), abs=1e-5)


@pytest.mark.parametrize("aspect", ["relevance", "inter", "intra", "verb"])
def test_a_raised_weight_moves_plots_towards_that_rescorer(writer, classifier, aspect):
    judge = classifier("gpt2")
    requests = [Request(PROMPTS[seed % 5], seed) for seed in range(30)]

    def liking(weight):
        sampling = replace(SHORT, min_tokens=12)
        plots = decode(
            writer,
            requests,
            sampling,
            rescorer=CausalRescorer(judge, ASPECTS),
            weights={aspect: weight},
        )
        contexts = [writer.vocabulary.context(request.prompt) for request in requests]
        found = [reencoded(judge, *each) for each in zip(contexts, plots, strict=True)]
        return float(torch.stack(found)[:, ASPECTS.index(aspect)].exp().mean())

    assert liking(10) > liking(0) + 0.05


def test_the_entity_rescorer_moves_only_entity_ids(toy_system, classifier):
    writer = Writer.load(toy_system.model("plot"))
    judge, vocabulary = classifier("gpt2"), writer.vocabulary
    sampling = Sampling(top_k=5, max_tokens=12)
    plain = decode(writer, REQUESTS, sampling)
    moved = decode(
        writer, REQUESTS, sampling, rescorer=CausalRescorer(judge, ASPECTS), weights={"entity": 200}
    )

    for before, after in zip(plain, moved, strict=True):
        place = [a == b for a, b in zip(before, after, strict=False)].index(False)
        assert before[place - 1] == vocabulary.entity


def test_lengths_and_special_tokens_are_kept_to(writer):
    texts = list(
        decode(writer, REQUESTS, Sampling(temperature=3, top_k=0, min_tokens=30, max_tokens=40))
    )

    assert all(30 <= len(text) <= 40 for text in texts)
    assert not {0, 1, 2, 3, writer.vocabulary.prompt_end} & {t for text in texts for t in text}


def test_word_trigrams_are_banned_but_tags_and_entity_ids_may_repeat(writer):
    vocabulary = writer.vocabulary

    def banned(text, *, fresh_verbs=False):
        repeats = Repeats(vocabulary, fresh_verbs=fresh_verbs)
        for token in vocabulary.encode(text):
            repeats.add(token)
        return vocabulary.decode(sorted(repeats.banned()))

    assert banned("took the sword # took the") == "sword"
    assert banned("<A0> ent 0 <V> ran # <A0> ent") == banned("ent 0 he ran ent 0 he") == ""
    assert banned("<A0> ent 0 <V> ran # <A0> ent 0 <V>") == ""
    assert banned("<A0> ent 0 <V> ran # <A0> ent 0 <V>", fresh_verbs=True) == "ran"


def test_running_out_of_memory_halves_the_batch_and_changes_nothing(tiny, caplog):
    writer = Writer.load(tiny("bart"))
    expected = list(decode(writer, REQUESTS, SHORT))

    def small_memory(module, inputs, output):
        if len(output) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")

    writer.model.lm_head.register_forward_hook(small_memory)
    batcher = Batcher(8)

    assert list(decode(writer, REQUESTS, SHORT, batcher=batcher)) == expected
    assert batcher.size == 2
    assert "batches of 2" in caplog.text


def test_memory_that_runs_out_at_one_text_is_the_users_to_fix():
    def allocate(size):
        raise RuntimeError("DefaultCPUAllocator: can't allocate memory")

    with pytest.raises(InputError, match="smaller model"):
        Batcher(4).attempt(allocate)


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"weights": {"verb": 1}, "rescorer": None}, "no such rescorer was trained"),
        ({"weights": {"inter": 1}}, "'inter', but no such rescorer"),
        ({"weights": {"verbs": 1}}, "Did you mean 'verb'"),
        ({"weights": {"verb": -1}}, "at least 0"),
        ({"sampling": Sampling(top_k=0, max_tokens=5)}, "needs a top_k"),
        ({"sampling": Sampling(top_k=5, max_tokens=125)}, "Lower their length"),
    ],
)
def test_rescoring_is_never_skipped_in_silence(writer, classifier, how, message):
    given = {"sampling": SHORT, "rescorer": CausalRescorer(classifier("gpt2"), ("verb",))} | how

    with pytest.raises(InputError, match=message):
        list(decode(writer, REQUESTS, **given))
