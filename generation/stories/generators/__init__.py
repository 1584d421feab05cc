"""One way to ask any model for text: a Hugging Face name or folder, or a chat endpoint.

generator = open_generator("HuggingFaceTB/SmolLM2-135M-Instruct")
generator = open_generator("gpt-4o-mini@https://api.openai.com/v1")
[answer] = generator.generate(["Name a colour."], sampling=Sampling(max_tokens=8), seeds=[1])
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from generation.stories.extra import require_extra
from generation.stories.settings import Sampling, check_range

__all__ = ["Generated", "Sampling", "TextGenerator", "open_generator"]

ENDPOINT = re.compile(r"(.+?)@(https?://.*)")


@dataclass(frozen=True)
class Generated:
    """A text, and what it takes to make it again."""

    text: str
    model: str
    revision: str
    #: Only the settings that the model was really given.
    settings: dict[str, object]
    seed: int
    #: The plot that a story was written from, if any.
    plot: str = ""


class TextGenerator(Protocol):
    def generate(
        self, prompts: Sequence[str], *, sampling: Sampling, seeds: Sequence[int]
    ) -> Iterator[Generated]:
        """Answer each prompt with its own seed, in order, yielding answers as they are ready.

        The prompts are checked at once. No weights are loaded, and nothing is sent, until the
        first answer is taken.
        """


def open_generator(name: str, *, batch_size: int = 16) -> TextGenerator:
    """`name` is a Hugging Face model or folder, `MODEL@REVISION` or `MODEL@URL`.

    For an endpoint, `batch_size` is the number of requests in flight.
    """
    check_range("batch_size", batch_size, 1, 4096)
    if remote := ENDPOINT.fullmatch(name):
        from generation.stories.generators.endpoint import EndpointGenerator

        return EndpointGenerator(remote[1], remote[2], concurrency=batch_size)

    require_extra("torch", "transformers")
    from generation.stories.generators.local import LocalGenerator

    return LocalGenerator(name, batch_size=batch_size)
