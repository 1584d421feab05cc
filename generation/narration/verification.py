"""Did people prefer the evolved narrations, and did the surrogate foresee their scores?"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.ratings import Ratings
from analysis.stats.compare import Comparison, Sample, compare_scores, verdicts
from analysis.surrogates import FitSettings
from analysis.surrogates.sample import prepare
from analysis.surrogates.settings import Normalisation
from evalsuite.core.errors import InputError
from generation.narration.space import METRICS

ORIGINAL, EVOLVED, INITIAL, PREVIOUS, UNCERTAIN = (
    "original",
    "evolved",
    "initial",
    "previous",
    "uncertain",
)
ALPHA = 0.05
RIVALS = {
    INITIAL: "the best random ones",
    PREVIOUS: "those of the last round",
    ORIGINAL: "the original",
}


@dataclass(frozen=True)
class Contrast:
    """The evolved narrations against one rival, on one criterion, paired by rater."""

    criterion: str
    against: str
    raters: int
    #: The share of raters whose mean score for the evolved ones is the higher; ties are not.
    share: float
    ties: int
    difference: float
    low: float | None
    high: float | None
    w_plus: float
    p: float
    p_holm: float
    significant: bool


@dataclass(frozen=True)
class Accuracy:
    """The surrogate against ratings that it never saw."""

    criterion: str
    #: `raw`, or `normalised` by each rater's score for the original, as the surrogate was fitted.
    scores: str
    n: int
    #: Predicted less observed, so that a positive bias is too hopeful.
    bias: float
    rmse: float
    #: The share of variance explained, in single ratings and in each narration's mean.
    #: None on raw scores if the surrogate predicts normalised ones.
    r2: float | None
    r2_of_means: float | None


@dataclass(frozen=True)
class Verification:
    title: str
    simulated: bool
    interim: bool
    #: Criterion -> group of narrations -> mean score.
    means: dict[str, dict[str, float]]
    contrasts: list[Contrast]
    accuracy: list[Accuracy]
    notes: tuple[str, ...] = ()

    @property
    def gain(self) -> bool:
        """Whether raters confirmed that evolution improved on what it started from.

        Against the last round, one criterion bought with another is only a move along the front.
        """
        if self._criteria(PREVIOUS, better=False):
            return False
        return any(self._criteria(rival, better=True) for rival in (INITIAL, PREVIOUS))

    @property
    def beats_original(self) -> bool:
        return bool(self._criteria(ORIGINAL, better=True))

    def headlines(self) -> list[str]:
        if self.interim:
            return ["The study is still collecting, so there is no verdict yet."]
        rivals = dict.fromkeys(contrast.against for contrast in self.contrasts)
        sentences = [self._headline(rival) for rival in rivals]
        raters = max(contrast.raters for contrast in self.contrasts)
        # The least p of a signed-rank test on n pairs is 2 / 2^n.
        if len(self.contrasts) * 2 * 0.5**raters >= ALPHA:
            sentences.append(f"With {raters} rater(s), no difference could have been significant.")
        return sentences

    def to_json(self) -> dict[str, Any]:
        verdict = {"gain": self.gain, "beats_original": self.beats_original}
        return {"summary": self.headlines(), **verdict, **asdict(self)}

    def _criteria(self, rival: str, *, better: bool) -> list[str]:
        return [
            each.criterion
            for each in self.contrasts
            if each.against == rival and each.significant and (each.difference > 0) == better
        ]

    def _headline(self, rival: str) -> str:
        who = "Simulated raters" if self.simulated else "Raters"
        better, worse = (_series(self._criteria(rival, better=side)) for side in (True, False))
        if better:
            but = f", but scored them lower on {worse}" if worse else ""
            return f"{who} preferred the evolved narrations to {RIVALS[rival]} on {better}{but}."
        lower = (
            f"scored the evolved narrations lower on {worse}"
            if worse
            else "showed no clear difference"
        )
        return f"No gain over {RIVALS[rival]}: {who.lower()} {lower}."


def verify(
    ratings: Ratings,
    *,
    groups: Mapping[str, str],
    predicted: Mapping[str, Mapping[str, float]],
    normalise: Normalisation,
) -> Verification:
    """`groups` and `predicted` give each system's group, and its score on each criterion."""
    scores = ratings.scores
    scores = scores[~scores["excluded"].astype(bool)] if "excluded" in scores else scores
    if scores.empty:
        problem = f"{ratings.source.title} has no valid scores yet. Collect some first."
        raise InputError(" ".join([problem, *ratings.source.notes]))
    scores = scores.assign(group=scores["system"].astype(str).map(groups))
    contrasts = _contrasts(scores)
    if ratings.source.interim:
        contrasts = [replace(each, significant=False) for each in contrasts]
    accuracy = _accuracy(ratings, predicted, "none")
    if normalise != "none":
        accuracy = [replace(row, r2=None, r2_of_means=None) for row in accuracy]
        if (scores["group"] == ORIGINAL).any():
            accuracy = _accuracy(ratings, predicted, normalise) + accuracy
    return Verification(
        title=ratings.source.title,
        simulated=ratings.source.simulated,
        interim=ratings.source.interim,
        means=_means(scores),
        contrasts=contrasts,
        accuracy=accuracy,
        notes=ratings.source.notes,
    )


