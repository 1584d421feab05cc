"""Teach a sequence-to-sequence model to write plots or stories."""

from collections.abc import Sequence
from pathlib import Path

import torch

from generation.stories.folder import Task
from generation.stories.notation import Example
from generation.stories.runtime import Batcher, padded
from generation.stories.settings import Progress, Training, silent
from generation.stories.training import train
from generation.stories.writer import Writer

_IGNORED = -100


def fine_tune_writer(
    writer: Writer,
    task: Task,
    examples: Sequence[Example],
    training: Training,
    *,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> list[float]:
    def loss_of(batch: Sequence[Example]) -> torch.Tensor:
        return _loss(writer, task, batch, training.max_tokens)

    return train(
        writer.model, examples, loss_of, training, checkpoint=checkpoint, progress=progress
    )


@torch.no_grad()
def held_out_loss(
    writer: Writer, task: Task, examples: Sequence[Example], training: Training
) -> float:
    """Cross-entropy per token, in nats, averaged over examples."""
    losses = Batcher(training.batch_size).stream(
        lambda batch: [float(_loss(writer, task, batch, training.max_tokens))] * len(batch),
        examples,
    )
    return sum(losses) / len(examples)


def _loss(writer: Writer, task: Task, batch: Sequence[Example], max_tokens: int) -> torch.Tensor:
    vocabulary, device = writer.vocabulary, writer.model.device
    limit = min(max_tokens, writer.limit)
    sources = [
        vocabulary.source(e.prompt, e.plot if task == "story" else None, limit=limit) for e in batch
    ]
    targets = [vocabulary.target(e.plot if task == "plot" else e.story, limit=limit) for e in batch]
    ids, mask = padded(sources, device, fill=vocabulary.pad)
    labels, real = padded(targets, device, fill=_IGNORED)
    shifted, _ = padded([[writer.start, *t[:-1]] for t in targets], device, fill=vocabulary.pad)
    logits = writer.model(
        input_ids=ids, attention_mask=mask.long(), decoder_input_ids=shifted, use_cache=False
    ).logits
    losses = torch.nn.functional.cross_entropy(
        logits.flatten(0, 1), labels.flatten(), ignore_index=_IGNORED, reduction="none"
    )
    # Each example counts alike, so a batch that is split to save memory has the same gradient.
    return (losses.view_as(labels).sum(1) / real.sum(1)).mean()
