"""Give ratings the features in a separate table."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from analysis.importers import ReadOptions, read_features
from analysis.ratings import Ratings
from analysis.surrogates.features import KEYS
from evalsuite.core.tables import TableSource
from evalsuite.core.tables.spellings import loose

_WHOLE_NUMBER = re.compile(r"0*([0-9]{1,18})(\.0+)?")


def with_feature_table(
    ratings: Ratings, source: TableSource, options: ReadOptions | None = None
) -> Ratings:
    """The ratings with this table's numbers in place of any that their outputs had."""
    features = read_features(source, options, ratings)
    notes = (*ratings.source.notes, *features.attrs["notes"])
    for key in KEYS:
        names = {name: name for name in ratings.scores[key].unique()}
        if key == "prompt" and ratings.prompts is not None and "text" in ratings.prompts:
            prompts = ratings.prompts.dropna(subset="text")
            names = dict(zip(prompts["text"], prompts["prompt"], strict=True)) | names
        features[key] = _as_rated(features[key], names)
    if ratings.outputs is not None and "text" in ratings.outputs:
        # The rated text may have been cut short, so it is the one to measure.
        rated = ratings.outputs[[*KEYS, "text"]].astype(dict.fromkeys(KEYS, "str"))
        features = features.drop(columns="text", errors="ignore").merge(rated, "left", KEYS)
    return replace(ratings, outputs=features, source=replace(ratings.source, notes=notes))


def _as_rated(column: "pd.Series[str]", rated: Mapping[str, str]) -> "pd.Series[str]":
    """Spell names as the ratings do, where only letter case, spacing or padding with 0 differs.

    A spreadsheet turns 01 to 09 into 1 to 9 and leaves 10 alone, which would otherwise cost
    some prompts their features. `rated` maps each known spelling to the ratings' own.
    """
    used = set(column.unique())
    found = {rated[name] for name in used if name in rated}
    lacking: defaultdict[str, set[str]] = defaultdict(set)
    for spelling, name in rated.items():
        if name not in found:
            lacking[_plain(spelling)].add(name)
    names = {name: rated.get(name, name) for name in used}
    for name in used - rated.keys():
        if len(meant := lacking.get(_plain(name), set())) == 1:
            [names[name]] = meant
    return column.map(names)


def _plain(name: str) -> str:
    whole = _WHOLE_NUMBER.fullmatch(name)
    return whole[1] if whole else loose(name)
