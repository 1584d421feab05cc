"""Which numbers describe an output: columns that came with it, or measures of its text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.ratings import Ratings
from analysis.stats.arrays import Floats
from analysis.surrogates.text import TEXT_FEATURES, is_wording, text_features
from evalsuite.core.errors import InputError, listing, suggestion

KEYS = ["prompt", "system"]
INTERCEPT = "intercept"
SQUARED = "^2"
#: Time and memory grow with the square of this, for every rater.
MAX_TERMS = 100
#: Sums of fourth powers stay finite below this.
_LARGEST = 1e60


@dataclass(frozen=True)
class FeatureTable:
    """One row per output: `prompt`, `system` and the features."""

    frame: pd.DataFrame
    names: tuple[str, ...]
    #: Those of `names` that were measured here, from the text.
    from_text: tuple[str, ...]


def choose_features(ratings: Ratings, wanted: Sequence[str]) -> FeatureTable:
    outputs = ratings.outputs if ratings.outputs is not None else pd.DataFrame(columns=KEYS)
    columns = [str(name) for name in outputs.select_dtypes(["number", "bool"]) if name not in KEYS]
    texts = _texts(outputs, ratings.prompts)
    built_in = [*text_features(texts.head(0))] if "text" in texts else []
    names = tuple(dict.fromkeys(wanted or columns or built_in))
    if not names:
        raise InputError(
            f"{ratings.source.title}: there is nothing to predict scores from. Give a features "
            "file (system, prompt and a numeric column per feature), or the outputs' text in a "
            "column named text."
        )
    for name in names:
        if name not in columns and name not in built_in:
            why = _why_absent(name, ratings, known=[*columns, *built_in])
            raise InputError(f"{ratings.source.title}: there is no feature {name!r}. {why}")

    from_text = [name for name in names if name not in columns]
    frame = outputs[[*KEYS, *(name for name in names if name in columns)]]
    if from_text:
        frame = pd.concat([frame, text_features(texts)[from_text]], axis=1)
    return FeatureTable(frame, names, tuple(from_text))


def _why_absent(name: str, ratings: Ratings, *, known: Sequence[str]) -> str:
    if (ratings.scores["criterion"] == name).any():
        return "That column was read as scores. Name the real score columns with --score."
    if name in TEXT_FEATURES:
        return "It is measured from the text of outputs and prompts, which is not here."
    rule = "A feature is a column of numbers with one value for each system and prompt."
    return f"{rule} {suggestion(name, known)}" if known else rule


def _texts(outputs: pd.DataFrame, prompts: pd.DataFrame | None) -> pd.DataFrame:
    """The outputs' `text`, and `prompt` as text in place of an id, as far as they are known."""
    texts = outputs.filter(["text"])
    if "text" not in texts:
        return texts
    if prompts is not None and "text" in prompts:
        wording = dict(zip(prompts["prompt"].tolist(), prompts["text"].tolist(), strict=True))
    else:
        wording = {key: key for key in outputs["prompt"].unique()}
    if not any(is_wording(text, key=key) for key, text in wording.items()):
        return texts
    return texts.assign(prompt=outputs["prompt"].map(wording))


def term_names(features: Sequence[str], *, quadratic: bool) -> tuple[str, ...]:
    terms = (*features, *(name + SQUARED for name in features if quadratic))
    if reserved := [name for name in features if name == INTERCEPT or name.endswith(SQUARED)]:
        raise InputError(
            f"Rename the feature {listing(reserved)}: in a surrogate, {INTERCEPT!r} is the "
            f"constant and a name that ends in {SQUARED!r} is a square."
        )
    if len(terms) > MAX_TERMS:
        raise InputError(
            f"A surrogate takes at most {MAX_TERMS} terms, and this one would have {len(terms)}. "
            "Name the features to use."
        )
    return terms


def feature_of(term: str) -> str:
    return term.removesuffix(SQUARED)


def term_values(frame: pd.DataFrame, terms: Sequence[str]) -> Floats:
    """The terms' values (term, row), with NaN for any that is missing or infinite."""
    values = np.empty((len(terms), len(frame)))
    for row, term in zip(values, terms, strict=True):
        name = feature_of(term)
        try:
            row[:] = frame[name].to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"The feature {name!r} must hold numbers: {error}.") from None
        if not -_LARGEST <= row.min(initial=0) <= row.max(initial=0) <= _LARGEST:
            row[np.isinf(row)] = np.nan
            if (np.abs(row) > _LARGEST).any():
                raise InputError(f"The feature {name!r} exceeds {_LARGEST:g}. Use its logarithm.")
        if term != name:
            row *= row
    return values


def complete_features(
    frame: pd.DataFrame, names: Sequence[str], *, from_text: Collection[str]
) -> pd.DataFrame:
    """The named features of new outputs, measuring from their text those that the fit did.

    A column of the same name is used only where there is no text, because it may be defined
    another way.
    """
    if "text" in frame and (wanted := [name for name in names if name in from_text]):
        measured = text_features(frame).filter(wanted)
        frame = frame.assign(**{str(name): column for name, column in measured.items()})
    if missing := [name for name in names if name not in frame]:
        fix = (
            "Add the columns prompt and text."
            if all(name in from_text for name in missing)
            else "Add a numeric column for each, measured as it was for the rated outputs."
        )
        raise InputError(f"The surrogate needs {listing(missing)} for every output. {fix}")
    return frame[[*names]]
