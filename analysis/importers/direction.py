"""Criteria on which a lower score is better. Everything downstream takes higher for better."""

import numpy as np
import pandas as pd

from analysis.importers.answers import Answers
from analysis.importers.screening import known_names
from evalsuite.core.errors import InputError
from evalsuite.core.read_options import ReadOptions
from evalsuite.core.tables.columns import words

Scales = dict[str, tuple[float, float]]

_RANK_WORDS = frozenset({"rank", "ranks", "ranked", "ranking", "rankings"})


def ranges_to_reverse(answers: Answers, options: ReadOptions, scales: Scales) -> Scales:
    """The declared or else the observed range of each criterion on which lower is better."""
    lower = known_names(answers, ["criterion"], options.lower_is_better, "--lower-is-better")
    higher = known_names(answers, ["criterion"], options.higher_is_better, "--higher-is-better")
    _refuse_undirected_ranks(answers, directed=[*lower, *higher])
    frame, ranges = answers.frame, {}
    for name in lower:
        scores = frame["value"][(frame["criterion"] == name) & ~frame["paired"]]
        if name in higher:
            raise InputError(
                f"--lower-is-better and --higher-is-better both name {name!r}. Keep one."
            )
        if scores.empty:
            raise InputError(
                f"--lower-is-better: {name!r} has no scores. If it has choices of the worse "
                "output, swap the sides in --choices."
            )
        if _renamed(name) in frame["criterion"].cat.categories:
            raise InputError(
                f"--lower-is-better: there is a criterion {_renamed(name)!r} already. Rename one."
            )
        low, high = ranges[name] = scales.get(name, (float(scores.min()), float(scores.max())))
        answers.tally.remark(
            f"Lower is better on {name!r}, so it is reported as {_renamed(name)!r}: each score is "
            f"{low + high:g} minus the file's, which makes {low:g} into {high:g}, the best."
        )
    return ranges


def reverse(frame: pd.DataFrame, ranges: Scales) -> pd.DataFrame:
    """Mirror these criteria within their ranges, under names that say so."""
    if not ranges:
        return frame
    values = frame["value"]
    for name, (low, high) in ranges.items():
        values = values.mask(frame["criterion"] == name, low + high - values)
    names = frame["criterion"].cat.rename_categories({name: _renamed(name) for name in ranges})
    return frame.assign(value=values, criterion=names)


def renamed_scales(scales: Scales, ranges: Scales) -> Scales:
    return {_renamed(name) if name in ranges else name: ends for name, ends in scales.items()}


def _renamed(name: str) -> str:
    return f"{name} (reversed)"


def _is_rank(name: str) -> bool:
    parts = words(name)
    return not _RANK_WORDS.isdisjoint(parts) and "reversed" not in parts


def _refuse_undirected_ranks(answers: Answers, *, directed: list[str]) -> None:
    frame = answers.frame
    by_column = np.array([_is_rank(question.column) for question in answers.questions])
    by_name = list(filter(_is_rank, frame["criterion"].cat.categories))
    if not by_name and not by_column.any():
        return
    ranks = frame["criterion"].isin(by_name) | by_column[frame["question"]]
    ranks &= answers.from_elsewhere() & ~frame["paired"] & ~frame["criterion"].isin(directed)
    if ranks.any():
        name = frame["criterion"][ranks].iloc[0]
        raise InputError(
            f"{answers.place(ranks)}: these look like ranks, where 1 may be the best or the worst. "
            f"Give --lower-is-better {name!r} if it is the best, or --higher-is-better {name!r}."
        )
