"""What the decoder asks of a rescorer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

import torch


class Scoring(ABC):
    """A batch of plots as they are being written. Each step scores candidates, then advances."""

    @abstractmethod
    def log_probs(self, candidates: torch.Tensor) -> torch.Tensor:
        """log p(real | prompt, plot so far, candidate), by row, candidate and aspect."""

    def choose(
        self, candidates: torch.Tensor, scores: torch.Tensor, weights: torch.Tensor
    ) -> torch.Tensor:
        """Each row's best candidate, once its weighted log-probabilities are added to `scores`."""
        return mixed(scores, self.log_probs(candidates), weights).argmax(1)

    @abstractmethod
    def advance(self, candidates: torch.Tensor, choice: torch.Tensor) -> None:
        """Add each row's chosen candidate to its plot."""

    @abstractmethod
    def keep(self, rows: torch.Tensor) -> None:
        """Go on with these rows only."""


class Rescorer(Protocol):
    @property
    def aspects(self) -> tuple[str, ...]:
        """Those that it was trained for."""

    def start(self, contexts: Sequence[Sequence[int]], *, max_tokens: int, width: int) -> Scoring:
        """Begin plots of up to `max_tokens`, with up to `width` candidates for each token."""


def mixed(scores: torch.Tensor, log_probs: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """The decoding objective. `weights` has a row for each plot."""
    return scores + (log_probs * weights[:, None]).sum(2)
