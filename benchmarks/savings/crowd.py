"""Simulated raters who compare many systems, and the best-system search run on any such source."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from analysis.planning import best
from analysis.planning.sequential import repeats
from analysis.stats.arrays import Codes, Floats
from analysis.stats.bradley_terry import Games

PAGES_PER_RATER = 10


@dataclass(frozen=True)
class Field:
    """Systems with latent qualities. A difference of two readings has a variance of 1."""

    quality: Floats
    prompts: int = 1000
    #: The shares of that variance that belong to the prompt's outputs and to the rater's taste.
    luck: float = 0.3
    taste: float = 0.0
    ties: float = 0.23

    def source(self, rng: np.random.Generator) -> "Source":
        k, tie_width = len(self.quality), ndtri(0.5 + self.ties / 2)
        outputs = self.quality + rng.normal(0, np.sqrt(self.luck / 2), (self.prompts, k))
        tastes = rng.normal(0, np.sqrt(self.taste / 2), (5000, k))
        queues = rng.permuted(np.tile(np.arange(self.prompts), (k, k, 1)), axis=2)
        played = 0

        def play(first: Codes, second: Codes, turn: Codes) -> Games:
            nonlocal played
            prompt = queues[first, second, turn]
            rater = (played + np.arange(len(first))) // PAGES_PER_RATER
            played += len(first)
            felt = outputs[prompt] + tastes[rater]
            rows = np.arange(len(first))
            gap = felt[rows, first] - felt[rows, second]
            gap += rng.normal(0, np.sqrt(1 - self.luck - self.taste), len(first))
            points = np.where(np.abs(gap) < tie_width, 0.5, gap > 0)
            return Games(first, second, points, prompt, rater)

        return Source(self.prompts * (1 - np.eye(k)), play)


@dataclass(frozen=True)
class Source:
    #: How many games each pair has to give.
    supply: Floats
    #: Plays each pair's game with the given number, the lower-numbered system first.
    play: Callable[[Codes, Codes, Codes], Games]


def joined(earlier: Games | None, later: Games) -> Games:
    if earlier is None:
        return later
    names = ("first", "second", "points", "prompt", "rater")
    return Games(*(np.concatenate([getattr(earlier, n), getattr(later, n)]) for n in names))


def search_rounds(source: Source, goal: best.Goal, rng: np.random.Generator) -> list[best.Standing]:
    """The standing after each round, until the search stops or no game is left."""
    k = len(source.supply)
    free, games = source.supply.copy(), None
    standings: list[best.Standing] = []
    for end in best.round_ends(k):
        latest, taken = standings[-1] if standings else None, source.supply - free
        count = end - (latest.games if latest else 0)
        first, second = best.allocate(latest, taken=taken, free=free, count=count, rng=rng).T
        turn = taken[first, second].astype(np.intp) + repeats(first * k + second)
        games = joined(games, source.play(first, second, turn))
        np.subtract.at(free, (first, second), 1)
        np.subtract.at(free, (second, first), 1)
        standings.append(best.assess(games, k, goal))
        if standings[-1].found or not free.any():
            break
    return standings
