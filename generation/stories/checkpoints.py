"""An unfinished training run on disk. It is safetensors, so restoring one runs no code."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file

from evalsuite.core.errors import InputError

_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


@dataclass(frozen=True)
class Checkpoint:
    #: None keeps nothing.
    path: Path | None
    #: Stands for the data, the model's shape and the settings.
    fingerprint: str
    weights: Sequence[torch.Tensor]
    optimizer: torch.optim.Optimizer

    def save(self, losses: Sequence[float]) -> None:
        if self.path is None or not losses:
            return
        tensors = {"losses": torch.tensor(losses, dtype=torch.float64)}
        for number, weight in enumerate(self.weights):
            tensors[f"{number}"] = weight.detach().contiguous()
            for name, moment in self.optimizer.state.get(weight, {}).items():
                tensors[f"{number}.{name}"] = moment.contiguous()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = self.path.with_suffix(".part")
        save_file(tensors, unfinished, metadata={"fingerprint": self.fingerprint})
        unfinished.replace(self.path)

    def restore(self) -> list[float]:
        """Put back the weights and the optimizer, and return the losses of the steps so far."""
        if self.path is None or not self.path.exists():
            return []
        with safe_open(self.path, framework="pt") as file, torch.no_grad():
            if file.metadata()["fingerprint"] != self.fingerprint:
                raise InputError(
                    f"{self.path} is from a run with other data or settings. Use those again to "
                    "resume it, or delete it to start afresh."
                )
            names = set(file.keys())
            for number, weight in enumerate(self.weights):
                weight.copy_(file.get_tensor(f"{number}"))
                if f"{number}.step" in names:
                    self.optimizer.state[weight] = {
                        name: file.get_tensor(f"{number}.{name}").to(weight.device, copy=True)
                        for name in _MOMENTS
                    }
            return list(file.get_tensor("losses").tolist())
