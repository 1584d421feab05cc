"""The paper's two simpler classifiers, which show how much of a task is surface pattern."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from generation.stories.rescorers.pairs import Pair, Tokens
from generation.stories.rescorers.probes import pair_loss
from generation.stories.runtime import padded
from generation.stories.settings import Training
from generation.stories.training import train

#: One row for each pair: the logit of its positive, then of its negative.
Logits = NDArray[np.float32]


def boosted_trees(fitted: Sequence[Pair], tested: Sequence[Pair], *, seed: int) -> Logits:
    """200 trees of depth 5 on the counts of 1- to 4-grams."""
    from sklearn.ensemble import GradientBoostingClassifier
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.pipeline import make_pipeline

    def documents(pairs: Sequence[Pair]) -> list[str]:
        # The closing word lets an n-gram say what came last.
        return [" ".join(map(str, row)) + " end" for pair in pairs for row in pair.sides]

    model = make_pipeline(
        CountVectorizer(token_pattern=r"\S+", ngram_range=(1, 4), max_features=5000),
        GradientBoostingClassifier(n_estimators=200, max_depth=5, random_state=seed),
    )
    model.fit(documents(fitted), [1, 0] * len(fitted))
    return np.asarray(model.decision_function(documents(tested)), np.float32).reshape(-1, 2)


class Convolution(nn.Module):
    """Max-pooled convolutions over fixed subword embeddings plus learned positions."""

    def __init__(self, words: torch.Tensor, *, positions: int, filters: int = 64) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(words, freeze=True)
        self.narrow = nn.Sequential(
            nn.LayerNorm(words.shape[1], elementwise_affine=False),
            nn.Linear(words.shape[1], filters),
        )
        self.positions = nn.Embedding(positions, filters)
        nn.init.normal_(self.positions.weight, std=0.1)
        self.convolve = nn.Conv1d(filters, filters, kernel_size=5, padding=4)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(3 * filters, 1))

    def forward(self, pairs: Sequence[Pair]) -> torch.Tensor:
        prompt, _ = self._read([pair.positive[: pair.plot_start] for pair in pairs])
        plot, last = self._read([row[pair.plot_start :] for pair in pairs for row in pair.sides])
        together = plot * prompt.repeat_interleave(2, dim=0)
        logits: torch.Tensor = self.head(torch.cat([plot, last, together], dim=1))
        return logits.view(-1, 2)

    def _read(self, rows: Sequence[Tokens]) -> tuple[torch.Tensor, torch.Tensor]:
        """Each row's strongest responses, and its responses at its last token."""
        ids, mask = padded(rows, self.words.weight.device)
        width = ids.shape[1]
        embedded = self.narrow(self.words(ids)) + self.positions.weight[:width]
        responses = self.convolve(embedded.mT).mT[:, :width].relu() * mask[..., None]
        return responses.amax(1), responses[torch.arange(len(rows)), mask.sum(1) - 1]


def convolution(
    fitted: Sequence[Pair], tested: Sequence[Pair], *, words: torch.Tensor, seed: int
) -> Logits:
    torch.manual_seed(seed)
    longest = max(len(pair.positive) for pair in (*fitted, *tested))
    model = Convolution(words, positions=longest).to(words.device)
    training = Training(epochs=6, learning_rate=2e-3, seed=seed)
    train(model, fitted, lambda batch: pair_loss(model(batch)), training)
    with torch.no_grad():
        parts = [model(tested[start : start + 64]) for start in range(0, len(tested), 64)]
    return torch.cat(parts).cpu().numpy()
