"""Fit a surrogate: one regression per rater and criterion, fused and checked on held-out data."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import compress

import numpy as np
import pandas as pd

from analysis.ratings import Ratings
from analysis.stats.arrays import Mask
from analysis.surrogates.features import INTERCEPT
from analysis.surrogates.groups import like_minded
from analysis.surrogates.heldout import Fitter, hold_out
from analysis.surrogates.regression import condition_number
from analysis.surrogates.results import CriterionFit
from analysis.surrogates.sample import Prepared, Sample, prepare
from analysis.surrogates.settings import FitSettings
from analysis.surrogates.surrogate import Origin, Reference, Surrogate
from evalsuite import __version__
from evalsuite.core.errors import InputError, listing

_DEFAULTS = FitSettings()


class _Unfitted(Exception):
    """This criterion cannot be fitted, though others may."""


def fit_surrogate(ratings: Ratings, settings: FitSettings = _DEFAULTS) -> Surrogate:
    """Model how the raters' scores follow from the outputs' features."""
    notes = list(ratings.source.notes)
    if settings.group is not None:
        settings, note = _for_group(ratings, settings, settings.group)
        notes.append(note)
    prepared = prepare(ratings, settings)
    criteria, unfitted = {}, {}
    for name, sample in prepared.samples.items():
        try:
            criteria[name] = _fit_criterion(sample, prepared, settings)
        except _Unfitted as why:
            unfitted[name] = str(why)
    if not criteria:
        name, reason = next(iter(unfitted.items()))
        raise InputError(f"{ratings.source.title}: cannot fit {name!r}. {reason}")

    if len(ratings.choices):
        pairwise = listing(ratings.choices["criterion"].unique())
        notes.append(f"Pairwise criteria have no scores to fit, and are left out: {pairwise}.")
    normalise = prepared.normalise
    return Surrogate(
        criteria=criteria,
        unfitted=unfitted,
        text_features=prepared.features.from_text,
        truncate_words=ratings.source.design.get("spec", {}).get("truncate_words"),
        reference=None if normalise == "none" else Reference(prepared.reference, normalise),
        origin=Origin(
            title=ratings.source.title,
            ratings=sum(fit.n or 0 for fit in criteria.values()),
            digest=_digest(prepared.samples),
            simulated=ratings.source.simulated,
            interim=ratings.source.interim,
            settings=asdict(settings),
            version=__version__,
            notes=tuple(notes),
        ),
    )


def _for_group(ratings: Ratings, settings: FitSettings, number: int) -> tuple[FitSettings, str]:
    groups = like_minded(ratings, settings)
    if len(groups) == 1:
        found = "The raters do not fall into groups by taste."
    else:
        sizes = ", ".join(str(len(group)) for group in groups)
        found = f"By taste, the raters fall into {len(groups)} groups (of {sizes} raters)."
    if number > len(groups):
        raise InputError(f"There is no group {number}. {found}")
    if len(groups) == 1:
        return settings, f"{found} All are fitted."
    note = f"{found} This is group {number}. These ratings chose it, so its errors are optimistic."
    return replace(settings, raters=groups[number - 1]), note


def _fit_criterion(sample: Sample, prepared: Prepared, settings: FitSettings) -> CriterionFit:
    names = [INTERCEPT, *prepared.terms]
    if not sample.chosen.any():
        raise _Unfitted(" ".join(["It has no usable ratings.", *sample.notes]))
    fitter = Fitter(sample, settings.ratings_needed(len(names)))
    pool, pooled = fitter.evidence.pool, fitter.evidence.pooled
    if pool.squares[-1, 0] == 0:
        raise _Unfitted("Every score is the same, so there is nothing to predict.")
    if not pooled.independent.any():
        raise _Unfitted("Every rated output has the same features. Add features that differ.")

    fits = {
        method: dict(zip(names, coefficients.tolist(), strict=True))
        for method, coefficients in fitter.coefficients.items()
    }
    method = settings.method or ("fused" if sample.rater else "pooled")
    if method != "best" and method not in fits:
        raise _Unfitted(_why_no_raters(fitter))

    features = prepared.features.names
    rated = sample.take(sample.chosen).values[: len(features)]
    fit = CriterionFit(
        coefficients=fits["pooled"],
        fits=fits,
        n=int(pool.n[0]),
        held_out=hold_out(fitter, settings),
        ranges={
            name: (float(values.min()), float(values.max()))
            for name, values in zip(features, rated, strict=True)
        },
        rank=int(pooled.rank[0]),
        condition_number=condition_number(pool, pooled),
        unidentified=tuple(compress(prepared.terms, pooled.unidentified[:, 0])),
        notes=sample.notes,
    )
    return _with_raters(fit, fitter, names).using(method)


def _why_no_raters(fitter: Fitter) -> str:
    if fitter.evidence.raters is None or fitter.rater_fits is None:
        return "The ratings have no rater ids, so only the pooled fit is possible."
    n = fitter.evidence.raters.n
    reasons = pd.Series(fitter.rater_fits.reasons(fitter.ratings_needed)[n > 0])
    counts = "; ".join(f"{count} with {reason}" for reason, count in reasons.value_counts().items())
    return (
        f"No rater can be fitted alone ({counts}; the most by one rater is {n.max():.0f}). "
        "Use fewer features, collect more ratings from each rater, or choose the method "
        "'pooled' or 'shrunk', which need no minimum."
    )


def _with_raters(fit: CriterionFit, fitter: Fitter, names: Sequence[str]) -> CriterionFit:
    sample, moments, fits = fitter.sample, fitter.evidence.raters, fitter.rater_fits
    if not (sample.rater and moments and fits):
        return replace(fit, notes=(*fit.notes, "There are no rater ids, so ratings are pooled."))
    fitted = fits.fitted
    index = sample.rater.names[fitted].rename("rater")
    found = fits.regressions
    columns = {
        "n": moments.n.astype(int),
        "rank": found.rank,
        "r2": found.r2,
        "weight": fits.weights,
    }
    if sample.reference_scores is not None:
        columns["reference_score"] = sample.reference_scores
    own = found.coefficients.T[fitted]
    skipped = ~fitted & (moments.n > 0)
    reasons = fits.reasons(fitter.ratings_needed)[skipped]
    notes = _unidentified_by_some(fit, found.unidentified[:, fitted])
    if len(own) > 1 and np.count_nonzero(fits.weights) == 1:
        notes.append("The worst-fitted rater gets no weight, so the fusion is one rater's fit.")
    return replace(
        fit,
        raters=pd.DataFrame({name: values[fitted] for name, values in columns.items()}, index),
        rater_coefficients=pd.DataFrame(own, index, [*names]),
        spread=dict(zip(names, own.std(0, ddof=1).tolist(), strict=True)) if len(own) > 1 else {},
        skipped=dict(zip(sample.rater.names[skipped].tolist(), reasons, strict=True))
        | sample.dropped,
        notes=(*fit.notes, *notes),
    )


def _unidentified_by_some(fit: CriterionFit, unidentified: Mask) -> list[str]:
    counts = zip(fit.terms, np.count_nonzero(unidentified, axis=1), strict=True)
    return [
        f"For {count:,} of {unidentified.shape[1]:,} fitted raters, {term!r} was constant or moved "
        "in step with other terms. Their slopes for it are of least norm (0, if it was constant), "
        "which biases the fused and equal-weight fits."
        for term, count in counts
        if count and term not in fit.unidentified
    ]


def _digest(by_criterion: dict[str, Sample]) -> str:
    """Identify the ratings and features that were used, whatever the order of their rows."""
    digest = hashlib.sha256()
    for name, sample in sorted(by_criterion.items()):
        rows = sample.output.astype(np.uint64)
        raters = [sample.rater.codes.astype(np.uint64)] if sample.rater else []
        for column in (*raters, *sample.values.view(np.uint64)):
            rows ^= column
            rows *= np.uint64(0x9E3779B97F4A7C15)
            rows ^= rows >> np.uint64(32)
        digest.update(name.encode() + rows.sum().tobytes())
    return digest.hexdigest()[:16]
