"""A sync is a series of small steps, each safe to repeat, so that one failure spoils only one."""

from collections.abc import Callable
from functools import partial


class Step:
    def __init__(
        self, action: Callable[..., object], *args: object, essential: bool = False
    ) -> None:
        self.run = partial(action, *args)
        #: Whether the later steps of its series must wait for it.
        self.essential = essential
