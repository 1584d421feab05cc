"""The one training loop: seeded, resumable, and frugal when memory runs out."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from hashlib import sha256
from pathlib import Path
from random import Random
from typing import TypeVar

import torch
from torch import nn

from evalsuite.core.errors import InputError
from generation.stories.checkpoints import Checkpoint
from generation.stories.runtime import Batcher, best_dtype
from generation.stories.settings import Progress, Training, seed_for, silent

Item = TypeVar("Item")
SECONDS_BETWEEN_CHECKPOINTS = 600


def train(
    model: nn.Module,
    items: Sequence[Item],
    loss_of: Callable[[Sequence[Item]], torch.Tensor],
    settings: Training,
    *,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> list[float]:
    """Minimise `loss_of`, a mean over items, and return each step's loss.

    A run that is stopped and started again with the same `checkpoint` ends with the same weights.
    """
    batches = _batches(len(items), settings)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, fused=True)
    saved = Checkpoint(checkpoint, _fingerprint(items, weights, settings), weights, optimizer)
    losses = saved.restore()
    batcher, saved_at = Batcher(settings.batch_size), time.monotonic()

    def find_gradient(step: int, size: int) -> float:
        torch.manual_seed(seed_for(settings.seed, step))
        optimizer.zero_grad()
        batch = [items[index] for index in batches[step]]
        return sum(
            _backward(loss_of, batch[start : start + size], len(batch), weights[0].device)
            for start in range(0, len(batch), size)
        )

    model.train()
    for step in range(len(losses), len(batches)):
        try:
            progress(step, len(batches))
            loss = batcher.attempt(partial(find_gradient, step))
        except BaseException:
            saved.save(losses)
            raise
        if not nn.utils.clip_grad_norm_(weights, 1.0).isfinite():
            raise InputError(
                f"Training diverged at step {step + 1:,}, where the loss is {loss:.3g}. Lower the "
                "learning rate."
            )
        optimizer.param_groups[0]["lr"] = settings.learning_rate * _schedule(step, len(batches))
        optimizer.step()
        losses.append(loss)
        if time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS:
            saved.save(losses)
            saved_at = time.monotonic()
    optimizer.zero_grad()
    model.eval()
    return losses


def _backward(
    loss_of: Callable[[Sequence[Item]], torch.Tensor],
    part: Sequence[Item],
    batch_size: int,
    device: torch.device,
) -> float:
    with torch.autocast(device.type, torch.bfloat16, enabled=best_dtype(device) == torch.bfloat16):
        loss = loss_of(part) * len(part) / batch_size
    loss.backward()
    return float(loss.detach())


def _batches(count: int, settings: Training) -> list[list[int]]:
    rng, size = Random(settings.seed), settings.batch_size
    batches: list[list[int]] = []
    for _ in range(settings.epochs):
        order = rng.sample(range(count), count)
        batches += [order[start : start + size] for start in range(0, count, size)]
    return batches[: settings.max_steps]


def _schedule(step: int, steps: int) -> float:
    """Warm up over the first 6% of steps, then fall in a line to nothing."""
    warm = math.ceil(0.06 * steps)
    return min((step + 1) / warm, (steps - step) / max(steps - warm, 1))


def _fingerprint(
    items: Sequence[object], weights: Sequence[torch.Tensor], settings: Training
) -> str:
    digest = sha256(repr((asdict(settings), [weight.shape for weight in weights])).encode())
    for item in items:
        digest.update(repr(item).encode())
    return digest.hexdigest()
