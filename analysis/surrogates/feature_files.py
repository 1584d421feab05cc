"""Give ratings the features in a separate table."""

from dataclasses import replace

from analysis.importers import ReadOptions, read_features
from analysis.rated_names import as_rated
from analysis.ratings import Ratings
from analysis.surrogates.features import KEYS
from evalsuite.core.tables import TableSource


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
        features[key] = as_rated(features[key], names)
    if ratings.outputs is not None and "text" in ratings.outputs:
        # The rated text may have been cut short, so it is the one to measure.
        rated = ratings.outputs[[*KEYS, "text"]].astype(dict.fromkeys(KEYS, "str"))
        features = features.drop(columns="text", errors="ignore").merge(rated, "left", KEYS)
    return replace(ratings, outputs=features, source=replace(ratings.source, notes=notes))
