"""What a report uses of the outputs, prompts and raters: features, and attributes to group by."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.rated_names import as_rated
from analysis.ratings import Ratings
from analysis.reports.answers import Answers
from analysis.stats.arrays import Codes, Floats
from evalsuite.core.errors import InputError, listing, suggestion
from evalsuite.core.tables import TableSource, fold, read_table
from evalsuite.core.words import count_words

LENGTH = "words"
#: The most values that an attribute may have: if it is used unasked, and if it is asked for.
MAX_USUAL_VALUES, MAX_VALUES = 8, 50
#: A background question is used unasked only if each of its answers comes from this many raters.
MIN_RATERS_ALIKE = 3
_LENGTH_NAMES = (LENGTH, "n_words", "word_count", "length", "text_length", "n_tokens", "tokens")
_KEYS = ["prompt", "system"]


@dataclass(frozen=True)
class Attribute:
    name: str
    #: "prompt" or "rater": the column of the answers by which `values` is indexed.
    of: str
    values: "pd.Series[str]"

    def at(self, answers: Answers) -> tuple[Codes, list[str]]:
        """A code for each answer, -1 where the value is unknown, and the values in order."""
        own = answers.prompt if self.of == "prompt" else answers.rater
        if own is None:
            return np.full(len(answers.value), -1), []
        names = answers.prompt_names if self.of == "prompt" else answers.rater_names
        codes, values = pd.factorize(self.values.reindex(names), sort=True)
        return codes[own], values.tolist()


@dataclass(frozen=True)
class Material:
    #: Numeric columns, indexed by prompt and system.
    features: pd.DataFrame
    attributes: list[Attribute]

    @property
    def length(self) -> str | None:
        """The feature that measures an output's length."""
        known = {str(name).lower(): str(name) for name in self.features.columns}
        return next((known[name] for name in _LENGTH_NAMES if name in known), None)

    def features_of(self, answers: Answers, system: Codes) -> dict[str, Floats]:
        """Each feature of one output of each item. `system` gives that output, by answer."""
        if self.features.empty:
            return {}
        found = self.features.reindex(answers.item_index(system))
        return {str(name): column.to_numpy(np.float64) for name, column in found.items()}


def gather_material(ratings: Ratings, by: tuple[str, ...]) -> Material:
    offered = _attributes(ratings.prompts, "prompt") | _attributes(ratings.raters, "rater")
    chosen = [_asked_for(name, offered, ratings) for name in by] or [
        each
        for each in offered.values()
        if _is_usual(each.values) and not _singles_out(each, ratings)
    ]
    return Material(_features(ratings.outputs), chosen)


def _features(outputs: pd.DataFrame | None) -> pd.DataFrame:
    if outputs is None or outputs.empty:
        return pd.DataFrame()
    indexed = outputs.astype(dict.fromkeys(_KEYS, "str")).drop_duplicates(_KEYS).set_index(_KEYS)
    features = indexed.select_dtypes("number").astype(float)
    if "text" in indexed and LENGTH not in features:
        texts = indexed["text"].fillna("").tolist()
        features[LENGTH] = [count_words(text) if text else np.nan for text in texts]
    return features.where(np.isfinite(features)).dropna(axis="columns", how="all")


def _attributes(table: pd.DataFrame | None, key: str) -> dict[str, Attribute]:
    if table is None or table.empty:
        return {}
    indexed = table.astype({key: "str"}).drop_duplicates(key).set_index(key)
    columns = indexed.drop(columns="text", errors="ignore")
    known = {str(name): column.dropna().astype("str") for name, column in columns.items()}
    return {name: Attribute(name, key, values[values != ""]) for name, values in known.items()}


def _is_usual(values: "pd.Series[str]") -> bool:
    """Few values, each shared on average, which rules out ids and free text."""
    return 2 <= values.nunique() <= min(MAX_USUAL_VALUES, len(values) // 2)


def _singles_out(attribute: Attribute, ratings: Ratings) -> bool:
    """Reports and bundles get published, and a rare background answer can identify a person."""
    if attribute.of != "rater":
        return False
    given = attribute.values[attribute.values.index.isin(_ids(ratings, "rater"))]
    return bool((given.value_counts() < MIN_RATERS_ALIKE).any())


def _ids(ratings: Ratings, key: str) -> list[str]:
    """The prompts or raters that have answers, in order of appearance."""
    tables = [table for table in (ratings.scores, ratings.choices) if key in table]
    return list({str(name): None for table in tables for name in table[key].unique()})


def _asked_for(name: str, offered: dict[str, Attribute], ratings: Ratings) -> Attribute:
    if known := [key for key in offered if fold(key) == fold(name)]:
        attribute = offered[name if name in known else known[0]]
    elif name == "prompt":
        prompts = _ids(ratings, "prompt")
        attribute = Attribute(name, "prompt", pd.Series(prompts, index=prompts))
    else:
        hint = suggestion(name, [*offered, "prompt"])
        raise InputError(f"There is no prompt attribute or background answer {name!r}. {hint}")
    if (count := attribute.values.nunique()) > MAX_VALUES:
        raise InputError(
            f"{name!r} has {count:,} values, and a breakdown takes at most {MAX_VALUES}. "
            "Group them in a column with fewer values."
        )
    return attribute


def with_attributes(ratings: Ratings, file: TableSource) -> Ratings:
    """Add the columns of a table that has a row for each `prompt`, or for each `rater`."""
    table = read_table(file)
    key = "rater" if table.get("rater") else "prompt"
    column = table.column(key, given_as="the first column of a table of attributes")
    rated = {name: name for name in _ids(ratings, key)}
    ids = as_rated(table.filled(column, role=key), rated)
    if (again := ids.duplicated()).any():
        raise InputError(
            f"{table.place(table.first_row(again), column)}: this {key} has a row already. "
            f"Give one row for each {key}."
        )
    matched = int(ids.isin(rated).sum())
    if not matched:
        raise InputError(
            f"{table.place(column=column)}: none of these {key}s ({listing(ids, limit=3)}) is in "
            "the ratings. Use the same ids in both."
        )
    if matched < len(rated):
        note = (
            f"{table.name} has rows for only {matched:,} of the {len(rated):,} {key}s. The others "
            "are left out of its breakdowns."
        )
        source = replace(ratings.source, notes=(*ratings.source.notes, note))
        ratings = replace(ratings, source=source)
    added = pd.DataFrame({key: ids} | {c: table.names(c) for c in table.columns if c != column})
    known = ratings.prompts if key == "prompt" else ratings.raters
    if known is not None:
        kept = known.drop(columns=[c for c in added.columns if c != key], errors="ignore")
        added = kept.astype({key: "str"}).merge(added, "outer", on=key)
    return replace(ratings, prompts=added) if key == "prompt" else replace(ratings, raters=added)
