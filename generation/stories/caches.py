"""A key-value cache that is written in place, where transformers' own copies itself each step."""

from functools import partial

import torch
from transformers.cache_utils import Cache, DynamicLayer


class ReservedLayer(DynamicLayer):
    def __init__(self, capacity: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.capacity = capacity
        self.length = 0
        #: The keys, then the values: batch, head, position, feature.
        self.stores: list[torch.Tensor] = []

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *args: object, **kwargs: object
    ) -> tuple[torch.Tensor, torch.Tensor]:
        arriving = (key_states, value_states)
        if not self.stores:
            self.stores = [s.new_empty(*s.shape[:2], self.capacity, s.shape[3]) for s in arriving]
            self.is_initialized = True
        start, self.length = self.length, self.length + key_states.shape[2]
        for store, states in zip(self.stores, arriving, strict=True):
            store[:, :, start : self.length] = states
        return self.stores[0][:, :, : self.length], self.stores[1][:, :, : self.length]

    def get_seq_length(self) -> int:
        return self.length

    def keep(self, rows: torch.Tensor) -> None:
        for number, store in enumerate(self.stores):
            self.stores[number] = store.new_empty(len(rows), *store.shape[1:])
            self.stores[number][:, :, : self.length] = store[:, :, : self.length][rows]

    def accept(self, choice: torch.Tensor, width: int) -> None:
        """Of the last `width` positions, which were rivals, keep each row's chosen one."""
        start = self.length - width
        rows = torch.arange(len(choice), device=choice.device)
        for store in self.stores:
            store[:, :, start] = store[rows, :, start + choice]
        self.length = start + 1


class ReservedCache(Cache):
    layers: list[ReservedLayer]  # type: ignore[assignment]

    def __init__(self, capacity: int) -> None:
        layer = partial(ReservedLayer, capacity)
        super().__init__(layer_class_to_replicate=layer)  # type: ignore[arg-type]

    def accept(self, choice: torch.Tensor, width: int) -> None:
        for layer in self.layers:
            layer.accept(choice, width)

    def keep(self, rows: torch.Tensor) -> None:
        for layer in self.layers:
            layer.keep(rows)
