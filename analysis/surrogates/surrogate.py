"""A fitted or hand-written surrogate: what it predicts, and whether it should be trusted."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from analysis.surrogates.features import complete_features
from analysis.surrogates.results import CriterionFit
from analysis.surrogates.settings import METHOD_NAMES, MethodChoice
from analysis.surrogates.text import TEXT_FEATURES
from evalsuite.core.errors import InputError, listing, suggestion
from evalsuite.core.text_files import write_file
from evalsuite.core.words import truncate


class LosesToMean(InputError):
    """A job was asked to act on a fit that predicts worse than the plain mean."""


@dataclass(frozen=True)
class Reference:
    system: str
    normalise: Literal["divide", "subtract"]


@dataclass(frozen=True)
class Origin:
    """The judgments, settings and version that made a surrogate."""

    title: str
    ratings: int
    digest: str
    simulated: bool
    interim: bool
    settings: dict[str, Any]
    version: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Surrogate:
    """A model of raters' taste: for each criterion, a score as a function of features."""

    criteria: dict[str, CriterionFit]
    #: Criteria that could not be fitted, and why.
    unfitted: dict[str, str] = field(default_factory=dict)
    #: The features to measure from an output's text. None in a hand-written surrogate, where a
    #: built-in name is measured unless there is a column of that name.
    text_features: tuple[str, ...] | None = None
    #: Raters saw only this many words of each text, so no more are measured.
    truncate_words: int | None = None
    reference: Reference | None = None
    origin: Origin | None = None

    @property
    def features(self) -> list[str]:
        return list(dict.fromkeys(name for fit in self.criteria.values() for name in fit.features))

    @property
    def losing(self) -> list[str]:
        """The criteria on which the plain mean predicts held-out ratings at least as well."""
        return [name for name, fit in self.criteria.items() if fit.verdict == "loses"]

    @property
    def divides(self) -> bool:
        """Whether each rater's scores were rescaled by their score for the reference."""
        return self.reference is not None and self.reference.normalise == "divide"

    @property
    def coefficients(self) -> pd.DataFrame:
        """A row per criterion and a column per coefficient."""
        rows = {name: fit.coefficients for name, fit in self.criteria.items()}
        return pd.DataFrame.from_dict(rows, orient="index").fillna(0.0)

    def only(self, criteria: Sequence[str]) -> "Surrogate":
        """The same surrogate for these criteria, or for all if none is named."""
        for name in criteria:
            if name not in self.criteria:
                why = self.unfitted.get(name) or suggestion(name, self.criteria)
                raise InputError(f"The surrogate does not predict {name!r}. {why}")
        kept = {name: self.criteria[name] for name in criteria}
        return replace(self, criteria=kept, unfitted={}) if kept else self

    def using(self, method: MethodChoice | None) -> "Surrogate":
        """The same surrogate predicting by another method, with no refit. None changes nothing."""
        if method is None:
            return self
        return replace(self, criteria={n: fit.using(method) for n, fit in self.criteria.items()})

    def require_skill(self, *, force: bool = False) -> None:
        """Raise `LosesToMean`, offering the best fit that wins, if a job should not run on this.

        A hand-written surrogate has no held-out error, and passes.
        """
        if force or not self.losing:
            return
        winners = {name: self.criteria[name].winner for name in self.losing}
        offers = []
        if won := [f"the {METHOD_NAMES[m]} on {name!r}" for name, m in winners.items() if m]:
            offers.append(f"Choose the method 'best', which does better: {', '.join(won)}.")
        if hopeless := [name for name, method in winners.items() if method is None]:
            others = [name for name in self.criteria if name not in hopeless]
            fix = f"use only {listing(others)}" if others else "try other features"
            offers.append(f"No fit beats the mean on {listing(hopeless)}: {fix}, or rate more.")
        raise LosesToMean(
            f"On {listing(self.losing)} this surrogate predicts held-out ratings no better than "
            f"their plain mean. {' '.join(offers)} To run on it anyway, force the job."
        )

    def as_shown(self, text: str) -> str:
        """A text as the raters would have seen it."""
        return truncate(text, self.truncate_words)

    def measure(self, outputs: pd.DataFrame) -> pd.DataFrame:
        """The features of `outputs`: their columns, or measures of their `text` and `prompt`."""
        from_text = self.text_features
        if from_text is None:
            from_text = tuple(name for name in TEXT_FEATURES if name not in outputs)
        if from_text and self.truncate_words and "text" in outputs:
            outputs = outputs.assign(text=outputs["text"].map(self.as_shown, na_action="ignore"))
        return complete_features(outputs, self.features, from_text=from_text)

    def predict(self, features: pd.DataFrame) -> pd.DataFrame:
        """A column of predicted scores per criterion; NaN where a feature is missing.

        `features` has a column per feature. `text`, and `prompt` as text, stand for built-in ones.
        """
        measured = self.measure(features)
        scores = {name: fit.predict(measured) for name, fit in self.criteria.items()}
        return pd.DataFrame(scores, index=features.index)

    def uncertainty(self, features: pd.DataFrame) -> pd.DataFrame:
        """The standard error of each prediction: how far other prompts and raters would move it.

        It grows away from the rated outputs, and is NaN where nothing was held out.
        """
        measured = self.measure(features)
        errors = {name: fit.standard_error(measured) for name, fit in self.criteria.items()}
        return pd.DataFrame(errors, index=features.index)

    def extrapolates(self, features: pd.DataFrame) -> "pd.Series[bool]":
        """Whether each output has a feature beyond the range that raters saw."""
        measured = self.measure(features)
        beyond = np.zeros(len(features), dtype=bool)
        for fit in self.criteria.values():
            for name in fit.ranges.keys() & fit.features:
                low, high = fit.ranges[name]
                beyond |= ((measured[name] < low) | (measured[name] > high)).to_numpy()
        return pd.Series(beyond, index=features.index, dtype=bool)

    def overall(self, predicted: pd.DataFrame) -> "pd.Series[float]":
        """One score from `predict`'s columns: their mean, weighted so that no scale dominates."""
        held_out = [fit.held_out for fit in self.criteria.values()]
        spreads = np.array([found.errors["mean"].rmse for found in held_out if found])
        weights = 1 / spreads if len(spreads) == len(held_out) else np.ones(len(held_out))
        scores = predicted[[*self.criteria]].to_numpy() @ (weights / weights.sum())
        return pd.Series(scores, index=predicted.index)

    def to_dict(self) -> dict[str, Any]:
        from analysis.surrogates.document import to_document

        return to_document(self)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False)

    def save(self, path: Path | str) -> None:
        write_file(Path(path), f"{self.to_json()}\n".encode())

    def __repr__(self) -> str:
        from analysis.surrogates.display import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from analysis.surrogates.display import as_html

        return as_html(self)
