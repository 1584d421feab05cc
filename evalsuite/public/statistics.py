"""Single statistics on a data frame with one row for each answer. Arguments name its columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from analysis.stats import agreement
from analysis.stats.agreement import Alpha, Level
from analysis.stats.arrays import Codes, Floats, crossed, ratio, totals
from analysis.stats.bradley_terry import Games, Uncertainty, fit_strengths
from analysis.stats.compare import sampled_raters
from analysis.stats.dawid_skene import fit_dawid_skene
from evalsuite.core.errors import InputError, listing, suggestion

__all__ = ["Aggregation", "Alpha", "bradley_terry", "dawid_skene", "krippendorff_alpha"]

MAX_SYSTEMS, MAX_LABELS = 2000, 50
_POINTS = {"left": 1.0, "tie": 0.5, "right": 0.0}


@dataclass(frozen=True)
class Aggregation:
    #: By item: the most probable label, and the probability of each.
    labels: pd.Series
    probabilities: pd.DataFrame
    #: By rater: the expected share of their answers that are right.
    accuracy: pd.Series
    iterations: int


def krippendorff_alpha(
    ratings: pd.DataFrame,
    *,
    item: str | Sequence[str] = ("prompt", "system"),
    score: str = "score",
    level: Level = "ordinal",
    prompt: str | None = None,
    rater: str | None = None,
    confidence: float = 0.95,
) -> Alpha:
    """Agreement, with an interval. Rows without a score are skipped.

    Args:
        item: The column or columns that say what was rated.
        level: `nominal`, `ordinal` or `interval`. Nominal scores may be words.
        prompt: Widens the interval for items that were sampled together.
        rater: Widens it for the choice of raters, if there are five or more.
    """
    _check_confidence(confidence)
    if level not in get_args(Level):
        raise InputError(f"level cannot be {level!r}. {suggestion(str(level), get_args(Level))}")
    if (missing := _column(ratings, score).isna()).any():
        ratings = ratings[~missing]
    if level == "nominal":
        values = _coded(ratings, score)[0].astype(np.float64)
    else:
        values = _numbers(ratings, score)
    return agreement.krippendorff_alpha(
        values,
        _items(ratings, item),
        level,
        prompt=None if prompt is None else _coded(ratings, prompt)[0],
        rater=None if rater is None else sampled_raters(_coded(ratings, rater)[0]),
        confidence=confidence,
    )


def bradley_terry(
    choices: pd.DataFrame,
    *,
    left: str = "left",
    right: str = "right",
    winner: str = "winner",
    prompt: str | None = None,
    rater: str | None = None,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """By system, best first: `strength`, and `log_strength` with its `low` and `high`.

    Args:
        winner: Holds `left`, `right` or `tie`. A tie is half a win each.
        prompt: Widens the intervals for votes on the same prompt. Without it, votes are taken
            to be independent.
        rater: Widens them for raters' differing tastes, if there are five or more.
    """
    _check_confidence(confidence)
    (first, lefts), (second, rights) = _coded(choices, left), _coded(choices, right)
    systems = lefts.append(rights).unique()
    if len(systems) > MAX_SYSTEMS:
        raise InputError(f"There are {len(systems):,} systems, and the limit is {MAX_SYSTEMS:,}.")
    second = systems.get_indexer(rights)[second]
    if (same := first == second).any():
        row = choices.index[same.argmax()]
        raise InputError(f"Row {row} compares a system with itself. Drop such rows.")
    outcome, spellings = _coded(choices, winner)
    if unknown := [word for word in spellings if word not in _POINTS]:
        raise InputError(f"The column {winner!r} has {listing(unknown)}. Use left, right or tie.")
    games = Games(
        first,
        second,
        np.array([_POINTS[word] for word in spellings])[outcome],
        np.arange(len(first)) if prompt is None else _coded(choices, prompt)[0],
        None if rater is None else sampled_raters(_coded(choices, rater)[0]),
    )
    fit = fit_strengths(games.wins(len(systems)))
    if fit.obstacle:
        cause = "never lost to" if fit.obstacle == "unbeaten" else "never met"
        apart = systems[fit.unbeaten if fit.obstacle == "unbeaten" else fit.group == 0]
        raise InputError(
            f"The strengths have no finite estimate, because {listing(apart)} {cause} the rest. "
            "`evalsuite.analyze` reports what such data can show."
        )
    uncertainty = Uncertainty(games, fit.log)
    ends = [uncertainty.estimate(system).interval(confidence) for system in range(len(systems))]
    table = pd.DataFrame(ends, systems.rename("system"), ["low", "high"], dtype=float)
    table.insert(0, "log_strength", fit.log)
    table.insert(0, "strength", fit.shares)
    return table.sort_values("strength", ascending=False)


def dawid_skene(
    answers: pd.DataFrame, *, item: str = "item", rater: str = "rater", label: str = "label"
) -> Aggregation:
    """Infer each item's true label, trusting each rater as far as they have earned."""
    (task, items), (worker, raters) = _coded(answers, item), _coded(answers, rater)
    given, labels = _coded(answers, label)
    if len(labels) > MAX_LABELS:
        raise InputError(
            f"The column {label!r} has {len(labels):,} labels, and the limit is {MAX_LABELS}."
        )
    fit = fit_dawid_skene(task, worker, given, labels=len(labels))
    right = fit.posterior.ravel()[task * len(labels) + given]
    return Aggregation(
        labels=pd.Series(labels.take(fit.posterior.argmax(axis=1)), items, name=label),
        probabilities=pd.DataFrame(fit.posterior, items, labels),
        accuracy=pd.Series(ratio(totals(worker, right), totals(worker)), raters, name="accuracy"),
        iterations=fit.iterations,
    )


def _check_confidence(confidence: float) -> None:
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, such as 0.95, not {confidence}.")


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise InputError("Give a data frame with one row for each answer, and at least one row.")
    if name not in frame:
        hint = suggestion(str(name), map(str, frame.columns))
        raise InputError(f"The data frame has no column {name!r}. {hint}")
    if not isinstance(column := frame[name], pd.Series):
        raise InputError(f"The data frame has several columns called {name!r}. Rename one.")
    return column


def _coded(frame: pd.DataFrame, name: str) -> tuple[Codes, pd.Index]:
    codes, values = pd.factorize(_column(frame, name))
    if codes.min() < 0:
        row = frame.index[int(codes.argmin())]
        raise InputError(f"Row {row} has nothing in the column {name!r}. Fill it in, or drop it.")
    return codes, pd.Index(values, name=name)


def _items(frame: pd.DataFrame, names: str | Sequence[str]) -> Codes:
    first, *others = [names] if isinstance(names, str) else names
    codes = _coded(frame, first)[0]
    for name in others:
        codes = crossed(codes, _coded(frame, name)[0])
    return codes


def _numbers(frame: pd.DataFrame, name: str) -> Floats:
    column = _column(frame, name)
    values: Floats = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if not (finite := np.isfinite(values)).all():
        at = int(finite.argmin())
        raise InputError(
            f"Row {frame.index[at]} has {column.iloc[at]!r} in the column {name!r}, which is not "
            "a number. Correct it, or give level='nominal' for labels."
        )
    return values
