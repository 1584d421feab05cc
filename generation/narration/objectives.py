"""A surrogate, as functions of a narration's four metrics."""

from collections.abc import Sequence

import numpy as np

from analysis.surrogates import Surrogate
from evalsuite.core.errors import InputError, listing
from generation.narration.arrays import Floats
from generation.narration.nsga import MAX_OBJECTIVES
from generation.narration.space import METRICS, ORIGINAL_METRICS, Narration, metrics_of

MAX_COEFFICIENT = 1e9
#: Scores that differ by rounding alone must tie, or a dominated narration joins the front.
DECIMALS = 11


class Objectives:
    """Scores every criterion, and knows which of them evolution pursues."""

    def __init__(self, surrogate: Surrogate, pursued: Sequence[str] = ()) -> None:
        self.surrogate = surrogate
        self.criteria = tuple(surrogate.criteria)
        # As in the paper, overall quality is predicted but not pursued.
        specific = [name for name in self.criteria if not name.lower().startswith("overall")]
        self.pursued = tuple(surrogate.only(pursued or specific).criteria)
        self.rows = [self.criteria.index(name) for name in self.pursued]
        if len(self.pursued) > MAX_OBJECTIVES:
            raise InputError(
                f"The surrogate has over {MAX_OBJECTIVES} criteria. Name the objectives."
            )
        polynomials = [fit.polynomial(METRICS) for fit in surrogate.criteria.values()]
        self._intercepts, self._slopes, self._squares = (
            np.array(part).T[..., None] for part in zip(*polynomials, strict=True)
        )
        self._curved = bool(self._squares.any())
        if (
            max(abs(part).max() for part in (self._intercepts, self._slopes, self._squares))
            > MAX_COEFFICIENT
        ):
            raise InputError(
                f"The surrogate has a coefficient over {MAX_COEFFICIENT:g}. Rescale it."
            )

    def scores(self, metrics: Floats) -> Floats:
        """A row per criterion. A matrix product would round differently from column to column."""
        values = metrics[:, None, :]
        terms = (self._slopes + self._squares * values if self._curved else self._slopes) * values
        total: Floats = self._intercepts + terms[0] + terms[1] + terms[2] + terms[3]
        return total.round(DECIMALS)

    def predict(self, narration: Narration) -> dict[str, float]:
        scores = self.scores(metrics_of([narration]))[:, 0]
        return dict(zip(self.criteria, scores.tolist(), strict=True))

    def original_scores(self) -> Floats:
        return self.scores(np.array(ORIGINAL_METRICS)[:, None])[:, 0]

    def lead_to_original(self) -> bool:
        """Whether the signs alone show that nothing can beat the original on any objective."""
        if self._squares[:, self.rows].any():
            return False
        dof, cc, cp, cpr = self._slopes[:, self.rows]
        # CPR never falls further than CP does, so a taste for CP can outweigh one against CPR.
        return bool(((dof <= 0) & (cc >= 0) & (cp >= 0) & (cp + cpr >= 0)).all())

    def doubts(self) -> list[str]:
        losing = [name for name in self.surrogate.losing if name in self.pursued]
        if not losing:
            return []
        return [
            f"On {listing(losing)} this surrogate predicts held-out ratings no better than their "
            "plain mean, so its scores there say nothing. Collect more ratings."
        ]
