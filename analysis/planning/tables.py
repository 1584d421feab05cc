"""From tidy ratings to the arrays that the statistics take. Rows keep their order of arrival."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.stats.arrays import Codes, groups
from analysis.stats.bradley_terry import Games
from analysis.stats.compare import Sample


def valid_rows(table: pd.DataFrame, criterion: str) -> pd.DataFrame:
    keep = table["criterion"] == criterion
    if "excluded" in table:
        keep &= ~table["excluded"].astype(bool)
    return table[keep]


def coded(names: "pd.Series[str]", known: Sequence[str] | None = None) -> Codes:
    """Each name's index in `known` or, without that, in the order of first appearance."""
    codes, found = pd.factorize(names)
    if known is not None:
        return pd.Index(known).get_indexer(pd.Index(found.astype(str)))[codes]
    return codes.astype(np.intp)


def scores_by_system(
    rows: pd.DataFrame, prompts: Sequence[str] | None = None
) -> dict[tuple[str, ...], Sample]:
    whole = Sample(rows["score"].to_numpy(float), coded(rows["prompt"], prompts), _raters(rows))
    systems = names_in(rows["system"])
    return {
        (systems[k],): whole.where(own) for k, own in groups(coded(rows["system"], systems)).items()
    }


def choices_by_pair(
    rows: pd.DataFrame, prompts: Sequence[str] | None = None
) -> dict[tuple[str, ...], Sample]:
    """A pair's systems are sorted, and its `score` is the preference for the first."""
    systems = names_in(rows["left"], rows["right"])
    left, right = coded(rows["left"], systems), coded(rows["right"], systems)
    preference = rows["preference"].to_numpy(float) * np.sign(right - left)
    whole = Sample(preference, coded(rows["prompt"], prompts), _raters(rows))
    pair = np.minimum(left, right) * len(systems) + np.maximum(left, right)
    return {
        (systems[k // len(systems)], systems[k % len(systems)]): whole.where(own)
        for k, own in groups(pair).items()
    }


def games_of(rows: pd.DataFrame, systems: Sequence[str]) -> Games:
    points = (rows["preference"].to_numpy(float) + 1) / 2
    sides = coded(rows["left"], systems), coded(rows["right"], systems)
    return Games(*sides, points, coded(rows["prompt"]), _raters(rows))


def names_in(*columns: "pd.Series[str]") -> list[str]:
    return sorted({str(name) for column in columns for name in column.unique()})


def _raters(rows: pd.DataFrame) -> Codes | None:
    return coded(rows["rater"]) if "rater" in rows else None
