"""Files with no column of prompts, because every rater judged the same few outputs."""

import pandas as pd

from analysis.importers.roles import Finder, Origin
from analysis.importers.usual_names import is_circumstance
from evalsuite.core.tables import Table

ONE_PROMPT = Origin(fixed=("the only prompt",))
ASSUMED = (
    "No column of prompts was recognised and each rater scored each system once, so all scores "
    "are taken to be for one prompt. If they are not, name the column with --prompt."
)


def has_one_prompt(finder: Finder, *, system: Origin, rater: Origin, criterion: Origin) -> bool:
    """Whether each rater scores each system once, and no spare column could be the prompt."""
    table = finder.table
    keys = list(dict.fromkeys((system + rater + criterion).columns))
    if not keys or pd.DataFrame({key: table.distinct(key)[0] for key in keys}).duplicated().any():
        return False
    spare = set(table.columns) - finder.claimed - set(keys)
    return not any(_may_be_prompt(table, column, system) for column in spare)


def _may_be_prompt(table: Table, column: str, system: Origin) -> bool:
    codes, texts = table.distinct(column)
    numbers_the_rows = table.is_id(column) and len(texts) == len(table) and bool(system.columns)
    if len(texts) == 1 or "" in texts or numbers_the_rows or is_circumstance(column):
        return False
    if not system.columns:
        return True
    by_system = pd.Series(codes).groupby([table.distinct(name)[0] for name in system.columns])
    if by_system.nunique().max() > 1:
        return True
    # With one value for each system it is a feature or the output, unless systems share a name.
    return len(texts) < by_system.ngroups and not table.measures(
        besides=set(table.columns) - {column}
    )
