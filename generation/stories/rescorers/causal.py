"""The fast rescorer: one causal model, five heads, and one pass for all of a step's candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch.nn.functional import logsigmoid

from evalsuite.core.errors import InputError
from generation.stories.caches import ReservedCache
from generation.stories.rescorers.base import Scoring
from generation.stories.rescorers.classifier import Classifier
from generation.stories.runtime import padded


@dataclass(frozen=True)
class CausalRescorer:
    classifier: Classifier
    aspects: tuple[str, ...]

    def start(self, contexts: Sequence[Sequence[int]], *, max_tokens: int, width: int) -> Scoring:
        room = self.classifier.max_tokens - max(map(len, contexts)) - width
        if max_tokens > room:
            raise InputError(
                f"After the prompt this rescorer can read {room} tokens, but plots may have "
                f"{max_tokens}. Lower their length."
            )
        return _CachedScoring(self.classifier, contexts, max_tokens + width)


@torch.no_grad()
def can_be_cached(classifier: Classifier) -> bool:
    """Whether candidates that share a position get the states that each would have alone.

    Recurrent layers and ALiBi's positions take no account of the mask that makes this so.
    """
    context, candidates = [5, 6, 7], torch.tensor([[8, 9]], device=classifier.device)
    try:
        scoring = _CachedScoring(classifier, [context], room=2)
        scoring.log_probs(candidates)
        [alone] = classifier.features([[*context, 9]], [3], [[3]])
    except (RuntimeError, ValueError):
        return False
    cached = scoring.states[0, 1]
    return torch.allclose(cached, alone[0, : len(cached)], atol=0.01)


class _CachedScoring(Scoring):
    """Candidates share one position, and each sees only the cached prefix and itself."""

    def __init__(
        self, classifier: Classifier, contexts: Sequence[Sequence[int]], room: int
    ) -> None:
        self.classifier = classifier
        rows = [[classifier.start_token, *context] for context in contexts]
        ids, mask = padded(rows, classifier.device, left=True)
        backbone = classifier.backbone
        self.cache = ReservedCache(ids.shape[1] + room)
        self.states = classifier.states(
            ids,
            attention_mask=mask.long(),
            position_ids=(mask.cumsum(1) - 1).clamp(min=0),
            cache=self.cache,
        )
        self.prompt_lengths = mask.sum(1, keepdim=True)
        #: Added to attention scores: nothing where a position may be seen.
        self.unseen = torch.finfo(backbone.dtype).min
        self.padding = torch.zeros(
            len(ids), ids.shape[1] + room, dtype=backbone.dtype, device=ids.device
        )
        self.padding[:, : ids.shape[1]].masked_fill_(~mask, self.unseen)
        self.written = 0
        self.latest = self.states[:, -1:]
        self.pooled = classifier.pooled(ids[:, -1:], self.latest, self.latest)
        self.total = torch.zeros_like(self.pooled)

    def log_probs(self, candidates: torch.Tensor) -> torch.Tensor:
        width, past = candidates.shape[1], self.cache.get_seq_length()
        mask = self.padding[:, None, None, : past + width].repeat(1, 1, width, 1)
        mask[..., past:] = mask.new_full((width, width), self.unseen).fill_diagonal_(0)
        self.states = self.classifier.states(
            candidates,
            attention_mask=mask,
            position_ids=(self.prompt_lengths + self.written).expand(-1, width),
            cache=self.cache,
        )
        self.pooled = self.classifier.pooled(candidates, self.states, self.latest)
        means = (self.total + self.pooled) / (self.written + 1)
        return logsigmoid(self.classifier.heads(torch.cat([self.states, means], dim=2)))

    def advance(self, candidates: torch.Tensor, choice: torch.Tensor) -> None:
        self.cache.accept(choice, candidates.shape[1])
        self.latest = self.states.take_along_dim(choice[:, None, None], dim=1)
        self.total += self.pooled.take_along_dim(choice[:, None, None], dim=1)
        self.written += 1

    def keep(self, rows: torch.Tensor) -> None:
        self.cache.keep(rows)
        self.prompt_lengths = self.prompt_lengths[rows]
        self.padding = self.padding[rows]
        self.latest, self.total = self.latest[rows], self.total[rows]
