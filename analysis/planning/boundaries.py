"""Wang-Tsiatis boundaries for evenly spaced looks.

Look k of K rejects when |z| reaches `c / weights[k]`. So the largest weighted |z| over the looks
is one test statistic, and its tail under the null hypothesis is a p-value that stays valid
whenever and for whatever reason the study stops.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from analysis.stats.arrays import Floats

#: Between O'Brien-Fleming (0), which seldom stops early, and Pocock (0.5), which costs power.
SHAPE = 0.25
_HEIGHTS = np.linspace(0, 10, 101)
_FINE_HEIGHTS = np.linspace(0, 37, 7401)
_NODES = 96


@dataclass(frozen=True)
class Boundary:
    #: The share of the planned judgments at each look.
    fractions: Floats
    weights: Floats
    #: The log of how much likelier each of `_HEIGHTS` is reached at any look than at one.
    log_penalty: Floats

    def p(self, heights: Floats) -> Floats:
        """The chance that any weighted |z| reaches each height, if there is no difference."""
        return np.minimum(np.exp(self._log_p(heights)), 1.0)

    def height(self, alpha: float) -> float:
        return _height(len(self.fractions), alpha)

    def critical(self, alpha: float) -> Floats:
        """The |z| that rejects at each look."""
        return self.height(alpha) / self.weights

    def nominal(self, alpha: float) -> Floats:
        """The ordinary two-sided p that rejects at each look."""
        levels: Floats = 2 * ndtr(-self.critical(alpha))
        return levels

    def futile_below(self, alpha: float, chance: float) -> Floats:
        """The |z| at each look below which the last look has less than this chance to reject.

        The chance is predictive: it averages over the differences that the data still allow.
        """
        if chance == 0:
            return np.zeros(len(self.fractions))
        left = np.sqrt(1 - self.fractions)
        return self.height(alpha) * np.sqrt(self.fractions) + float(ndtri(chance)) * left

    def _log_p(self, heights: Floats) -> Floats:
        single: Floats = np.log(2) + log_ndtr(-heights)
        return single + np.interp(heights, _HEIGHTS, self.log_penalty)


@cache
def boundary(looks: int) -> Boundary:
    """With one look, this is the ordinary test."""
    fractions = np.arange(1, looks + 1) / looks
    weights = fractions ** (0.5 - SHAPE)
    crossing = [_crossing(height / weights * np.sqrt(fractions * looks)) for height in _HEIGHTS]
    return Boundary(fractions, weights, np.log(np.array(crossing) / (2 * ndtr(-_HEIGHTS))))


@cache
def _height(looks: int, alpha: float) -> float:
    falling = boundary(looks)._log_p(_FINE_HEIGHTS)
    return float(np.interp(-np.log(alpha), -falling, _FINE_HEIGHTS))


@cache
def _quadrature() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(_NODES)


def _crossing(limits: Floats) -> float:
    """The chance that a walk of standard normal steps ever leaves plus or minus `limits`.

    The exits are summed, not the survivors subtracted from 1, so that small chances stay exact.
    """
    nodes, widths = _quadrature()
    places, mass, total = np.zeros(1), np.ones(1), 0.0
    for limit in limits:
        total += 2 * float(mass @ ndtr(places - limit))
        steps = nodes[:, None] * limit - places
        mass = np.exp(-(steps**2) / 2) @ mass * widths * limit / np.sqrt(2 * np.pi)
        places = nodes * limit
    return total
