"""Where models run, and what happens when memory runs out."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch

from evalsuite.core.errors import InputError

log = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")
Model = TypeVar("Model", bound=torch.nn.Module)


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def best_dtype(device: torch.device) -> torch.dtype:
    fast = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if fast else torch.float32


def on_best_device(model: Model) -> Model:
    try:
        return model.to(device := best_device())
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise InputError(
            f"The model does not fit in the free memory of the {device.type} device. Use a "
            "smaller one, or stop the other programs that use it."
        ) from error


def is_out_of_memory(error: Exception) -> bool:
    # Only CUDA has an exception class for it; MPS and the CPU allocator say so in words.
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        words in str(error) for words in ("out of memory", "can't allocate memory")
    )


class Batcher:
    """A batch size that halves whenever memory runs out, and stays halved."""

    def __init__(self, size: int) -> None:
        self.size = size

    def attempt(self, work: Callable[[int], Result]) -> Result:
        """Call `work` with the batch size until it fits. It must be safe to start again."""
        while True:
            try:
                return work(self.size)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if self.size == 1:
                    raise InputError(
                        "Memory ran out with one text at a time. Use a smaller model or fewer "
                        "tokens."
                    ) from error
            # Out here the traceback, and the tensors that it held, are gone.
            self.size //= 2
            torch.cuda.empty_cache()
            log.warning("Memory ran out; going on with batches of %d.", self.size)

    def stream(
        self, work: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item]
    ) -> Iterator[Result]:
        """One result for each item, in order."""
        done = 0

        def next_batch(size: int) -> Sequence[Result]:
            return work(items[done : done + size])

        while done < len(items):
            results = self.attempt(next_batch)
            done += len(results)
            yield from results


def padded(
    rows: Sequence[Sequence[int]], device: torch.device, *, fill: int = 0, left: bool = False
) -> tuple[torch.Tensor, torch.Tensor]:
    """Token ids as one matrix, and the mask of those that are real."""
    width = max(map(len, rows))
    lengths = torch.tensor([len(row) for row in rows], device=device)
    mask = torch.arange(width, device=device) < lengths[:, None]
    mask = mask.flip(1) if left else mask
    ids = torch.full(mask.shape, fill, device=device)
    ids[mask] = torch.tensor([token for row in rows for token in row], device=device).long()
    return ids, mask
