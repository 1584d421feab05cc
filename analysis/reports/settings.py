"""The choices that a researcher makes about a report."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from evalsuite.core.errors import InputError


@dataclass(frozen=True)
class ReportSettings:
    #: The chance of any false verdict within one criterion. Intervals are at `1 - alpha`.
    alpha: float = 0.05
    #: The largest difference that does not matter, for the equivalence test. It is in points of
    #: the scale or, for pairs, in the win rate's distance from one half.
    margin: float | None = None
    #: The same for single criteria, by name.
    margins: dict[str, float] = field(default_factory=dict)
    #: Prompt attributes or background answers to break results down by. By default, each that
    #: has from two to eight values, unless one would single out a rater or two.
    by: tuple[str, ...] = ()
    #: Draws the sample on which the mixed model of a very large study is fitted.
    seed: int = 0

    def __post_init__(self) -> None:
        # Any smaller, and 1 - alpha is 1 or nearly so, where intervals have no ends.
        if not 1e-12 <= self.alpha < 0.5:
            raise InputError(
                f"alpha must lie between 1e-12 and 0.5, such as 0.05, not {self.alpha}."
            )
        for margin in (self.margin, *self.margins.values()):
            if margin is not None and not (margin > 0 and math.isfinite(margin)):
                raise InputError(f"A margin must be above 0, such as 0.25, not {margin}.")
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more, not {self.seed}.")

    @property
    def level(self) -> float:
        return 1 - self.alpha

    def changed(
        self,
        *,
        alpha: float | None = None,
        margin: float | None = None,
        margins: Mapping[str, float] | None = None,
        by: Iterable[str] = (),
        seed: int | None = None,
    ) -> "ReportSettings":
        """These settings, but for whatever is given."""
        return ReportSettings(
            alpha=self.alpha if alpha is None else alpha,
            margin=self.margin if margin is None else margin,
            margins={**self.margins, **(margins or {})},
            by=tuple(by) or self.by,
            seed=self.seed if seed is None else seed,
        )

    def margin_of(self, criterion: str) -> float | None:
        return self.margins.get(criterion, self.margin)


def parse_margins(texts: Iterable[str]) -> tuple[float | None, dict[str, float]]:
    """Read `0.25` and `CRITERION=0.25` as the `margin` and `margins` of the settings."""
    margins: dict[str, float] = {}
    for text in texts:
        name, _, number = text.rpartition("=")
        try:
            margins[name.strip()] = float(number)
        except ValueError:
            raise InputError(
                f"The margin {text!r} is not a number. Write 0.25, or CRITERION=0.25."
            ) from None
    return margins.pop("", None), margins
