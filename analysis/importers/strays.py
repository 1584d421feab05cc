"""Stopping on a score that is a code or a slip, where no scale was declared to catch it."""

import re
from collections.abc import Collection
from itertools import product

import numpy as np
from numpy.typing import NDArray

from analysis.importers.answers import Answers
from evalsuite.core.errors import InputError

#: What survey tools write for no answer: 99, 998, -77 and the like.
_CODE = re.compile(r"-?(9+[6-9]|7{2,}|8{2,})")
#: How many distinct values at either end may be strays.
_MAX_STRAYS = 3
_MIN_OTHERS = 5
_RARE_SHARE = 0.1
#: The ends of the longest scales that are answered by ticking a point, and with a slider.
_SHORT_SCALE, _LONG_SCALE = 10, 100


def refuse_strays(answers: Answers, *, declared: Collection[str]) -> None:
    """One -99 among scores from 1 to 5 is enough to reverse a ranking."""
    frame = answers.frame
    scores = frame.loc[answers.from_elsewhere() & ~frame["paired"], ["criterion", "value"]]
    for name, values in scores.groupby("criterion", observed=True)["value"]:
        if name in declared or not (ends := _ends_of_the_rest(values.to_numpy())):
            continue
        stray = (frame["criterion"] == name) & ~frame["value"].between(*ends)
        value = frame["value"][stray].iloc[0]
        raise InputError(
            f"{answers.place(stray)}: the score {value:g} lies far outside the others, which run "
            f"from {ends[0]:g} to {ends[1]:g}. Correct it, skip it with --label={value:g}= if it "
            "is a code for no answer, or declare a scale that holds it with --scale=LOW,HIGH."
        )


def _ends_of_the_rest(scores: NDArray[np.float64]) -> tuple[float, float] | None:
    """The range of the other scores, if there are strays."""
    values, counts = np.unique(scores, return_counts=True)
    for below, above in product(range(_MAX_STRAYS, -1, -1), repeat=2):
        rest = slice(below, max(len(values) - above, 0))
        if not below + above or counts[rest].sum() < _MIN_OTHERS:
            continue
        rare = len(scores) - counts[rest].sum() <= max(1, _RARE_SHARE * len(scores))
        outer = [*values[: rest.start], *values[rest.stop :]]
        if all(_is_stray(value, values[rest], counts[rest], rare=rare) for value in outer):
            return float(values[rest][0]), float(values[rest][-1])
    return None


def _is_stray(
    value: float, rest: NDArray[np.float64], counts: NDArray[np.intp], *, rare: bool
) -> bool:
    """Distance alone will not do, since counts and magnitudes have honest long tails."""
    low, high = rest[0], rest[-1]
    if max(low - value, value - high) <= 2 * max(high - low, 1):
        return False
    short = low >= -_SHORT_SCALE and high <= _SHORT_SCALE
    if _CODE.fullmatch(f"{value:.15g}") and (short or abs(value) > _LONG_SCALE):
        return True
    if value < 0 <= low:
        return True
    thins_out = counts[-1] * 3 <= counts.max() and rest[counts.argmax()] < (low + high) / 2
    return bool(rare and short and len(rest) > 1 and abs(value) > _SHORT_SCALE and not thins_out)
