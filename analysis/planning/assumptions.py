"""What a plan assumes about raters' answers, and simulated answers that fit it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.optimize import brentq
from scipy.special import eval_hermitenorm, factorial, ndtri

from analysis.stats.arrays import Codes, Floats, totals
from evalsuite.core.errors import InputError

Kind = Literal["likert", "pairwise"]

#: Below this, differences are too fine to be whole points of a scale.
_WHOLE_POINTS_SD = 0.6


@dataclass(frozen=True)
class Assumptions:
    """An answer is one judge's comparison of two systems on one prompt.

    It is +1, 0 or -1 in a pairwise study, and a difference of scores in a Likert study.
    """

    kind: Kind = "pairwise"
    #: The mean answer. A win rate of w, with a tie as half a win, is a difference of 2w - 1.
    difference: float = 0.2
    #: Pairwise: the share of ties.
    ties: float = 0.23
    #: Likert: the standard deviation of an answer.
    sd: float = 1.4
    #: The correlation of two judges' answers on one prompt.
    agreement: float = 0.25
    #: The correlation of one rater's answers on two prompts: 0 if all raters share one taste.
    taste: float = 0.03

    def check(self) -> None:
        if not 0 <= self.ties <= 0.95:
            raise InputError(f"The share of ties must be from 0 to 0.95, not {self.ties:g}.")
        if not 1e-6 <= self.sd <= 1e6:
            raise InputError(f"The standard deviation must be above 0, not {self.sd:g}.")
        if not (self.agreement >= 0 and self.taste >= 0 and self.agreement + self.taste <= 0.95):
            raise InputError(
                "Agreement and taste are correlations: each must be at least 0, and together "
                f"at most 0.95, not {self.agreement:g} and {self.taste:g}."
            )
        if not 0 < abs(self.difference) <= self.largest_difference:
            raise InputError(
                f"With {self.ties:.0%} ties, the win rate must be above 0.5 and at most "
                f"{win_rate(self.largest_difference):.3f}, not {win_rate(self.difference):g}. "
                "Give a share such as 0.6, with a tie as half a win."
                if self.kind == "pairwise"
                else f"The difference must be above 0 and at most {self.largest_difference:g} "
                f"points, not {self.difference:g}."
            )

    @property
    def largest_difference(self) -> float:
        return 0.99 * (1 - self.ties) if self.kind == "pairwise" else 10 * self.sd

    @property
    def variance(self) -> float:
        return 1 - self.ties - self.difference**2 if self.kind == "pairwise" else self.sd**2

    def draw(self, prompt: Codes, rater: Codes, runs: int, rng: np.random.Generator) -> Floats:
        """The answers of these raters on these prompts, a row for each run of the study.

        Each run is a fair draw, but their totals are spread evenly, which steadies a simulation.
        """
        of_prompt, of_rater = self.latent_shares
        felt: Floats = rng.normal(0, np.sqrt(1 - of_prompt - of_rater), (runs, len(prompt)))
        felt += rng.normal(0, np.sqrt(of_prompt), (runs, prompt.max() + 1))[:, prompt]
        felt += rng.normal(0, np.sqrt(of_rater), (runs, rater.max() + 1))[:, rater]
        with_total = 1 + of_prompt * (totals(prompt)[prompt] - 1)
        with_total += of_rater * (totals(rater)[rater] - 1)
        total = ndtri((rng.permutation(runs) + rng.random(runs)) / runs) * np.sqrt(with_total.sum())
        felt += np.outer(total - felt.sum(axis=1), with_total / with_total.sum())
        if self.kind == "pairwise":
            loses, wins = self._thresholds
            return np.where(felt > wins, 1.0, np.where(felt < loses, -1.0, 0.0))
        answers: Floats = self.difference + felt * np.sqrt(self._latent_variance)
        return np.rint(answers) if self.sd >= _WHOLE_POINTS_SD else answers

    @property
    def _thresholds(self) -> Floats:
        decided = 1 - self.ties
        below: Floats = ndtri(
            [(decided - self.difference) / 2, 1 - (decided + self.difference) / 2]
        )
        return below

    @property
    def _latent_variance(self) -> float:
        """Rounding to whole points adds a twelfth."""
        return self.sd**2 - (self.sd >= _WHOLE_POINTS_SD) / 12

    @cached_property
    def latent_shares(self) -> tuple[float, float]:
        """Coarse answers correlate less than the feelings behind them."""
        shares = np.array([self._latent(self.agreement), self._latent(self.taste)])
        of_prompt, of_rater = shares * min(1, 0.999 / max(shares.sum(), 1e-9))
        return float(of_prompt), float(of_rater)

    def _latent(self, correlation: float) -> float:
        if self.kind == "likert" or correlation == 0:
            return correlation * self.sd**2 / self._latent_variance
        # Mehler's expansion of the covariance of two step functions of normal variables.
        orders, cuts = np.arange(1, 120), self._thresholds[:, None]
        steps = eval_hermitenorm(orders - 1, cuts) * np.exp(-(cuts**2) / 2)
        terms = steps.sum(axis=0) ** 2 / (2 * np.pi * factorial(orders) * self.variance)
        if terms.sum() <= correlation:
            return 1.0
        return float(brentq(lambda latent: terms @ latent**orders - correlation, 0, 1))


def win_rate(difference: float) -> float:
    return (1 + difference) / 2
