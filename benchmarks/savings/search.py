"""The best-system search against the same number of games for every pair, with ten systems.

The rival is given the best budget that hindsight could choose: the smallest at which its pick is
right 95% of the time. The search is told only the confidence, and has to stop by itself.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from analysis.planning.best import Goal
from analysis.stats.arrays import Floats
from benchmarks.savings.crowd import Field, search_rounds

SYSTEMS = 10
ACCURACY = 0.95
_MOST_ROUNDS = 250

MakeField = Callable[[np.random.Generator], Field]


@dataclass(frozen=True)
class Searched:
    games: float
    accuracy: float
    #: The games that it takes if hindsight may cut it off too, at 95% accuracy.
    capped: float


def lead_for(win_rate: float) -> float:
    width = ndtri(0.5 + Field.ties / 2)
    return float(brentq(lambda d: (ndtr(d - width) + ndtr(d + width)) / 2 - win_rate, 0, 3))


def measure(*, quick: bool) -> dict[str, object]:
    rng, goal = np.random.default_rng(3), Goal()
    ladder = -lead_for(0.55) * np.arange(SYSTEMS, dtype=np.float64)
    lone = lead_for(0.58) * (np.arange(SYSTEMS) == 0)
    fields: dict[str, MakeField] = {
        "best": _always(Field(ladder)),
        "best_tastes": _always(Field(ladder, taste=0.09)),
        "best_random": lambda rng: Field(rng.normal(0, ladder.std(), SYSTEMS)),
        "best_lone": _always(Field(lone)),
    }
    # Only a system that is within the margin of the best passes for it.
    slack = lead_for(0.5 + goal.margin) * (1 - 1e-6)
    figures: dict[str, object] = {}
    for name, make in fields.items():
        runs = 40 if quick else 200
        found = _search(make, goal, slack, runs, rng)
        uniform = _uniform(make, slack, 8 * runs, rng)
        figures |= {
            f"{name}_judgments": found.games,
            f"{name}_accuracy": found.accuracy,
            f"{name}_uniform_judgments": uniform,
            f"{name}_vs_uniform": found.games / uniform,
            f"{name}_capped_vs_uniform": found.capped / uniform,
        }
    # The stated confidence is hardest to keep when the best leads the rest by just the margin.
    for systems, runs in ((2, 100 if quick else 1000), (SYSTEMS, 10 if quick else 100)):
        field = Field(lead_for(0.5 + goal.margin) * (np.arange(systems) == 0), prompts=2500)
        found = _search(_always(field), goal, slack, runs, rng)
        figures[f"best_hardest_{systems}_accuracy"] = found.accuracy
    return figures


def _always(field: Field) -> MakeField:
    return lambda _: field


def _is_right(field: Field, slack: float) -> Floats:
    right: Floats = (field.quality > field.quality.max() - slack).astype(np.float64)
    return right


def _search(
    make: MakeField, goal: Goal, slack: float, runs: int, rng: np.random.Generator
) -> Searched:
    games, right = np.zeros((2, runs, _MOST_ROUNDS))
    for run in range(runs):
        field = make(rng)
        for turn, standing in enumerate(search_rounds(field.source(rng), goal, rng)):
            games[run, turn:] = standing.games
            right[run, turn:] = _is_right(field, slack)[standing.order[0]]
    spent, accuracy = games.mean(axis=0), right.mean(axis=0)
    return Searched(spent[-1], accuracy[-1], spent[(accuracy >= ACCURACY).argmax()])


def _uniform(make: MakeField, slack: float, runs: int, rng: np.random.Generator) -> int:
    """When all pairs play equally often, Bradley-Terry ranks systems by their points."""
    first, second = np.triu_indices(SYSTEMS, 1)
    turn = np.repeat(np.arange(_MOST_ROUNDS), len(first))
    sides = np.eye(SYSTEMS)[first] - np.eye(SYSTEMS)[second]
    right = np.zeros(_MOST_ROUNDS)
    for field in (make(rng) for _ in range(runs)):
        games = field.source(rng).play(
            np.tile(first, _MOST_ROUNDS), np.tile(second, _MOST_ROUNDS), turn
        )
        points = ((games.points - 0.5).reshape(_MOST_ROUNDS, -1) @ sides).cumsum(axis=0)
        right += _is_right(field, slack)[(points + rng.random(SYSTEMS) / 10).argmax(axis=1)]
    return (int((right / runs >= ACCURACY).argmax()) + 1) * len(first)