def _means(scores: pd.DataFrame) -> dict[str, dict[str, float]]:
    return {
        str(name): {str(group): float(rows["score"].mean()) for group, rows in own.groupby("group")}
        for name, own in scores.groupby("criterion", observed=True, sort=False)
    }


def _contrasts(scores: pd.DataFrame) -> list[Contrast]:
    scores = scores.assign(rater=pd.factorize(scores["rater"])[0])
    compared: dict[tuple[str, str], Comparison] = {}
    for rival in RIVALS:
        for criterion, own in scores.groupby("criterion", observed=True, sort=False):
            sides = [own[own["group"] == group] for group in (EVOLVED, rival)]
            both = np.intersect1d(sides[0]["rater"], sides[1]["rater"])
            if len(both):
                paired = [side[side["rater"].isin(both)] for side in sides]
                samples = [
                    Sample(s["score"].to_numpy(float), s["rater"].to_numpy()) for s in paired
                ]
                compared[str(criterion), rival] = compare_scores(*samples)
    if not compared:
        raise InputError(
            "No rater has scored both an evolved narration and another. Wait for more."
        )
    # One family, so that the chance of claiming any gain that is not there stays below 5%.
    decided = verdicts(list(compared.values()), ALPHA)
    return [
        Contrast(
            criterion=criterion,
            against=rival,
            raters=each.n,
            share=each.record[0] / each.n,
            ties=each.record[2],
            difference=each.difference.value,
            low=each.difference.interval()[0],
            high=each.difference.interval()[1],
            w_plus=each.test.plus,
            p=each.test.p,
            p_holm=verdict.p_holm,
            significant=verdict.significant,
        )
        for ((criterion, rival), each), verdict in zip(compared.items(), decided, strict=True)
    ]


def _accuracy(
    ratings: Ratings, predicted: Mapping[str, Mapping[str, float]], how: Normalisation
) -> list[Accuracy]:
    settings = FitSettings(features=METRICS, normalise=how, reference=ORIGINAL)
    label = "raw" if how == "none" else "normalised"
    rows = []
    for criterion, sample in prepare(ratings, settings).samples.items():
        if criterion not in predicted[ORIGINAL]:
            continue
        frame = pd.DataFrame(
            {"system": sample.system.names[sample.system.codes], "seen": sample.values[-1]}
        )
        if how != "none":  # Normalising fixes the original's score, so it tests nothing.
            frame = frame[frame["system"] != ORIGINAL]
        if frame.empty:
            continue
        frame = frame.assign(
            error=[predicted[name][criterion] for name in frame["system"]] - frame["seen"]
        )
        bias, rmse = float(frame["error"].mean()), float(np.sqrt((frame["error"] ** 2).mean()))
        r2, r2_of_means = _r2(frame), _r2(frame.groupby("system").mean())
        rows.append(Accuracy(criterion, label, len(frame), bias, rmse, r2, r2_of_means))
    return rows


def _r2(frame: pd.DataFrame) -> float | None:
    variance = float(np.var(frame["seen"].to_numpy()))
    return 1 - float((frame["error"] ** 2).mean()) / variance if variance > 1e-12 else None


def _series(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
