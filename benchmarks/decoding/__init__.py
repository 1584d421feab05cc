"""Rescored decoding against the paper's method, and against sampling with no rescoring at all.

One CPU thread. bart-base writes plots of 200 tokens for prompts of 40, so the mean context is
140 tokens. Ours and `generate()` write 16 whole plots at once, encoder included.
"""

from copy import deepcopy
from functools import partial

BATCH = 16
PLOT_TOKENS = 200


def run(*, quick: bool) -> dict[str, float]:
    import torch

    from benchmarks.decoding import models
    from generation.stories.decoder import decode
    from generation.stories.rescorers.causal import CausalRescorer
    from generation.stories.settings import ASPECTS

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    cpu, vocabulary = torch.device("cpu"), models.make_vocabulary()
    untouched = models.make_writer("bart-base", vocabulary, cpu)
    writer = deepcopy(untouched).streamlined()
    rescorer = CausalRescorer(
        models.make_classifier("distilgpt2", vocabulary, cpu, causal=True), ASPECTS
    )
    requests = models.make_requests(BATCH)
    ways = {
        "ours": lambda n: list(decode(writer, requests, models.fixed_length(n), rescorer=rescorer)),
        "plain": lambda n: models.plain_generate(untouched, requests, n),
    }
    if not quick:
        ways["unrescored"] = lambda n: list(decode(writer, requests, models.fixed_length(n)))
    speeds = dict.fromkeys(ways, 0.0)
    for way in ways.values():
        models.seconds(partial(way, 2), cpu)
    for _ in range(1 if quick else 2):
        for name, way in ways.items():
            speed = BATCH * PLOT_TOKENS / models.seconds(partial(way, PLOT_TOKENS), cpu)
            speeds[name] = max(speeds[name], speed)
    encoders = models.five_encoders("roberta-base", vocabulary, cpu)
    speeds["paper"] = 1 / models.paper_seconds_per_token(
        encoders, PLOT_TOKENS, samples=2 if quick else 6
    )
    torch.set_num_threads(threads)
    return {
        "vs_paper": speeds["ours"] / speeds["paper"],
        "vs_plain": speeds["ours"] / speeds["plain"],
        **{f"{name}_tokens_per_second": speed for name, speed in speeds.items()},
    }
