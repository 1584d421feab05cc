"""Ratings joined to their outputs' features and normalised, as arrays for one criterion."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from analysis.ratings import Ratings
from analysis.stats.arrays import Codes, Floats, Mask
from analysis.surrogates.features import (
    KEYS,
    FeatureTable,
    choose_features,
    term_names,
    term_values,
)
from analysis.surrogates.settings import FitSettings, Normalisation
from evalsuite.core.errors import InputError, listing, suggestion

#: What the reference scores after Eq. 5 of Wang et al. (2018).
REFERENCE_SCORE = 10


@dataclass(frozen=True)
class Labels:
    """A column of names as codes. Names are sorted, so that row order cannot change a result."""

    codes: Codes
    names: "pd.Index[str]"

    @classmethod
    def of(cls, column: "pd.Series[str]") -> "Labels":
        codes, found = pd.factorize(column)
        names = pd.Index(found).astype(str)
        order = names.argsort()
        return cls(np.argsort(order).take(codes), names[order])

    def take(self, rows: Mask) -> "Labels":
        return Labels(self.codes[rows], self.names)

    def find(self, column: "pd.Series[str]") -> Codes:
        """The code of each name in `column`, or -1."""
        codes, found = pd.factorize(column, use_na_sentinel=False)
        return self.names.get_indexer(pd.Index(found).astype(str)).take(codes)

    def count(self) -> Codes:
        return np.bincount(self.codes, minlength=len(self.names))


@dataclass(frozen=True)
class Sample:
    #: The terms and then the score (variable, rating).
    values: Floats
    prompt: Labels
    system: Labels
    rater: Labels | None
    #: Ratings by the raters whose taste is modelled.
    chosen: Mask
    #: Raters who lost every rating, and why.
    dropped: dict[str, str] = field(default_factory=dict)
    #: Each rater's mean score for the reference, where scores are normalised.
    reference_scores: Floats | None = None
    notes: tuple[str, ...] = ()

    @property
    def output(self) -> Codes:
        return self.prompt.codes * len(self.system.names) + self.system.codes

    def take(self, rows: Mask) -> "Sample":
        if rows.all():
            return self
        return replace(
            self,
            values=self.values.compress(rows, axis=1),
            prompt=self.prompt.take(rows),
            system=self.system.take(rows),
            rater=self.rater and self.rater.take(rows),
            chosen=self.chosen[rows],
        )

    def without(self, rows: Mask, *, because: str, reason: str) -> "Sample":
        """Leave `rows` out, saying so, and record the raters who then have none."""
        if not rows.any():
            return self
        rest = self.take(~rows)
        dropped = dict(self.dropped)
        if self.rater and rest.rater:
            emptied = (self.rater.take(self.chosen).count() > 0) & (rest.rater.count() == 0)
            dropped |= dict.fromkeys(self.rater.names[emptied], reason)
        note = f"{rows.sum():,} of {len(rows):,} ratings are left out because {because}."
        return replace(rest, dropped=dropped, notes=(*self.notes, note))


@dataclass(frozen=True)
class Prepared:
    features: FeatureTable
    terms: tuple[str, ...]
    reference: str
    normalise: Normalisation
    samples: dict[str, Sample]


def prepare(ratings: Ratings, settings: FitSettings) -> Prepared:
    scores = _counted_scores(ratings)
    features = choose_features(ratings, settings.features)
    terms = term_names(features.names, quadratic=settings.quadratic)
    reference, how = _choose_normalisation(ratings, settings)
    ready = {
        name: _with_features(_normalised(sample, reference, how), terms)
        for name, sample in _samples(scores, features, terms, settings)
    }
    return Prepared(features, terms, reference, how, ready)


def _counted_scores(ratings: Ratings) -> pd.DataFrame:
    """The scores that count, or an error that says why there are none."""
    scores = ratings.scores
    if "excluded" in scores:
        scores = scores[~scores["excluded"].astype(bool)]
    if not scores.empty:
        return scores
    if len(ratings.choices):
        raise InputError(
            f"{ratings.source.title}: there are only pairwise choices. A surrogate is a "
            "regression on scores, so fit it to a Likert study; a pairwise one can test its picks."
        )
    raise InputError(
        f"{ratings.source.title}: there are no valid scores yet. Collect some, then fit."
    )


def _choose_normalisation(ratings: Ratings, settings: FitSettings) -> tuple[str, Normalisation]:
    """The reference system and what to do with its score: `none` unless one is named."""
    reference = settings.reference or ratings.source.reference
    if reference is None and settings.normalise in ("divide", "subtract"):
        raise InputError(f"Name the reference system whose score to {settings.normalise}.")
    if reference is None or settings.normalise == "none":
        return "", "none"
    lowest = min([ratings.scores["score"].min(), *(s[0] for s in ratings.source.scales.values())])
    if lowest < 0 and settings.normalise == "divide":
        raise InputError(
            "The scale has negative scores, and dividing by one would reverse a rater's "
            "preferences. Subtract the reference instead."
        )
    return reference, settings.normalise or ("subtract" if lowest < 0 else "divide")


def _samples(
    scores: pd.DataFrame, features: FeatureTable, terms: Sequence[str], settings: FitSettings
) -> Iterator[tuple[str, Sample]]:
    """Each wanted criterion's ratings, in order of appearance. Absent features are NaN."""
    prompt, system = Labels.of(scores["prompt"]), Labels.of(scores["system"])
    rater = Labels.of(scores["rater"]) if "rater" in scores else None
    values = np.empty((len(terms) + 1, len(scores)))
    values[-1] = scores["score"].to_numpy(dtype=float)
    sample = Sample(values, prompt, system, rater, _chosen(rater, settings.raters, len(scores)))
    _join(sample, features.frame, terms)

    codes, found = pd.factorize(scores["criterion"])
    criteria = [str(name) for name in found]
    for name in dict.fromkeys(settings.criteria or criteria):
        if name not in criteria:
            raise InputError(f"No scores have the criterion {name!r}. {suggestion(name, criteria)}")
        yield name, sample.take(codes == criteria.index(name))


