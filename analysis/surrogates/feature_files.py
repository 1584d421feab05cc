"""Give ratings the features in a separate table."""

from dataclasses import replace

import pandas as pd

from analysis.importers import ReadOptions, read_features
from analysis.ratings import Ratings
from analysis.surrogates.features import KEYS
from evalsuite.core.tables import TableSource
from evalsuite.core.tables.columns import tidy


def with_feature_table(
    ratings: Ratings, source: TableSource, options: ReadOptions | None = None
) -> Ratings:
    """The ratings with this table's numbers in place of any that their outputs had."""
    features = read_features(source, options, ratings)
    notes = (*ratings.source.notes, *features.attrs["notes"])
    if ratings.prompts is not None:
        features["prompt"] = _prompt_keys(features["prompt"], ratings.prompts)
    if ratings.outputs is not None and "text" in ratings.outputs:
        # The rated text may have been cut short, so it is the one to measure.
        rated = ratings.outputs[[*KEYS, "text"]].astype(dict.fromkeys(KEYS, "str"))
        features = features.drop(columns="text", errors="ignore").merge(rated, "left", KEYS)
    return replace(ratings, outputs=features, source=replace(ratings.source, notes=notes))


def _prompt_keys(names: "pd.Series[str]", prompts: pd.DataFrame) -> "pd.Series[str]":
    """A features file may call a prompt by its id or by its text, spaced in any way."""
    keys: dict[str, str] = {}
    for column in prompts.filter(["text", "prompt"]):
        spelled = prompts[column].astype("str").fillna("").map(_plain)
        keys |= dict(zip(spelled, prompts["prompt"], strict=True))
    return names.map({name: keys.get(_plain(name), name) for name in names.unique()})


def _plain(text: str) -> str:
    return " ".join(tidy(text).split())
