"""Match the ids in a table of features or attributes to those of the ratings."""

import re
from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from evalsuite.core.tables.spellings import loose

_WHOLE_NUMBER = re.compile(r"0*([0-9]{1,18})(\.0+)?")


def as_rated(column: "pd.Series[str]", rated: Mapping[str, str]) -> "pd.Series[str]":
    """Spell names as the ratings do, where only letter case, spacing or padding with 0 differs.

    A spreadsheet turns 01 to 09 into 1 to 9 and leaves 10 alone, which would otherwise cost
    some prompts their rows. `rated` maps each known spelling to the ratings' own.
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
