"""The paper's rescorers: an encoder for each aspect, which reads the whole plot every time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch.nn.functional import logsigmoid

from generation.stories.rescorers.base import Scoring
from generation.stories.rescorers.classifier import Classifier
from generation.stories.settings import ASPECTS


@dataclass(frozen=True)
class EncoderRescorer:
    #: By aspect. Heads on a frozen backbone share one classifier, and so one pass.
    classifiers: Mapping[str, Classifier]

    @property
    def aspects(self) -> tuple[str, ...]:
        return tuple(self.classifiers)

    def start(self, contexts: Sequence[Sequence[int]], *, max_tokens: int, width: int) -> Scoring:
        return _LazyScoring(self.classifiers, contexts)


class _LazyScoring(Scoring):
    def __init__(
        self, classifiers: Mapping[str, Classifier], contexts: Sequence[Sequence[int]]
    ) -> None:
        self.columns: dict[Classifier, list[int]] = {}
        for aspect, classifier in classifiers.items():
            self.columns.setdefault(classifier, []).append(ASPECTS.index(aspect))
        self.contexts = list(contexts)
        self.plots: list[list[int]] = [[] for _ in contexts]

    def log_probs(self, candidates: torch.Tensor) -> torch.Tensor:
        found = torch.zeros(*candidates.shape, len(ASPECTS), device=candidates.device)
        for classifier, columns in self.columns.items():
            for place, tokens in enumerate(candidates.T.tolist()):
                found[:, place, columns] = self._judge(classifier, dict(enumerate(tokens)))
        return found

    def choose(
        self, candidates: torch.Tensor, scores: torch.Tensor, weights: torch.Tensor
    ) -> torch.Tensor:
        """Ask only about whoever leads: a rescorer can only lower a score, so a candidate that
        leads when fully scored has won, whatever the others would have got."""
        bounds, weights, tokens = scores.cpu().clone(), weights.cpu(), candidates.tolist()
        unasked = [
            [[c for c, columns in self.columns.items() if row[columns].any()] for _ in tokens[0]]
            for row in weights
        ]
        while True:
            leaders: list[int] = bounds.argmax(1).tolist()
            questions: dict[Classifier, dict[int, int]] = {}
            for row, leader in enumerate(leaders):
                if waiting := unasked[row][leader]:
                    questions.setdefault(waiting.pop(), {})[row] = tokens[row][leader]
            if not questions:
                return torch.tensor(leaders, device=candidates.device)
            for classifier, asked in questions.items():
                for row, answer in zip(asked, self._judge(classifier, asked).cpu(), strict=True):
                    bounds[row, leaders[row]] += answer @ weights[row, self.columns[classifier]]

    def _judge(self, classifier: Classifier, next_tokens: Mapping[int, int]) -> torch.Tensor:
        rows, starts = [], []
        for row, token in next_tokens.items():
            context = self.contexts[row]
            # Past the encoder's limit, the prompt and the newest part of the plot are kept.
            room = max(classifier.max_tokens - len(context), 1)
            rows.append([*context, *[*self.plots[row], token][-room:]])
            starts.append(len(context))
        features = torch.cat(classifier.features(rows, starts, [[len(row) - 1] for row in rows]))
        return logsigmoid(classifier.heads(features)[:, self.columns[classifier]])

    def advance(self, candidates: torch.Tensor, choice: torch.Tensor) -> None:
        chosen = candidates.take_along_dim(choice[:, None], dim=1)
        for plot, token in zip(self.plots, chosen.tolist(), strict=True):
            plot += token

    def keep(self, rows: torch.Tensor) -> None:
        self.contexts = [self.contexts[row] for row in rows.tolist()]
        self.plots = [self.plots[row] for row in rows.tolist()]