def _chosen(rater: Labels | None, wanted: Sequence[str], rows: int) -> Mask:
    if not wanted:
        return np.ones(rows, dtype=bool)
    if rater is None:
        raise InputError("These ratings have no rater ids, so raters cannot be chosen.")
    for name in wanted:
        if name not in rater.names:
            raise InputError(f"No scores are by {name!r}. {suggestion(name, rater.names)}")
    return rater.names.isin(wanted)[rater.codes]


def _join(sample: Sample, frame: pd.DataFrame, terms: Sequence[str]) -> None:
    """Fill in each rating's terms from its output's row of `frame`."""
    prompt, system = sample.prompt.find(frame["prompt"]), sample.system.find(frame["system"])
    rated = (prompt >= 0) & (system >= 0)
    table = term_values(frame, terms).compress(rated, axis=1)
    codes, outputs = pd.factorize((prompt * len(sample.system.names) + system)[rated])
    # The last column stays NaN, and is the one that an output with no row finds at -1.
    by_output = np.full((len(terms), len(outputs) + 1), np.nan)
    by_output[:, codes] = table
    if len(outputs) < len(codes):
        agrees = np.isclose(by_output[:, codes], table, rtol=1e-9, atol=0, equal_nan=True)
        if not agrees.all():
            first = frame[rated][~agrees.all(axis=0)][KEYS].iloc[0]
            raise InputError(
                f"The output of {first['system']!r} for prompt {first['prompt']!r} has two "
                "different sets of features. Keep one row per system and prompt."
            )
    rows = pd.Index(outputs).get_indexer(pd.Index(sample.output))
    if (rows < 0).all():
        raise InputError(
            "No rated output has features. The ratings have the systems "
            f"{listing(sample.system.names, limit=3)} and prompts "
            f"{listing(sample.prompt.names, limit=3)}; the features have "
            f"{listing(frame['system'].unique(), limit=3)} and "
            f"{listing(frame['prompt'].unique(), limit=3)}. Name them the same way in both."
        )
    by_output.take(rows, axis=1, out=sample.values[:-1], mode="wrap")


def _with_features(sample: Sample, terms: Sequence[str]) -> Sample:
    """Only the ratings whose output has every feature."""
    missing = np.isnan(sample.values[:-1])
    rows = np.logical_or.reduce(missing)
    if not rows.any():
        return sample
    first = int(rows.argmax())
    system = sample.system.names[sample.system.codes[first]]
    prompt = sample.prompt.names[sample.prompt.codes[first]]
    because = (
        f"their outputs lack a feature (such as {terms[int(missing[:, first].argmax())]!r} for "
        f"{system!r} on prompt {prompt[:60]!r})"
    )
    return sample.without(rows, because=because, reason="rated only outputs that lack features")


def _normalised(sample: Sample, reference: str, how: Normalisation) -> Sample:
    """Set each score against the same rater's score for the same prompt's reference (Eq. 5).

    A score of 0 cannot be divided by, and an epsilon would make that rater's slopes enormous.
    """
    if how == "none":
        return sample
    if sample.rater is None:
        raise InputError("Scores are set against each rater's own reference score: add rater ids.")
    if reference not in sample.system.names:
        raise InputError(
            f"The reference {reference!r} has no scores. "
            f"{suggestion(reference, sample.system.names)}"
        )
    scores = sample.values[-1]
    anchors = pd.Series(
        np.where(sample.system.codes == sample.system.names.get_loc(reference), scores, np.nan)
    )
    sitting = sample.rater.codes * len(sample.prompt.names) + sample.prompt.codes
    anchor = anchors.groupby(sitting).transform("mean").to_numpy()
    by_rater = anchors.groupby(sample.rater.codes).mean().reindex(range(len(sample.rater.names)))

    missing, zero = np.isnan(anchor), (anchor == 0) & (how == "divide")
    values = sample.values.copy()
    if how == "divide":
        values[-1] = REFERENCE_SCORE * scores / np.where(zero, np.nan, anchor)
    else:
        values[-1] = scores - anchor
    return (
        replace(sample, values=values, reference_scores=np.asarray(by_rater, dtype=np.float64))
        .without(
            missing,
            because="their rater did not score that prompt's reference",
            reason="did not score the reference",
        )
        .without(
            zero[~missing],
            because="their rater gave that prompt's reference 0, which cannot be divided by",
            reason="gave the reference 0",
        )
    )
