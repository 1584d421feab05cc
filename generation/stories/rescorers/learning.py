"""Make a classifier from a pretrained model, and fine-tune it."""

from collections.abc import Sequence
from pathlib import Path

import torch
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from evalsuite.core.errors import InputError
from generation.stories.pretrained import load_backbone, load_tokenizer, word_embeddings
from generation.stories.rescorers.causal import can_be_cached
from generation.stories.rescorers.classifier import Classifier
from generation.stories.rescorers.pairs import Pair, Tokens
from generation.stories.rescorers.probes import fit_head, frozen_features, pair_loss
from generation.stories.runtime import on_best_device
from generation.stories.settings import ASPECTS, Progress, Training, silent
from generation.stories.training import train
from generation.stories.vocabulary import Vocabulary


def new_classifier(source: str | Path, vocabulary: Vocabulary, *, causal: bool) -> Classifier:
    backbone = load_backbone(source)
    config = backbone.config
    looks_ahead = config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES
    if config.is_encoder_decoder or looks_ahead == causal:
        wanted = "a causal model such as distilgpt2" if causal else "an encoder such as RoBERTa"
        raise InputError(f"{source} is a {config.model_type} model. This rescorer needs {wanted}.")
    words = word_embeddings(backbone)
    table = vocabulary.translate(words.weight, load_tokenizer(source))
    words.weight = torch.nn.Parameter(table)
    words.padding_idx = None
    config.vocab_size = len(table)
    classifier = on_best_device(Classifier(backbone, causal=causal)).eval()
    if causal and not can_be_cached(classifier):
        raise InputError(
            f"{source} is a {config.model_type} model, which cannot score several candidates on "
            "one cache. Use one of the GPT-2, Pythia, Llama or Qwen kind."
        )
    return classifier


def pair_logits(classifier: Classifier, pairs: Sequence[Pair]) -> list[torch.Tensor]:
    """Each pair's logits by prefix and side. A causal model judges every prefix that differs."""
    rows: list[Tokens] = []
    starts, places = [], []
    for pair in pairs:
        end = len(pair.positive)
        rows += pair.sides
        starts += [pair.plot_start] * 2
        places += [range(pair.changed if classifier.causal else end - 1, end)] * 2
    logits = [classifier.heads(found) for found in classifier.features(rows, starts, places)]
    return [
        torch.stack(logits[2 * index : 2 * index + 2], dim=1)[..., ASPECTS.index(pair.aspect)]
        for index, pair in enumerate(pairs)
    ]


def fine_tune(
    classifier: Classifier,
    pairs: Sequence[Pair],
    training: Training,
    *,
    checkpoint: Path | None = None,
    progress: Progress = silent,
) -> list[float]:
    def loss_of(batch: Sequence[Pair]) -> torch.Tensor:
        return torch.stack([pair_loss(found) for found in pair_logits(classifier, batch)]).mean()

    return train(classifier, pairs, loss_of, training, checkpoint=checkpoint, progress=progress)


def fit_heads(
    classifier: Classifier, pairs: Sequence[Pair], *, progress: Progress = silent
) -> None:
    """Train the heads alone, each on its own aspect's pairs."""
    features = frozen_features(classifier, pairs, progress=progress)
    for column, aspect in enumerate(ASPECTS):
        if own := [index for index, pair in enumerate(pairs) if pair.aspect == aspect]:
            head = fit_head(
                features[own], [pairs[index].prompt for index in own], views=classifier.views
            )
            classifier.heads.weight.data[column] = head.weight
            classifier.heads.bias.data[column] = head.bias
