"""What can be set when text is sampled or a model is trained. Nothing heavy is imported here."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from hashlib import blake2b

from evalsuite.core.errors import InputError, suggestion

ASPECTS = ("relevance", "entity", "inter", "intra", "verb")

#: Told how much is done and how much there is. It may raise to stop the work.
Progress = Callable[[int, int], None]


def silent(done: int, total: int) -> None:
    """The `Progress` that tells nobody."""


def seed_for(*parts: object) -> int:
    """A seed that depends on these values alone, so never on order, batch or process."""
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=4).digest()) >> 1


def check_range(name: str, value: float, low: float, high: float = math.inf) -> None:
    if not (low <= value <= high and math.isfinite(value)):
        wanted = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} is {value}, but must be {wanted}.")


def check_aspect(name: str) -> None:
    if name not in ASPECTS:
        raise InputError(f"No rescorer is called {name!r}. {suggestion(name, ASPECTS)}")


def weight_vector(weights: Mapping[str, float]) -> list[float]:
    """Mixture weights in the order of `ASPECTS`, with 0 for those left out."""
    for name, weight in weights.items():
        check_aspect(name)
        # Lazy sampling is exact only because a rescorer can never raise a score.
        check_range(f"The weight of {name}", weight, 0)
    return [float(weights.get(name, 0)) for name in ASPECTS]


@dataclass(frozen=True)
class Sampling:
    #: 0 always takes the likeliest token.
    temperature: float = 0.7
    #: 0 keeps the whole vocabulary.
    top_k: int = 50
    top_p: float = 1.0
    min_tokens: int = 0
    max_tokens: int = 350

    def __post_init__(self) -> None:
        check_range("temperature", self.temperature, 0, 10)
        check_range("top_k", self.top_k, 0)
        check_range("top_p", self.top_p, 0.01, 1)
        check_range("max_tokens", self.max_tokens, 1, 32_768)
        check_range("min_tokens", self.min_tokens, 0, self.max_tokens)

    def at_most(self, tokens: int | None) -> "Sampling":
        """The same with another greatest length, if one is given."""
        longest = tokens or self.max_tokens
        return replace(self, max_tokens=longest, min_tokens=min(self.min_tokens, longest))


PLOT_SAMPLING = Sampling(top_k=5, min_tokens=55, max_tokens=250)
#: Markers take about a quarter of a story's tokens, so this leaves the 250 words that raters see.
STORY_SAMPLING = Sampling(top_k=5, min_tokens=55, max_tokens=450)


@dataclass(frozen=True)
class Training:
    epochs: int = 3
    #: Stop after this many steps, even within the first epoch.
    max_steps: int | None = None
    #: Examples to a step. They are split into smaller passes if memory runs out.
    batch_size: int = 16
    learning_rate: float = 3e-5
    #: Longer plots and stories are cut to this many tokens.
    max_tokens: int = 1024
    seed: int = 0

    def __post_init__(self) -> None:
        check_range("epochs", self.epochs, 1)
        check_range("batch_size", self.batch_size, 1)
        check_range("learning_rate", self.learning_rate, 1e-9, 1)
        check_range("max_tokens", self.max_tokens, 8)
        if self.max_steps is not None:
            check_range("max_steps", self.max_steps, 1)
