"""Stopping on a score that is a code or a slip, where no scale was declared to catch it."""

import re
from collections.abc import Collection
from itertools import product

import numpy as np
from numpy.typing import NDArray

from analysis.importers.answers import Answers
from evalsuite.core.errors import InputError

_Ends = tuple[float, float]

#: What survey tools write for no answer: 99, 998, -77 and the like.
_CODE = re.compile(r"-?(9+[6-9]|7{2,}|8{2,})")
_NEGATIVE_CODE = re.compile(rf"-[1789]|{_CODE.pattern}")
#: How many distinct values at either end may be strays.
_MAX_STRAYS = 3
_MIN_OTHERS = 5
_RARE_SHARE = 0.1
#: The ends of the longest scales that are answered by ticking a point, and with a slider.
_SHORT_SCALE, _LONG_SCALE = 10, 100
_MIN_BESIDE_CODES, _MANY_BESIDE_CODES = 10, 30
#: Scores that stop below this may be the upper half of a scale from -3 to 3.
_LEAST_TOP = 4
#: Answers on the last point before a gap, times the gap's width, for the gap to be no accident.
#: It takes more where one point is unused, or where the scores start at 0 as counts do.
_SURE_GAP, _SURE_NARROW_GAP = 6, 20


def refuse_strays(answers: Answers, *, declared: Collection[str]) -> None:
    """One -99 among scores from 1 to 5 is enough to reverse a ranking."""
    frame = answers.frame
    criteria, scores = frame["criterion"].cat.codes.to_numpy(), frame["value"].to_numpy()
    unchecked = answers.from_elsewhere() & ~frame["paired"].to_numpy()
    for code, name in enumerate(frame["criterion"].cat.categories):
        own = unchecked & (criteria == code)
        if name in declared or not own.any():
            continue
        values, counts = np.unique(scores if own.all() else scores[own], return_counts=True)
        if ends := _without_far_strays(values, counts) or _without_near_codes(values, counts):
            stray = own & ((scores < ends[0]) | (scores > ends[1]))
            value = scores[stray][0]
            raise InputError(
                f"{answers.place(stray)}: the score {value:g} lies apart from the others, which "
                f"run from {ends[0]:g} to {ends[1]:g}. Correct it, skip it with --label={value:g}= "
                "if it is a code for no answer, or declare a scale that holds it with "
                "--scale=LOW,HIGH."
            )


def _without_near_codes(values: NDArray[np.float64], counts: NDArray[np.intp]) -> _Ends | None:
    """The range of the other scores, if there are codes such as 9 or -1 beside a scale."""
    if (negative := values < 0).any():
        rest = values[~negative]
        if counts[~negative].sum() < _MIN_BESIDE_CODES or rest[-1] < _LEAST_TOP:
            return None
        if not all(_NEGATIVE_CODE.fullmatch(f"{value:.15g}") for value in values[negative]):
            return None
        # Next to 0, a rare -1 may be the end of a scale that runs both ways.
        adjoins = values[0] == -1 and rest[0] < 1 and rest[-1] <= _SHORT_SCALE and counts[0] < 3
        return None if adjoins else (float(rest[0]), float(rest[-1]))
    steps = np.diff(values)
    if values[-1] not in (7, 8, 9) or (values % 1).any() or np.count_nonzero(steps > 1) == 0:
        return None
    top = int(np.flatnonzero(steps > 1)[-1])
    if values[top + 1] < 7 or top < 2 or steps[top - 1] > 1:
        return None
    # Had the scale gone on, those who chose its last point would sometimes have chosen the next.
    unused, others = steps[top] - 1, counts[: top + 1].sum()
    sure = counts[top] * unused >= _SURE_NARROW_GAP
    if unused > 1 and values[0] > 0:
        sure = counts[top] * unused >= _SURE_GAP or (unused > 2 and others >= _MANY_BESIDE_CODES)
    return (float(values[0]), float(values[top])) if sure and others >= _MIN_BESIDE_CODES else None


def _without_far_strays(values: NDArray[np.float64], counts: NDArray[np.intp]) -> _Ends | None:
    """The range of the other scores, if some lie far outside it."""
    total = counts.sum()
    for below, above in product(range(_MAX_STRAYS, -1, -1), repeat=2):
        rest = slice(below, max(len(values) - above, 0))
        if not below + above or counts[rest].sum() < _MIN_OTHERS:
            continue
        rare = total - counts[rest].sum() <= max(1, _RARE_SHARE * total)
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
