"""Speed a model up for decoding, where each weight meets only a few rows at a time."""

from functools import partial

import torch
from torch import nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

#: Below this many weights, packing saves less than calling the packed kernel costs.
WORTH_PACKING = 100_000


def streamline(model: nn.Module) -> None:
    """The results stay the same, but the model can no longer be trained, moved or converted."""
    for module in list(model.modules()):
        if isinstance(module, nn.Linear | Conv1D):
            _pack(module)
        for name, child in module.named_children():
            if isinstance(child, NewGELUActivation):
                setattr(module, name, nn.GELU(approximate="tanh"))


def _pack(layer: nn.Linear | Conv1D) -> None:
    """A CPU's matrix product first lays the weights out in blocks. Do that once, not every step."""
    weight = layer.weight.detach()
    suitable = weight.is_cpu and weight.dtype == torch.float32 and weight.numel() >= WORTH_PACKING
    if suitable and torch.backends.mkldnn.is_available():
        rows = weight.T.contiguous() if isinstance(layer, Conv1D) else weight
        packed = torch.ops.mkldnn._reorder_linear_weight(rows, 16)
        layer.forward = partial(_multiply, packed, layer.bias)  # type: ignore[method-assign]


def _multiply(packed: torch.Tensor, bias: torch.Tensor | None, rows: torch.Tensor) -> torch.Tensor:
    product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(rows, packed, bias, "none", [], "")
    return product
