"""Speed a model up for decoding, where each weight meets only a few rows at a time."""

import math

import torch
from torch import nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

BLOCK = 192
#: With fewer rows than this, the plain product is as fast or faster.
_FEWEST_ROWS = 4
_SCALE = 2 * math.sqrt(2 / math.pi)


def streamline(model: nn.Module) -> None:
    """The results stay the same, but the model can no longer be trained, moved or converted."""
    for module in list(model.modules()):
        if isinstance(module, nn.Linear | Conv1D) and module.weight.is_cpu:
            _store_in_blocks(module)
        for name, child in module.named_children():
            if isinstance(child, NewGELUActivation):
                setattr(module, name, _TanhGelu())


def _store_in_blocks(layer: nn.Linear | Conv1D) -> None:
    """A CPU reads narrow blocks of columns in one sweep, where a whole matrix makes it skip."""
    weight = layer.weight.detach()
    weight = weight.T if isinstance(layer, Conv1D) else weight
    width = len(weight)
    if width < BLOCK or weight.dtype != torch.float32:
        return
    whole = nn.functional.pad(weight, (0, 0, 0, -width % BLOCK))
    blocks, plain = whole.unflatten(0, (-1, BLOCK)).mT.contiguous(), layer.forward

    def forward(x: torch.Tensor) -> torch.Tensor:
        rows = x.flatten(0, -2)
        if len(rows) < _FEWEST_ROWS:
            return torch.as_tensor(plain(x))
        parts = torch.bmm(rows.expand(len(blocks), -1, -1), blocks)
        product = parts.transpose(0, 1).reshape(*x.shape[:-1], -1)[..., :width].contiguous()
        return product if layer.bias is None else product.add_(layer.bias)

    layer.forward = forward  # type: ignore[method-assign]


class _TanhGelu(nn.Module):
    """GPT-2's activation, which transformers spells out in eight passes."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if x.is_cpu and x.dtype == torch.float32:
            # (1 + tanh(z)) / 2 is sigmoid(2z), which a CPU finds three times as fast.
            return x * (x * x).mul_(0.044715 * _SCALE).add_(_SCALE).mul_(x).sigmoid_()
        return nn.functional.gelu(x, approximate="tanh")
