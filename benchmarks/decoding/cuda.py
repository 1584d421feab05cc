"""Check correctness and speed on a GPU: `python -m benchmarks.decoding.cuda`.

It uses the paper's sizes (bart-large, five roberta-large) with random weights, so it downloads
nothing and needs only torch, transformers and NumPy. `--small` runs tiny models on any device.
It prints JSON, and exits with 1 if a check fails.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from functools import partial

import torch

from benchmarks.decoding import models
from generation.stories.decoder import Decoding, Request, decode
from generation.stories.rescorers.causal import CausalRescorer
from generation.stories.rescorers.classifier import Classifier
from generation.stories.rescorers.encoders import EncoderRescorer
from generation.stories.runtime import Batcher, best_device, best_dtype
from generation.stories.settings import ASPECTS
from generation.stories.writer import Writer

CHECKED_TOKENS = 12
#: bfloat16 keeps three significant digits, and the error adds up over the layers.
TOLERANCES = {torch.float32: 1e-4, torch.bfloat16: 0.15}


@torch.inference_mode()
def cache_error(writer: Writer, classifier: Classifier, requests: Sequence[Request]) -> float:
    """The largest gap between a cached log-probability and one from encoding the whole plot."""
    sampling = models.fixed_length(CHECKED_TOKENS)
    decoding = Decoding(writer, requests, sampling, CausalRescorer(classifier, ASPECTS))
    worst = 0.0
    while decoding.active:
        plots = [list(text) for text in decoding.texts]
        step = decoding.step_in_full(torch.ones(len(ASPECTS), device=classifier.device))
        for row, index in enumerate(step.rows):
            context = writer.vocabulary.context(requests[index].prompt)
            whole = [[*context, *plots[index], token] for token in step.candidates[row].tolist()]
            features = classifier.features(whole, [len(context)] * 5, [[len(whole[0]) - 1]] * 5)
            full = torch.nn.functional.logsigmoid(classifier.heads(torch.cat(features)))
            worst = max(worst, float((step.aspect_log_probs[row] - full).abs().max()))
    return worst


@torch.inference_mode()
def check(
    writer: Writer, classifier: Classifier, encoders: dict[str, Classifier]
) -> dict[str, bool]:
    """In single precision, where a different batch rounds too little to change a draw."""
    requests = models.make_requests(4, ragged=True)
    write = partial(decode, writer, requests, models.fixed_length(CHECKED_TOKENS))
    fast, lazy = CausalRescorer(classifier, ASPECTS), EncoderRescorer(encoders)
    plain, rescored = list(write()), list(write(rescorer=fast))
    exhaustive = Decoding(writer, requests, models.fixed_length(CHECKED_TOKENS), lazy)
    while exhaustive.active:
        exhaustive.step_in_full(torch.ones(len(ASPECTS), device=classifier.device))
    return {
        "zero_weights_equal_plain": list(write(rescorer=fast, weights={})) == plain,
        "weights_change_plots": rescored != plain,
        "batch_size_changes_nothing": list(write(rescorer=fast, batcher=Batcher(1))) == rescored,
        "lazy_equals_exhaustive": list(write(rescorer=lazy)) == exhaustive.texts,
    }


def speeds(writer: Writer, classifier: Classifier, batch: int, tokens: int) -> dict[str, float]:
    requests, fast = models.make_requests(batch), CausalRescorer(classifier, ASPECTS)
    batcher = Batcher(batch)

    def ours(count: int) -> None:
        list(decode(writer, requests, models.fixed_length(count), rescorer=fast, batcher=batcher))

    found = {}
    for name, way in (("ours", ours), ("plain", partial(models.plain_generate, writer, requests))):
        models.seconds(partial(way, 4), classifier.device)
        found[name] = batch * tokens / models.seconds(partial(way, tokens), classifier.device)
    return found


def measure(*, small: bool, causal: str, batches: Sequence[int]) -> dict[str, object]:
    torch.manual_seed(0)
    device, tokens = best_device(), 20 if small else 200
    vocabulary = models.make_vocabulary(1000 if small else 50_265)
    writer = models.make_writer("tiny" if small else "bart-large", vocabulary, device)
    classifier = models.make_classifier(
        "tiny" if small else causal, vocabulary, device, causal=True
    )
    encoders = models.five_encoders("tiny" if small else "roberta-large", vocabulary, device)
    checks = check(writer, classifier, encoders)
    name = torch.cuda.get_device_name() if device.type == "cuda" else device.type
    report: dict[str, object] = {"device": name, "dtype": str(best_dtype(device))}
    for dtype in dict.fromkeys([torch.float32, best_dtype(device)]):
        for model in (writer.model, classifier.backbone, *(e.backbone for e in encoders.values())):
            model.to(dtype)
        error = cache_error(writer, classifier, models.make_requests(4, ragged=True))
        label = str(dtype).removeprefix("torch.")
        report[f"cache_error_{label}"] = error
        checks[f"cache_equals_reencoding_{label}"] = error < TOLERANCES[dtype]
    paper = 1 / models.paper_seconds_per_token(encoders, tokens, samples=10)
    report["paper_tokens_per_second"] = paper
    for batch in batches:
        found = speeds(writer, classifier, batch, tokens)
        report[f"batch_{batch}"] = {
            "tokens_per_second": found["ours"],
            "vs_paper": found["ours"] / paper,
            "vs_plain": found["ours"] / found["plain"],
        }
    return report | {"checks": checks, "passed": all(checks.values())}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.decoding.cuda", description=__doc__)
    parser.add_argument("--small", action="store_true", help="tiny models, on any device")
    parser.add_argument("--causal", choices=["distilgpt2", "gpt2-medium"], default="distilgpt2")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 16, 128], metavar="N")
    options = parser.parse_args(arguments)
    if not options.small and not torch.cuda.is_available():
        parser.error("there is no CUDA device here; --small checks tiny models on this one")
    report = measure(small=options.small, causal=options.causal, batches=options.batches)
    print(json.dumps(report, indent=2))
    return 0 if report["passed"] else 1


if __name__ == "__main__":
    sys.exit(main())
