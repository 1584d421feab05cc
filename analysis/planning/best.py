"""Find the best systems by comparing the pairs that decide it, on Bradley-Terry strengths.

For each system picked and each left out, the data give a likelihood ratio against "the one left
out is better by the margin". The inverses of those ratios make up the risk of a wrong pick, and
the search stops when that is within the error allowed. Each round goes to the pairs that would
lower them most.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from math import ceil, log, sqrt

import numpy as np
from scipy.special import expit, logit, logsumexp, ndtri

from analysis.planning.sequential import for_early_look
from analysis.stats.arrays import Codes, Floats
from analysis.stats.bradley_terry import Games, Uncertainty, fit_strengths
from analysis.stats.compare import sampled_raters

#: The first round gives each system about this many games.
FIRST_GAMES = 12
GROWTH = 1.1
# A round's pairs are chosen in this many steps, each knowing what the earlier ones will teach.
_STEPS = 12
# `Goal.safety` has some room for the luck of the raters' sample. Set by simulation.
_DF_SLACK = 4


@dataclass(frozen=True)
class Goal:
    confidence: float = 0.95
    margin: float = 0.03
    top: int = 1
    #: Whether the search may only stop with enough raters to stand for raters in general.
    needs_raters: bool = True

    @property
    def safety(self) -> float:
        """Many rounds give many chances to stop wrongly: more with a narrow margin, which takes
        more rounds, and at a high confidence. Simulations of the hardest fields set this."""
        return -log(min(self.margin, 0.03)) * sqrt(-log(min(1 - self.confidence, 0.05))) / 4


@dataclass(frozen=True)
class Standing:
    """Where the search stands after some games."""

    games: int
    log: Floats
    #: The systems, strongest first. The first `goal.top` are the pick.
    order: Codes
    #: For each pair: its games, and the information on its log strengths in one game.
    played: Floats
    per_game: Floats
    #: For each system picked (rows) and each left out: the lead plus the margin, and how many
    #: times its variance exceeds that of independent games.
    leads: Floats
    inflation: Floats
    risk: float = 1.0
    found: bool = False

    @property
    def information(self) -> Floats:
        return _laplacian(self.played * self.per_game)


def round_ends(systems: int) -> Iterator[int]:
    """The number of games after each round, without end."""
    end = ceil(FIRST_GAMES * systems / 2)
    while True:
        yield end
        end = max(ceil(end * GROWTH), end + max(systems, 10))


def search(games: Games, systems: int, goal: Goal, *, finished: bool = False) -> Standing | None:
    """The first round of these games that ends the search, or else the latest one.

    With `finished`, the games after the last full round count as a round.
    """
    standing = None
    for end in round_ends(systems):
        if end > len(games.points):
            break
        standing = assess(first_games(games, end), systems, goal)
        if standing.found:
            return standing
    return assess(games, systems, goal) if finished and len(games.points) else standing


def first_games(games: Games, count: int) -> Games:
    rater = None if games.rater is None else games.rater[:count]
    sides = games.first[:count], games.second[:count]
    return Games(*sides, games.points[:count], games.prompt[:count], rater)


def assess(games: Games, systems: int, goal: Goal) -> Standing:
    wins = games.wins(systems)
    strengths = fit_strengths(wins)
    merit, chance = strengths.log, expit(strengths.log[:, None] - strengths.log)
    # Ties make results vary less than coin tosses do. Ten imagined tosses steady the estimate.
    expected = chance[games.first, games.second]
    squares = float(((games.points - expected) ** 2).sum()) * (1 + systems / max(len(expected), 1))
    spread = (squares + 2.5) / (float(expected @ (1 - expected)) + 2.5)
    per_game = chance * (1 - chance) / spread
    order = np.argsort(-merit, kind="stable")
    picked, rest = order[: goal.top], order[goal.top :]
    leads = merit[picked, None] - merit[rest] + logit(0.5 + goal.margin)
    played, independent = wins + wins.T, np.ones_like(leads)
    standing = Standing(len(expected), merit, order, played, per_game, leads, independent)
    standing = replace(standing, risk=_risk(standing, goal))
    raters = sampled_raters(games.rater)
    too_few = goal.needs_raters and raters is None
    if standing.risk > 1 - goal.confidence or strengths.obstacle == "split" or too_few:
        return standing
    # Games on one prompt, or by one rater, are alike. That can only delay the end, so it is
    # not worth working out until independent games would have reached it.
    standing = replace(standing, inflation=_inflation(standing, replace(games, rater=raters)))
    risk = _risk(standing, goal)
    return replace(standing, risk=risk, found=risk <= 1 - goal.confidence)


def allocate(
    standing: Standing | None, *, taken: Floats, free: Floats, count: int, rng: np.random.Generator
) -> Codes:
    """Rows of two systems, the lower number first: the next games, most useful first.

    `taken` and `free` are symmetric. They count each pair's games that are played or under way,
    and those that are left.
    """
    pairs = _even(taken, free, rng) if standing is None else _telling(standing, taken, free, count)
    return np.array(list(islice(pairs, count)), dtype=np.intp).reshape(-1, 2)


def _even(taken: Floats, free: Floats, rng: np.random.Generator) -> Iterator[tuple[int, int]]:
    """Before anything is known, all systems play equally often, and against new opponents."""
    free, played, met = np.triu(free, 1), taken.sum(axis=1), 2 * taken + rng.random(free.shape)
    while free.any():
        pair = _cell(np.where(free > 0, -(played[:, None] + played + met), -np.inf))
        free[pair] -= 1
        met[pair] += 2
        played[list(pair)] += 1
        yield pair


def _telling(
    standing: Standing, taken: Floats, free: Floats, count: int
) -> Iterator[tuple[int, int]]:
    free, per_game = np.triu(free, 1), standing.per_game
    covariance = _covariance(_laplacian(taken * per_game))
    step = ceil(count / _STEPS)
    for turn in range(min(count, int(free.sum()))):
        if turn % step == 0:
            pressure = _pressure(standing, covariance)
        pair = _cell(np.where(free > 0, _gains(covariance, pressure, per_game), -np.inf))
        covariance = _after_game(covariance, pair, per_game[pair])
        free[pair] -= 1
        yield pair


def _cell(merit: Floats) -> tuple[int, int]:
    return divmod(int(merit.argmax()), len(merit))


def _laplacian(weights: Floats) -> Floats:
    laplacian: Floats = np.diag(weights.sum(axis=1)) - weights
    return laplacian


def _covariance(information: Floats) -> Floats:
    """The ridge is a prior so weak that it matters only for systems that have not met."""
    return np.linalg.inv(information + 0.01 * np.eye(len(information))).astype(np.float64)


def _gaps(matrix: Floats) -> Floats:
    """The quadratic form of each difference of two systems."""
    own = matrix.diagonal()
    return own[:, None] + own - 2 * matrix


def _variances(standing: Standing, covariance: Floats) -> Floats:
    top = len(standing.leads)
    gaps = _gaps(covariance)[np.ix_(standing.order[:top], standing.order[top:])]
    return gaps * standing.inflation


def _risk(standing: Standing, goal: Goal) -> float:
    """Only one rival can be the true best, and a wrong leader is seldom clear of all the others
    at once, so the plain sum over rivals would be too cautious. Each further pick is one more
    system that could be wrongly left out."""
    variances = _variances(standing, _covariance(standing.information))
    by_pick = np.linalg.norm(np.exp(-(standing.leads**2) / variances / 2), axis=1)
    return min(1.0, goal.safety * min(variances.shape) * float(by_pick.sum()))


def _inflation(standing: Standing, games: Games) -> Floats:
    uncertainty, top = Uncertainty(games, standing.log), len(standing.leads)
    plain = _variances(standing, _covariance(standing.information))
    inflation = np.empty_like(plain)
    for (row, column), lead in np.ndenumerate(standing.leads):
        found = uncertainty.estimate(int(standing.order[row]), int(standing.order[top + column]))
        found = found if games.rater is None else for_early_look(found, slack=_DF_SLACK)
        tail = (replace(found, value=float(lead)).p or 1e-300) / 2 if found.se else 0.5
        inflation[row, column] = lead**2 / plain[row, column] / max(ndtri(tail) ** 2, 1e-6)
    return np.maximum(inflation, 1)


def _pressure(standing: Standing, covariance: Floats) -> Floats:
    """How fast the risk falls with the variance of each difference, as a quadratic form."""
    top, variances = len(standing.leads), _variances(standing, covariance)
    squares = standing.leads**2 / variances
    # The 1 keeps the closest races in play while they are too close for the risk to respond.
    log_slope = np.log((squares + 1) / variances * standing.inflation) - squares / 2
    weights = np.zeros_like(covariance)
    weights[np.ix_(standing.order[:top], standing.order[top:])] = np.exp(
        log_slope - logsumexp(log_slope)
    )
    return _laplacian(weights + weights.T)


def _gains(covariance: Floats, pressure: Floats, per_game: Floats) -> Floats:
    reach = _gaps(covariance @ pressure @ covariance)
    return np.maximum(reach, 0) * per_game / (1 + per_game * _gaps(covariance))


def _after_game(covariance: Floats, pair: tuple[int, int], weight: float) -> Floats:
    pull = covariance[pair[0]] - covariance[pair[1]]
    shrink = weight / (1 + weight * (pull[pair[0]] - pull[pair[1]]))
    updated: Floats = covariance - shrink * np.outer(pull, pull)
    return updated
