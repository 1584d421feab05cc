"""Heads on a frozen backbone: all that a CPU, or a few hundred stories, can train well."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from generation.stories.rescorers.classifier import Classifier
from generation.stories.rescorers.pairs import Pair, Tokens
from generation.stories.runtime import Batcher
from generation.stories.settings import Progress, seed_for, silent

#: A causal model gives every shorter prefix in the same pass; this many are kept of each pair.
PREFIXES = 4
#: Strongest first, so that each fit starts from the one before.
PENALTIES = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003)


@dataclass(frozen=True)
class Head:
    weight: torch.Tensor
    bias: torch.Tensor

    def __call__(self, features: torch.Tensor) -> torch.Tensor:
        return features.float() @ self.weight + self.bias


@torch.no_grad()
def frozen_features(
    classifier: Classifier, pairs: Sequence[Pair], *, progress: Progress = silent
) -> torch.Tensor:
    """Features by pair, side (positive first) and prefix (the pair's whole length last)."""
    count = PREFIXES if classifier.causal else 1
    passes = _passes(pairs, causal=classifier.causal)
    width = classifier.heads.in_features
    table = torch.empty(len(pairs), 2, count, width, dtype=torch.float16)

    def places(pair: Pair) -> list[int]:
        return list(np.linspace(len(pair.positive) - 1, pair.changed, count).astype(int)[::-1])

    def read(rows: Sequence[Tokens]) -> list[torch.Tensor]:
        served = [[pairs[index] for index, _ in passes[row]] for row in rows]
        wanted = [[place for pair in group for place in places(pair)] for group in served]
        return classifier.features(rows, [group[0].plot_start for group in served], wanted)

    rows = sorted(passes, key=len, reverse=True)
    found = Batcher(8 if classifier.device.type == "cpu" else 128).stream(read, rows)
    for done, (row, features) in enumerate(zip(rows, found, strict=True)):
        progress(done, len(rows))
        for (index, side), part in zip(passes[row], features.split(count), strict=True):
            table[index, side] = part
    return table


def _passes(pairs: Sequence[Pair], *, causal: bool) -> dict[Tokens, list[tuple[int, int]]]:
    """The rows to encode, and the (pair, side)s that each serves."""
    passes: dict[Tokens, list[tuple[int, int]]] = {}
    for index, pair in enumerate(pairs):
        for side, row in enumerate(pair.sides):
            passes.setdefault(row, []).append((index, side))
    if causal:
        # Sorted, a row comes just before one that it is a prefix of, if there is any.
        for row, following in pairwise(sorted(passes)):
            if following[: len(row)] == row:
                passes[following] += passes.pop(row)
    return passes


def fit_head(features: torch.Tensor, prompts: Sequence[str], *, views: int) -> Head:
    """Logistic regression. A quarter of the prompts choose its penalty, and whether it reads all
    the views or one: with few stories, a view that says nothing drowns one that does."""
    flat = features.float().flatten(0, 2)
    centre, spread = flat.mean(0), flat.std(0) + 1e-4
    scaled = (features.float() - centre) / spread
    held_back = set(sorted(set(prompts), key=seed_for)[3::4])
    held = torch.tensor([prompt in held_back for prompt in prompts])
    everything = torch.arange(features.shape[-1])
    columns, penalty = everything, PENALTIES[0]
    if held.any():
        trials = [
            (*_best_penalty(scaled[~held][..., some], scaled[held][..., some]), some)
            for some in (everything, *everything.chunk(views))
        ]
        _, penalty, columns = min(trials, key=lambda trial: trial[0])
    head = _descend(_blank(len(columns)), scaled[..., columns], penalty)
    weight = torch.zeros_like(centre).index_copy(0, columns, head.weight) / spread
    return Head(weight, head.bias - weight @ centre)


def _best_penalty(fitted: torch.Tensor, held: torch.Tensor) -> tuple[float, float]:
    """The lowest held-out loss, and the penalty that gave it."""
    head, best = _blank(fitted.shape[-1]), (float("inf"), PENALTIES[0])
    for penalty in PENALTIES:
        head = _descend(head, fitted, penalty)
        loss = float(pair_loss(head(held)))
        if loss >= best[0]:
            break
        best = (loss, penalty)
    return best


def _blank(width: int) -> Head:
    return Head(torch.zeros(width), torch.zeros(()))


def _descend(start: Head, features: torch.Tensor, penalty: float) -> Head:
    head = Head(start.weight.clone().requires_grad_(), start.bias.clone().requires_grad_())
    optimizer = torch.optim.LBFGS(
        [head.weight, head.bias], max_iter=20, history_size=10, line_search_fn="strong_wolfe"
    )

    def objective() -> torch.Tensor:
        optimizer.zero_grad()
        loss = pair_loss(head(features)) + penalty / 2 * head.weight.square().sum()
        loss.backward()
        return loss.detach()

    optimizer.step(objective)
    return Head(head.weight.detach(), head.bias.detach())


def pair_loss(logits: torch.Tensor) -> torch.Tensor:
    """Cross-entropy of logits whose second axis is the side: positive, then negative."""
    labels = torch.zeros_like(logits)
    labels[:, 0] = 1
    return binary_cross_entropy_with_logits(logits, labels)
