"""A pretrained transformer with a linear head for each aspect."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn.functional import layer_norm
from transformers import PreTrainedModel

from evalsuite.core.errors import InputError
from generation.stories.pretrained import position_limit
from generation.stories.runtime import padded
from generation.stories.settings import ASPECTS

_WINDOWS = ("sliding_window", "window_size")


class Classifier(nn.Module):
    """Judges a prefix by the state of its last token and the mean state of its plot.

    A causal model cannot look back at a word in the light of what follows it, but it does predict.
    So it has a third view: the mean of how each token fits the state that came before it.

    States come from the middle layer, which keeps more of what was read, and from the last. The
    backbone reads the plot model's token ids, and has two more rows for its own start and end.
    """

    def __init__(self, backbone: PreTrainedModel, *, causal: bool) -> None:
        super().__init__()
        self.backbone = backbone
        self.causal = causal
        self.views = 3 if causal else 2
        self.heads = nn.Linear(self.views * 2 * backbone.config.hidden_size, len(ASPECTS))
        nn.init.zeros_(self.heads.weight)
        nn.init.zeros_(self.heads.bias)
        rows = int(backbone.config.vocab_size)
        self.start_token, self.end_token = rows - 2, rows - 1
        # Start and end take two positions, and RoBERTa never uses its first two.
        self.max_tokens = position_limit(backbone.config) - 4
        if causal:
            # The cache's mask knows of no sliding window, so a plot must stay inside it.
            windows = (getattr(backbone.config, key, None) for key in _WINDOWS)
            self.max_tokens = min([self.max_tokens, *(size - 4 for size in windows if size)])

    @property
    def device(self) -> torch.device:
        return self.heads.weight.device

    def states(self, ids: torch.Tensor, **inputs: object) -> torch.Tensor:
        layers = self.backbone(
            inputs_embeds=self.backbone.get_input_embeddings()(ids),
            output_hidden_states=True,
            **inputs,
        ).hidden_states
        chosen = (layers[len(layers) // 2], layers[-1])
        return torch.cat([layer_norm(layer.float(), layer.shape[-1:]) for layer in chosen], dim=-1)

    def pooled(self, ids: torch.Tensor, states: torch.Tensor, before: torch.Tensor) -> torch.Tensor:
        """What is averaged over a plot's tokens. `before` has the state that preceded each."""
        if not self.causal:
            return states
        words = self.backbone.get_input_embeddings()(ids).float()
        return torch.cat([states, before * torch.cat([words, words], dim=-1)], dim=-1)

    def features(
        self,
        rows: Sequence[Sequence[int]],
        plot_starts: Sequence[int],
        places: Sequence[Sequence[int]],
    ) -> list[torch.Tensor]:
        """For each row, the features of the prefixes that end at each of its `places`.

        An encoder sees the whole row, so only a row's last place is a true prefix for it.
        """
        if (longest := max(map(len, rows))) > self.max_tokens:
            raise InputError(
                f"This rescorer can read {self.max_tokens} tokens, but a prompt and its plot have "
                f"{longest}. Lower --max-tokens, or choose another model."
            )
        closing = [] if self.causal else [self.end_token]
        ids, mask = padded([[self.start_token, *row, *closing] for row in rows], self.device)
        states = self.states(ids, attention_mask=mask.long(), use_cache=False)
        pooled = self.pooled(ids[:, 1:], states[:, 1:], states[:, :-1])
        features = []
        for own, parts, start, wanted in zip(
            states[:, 1:], pooled, plot_starts, places, strict=True
        ):
            ends = torch.tensor(wanted, device=self.device)
            means = parts[start:].cumsum(0)[ends - start] / (ends - start + 1)[:, None]
            features.append(torch.cat([own[ends], means], dim=1))
        return features
