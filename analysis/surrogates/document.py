"""A surrogate as JSON. Only each criterion's `coefficients` are needed to score with one."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, PositiveInt, ValidationError, model_validator

from analysis.surrogates.display import headlines
from analysis.surrogates.features import INTERCEPT, MAX_TERMS
from analysis.surrogates.results import CriterionFit, HeldOut, HeldOutError
from analysis.surrogates.settings import Method
from analysis.surrogates.surrogate import Origin, Reference, Surrogate
from evalsuite.core.documents import load_document, parse_json, validate
from evalsuite.core.text_files import MEGABYTE, decode, read_bytes

#: Room for the regressions of some 500,000 raters.
MAX_BYTES = 200 * MEGABYTE

_Number = Annotated[float, Field(allow_inf_nan=False)]
_Coefficients = Annotated[dict[str, _Number], Field(min_length=1, max_length=MAX_TERMS + 1)]


class _Rater(BaseModel):
    n: int | None = None
    rank: int | None = None
    r2: _Number | None = None
    weight: _Number | None = None
    reference_score: _Number | None = None
    coefficients: dict[str, _Number] | None = None


class _HeldOut(BaseModel):
    unit: Literal["prompt", "output"]
    units: int
    folds: int
    errors: dict[Method, HeldOutError]
    covariances: dict[Method, list[list[_Number]]] = {}


class _Criterion(BaseModel):
    coefficients: _Coefficients
    method: Method | None = None
    terms: list[str] = []
    fits: dict[Method, _Coefficients] = {}
    n: int | None = None
    raters: dict[str, _Rater] | None = None
    skipped: dict[str, str] | None = None
    spread: dict[str, _Number] = {}
    held_out: _HeldOut | None = None
    ranges: dict[str, tuple[_Number, _Number]] = {}
    rank: int | None = None
    condition_number: _Number | None = None
    unidentified: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.held_out and self.held_out.errors.keys() != self.fits.keys() | {"mean"}:
            raise ValueError("`held_out` needs an error for the mean and each of `fits`")
        size = (len(self.terms) + 1,) * 2
        matrices = self.held_out.covariances.values() if self.held_out else []
        if any(np.shape(matrix) != size for matrix in matrices):
            raise ValueError("each covariance needs a row for the intercept and one per term")
        if any(fit.keys() != {INTERCEPT, *self.terms} for fit in self.fits.values()):
            raise ValueError("each of `fits` must give the intercept and `terms`, or remove them")
        return self


class _Document(BaseModel):
    criteria: Annotated[dict[str, _Criterion], Field(min_length=1)]
    unfitted: dict[str, str] = {}
    text_features: tuple[str, ...] | None = None
    truncate_words: PositiveInt | None = None
    reference: Reference | None = None
    origin: Origin | None = None


def load_surrogate(path: Path | str, *, name: str | None = None) -> Surrogate:
    """Read a surrogate that was saved or written by hand. Messages call the file `name`."""
    path, name = Path(path), name or str(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        return _surrogate(load_document(path, _Document, name=name))
    text = decode(read_bytes(path, limit=MAX_BYTES, name=name))
    return surrogate_from_json(parse_json(text, source=name), source=name)


def surrogate_from_json(data: object, *, source: str = "The surrogate") -> Surrogate:
    try:
        # A large crowd's regressions outnumber the values that `validate` allows a document.
        return _surrogate(_Document.model_validate(data))
    except ValidationError:
        return _surrogate(validate(data, _Document, source=source))


def _surrogate(document: _Document) -> Surrogate:
    criteria = {name: _criterion(entry) for name, entry in document.criteria.items()}
    return Surrogate(
        criteria=criteria,
        unfitted=document.unfitted,
        text_features=document.text_features,
        truncate_words=document.truncate_words,
        reference=document.reference,
        origin=document.origin,
    )


def _criterion(entry: _Criterion) -> CriterionFit:
    # Covariances follow `terms`, because a database or a JSON tool may reorder an object's keys.
    fits = {m: {t: fit[t] for t in (INTERCEPT, *entry.terms)} for m, fit in entry.fits.items()}
    # Coefficients that were edited by hand are not those whose error was measured.
    method = entry.method if entry.method and fits.get(entry.method) == entry.coefficients else None
    coefficients = fits[method] if method else {INTERCEPT: 0.0} | entry.coefficients

    raters = entry.raters or {}
    rows = {r: v.model_dump(exclude={"coefficients"}, exclude_none=True) for r, v in raters.items()}
    own = {rater: values.coefficients for rater, values in raters.items() if values.coefficients}
    held_out = None
    if found := entry.held_out:
        covariances = {name: np.array(matrix) for name, matrix in found.covariances.items()}
        held_out = HeldOut(found.unit, found.units, found.folds, found.errors, covariances)
    return CriterionFit(
        coefficients=coefficients,
        method=method,
        fits=fits,
        n=entry.n,
        raters=pd.DataFrame([*rows.values()], pd.Index([*rows], name="rater")),
        rater_coefficients=pd.DataFrame([*own.values()], pd.Index([*own], name="rater")),
        spread=entry.spread,
        skipped=entry.skipped or {},
        held_out=held_out,
        ranges=entry.ranges,
        rank=entry.rank,
        condition_number=entry.condition_number,
        unidentified=entry.unidentified,
        notes=entry.notes,
    )


def to_document(surrogate: Surrogate) -> dict[str, Any]:
    origin, text_features = surrogate.origin, surrogate.text_features
    return {
        "summary": [headline.text for headline in headlines(surrogate)],
        "criteria": {name: _criterion_document(fit) for name, fit in surrogate.criteria.items()},
        "unfitted": surrogate.unfitted,
        "text_features": None if text_features is None else [*text_features],
        "truncate_words": surrogate.truncate_words,
        "reference": surrogate.reference and asdict(surrogate.reference),
        "origin": origin and asdict(origin),
    }


def _criterion_document(fit: CriterionFit) -> dict[str, Any]:
    raters = _by_rater(fit.raters)
    for rater, coefficients in _by_rater(fit.rater_coefficients).items():
        raters[rater]["coefficients"] = coefficients
    held_out = fit.held_out
    return {
        "verdict": fit.verdict,
        "method": fit.method,
        "best": fit.winner,
        "coefficients": fit.coefficients,
        "n": fit.n,
        "raters": raters,
        "skipped": fit.skipped,
        "spread": fit.spread,
        "terms": [*fit.fits["mean"]][1:] if "mean" in fit.fits else fit.terms,
        "fits": fit.fits,
        "held_out": held_out
        and {
            "unit": held_out.unit,
            "units": held_out.units,
            "folds": held_out.folds,
            "errors": {method: asdict(error) for method, error in held_out.errors.items()},
            "covariances": {m: matrix.tolist() for m, matrix in held_out.covariances.items()},
        },
        "ranges": {name: [*bounds] for name, bounds in fit.ranges.items()},
        "rank": fit.rank,
        "condition_number": fit.condition_number,
        "unidentified": [*fit.unidentified],
        "notes": [*fit.notes],
    }


def _by_rater(frame: pd.DataFrame) -> dict[str, dict[Any, Any]]:
    rows = frame.to_dict("index")
    return {str(r): {k: v for k, v in row.items() if v == v} for r, row in rows.items()}
