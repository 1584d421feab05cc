"""Reports in a notebook or a script, with no database and no settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.importers import ReadOptions
from analysis.reports import Report, build_report
from analysis.reports.inputs import read_inputs

__all__ = ["Report", "analyze"]

_Table = pd.DataFrame | Path | str


def analyze(
    ratings: _Table | Sequence[_Table],
    *,
    alpha: float | None = None,
    margin: float | Mapping[str, float] | None = None,
    by: str | Sequence[str] = (),
    features: _Table | None = None,
    attributes: _Table | Sequence[_Table] = (),
    model_ratings: _Table | None = None,
    seed: int | None = None,
    **reading: Any,
) -> Report:
    """Compare the systems on each criterion, allowing for both prompts and raters.

    Args:
        ratings: A data frame, a file or a list of them; or a bundle.
        alpha: The chance of any false verdict within a criterion. By default 0.05.
        margin: The largest difference that does not matter, for the equivalence test: one number,
            or one for each criterion. For pairs, it is the win rate's distance from one half.
        by: Prompt attributes or raters' background answers to break the results down by.
        features: A table with `system`, `prompt` and a numeric column for each feature.
        attributes: Tables with a row for each `prompt`, or for each `rater`.
        model_ratings: Ratings by model judges, laid out like `ratings`.
        seed: Draws the sample on which the mixed model of a very large study is fitted.
        **reading: How to read `ratings` where the names are unusual: `rater="worker"`,
            `score=["fluency", "adequacy"]`. Each reading option of the command is here.
    """
    found, settings = read_inputs(
        _tables(ratings),
        ReadOptions(**reading),
        features=features,
        attributes=_tables(attributes),
        model_ratings=model_ratings,
    )
    settings = settings.changed(
        alpha=alpha,
        margin=None if isinstance(margin, Mapping) else margin,
        margins=margin if isinstance(margin, Mapping) else None,
        by=[by] if isinstance(by, str) else by,
        seed=seed,
    )
    return build_report(found, settings)


def _tables(given: _Table | Sequence[_Table]) -> Sequence[_Table]:
    return [given] if isinstance(given, _Table) else given
