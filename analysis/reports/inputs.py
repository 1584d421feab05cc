"""Gather what `analyze` is given, on the command line or in Python, into ratings."""

from collections.abc import Sequence
from pathlib import Path

from analysis.importers import ReadOptions, read_ratings
from analysis.planning.model_ratings import read_model_ratings, with_model_ratings
from analysis.ratings import Ratings
from analysis.reports.bundle import read_bundle
from analysis.reports.material import with_attributes
from analysis.reports.settings import ReportSettings
from evalsuite.core.errors import InputError
from evalsuite.core.tables import TableSource


def read_inputs(
    sources: Sequence[TableSource],
    options: ReadOptions,
    *,
    features: TableSource | None = None,
    attributes: Sequence[TableSource] = (),
    model_ratings: TableSource | None = None,
) -> tuple[Ratings, ReportSettings]:
    """The ratings, and the settings to start from: a bundle's own, or else the defaults."""
    paths = [Path(source) for source in sources if isinstance(source, str | Path)]
    if bundles := [path for path in paths if path.suffix.lower() == ".zip"]:
        if len(sources) > 1 or options != ReadOptions():
            raise InputError(
                f"{bundles[0]} is read as a bundle, which takes no other ratings and no reading "
                "options. Give it alone, or unpack it and give its files."
            )
        ratings, settings = read_bundle(bundles[0])
    else:
        ratings, settings = read_ratings(sources, options), ReportSettings()
    if features is not None:
        from analysis.surrogates.feature_files import with_feature_table

        ratings = with_feature_table(ratings, features, options)
    for table in attributes:
        ratings = with_attributes(ratings, table)
    if model_ratings is not None:
        ratings = with_model_ratings(ratings, read_model_ratings([model_ratings], options))
    return ratings, settings
