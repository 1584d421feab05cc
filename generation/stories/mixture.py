"""Learn how much each rescorer counts, by margin ranking loss (the paper's section 3.3).

At each token the start of the gold plot is set against the model's own plot, ended by its best
candidate. Where gold does not score higher, the weights take a step that would have helped it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray

from generation.stories.decoder import ENTITY_COLUMN, Decoding, Request, Step
from generation.stories.notation import Example
from generation.stories.rescorers.base import Rescorer
from generation.stories.runtime import Batcher, padded
from generation.stories.settings import ASPECTS, Progress, Sampling, seed_for, silent
from generation.stories.writer import Writer, Writing

#: A prefix's scores: the model's mean log-probability, then each aspect's log-probability.
Scores = NDArray[np.float64]


@dataclass
class Weights:
    """Stochastic gradient descent on max(0, f(hypothesis) - f(gold)). A rate of 0 only counts."""

    current: NDArray[np.float64]
    rate: float
    #: Aspects that start at 0 are left out of the mixture, and stay out.
    used: NDArray[np.bool_] = field(init=False)
    total: NDArray[np.float64] = field(init=False)
    comparisons: int = 0
    gold_wins: float = 0

    def __post_init__(self) -> None:
        self.used = self.current > 0
        self.total = np.zeros_like(self.current)

    def compare(self, gold: Scores, hypothesis: Scores) -> None:
        lead = gold - hypothesis
        margin = lead[0] + lead[1:] @ self.current
        # While the model retraces the gold plot, the two differ only by rounding.
        if abs(margin) < 1e-5:
            self.gold_wins += 0.5
        elif margin > 0:
            self.gold_wins += 1
        else:
            self.current = np.maximum(self.current + self.rate * lead[1:] * self.used, 0)
        self.comparisons += 1
        self.total += self.current

    @property
    def mean(self) -> dict[str, float]:
        """The running mean, which is steadier than the last step's weights."""
        mean = self.total / self.comparisons if self.comparisons else self.current
        return {name: float(mean[i]) for i, name in enumerate(ASPECTS) if self.used[i]}

    @property
    def ranking_accuracy(self) -> float:
        """The share of prefixes where gold scores higher, a tie counting half."""
        return self.gold_wins / max(self.comparisons, 1)


@dataclass(frozen=True)
class Ranking:
    """Gold plots, scored once, that any number of mixtures can be run against."""

    writer: Writer
    rescorer: Rescorer
    examples: Sequence[Example]
    sampling: Sampling
    batcher: Batcher
    _gold: dict[Example, Scores] = field(default_factory=dict)

    def run(self, weights: Weights, *, seed: int, progress: Progress = silent) -> list[str]:
        """Decode every prompt, updating `weights` at each token; return the plots."""

        def attempt(batch: Sequence[Example]) -> list[str]:
            before = {**vars(weights), "total": weights.total.copy()}
            try:
                return self._compete(batch, weights, seed)
            except BaseException:
                # A batch that ran out of memory is run again, and must not count twice.
                vars(weights).update(before)
                raise

        plots: list[str] = []
        progress(0, len(self.examples))
        for plot in self.batcher.stream(attempt, self.examples):
            plots.append(plot)
            progress(len(plots), len(self.examples))
        return plots

    @torch.inference_mode()
    def _compete(self, batch: Sequence[Example], weights: Weights, seed: int) -> list[str]:
        if unscored := [example for example in batch if example not in self._gold]:
            self._gold.update(zip(unscored, self._score_gold(unscored), strict=True))
        requests = [Request(e.prompt, seed_for(seed, e.prompt, e.plot)) for e in batch]
        decoding = Decoding(self.writer, requests, self.sampling, self.rescorer)
        trails = [_Trail(self.writer.vocabulary.entity) for _ in batch]
        device = self.writer.model.device
        while decoding.active:
            place = decoding.length
            step = decoding.step_in_full(torch.tensor(weights.current).float().to(device))
            for index, best, drawn in _best_and_drawn(step):
                if place < len(gold := self._gold[batch[index]]):
                    weights.compare(gold[place], trails[index].with_next(best))
                trails[index].add(drawn)
        return [self.writer.vocabulary.decode(text) for text in decoding.texts]

    def _score_gold(self, batch: Sequence[Example]) -> list[Scores]:
        vocabulary, longest = self.writer.vocabulary, self.sampling.max_tokens
        plots = [[*vocabulary.encode(e.plot), vocabulary.end][:longest] for e in batch]
        sources = [vocabulary.source(e.prompt, limit=self.writer.limit) for e in batch]
        contexts = [vocabulary.context(e.prompt) for e in batch]
        writing = Writing(self.writer, sources, longest)
        scoring = self.rescorer.start(contexts, max_tokens=longest, width=1)
        trails = [_Trail(vocabulary.entity) for _ in batch]
        ids, _ = padded(plots, self.writer.model.device, fill=vocabulary.end)
        for tokens in ids.split(1, dim=1):
            log_probs = writing.logits().float().log_softmax(1).gather(1, tokens)
            found = _tokens_with_scores(tokens, log_probs, scoring.log_probs(tokens))
            for trail, (token,) in zip(trails, found, strict=True):
                trail.add(token)
            writing.advance(tokens[:, 0])
            scoring.advance(tokens, torch.zeros_like(tokens[:, 0]))
        return [np.array(t.prefixes[: len(plot)]) for t, plot in zip(trails, plots, strict=True)]


class _Trail:
    """The scores of each prefix of one plot. Tokens come as: id, log-probability, aspects."""

    def __init__(self, entity_marker: int) -> None:
        self.entity_marker = entity_marker
        self.prefixes: list[Scores] = []
        self.at_entity = False

    def with_next(self, token: Scores) -> Scores:
        scores, count = token[1:].copy(), len(self.prefixes)
        last = self.prefixes[-1] if count else np.zeros_like(scores)
        scores[0] = (last[0] * count + scores[0]) / (count + 1)
        if not self.at_entity:
            # The entity rescorer's last verdict stands until the next mention.
            scores[1 + ENTITY_COLUMN] = last[1 + ENTITY_COLUMN]
        return scores

    def add(self, token: Scores) -> None:
        self.prefixes.append(self.with_next(token))
        self.at_entity = token[0] == self.entity_marker


def _tokens_with_scores(ids: torch.Tensor, model: torch.Tensor, aspects: torch.Tensor) -> Scores:
    parts = (ids[..., None], model[..., None], aspects)
    return np.concatenate([part.cpu().numpy() for part in parts], axis=2, dtype=np.float64)


def _best_and_drawn(step: Step) -> list[tuple[int, Scores, Scores]]:
    found = _tokens_with_scores(step.candidates, step.model_log_probs, step.aspect_log_probs)
    picks = zip(step.rows, found, step.best.tolist(), step.choice.tolist(), strict=True)
    return [(index, row[best], row[choice]) for index, row, best, choice in picks]
