"""The choices that shape a fit."""

from dataclasses import dataclass
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict

from evalsuite.core.documents import validate
from evalsuite.core.errors import InputError, suggestion

Method = Literal["fused", "equal", "pooled", "shrunk", "mean"]
MethodChoice = Literal["fused", "equal", "pooled", "shrunk", "best"]
Normalisation = Literal["divide", "subtract", "none"]
HoldOut = Literal["auto", "prompts", "outputs", "none"]

METHOD_NAMES: dict[Method, str] = {
    "fused": "R²-weighted fusion",
    "equal": "equal-weight fit",
    "pooled": "pooled fit",
    "shrunk": "shrunk fit",
    "mean": "plain mean",
}


@dataclass(frozen=True)
class FitSettings:
    """How to fit. The defaults are the method of Wang et al. (2018)."""

    #: Numeric columns or built-in text features. By default every numeric column of the
    #: outputs or, where they have none, the built-in features.
    features: tuple[str, ...] = ()
    #: The criteria to fit. By default all that have scores.
    criteria: tuple[str, ...] = ()
    #: The fit that predicts. `best` takes the lowest held-out error, criterion by criterion.
    #: By default `fused`, or `pooled` where the ratings have no rater ids.
    method: MethodChoice | None = None
    #: The ratings a rater needs. By default 10, and at least twice the number of coefficients.
    min_ratings: int | None = None
    #: Add each feature's square, so that a middling value can be the best.
    quadratic: bool = False
    #: Model only these raters' taste. The shrunk fit still borrows from everyone.
    raters: tuple[str, ...] = ()
    #: Model only this group of like-minded raters. The largest is 1.
    group: int | None = None
    #: The system whose output anchors each rater's scale. By default the study's, if it has one.
    reference: str | None = None
    #: By default `divide`, or `subtract` on a scale with negative scores.
    normalise: Normalisation | None = None
    #: What to leave out. `auto` takes prompts, or outputs where there is only one prompt.
    hold_out: HoldOut = "auto"
    #: Deals prompts and raters into folds, where there are too many to leave out one by one.
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value, kind in (
            ("method", self.method, MethodChoice),
            ("normalise", self.normalise, Normalisation),
            ("hold_out", self.hold_out, HoldOut),
        ):
            if value is not None and value not in get_args(kind):
                raise InputError(f"{name} cannot be {value!r}. {suggestion(value, get_args(kind))}")
        for name, number, least in (
            ("min_ratings", self.min_ratings, 1),
            ("group", self.group, 1),
            ("seed", self.seed, 0),
        ):
            if number is not None and number < least:
                raise InputError(f"{name} must be {least} or more, not {number}.")
        if self.method == "best" and self.hold_out == "none":
            raise InputError("The best fit is chosen by held-out error, so hold something out.")

    def ratings_needed(self, coefficients: int) -> int:
        return self.min_ratings or max(10, 2 * coefficients)


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")

    settings: FitSettings


def settings_from_json(data: object) -> FitSettings:
    return validate({"settings": data}, _Request, source="The request").settings
