"""Score a file of outputs that nobody has rated."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from analysis.surrogates.surrogate import Surrogate
from evalsuite.core.errors import InputError
from surveys.outputs_file import Outputs

_BATCH = 5_000


@dataclass(frozen=True)
class Scored:
    """Every part has the index of `outputs.frame`. Scores are NaN where a feature is missing."""

    outputs: Outputs
    features: pd.DataFrame
    #: A column per criterion.
    predicted: pd.DataFrame
    standard_errors: pd.DataFrame
    #: The criteria together.
    overall: "pd.Series[float]"
    #: Whether a feature lies beyond the range that raters saw.
    extrapolated: "pd.Series[bool]"

    def table(self) -> pd.DataFrame:
        """The outputs with their scores, for a file."""
        return pd.concat(
            [
                self.outputs.frame[["prompt_id", "prompt", "system", "text"]],
                self.overall.rename("predicted"),
                self.predicted.add_prefix("predicted_"),
                self.standard_errors.dropna(axis="columns", how="all").add_prefix("se_"),
                self.extrapolated.rename("extrapolated"),
            ],
            axis=1,
        )


def score_outputs(
    outputs: Outputs,
    surrogate: Surrogate,
    *,
    name: str = "The candidates",
    on_progress: Callable[[int, int], None] | None = None,
) -> Scored:
    # A file with no prompts has blank ones, which must not pass for an overlap of zero.
    texts = outputs.frame[["text", "prompt"] if "prompt" in outputs.columns else ["text"]]
    frame = outputs.features.assign(**{str(name): column for name, column in texts.items()})
    batches = []
    for start in range(0, len(frame), _BATCH):
        try:
            batches.append(surrogate.measure(frame.iloc[start : start + _BATCH]))
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        if on_progress:
            on_progress(min(start + _BATCH, len(frame)), len(frame))
    features = pd.concat(batches)
    predicted = surrogate.predict(features)
    overall = surrogate.overall(predicted)
    if overall.isna().all():
        raise InputError(f"{name}: every output has a blank feature. Fill them in.")
    errors, beyond = surrogate.uncertainty(features), surrogate.extrapolates(features)
    return Scored(outputs, features, predicted, errors, overall, beyond)
