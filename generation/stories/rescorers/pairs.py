"""What rescorers learn from: the start of a real plot beside the start of a spoilt one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from generation.stories.negatives import CORRUPTIONS, unrelated_plots
from generation.stories.notation import Example, first_words
from generation.stories.settings import ASPECTS
from generation.stories.vocabulary import Vocabulary

#: Shuffles often change nothing, or nothing within reach.
_TRIES = 8

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Pair:
    """Two token sequences of one length, each the prompt and then the start of a plot."""

    aspect: str
    prompt: str
    positive: Tokens
    negative: Tokens
    #: Where the plot begins.
    plot_start: int
    #: The first token that differs. Before it, the negative is a true plot too.
    changed: int

    @property
    def sides(self) -> tuple[Tokens, Tokens]:
        return self.positive, self.negative


def make_pairs(
    examples: Sequence[Example], vocabulary: Vocabulary, *, max_tokens: int, seed: int
) -> list[Pair]:
    """Up to one pair for each example and aspect.

    Decoding scores unfinished plots, so each pair is cut at a random point after its first change.
    """
    rng = Random(seed)
    pairs = []
    for example, unrelated in zip(examples, unrelated_plots(examples, rng), strict=True):
        context = vocabulary.context(example.prompt)
        real = vocabulary.encode(example.plot)[:max_tokens]
        for aspect in ASPECTS:
            for plot in _spoilt(aspect, example.plot, unrelated, max_tokens, rng):
                spoilt = vocabulary.encode(plot)
                same = [a == b for a, b in zip(real, spoilt, strict=False)]
                if all(same):
                    continue
                changed = same.index(False)
                end = changed + 1 if aspect == "entity" else rng.randint(changed + 1, len(same))
                sides = (*context, *real[:end]), (*context, *spoilt[:end])
                start = len(context)
                pairs.append(Pair(aspect, example.prompt, *sides, start, start + changed))
                break
    return pairs


def _spoilt(
    aspect: str, plot: str, unrelated: str | None, max_tokens: int, rng: Random
) -> Iterator[str]:
    if aspect == "relevance":
        yield from [unrelated] if unrelated else []
        return
    within_reach = first_words(plot, max_tokens) if aspect == "entity" else plot
    for _ in range(_TRIES):
        yield CORRUPTIONS[aspect](within_reach, rng)
