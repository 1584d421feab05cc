"""Top-k sampling with Aristotelian rescoring.

Each token is drawn from the softmax, over the k likeliest, of

    log p(token) / temperature + sum over aspects of weight * log p(real | prompt, plot, token)

This is what the authors' code does; the paper's equation 1 has other signs and no logarithm.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch

from evalsuite.core.errors import InputError, listing
from generation.stories.bans import Repeats
from generation.stories.rescorers.base import Rescorer, mixed
from generation.stories.runtime import Batcher
from generation.stories.sampling import Sampler
from generation.stories.settings import ASPECTS, Sampling, weight_vector
from generation.stories.writer import Writer, Writing

ENTITY_COLUMN = ASPECTS.index("entity")
MOST_CANDIDATES = 100


@dataclass(frozen=True)
class Request:
    prompt: str
    seed: int
    #: Given to a model that writes stories from plots.
    plot: str | None = None


@dataclass(frozen=True)
class Step:
    """All that was weighed for one token, by unfinished row and candidate."""

    #: Each row's index among the requests.
    rows: list[int]
    candidates: torch.Tensor
    model_log_probs: torch.Tensor
    aspect_log_probs: torch.Tensor
    #: The candidate with the highest objective, and the one that was drawn.
    best: torch.Tensor
    choice: torch.Tensor


class Decoding:
    """One batch, from its first token to its last. Finished rows leave the batch."""

    def __init__(
        self,
        writer: Writer,
        requests: Sequence[Request],
        sampling: Sampling,
        rescorer: Rescorer | None = None,
        *,
        fresh_verbs: bool = False,
    ) -> None:
        self.writer, self.sampling = writer, sampling
        vocabulary = writer.vocabulary
        self.scoring = None
        if rescorer is not None:
            if not 0 < sampling.top_k <= MOST_CANDIDATES:
                raise InputError(f"Rescoring needs a top_k from 1 to {MOST_CANDIDATES}.")
            contexts = [vocabulary.context(request.prompt) for request in requests]
            self.scoring = rescorer.start(
                contexts, max_tokens=sampling.max_tokens, width=sampling.top_k
            )
        sources = [vocabulary.source(r.prompt, r.plot, limit=writer.limit) for r in requests]
        self.writing = Writing(writer, sources, sampling.max_tokens)
        self.sampler = Sampler(sampling, [request.seed for request in requests])
        self.repeats = [Repeats(vocabulary, fresh_verbs=fresh_verbs) for _ in requests]
        self.texts: list[list[int]] = [[] for _ in requests]
        self.active = list(range(len(requests)))
        self.length = 0

    def step(self, weights: torch.Tensor) -> None:
        candidates, scores = self.sampler.shortlist(self._banned(self.writing.logits()))
        scores = self.sampler.perturb(scores)
        if self.scoring is None:
            choice = scores.argmax(1)
        else:
            choice = self.scoring.choose(candidates, scores, self._by_row(weights))
        self._advance(candidates, choice)

    def step_in_full(self, weights: torch.Tensor) -> Step:
        """The same step, with every rescorer's word on every candidate."""
        if self.scoring is None:
            raise ValueError("There is no rescorer to report on.")
        log_probs = self.writing.logits().float().log_softmax(1)
        candidates, scores = self.sampler.shortlist(self._banned(log_probs))
        aspects = self.scoring.log_probs(candidates)
        scores = mixed(scores, aspects, self._by_row(weights))
        best, choice = scores.argmax(1), self.sampler.perturb(scores).argmax(1)
        step = Step(self.active, candidates, log_probs.gather(1, candidates), aspects, best, choice)
        self._advance(candidates, choice)
        return step

    def _banned(self, logits: torch.Tensor) -> torch.Tensor:
        logits[:, self.writer.never] = -torch.inf
        if self.length < self.sampling.min_tokens:
            logits[:, self.writer.vocabulary.end] = -torch.inf
        bans = [
            (row, token)
            for row, index in enumerate(self.active)
            for token in self.repeats[index].banned()
        ]
        if bans:
            logits[tuple(torch.tensor(bans, device=logits.device).T)] = -torch.inf
        return logits

    def _by_row(self, weights: torch.Tensor) -> torch.Tensor:
        """The entity rescorer has learnt only which id comes next, so it speaks only then."""
        by_row = weights.repeat(len(self.active), 1)
        by_row[:, ENTITY_COLUMN] *= self.writing.tokens[:, -1] == self.writer.vocabulary.entity
        return by_row

    def _advance(self, candidates: torch.Tensor, choice: torch.Tensor) -> None:
        tokens = candidates.gather(1, choice[:, None])[:, 0]
        self.writing.advance(tokens)
        if self.scoring is not None:
            self.scoring.advance(candidates, choice)
        self.length += 1
        going = []
        for row, (index, token) in enumerate(zip(self.active, tokens.tolist(), strict=True)):
            if token != self.writer.vocabulary.end:
                self.texts[index].append(token)
                self.repeats[index].add(token)
                going += [row] if self.length < self.sampling.max_tokens else []
        if 0 < len(going) < len(self.active):
            rows = torch.tensor(going, device=tokens.device)
            self.sampler.keep(going)
            self.writing.keep(rows)
            if self.scoring is not None:
                self.scoring.keep(rows)
        self.active = [self.active[row] for row in going]


def decode(
    writer: Writer,
    requests: Sequence[Request],
    sampling: Sampling,
    *,
    rescorer: Rescorer | None = None,
    weights: Mapping[str, float] | None = None,
    fresh_verbs: bool = False,
    batcher: Batcher | None = None,
) -> Iterator[list[int]]:
    """The tokens written for each request, in order. Without `weights`, every aspect has 1."""
    aspects = rescorer.aspects if rescorer else ()
    weights = dict.fromkeys(aspects, 1.0) if weights is None else weights
    vector = torch.tensor(weight_vector(weights), device=writer.model.device)
    if untrained := [name for name, weight in weights.items() if weight and name not in aspects]:
        raise InputError(
            f"There is a weight for {listing(untrained)}, but no such rescorer was trained. Train "
            "it, or set its weight to 0."
        )

    @torch.inference_mode()
    def write(batch: Sequence[Request]) -> list[list[int]]:
        decoding = Decoding(writer, batch, sampling, rescorer, fresh_verbs=fresh_verbs)
        while decoding.active:
            decoding.step(vector)
        return decoding.texts

    return (batcher or Batcher(16)).stream(write, requests)
