"""Surrogates: models of raters' taste that score outputs which nobody has rated."""

from analysis.surrogates.document import load_surrogate, surrogate_from_json
from analysis.surrogates.fit import fit_surrogate
from analysis.surrogates.groups import like_minded
from analysis.surrogates.raters import fit_raters
from analysis.surrogates.results import CriterionFit, HeldOut, HeldOutError
from analysis.surrogates.settings import FitSettings
from analysis.surrogates.surrogate import LosesToMean, Surrogate
from analysis.surrogates.text import TEXT_FEATURES, text_features

__all__ = [
    "TEXT_FEATURES",
    "CriterionFit",
    "FitSettings",
    "HeldOut",
    "HeldOutError",
    "LosesToMean",
    "Surrogate",
    "fit_raters",
    "fit_surrogate",
    "like_minded",
    "load_surrogate",
    "surrogate_from_json",
    "text_features",
]
