"""Bradley-Terry strengths, a tie counted as half a win, with cluster-robust uncertainty."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.sparse import csc_array
from scipy.special import expit, log_expit

from analysis.stats.arrays import Codes, Floats, Mask, crossed, ratio, totals
from analysis.stats.clustered import WHOLE, Clustering, Estimate, clustering, combine

#: "unbeaten": some systems never lost to the rest. "split": some never met the rest.
Obstacle = Literal["unbeaten", "split"]


@dataclass(frozen=True)
class Games:
    """`points` is what the first system took from each game: 1, 0.5 or 0."""

    first: Codes
    second: Codes
    points: Floats
    prompt: Codes
    rater: Codes | None = None

    def wins(self, k: int) -> Floats:
        """The points that each row's system took from each column's."""
        cell = self.first * k + self.second
        won = totals(cell, self.points, k * k).reshape(k, k)
        lost = totals(cell, 1 - self.points, k * k).reshape(k, k)
        return won + lost.T


@dataclass(frozen=True)
class Strengths:
    """With an obstacle there is no maximum-likelihood estimate, and `log` is regularised: each
    system is given one tie with an average opponent."""

    log: Floats
    obstacle: Obstacle | None
    #: For each system, the lowest-numbered system that a chain of games links it to.
    group: Codes
    #: The systems that no outsider took a point from, when that is the obstacle.
    unbeaten: Mask

    @property
    def shares(self) -> Floats:
        strength: Floats = np.exp(self.log - self.log.max())
        return strength / float(strength.sum())


@dataclass(frozen=True)
class _Spread:
    covariance: Floats
    #: None for a system whose games all fall in one cluster.
    by_system: list[Clustering | None]

    def of(self, system: int, rival: int | None) -> Clustering | None:
        involved = [system] if rival is None else [system, rival]
        known = [found for each in involved if (found := self.by_system[each]) is not None]
        if len(known) < len(involved):
            return None
        variance = _variance(self.covariance, system, rival)
        return replace(min(known, key=lambda found: found.df), variance=variance)


class Uncertainty:
    """Sandwich standard errors of log strengths, clustered by prompt and, if given, by rater."""

    def __init__(self, games: Games, log: Floats) -> None:
        self._log = log
        k = len(log)
        self._games = games
        chance = expit(log[:, None] - log)
        wins = games.wins(k)
        self._bread = np.linalg.pinv(_information(wins + wins.T, chance), hermitian=True)
        expected = chance[games.first, games.second]
        self._residual, self._weight = games.points - expected, expected * (1 - expected)
        self._prompts = self._spread(games.prompt)
        self._raters = self._cells = None
        if games.rater is not None:
            self._raters = self._spread(games.rater)
            self._cells = self._spread(crossed(games.prompt, games.rater))

    def estimate(self, system: int, rival: int | None = None) -> Estimate:
        """A log strength, or its lead over a rival's."""
        value = float(self._log[system] - (0 if rival is None else self._log[rival]))
        prompts = self._prompts.of(system, rival)
        if prompts is None or prompts.variance < 1e-18:
            return Estimate(value)
        if self._raters is None or self._cells is None:
            return combine(value, prompts)
        raters = self._raters.of(system, rival)
        if raters is None:
            return Estimate(value)
        return combine(value, prompts, raters, _variance(self._cells.covariance, system, rival))

    def _spread(self, cluster: Codes) -> _Spread:
        # Complex entries sum each cluster's residuals and its weights in one pass.
        entries = np.concatenate([self._residual, -self._residual]) + 1j * np.tile(self._weight, 2)
        systems = np.concatenate([self._games.first, self._games.second])
        shape = (int(cluster.max()) + 1, len(self._log))
        sums = csc_array((entries, (np.tile(cluster, 2), systems)), shape=shape)
        shares = [part / part.sum() for part in np.split(sums.data.imag, sums.indptr[1:-1])]
        visible = np.sqrt(np.maximum(WHOLE - np.concatenate(shares), 0))
        scores = csc_array((ratio(sums.data.real, visible), sums.indices, sums.indptr), shape=shape)
        covariance = self._bread @ (scores.T @ scores).toarray() @ self._bread
        by_system = [clustering(0, share) if share.max() < WHOLE else None for share in shares]
        return _Spread(covariance, by_system)


def fit_strengths(wins: Floats) -> Strengths:
    """Fit a square matrix of the points that each row's system took from each column's."""
    beats = _reach(wins > 0)
    group = _reach(wins + wins.T > 0).argmax(axis=1)
    obstacle: Obstacle | None = None if beats.all() else "split" if group.any() else "unbeaten"
    unbeaten = ((beats < beats.T).sum(axis=1) == 0) & (obstacle == "unbeaten")
    return Strengths(_maximise(wins, prior=float(obstacle is not None)), obstacle, group, unbeaten)


def _variance(covariance: Floats, system: int, rival: int | None) -> float:
    own = float(covariance[system, system])
    if rival is None:
        return own
    return own + float(covariance[rival, rival] - 2 * covariance[system, rival])


def _reach(edges: Mask) -> Mask:
    reach = edges | np.eye(len(edges), dtype=bool)
    for _ in range(len(edges).bit_length()):
        steps = reach.astype(np.float32)
        reach = steps @ steps > 0
    return reach


def _information(games: Floats, chance: Floats) -> Floats:
    weight = games * chance * (1 - chance)
    information: Floats = np.diag(weight.sum(axis=1)) - weight
    return information


def _maximise(wins: Floats, *, prior: float) -> Floats:
    """Newton's method, halving any step that would lower the likelihood."""
    k, games = len(wins), wins + wins.T

    def likelihood(log: Floats) -> float:
        played = (wins * log_expit(log[:, None] - log)).sum()
        return float(played + prior * (log_expit(log) + log_expit(-log)).sum() / 2)

    log = np.zeros(k)
    for _ in range(200):
        chance, average = expit(log[:, None] - log), expit(log)
        slope = (wins - games * chance).sum(axis=1) + prior * (0.5 - average)
        # Without a prior only differences matter, and the constant pins the mean at zero.
        anchor = np.diag(average * (1 - average)) if prior else np.ones((k, k))
        step = np.linalg.solve(_information(games, chance) + anchor, slope)
        floor = likelihood(log) * (1 + 1e-12)
        while likelihood(log + step) < floor:
            step /= 2
        log += step
        if np.abs(step).max() < 1e-10:
            break
    return log - float(log.mean())
