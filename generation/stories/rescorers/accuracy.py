"""Held-out accuracy of each architecture on each aspect: the paper's Table 2, with intervals."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray

from evalsuite.core.errors import InputError
from generation.stories.notation import Example
from generation.stories.pretrained import word_embeddings
from generation.stories.rescorers import baselines
from generation.stories.rescorers.baselines import Logits
from generation.stories.rescorers.classifier import Classifier
from generation.stories.rescorers.learning import fine_tune, new_classifier, pair_logits
from generation.stories.rescorers.pairs import Pair, make_pairs
from generation.stories.rescorers.probes import fit_head, frozen_features
from generation.stories.runtime import Batcher
from generation.stories.settings import ASPECTS, Progress, Training, seed_for, silent
from generation.stories.vocabulary import Vocabulary
from generation.stories.writer import Writer

RESAMPLES = 2000

#: Fits on the pairs at the first indexes, and judges those at the second.
Learner = Callable[[list[int], list[int]], Logits]


@dataclass(frozen=True)
class Share:
    """A share, or a difference of shares, with a 95% interval from resampling prompts."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Accuracy:
    architecture: str
    aspect: str
    pairs: int
    #: Positives and negatives, judged one at a time, that fall on the right side of one half.
    accuracy: Share
    #: Pairs whose positive scores higher, a tie counting half. Decoding needs no more than this.
    ranking: Share
    #: `accuracy` less the encoder's on the same pairs, if the encoder was run.
    against_encoder: Share | None


@dataclass(frozen=True)
class FoldedPairs:
    pairs: list[Pair]
    folds: list[int]


def fold_pairs(
    examples: Sequence[Example], vocabulary: Vocabulary, *, folds: int, max_tokens: int, seed: int
) -> FoldedPairs:
    """Pairs are made inside each fold, so no tested plot is ever a negative in training."""
    prompts = sorted({example.prompt for example in examples}, key=partial(seed_for, seed))
    if not 2 <= folds <= len(prompts) // 2:
        raise InputError(
            f"{folds} folds cannot be made from {len(prompts)} prompts. Give at least two folds, "
            "and two prompts for each."
        )
    folded = FoldedPairs([], [])
    for fold in range(folds):
        own = set(prompts[fold::folds])
        chosen = [example for example in examples if example.prompt in own]
        pairs = make_pairs(chosen, vocabulary, max_tokens=max_tokens, seed=seed_for(seed, fold))
        folded.pairs.extend(pairs)
        folded.folds.extend([fold] * len(pairs))
    return folded


def make_learner(
    architecture: str,
    source: str,
    pairs: Sequence[Pair],
    vocabulary: Vocabulary,
    *,
    training: Training,
    frozen: bool,
    progress: Progress = silent,
) -> Learner:
    """`source` is the pretrained model: a backbone, or for the CNN the owner of its embeddings."""
    if architecture == "trees":
        return _on_pairs(partial(baselines.boosted_trees, seed=training.seed), pairs)
    if architecture == "cnn":
        words = word_embeddings(Writer.load(source).model).weight.detach()
        return _on_pairs(partial(baselines.convolution, words=words, seed=training.seed), pairs)
    classifier = new_classifier(source, vocabulary, causal=architecture == "causal")
    if not frozen:
        return _on_pairs(partial(_fine_tuned, classifier, training), pairs)
    features = frozen_features(classifier, pairs, progress=progress)

    def probe(fitted: list[int], tested: list[int]) -> Logits:
        head = fit_head(
            features[fitted], [pairs[index].prompt for index in fitted], views=classifier.views
        )
        return head(features[tested, :, -1]).numpy()

    return probe


def _on_pairs(learn: Callable[[list[Pair], list[Pair]], Logits], pairs: Sequence[Pair]) -> Learner:
    return lambda fitted, tested: learn([pairs[i] for i in fitted], [pairs[i] for i in tested])


def _fine_tuned(
    pretrained: Classifier, training: Training, fitted: list[Pair], tested: list[Pair]
) -> Logits:
    classifier = deepcopy(pretrained)
    fine_tune(classifier, fitted, training)
    with torch.no_grad():
        judged = Batcher(training.batch_size).stream(partial(pair_logits, classifier), tested)
        return torch.stack([logits[-1] for logits in judged]).cpu().numpy()


def cross_validate(learner: Learner, folded: FoldedPairs, *, progress: Progress = silent) -> Logits:
    """Every pair's logits from a model that never saw its prompt; NaN if none could be fitted."""
    logits = np.full((len(folded.pairs), 2), np.nan, np.float32)
    rounds = list(product(ASPECTS, sorted(set(folded.folds))))
    for done, (aspect, fold) in enumerate(rounds):
        progress(done, len(rounds))
        own = [index for index, pair in enumerate(folded.pairs) if pair.aspect == aspect]
        fitted = [index for index in own if folded.folds[index] != fold]
        tested = [index for index in own if folded.folds[index] == fold]
        if fitted and tested:
            logits[tested] = learner(fitted, tested)
    return logits


def accuracy_table(pairs: Sequence[Pair], logits: dict[str, Logits]) -> list[Accuracy]:
    prompts = np.array([pair.prompt for pair in pairs], dtype=object)
    aspects = np.array([pair.aspect for pair in pairs])
    right = {
        name: np.mean([found[:, 0] > 0, found[:, 1] <= 0], axis=0) for name, found in logits.items()
    }
    table = []
    for aspect, (name, found) in product(ASPECTS, logits.items()):
        own = (aspects == aspect) & ~np.isnan(found[:, 0])
        if not own.any():
            continue
        share = partial(share_by_prompt, prompts=prompts[own])
        ranked = (np.sign(found[own, 0] - found[own, 1]) + 1) / 2
        compared = "encoder" in right and name != "encoder"
        gap = share((right[name] - right["encoder"])[own]) if compared else None
        table.append(
            Accuracy(name, aspect, int(own.sum()), share(right[name][own]), share(ranked), gap)
        )
    return table


def share_by_prompt(values: NDArray[np.floating], *, prompts: NDArray[np.object_]) -> Share:
    """Stories for one prompt are alike, so whole prompts are resampled."""
    codes = np.unique(prompts, return_inverse=True)[1]
    sums, counts = np.bincount(codes, values), np.bincount(codes)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(sums), size=len(sums)) for _ in range(RESAMPLES))
    means = [sums[draw].sum() / counts[draw].sum() for draw in draws]
    low, high = np.percentile(means, [2.5, 97.5])
    return Share(float(values.mean()), float(low), float(high))
