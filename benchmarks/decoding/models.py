"""Models of published sizes with random weights. They cost what trained ones do."""

import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from random import Random

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from generation.stories.decoder import Request
from generation.stories.rescorers.classifier import Classifier
from generation.stories.runtime import padded
from generation.stories.settings import ASPECTS, Sampling
from generation.stories.streamlining import streamline
from generation.stories.vocabulary import Vocabulary
from generation.stories.writer import Writer

PROMPT_TOKENS = 40
#: Width and layers. Each attention head is 64 wide.
SIZES = {
    "bart-base": (768, 6),
    "bart-large": (1024, 12),
    "distilgpt2": (768, 6),
    "gpt2-medium": (1024, 24),
    "roberta-base": (768, 12),
    "roberta-large": (1024, 24),
    "tiny": (64, 2),
}


def make_vocabulary(size: int = 50_265, *, words: Sequence[str] = ()) -> Vocabulary:
    named = list(dict.fromkeys(["<s>", "<pad>", "</s>", "<unk>", "ent", "#", "a", *words]))
    pieces = [*named, *(f"w{number}" for number in range(size - len(named)))]
    core = Tokenizer(models.WordLevel({piece: n for n, piece in enumerate(pieces)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    core.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    tokens = dict(zip(("bos_token", "pad_token", "eos_token", "unk_token"), named, strict=False))
    return Vocabulary(transformers.PreTrainedTokenizerFast(tokenizer_object=core, **tokens))


def make_requests(count: int, *, ragged: bool = False) -> list[Request]:
    rng = Random(0)
    lengths = [rng.randint(5, PROMPT_TOKENS) if ragged else PROMPT_TOKENS for _ in range(count)]
    return [
        Request(" ".join(f"w{rng.randrange(900)}" for _ in range(length)), seed)
        for seed, length in enumerate(lengths)
    ]


def make_writer(size: str, vocabulary: Vocabulary, device: torch.device) -> Writer:
    width, layers = SIZES[size]
    half = {"layers": layers, "attention_heads": width // 64, "ffn_dim": 4 * width}
    sides = {
        f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in half.items()
    }
    config = transformers.AutoConfig.for_model(
        "bart", vocab_size=vocabulary.size, d_model=width, forced_eos_token_id=None, **sides
    )
    with device:
        return Writer(transformers.AutoModelForSeq2SeqLM.from_config(config).eval(), vocabulary)


def make_classifier(
    size: str, vocabulary: Vocabulary, device: torch.device, *, causal: bool
) -> Classifier:
    width, layers = SIZES[size]
    config = transformers.AutoConfig.for_model(
        "gpt2" if causal else "roberta",
        vocab_size=vocabulary.size + 2,
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=width // 64,
        intermediate_size=4 * width,
        max_position_embeddings=1024 if causal else 514,
        bos_token_id=0,
        eos_token_id=2,
    )
    with device:
        classifier = Classifier(transformers.AutoModel.from_config(config), causal=causal).eval()
    torch.nn.init.normal_(classifier.heads.weight, std=classifier.heads.in_features**-0.5)
    if causal:
        streamline(classifier.backbone)
    return classifier


def five_encoders(size: str, vocabulary: Vocabulary, device: torch.device) -> dict[str, Classifier]:
    first = make_classifier(size, vocabulary, device, causal=False)
    return {aspect: deepcopy(first) for aspect in ASPECTS}


def fixed_length(tokens: int) -> Sampling:
    return Sampling(temperature=0.7, top_k=5, min_tokens=tokens, max_tokens=tokens)


def seconds(work: Callable[[], object], device: torch.device) -> float:
    """CPU time on a CPU, which other programs disturb less; otherwise time on the clock."""
    clock = time.process_time if device.type == "cpu" else time.perf_counter
    wait = torch.get_device_module(device).synchronize
    wait()
    start = clock()
    with torch.inference_mode():
        work()
    wait()
    return clock() - start


def plain_generate(writer: Writer, requests: Sequence[Request], tokens: int) -> None:
    """transformers' own top-k sampling, with no rescoring and no bans."""
    sources = [writer.vocabulary.source(request.prompt, limit=writer.limit) for request in requests]
    ids, mask = padded(sources, writer.model.device, fill=writer.vocabulary.pad)
    written = writer.model.generate(  # type: ignore[operator]
        input_ids=ids,
        attention_mask=mask.long(),
        do_sample=True,
        top_k=5,
        temperature=0.7,
        min_new_tokens=tokens,
        max_new_tokens=tokens,
    )
    if written.shape[1] != tokens + 1:
        raise RuntimeError(f"generate() wrote {written.shape[1] - 1} tokens, not {tokens}.")


def paper_seconds_per_token(encoders: dict[str, Classifier], tokens: int, *, samples: int) -> float:
    """The paper's 25 passes for one token of one plot, at evenly spaced points of its length.

    Only the encoders are timed, and a step's five candidates share a pass. Both favour the paper.
    """
    device = encoders[ASPECTS[0]].device
    lengths = [PROMPT_TOKENS + round((n + 0.5) * tokens / samples) for n in range(samples)]

    def rescore(*contexts: int) -> None:
        for length in contexts:
            candidates = torch.randint(10, 900, (5, length), device=device)
            for encoder in encoders.values():
                encoder.backbone(input_ids=candidates)

    seconds(lambda: rescore(4), device)
    return seconds(lambda: rescore(*lengths), device) / samples
