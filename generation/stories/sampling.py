"""Seeded sampling by the Gumbel-max trick.

The highest of score plus Gumbel noise is a draw from the softmax of the scores. Each text has
its own stream of noise, so its batch does not matter; and since the noise comes first, rescorers
can be asked lazily and still give the very same draw.
"""

from collections.abc import Sequence

import numpy as np
import torch

from generation.stories.settings import Sampling


class Sampler:
    def __init__(self, sampling: Sampling, seeds: Sequence[int]) -> None:
        self.sampling = sampling
        self.streams = [np.random.default_rng(seed) for seed in seeds]

    def shortlist(self, logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The likeliest tokens of each row, and their scores at the temperature."""
        width = min(self.sampling.top_k or logits.shape[1], logits.shape[1])
        scores, tokens = logits.topk(width)
        scores = scores.float() / (self.sampling.temperature or 1)
        if self.sampling.top_p < 1:
            shares = scores.softmax(1)
            scores[shares.cumsum(1) - shares >= self.sampling.top_p] = -torch.inf
        return tokens, scores

    def perturb(self, scores: torch.Tensor) -> torch.Tensor:
        if self.sampling.temperature == 0:
            return scores
        noise = np.stack([stream.gumbel(size=scores.shape[1]) for stream in self.streams])
        return scores + torch.from_numpy(noise.astype(np.float32)).to(scores.device)

    def keep(self, rows: Sequence[int]) -> None:
        self.streams = [self.streams[row] for row in rows]
