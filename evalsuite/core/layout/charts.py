"""Plotly figures as data for static/core/charts.js to draw, with users' text kept as text."""

import gzip
import math
from collections.abc import Mapping
from functools import cache
from html import escape
from importlib.metadata import distribution
from pathlib import Path

# Plotly reads every string as a kind of HTML. These alone are ours to write markup in.
_MARKUP_KEYS = ("hovertemplate", "texttemplate")


def inert(value: object) -> object:
    """A figure as plain JSON values, in which no label can become markup or a link."""
    if isinstance(value, str):
        return escape(value, quote=False)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: part if key in _MARKUP_KEYS else inert(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [inert(part) for part in value]
    if hasattr(value, "tolist"):
        return inert(value.tolist())
    return value


@cache
def plotly_version() -> str:
    return distribution("plotly").version


def plotly_source() -> str:
    """The script that the Plotly package ships, found without importing the package."""
    script = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return Path(str(script)).read_text(encoding="utf-8")


@cache
def plotly_gzipped() -> bytes:
    return gzip.compress(plotly_source().encode(), compresslevel=4)
