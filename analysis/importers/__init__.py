"""Ratings and features from the files that researchers have. Nothing here touches the database."""

from analysis.importers.features import read_features
from analysis.importers.reading import read_ratings
from analysis.importers.tidy import tidy_frame
from evalsuite.core.read_options import ReadOptions

__all__ = ["ReadOptions", "read_features", "read_ratings", "tidy_frame"]
