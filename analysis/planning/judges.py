"""How far model judges agree with people, and what the two estimate together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from analysis.planning import ppi
from analysis.planning.tables import choices_by_pair, names_in, scores_by_system, valid_rows
from analysis.ratings import Ratings
from analysis.stats.arrays import Floats, crossed, means, totals
from analysis.stats.compare import Sample
from analysis.stats.effects import spearman

AVERAGE = "Average of the models"
#: With more systems, differences of scores are too many to read, and only means are estimated.
MAX_SYSTEMS_PAIRED = 12

Group = tuple[str, ...]
Kind = Literal["likert", "pairwise"]


@dataclass(frozen=True)
class Corrected:
    """A system's mean score or, with `b`, how far `a` is ahead of `b`. Intervals are 95%."""

    a: str
    b: str | None
    human_prompts: int
    prompts: int
    human: float
    human_low: float | None
    human_high: float | None
    #: The model's own mean, which carries its bias.
    model: float
    value: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class JudgeResult:
    """One model on one criterion."""

    model: str
    criterion: str
    kind: Kind
    ratings: int
    outside_scale: int
    #: The outputs, or pairs of outputs, that both the model and people rated.
    shared: int
    #: The rank correlation of the model's rating with people's mean.
    correlation: float | None
    #: How often the model, rounded, gives a person's answer; and how often two people agree.
    same_answer: float | None
    same_answer_people: float | None
    #: How often it makes the same choice in both display orders.
    order_consistency: float | None
    weight: float
    #: The share of human judgments that it saves, for intervals of the same width.
    saving: float | None
    estimates: list[Corrected]
    warnings: list[str]


def assess_judges(ratings: Ratings) -> list[JudgeResult]:
    """Nothing here changes a statistic of people's ratings: it all stands beside them."""
    if ratings.models is None:
        return []
    tables: list[tuple[Kind, pd.DataFrame, pd.DataFrame]] = [
        ("likert", ratings.scores, ratings.models.scores),
        ("pairwise", ratings.choices, ratings.models.choices),
    ]
    return [
        result
        for kind, human, model in tables
        for criterion in map(str, model["criterion"].unique())
        for result in _on_criterion(
            ratings, kind, criterion, valid_rows(human, criterion), valid_rows(model, criterion)
        )
    ]


def _on_criterion(
    ratings: Ratings, kind: Kind, criterion: str, human: pd.DataFrame, models: pd.DataFrame
) -> Iterator[JudgeResult]:
    prompts = names_in(human["prompt"], models["prompt"])
    split = scores_by_system if kind == "likert" else choices_by_pair
    people = split(human, prompts)
    scale = (-1.0, 1.0)
    if kind == "likert":
        seen = (human["score"].min(), human["score"].max()) if len(human) else (-np.inf, np.inf)
        scale = ratings.source.scales.get(criterion, seen)
    judges = {str(name): rows for name, rows in models.groupby("rater", observed=True)}
    if len(judges) > 1:
        judges[AVERAGE] = models
    for name, rows in judges.items():
        values = {
            group: _by_prompt(own, len(prompts)) for group, own in split(rows, prompts).items()
        }
        answers = rows["score" if kind == "likert" else "preference"]
        shared, correlation, same, same_people = _agreement(people, values)
        estimates, weight, saving, is_biased = _estimates(kind, people, values)
        yield JudgeResult(
            name,
            criterion,
            kind,
            ratings=len(rows),
            outside_scale=int((~answers.between(*scale)).sum()),
            shared=shared,
            correlation=correlation,
            same_answer=same,
            same_answer_people=same_people,
            order_consistency=_order_consistency(rows) if kind == "pairwise" else None,
            weight=weight,
            saving=saving,
            estimates=estimates,
            warnings=_warnings(ratings, estimates, is_biased=is_biased),
        )


def _by_prompt(sample: Sample, prompts: int) -> Floats:
    rated = totals(sample.prompt, size=prompts) > 0
    return np.where(rated, means(sample.prompt, sample.score, prompts), np.nan)


def _agreement(
    people: Mapping[Group, Sample], values: Mapping[Group, Floats]
) -> tuple[int, float | None, float | None, float | None]:
    groups = sorted(people.keys() & values.keys())
    if not groups:
        return 0, None, None, None
    size = len(values[groups[0]])
    model = np.concatenate([values[group] for group in groups])
    unit = np.concatenate([people[g].prompt + k * size for k, g in enumerate(groups)])
    everyone = Sample(np.concatenate([people[group].score for group in groups]), unit)
    rated = everyone.where(~np.isnan(model[unit]))
    if not len(rated.score):
        return 0, None, None, None
    counts = totals(rated.prompt)
    alike = totals(crossed(rated.prompt, np.unique(rated.score, return_inverse=True)[1]))
    pairs = float(counts @ (counts - 1))
    return (
        int(np.count_nonzero(counts)),
        spearman(model, _by_prompt(rated, len(model))),
        float((np.rint(model[rated.prompt]) == np.rint(rated.score)).mean()),
        float(alike @ (alike - 1)) / pairs if pairs else None,
    )


def _order_consistency(rows: pd.DataFrame) -> float | None:
    keys = ["rater", "prompt", "left", "right"]
    shown = (
        rows.astype(dict.fromkeys(keys, str)).groupby(keys, as_index=False)[["preference"]].mean()
    )
    both = shown.merge(shown.rename(columns={"left": "right", "right": "left"}), on=keys)
    return float((both["preference_x"] == -both["preference_y"]).mean()) if len(both) else None


def _estimates(
    kind: Kind, people: Mapping[Group, Sample], values: Mapping[Group, Floats]
) -> tuple[list[Corrected], float, float | None, bool]:
    """The estimates, the model's weight, its saving, and whether people's sample looks chosen."""
    groups = sorted(people.keys() & values.keys())
    families = [{group: ppi.Target([people[group]], values[group]) for group in groups}]
    if kind == "likert" and len(groups) <= MAX_SYSTEMS_PAIRED:
        families.append(
            {
                (*a, *b): ppi.difference_target(people[a], people[b], values[a] - values[b])
                for a, b in combinations(groups, 2)
            }
        )
    families = [{group: t for group, t in family.items() if t.usable} for family in families]
    weights = [ppi.tune(list(family.values())) for family in families]
    estimates = [
        _corrected(group, target, weight)
        for family, weight in zip(families, weights, strict=True)
        for group, target in family.items()
    ]
    limit = -ndtri(0.0005 / max(len(families[0]), 1))
    is_biased = any(abs(ppi.sample_bias(target)) > limit for target in families[0].values())
    return estimates, weights[0].value, _saving(estimates[: len(families[0])]), is_biased


def _corrected(group: Group, target: ppi.Target, weight: ppi.Weight) -> Corrected:
    alone, together = target.people_alone, ppi.corrected(target, weight)
    (human_low, human_high), (low, high) = alone.interval(), together.interval()
    return Corrected(
        group[0],
        group[1] if len(group) == 2 else None,
        len(target.labelled),
        target.prompts,
        alone.value,
        human_low,
        human_high,
        float(np.nanmean(target.model)),
        together.value,
        low,
        high,
    )


def _saving(estimates: Sequence[Corrected]) -> float | None:
    alone = together = 0.0
    for each in estimates:
        if each.high is not None and each.human_high is not None:
            alone += (each.human_high - each.human) ** 2
            together += (each.high - each.value) ** 2
    return 1 - together / alone if alone else None


def _warnings(ratings: Ratings, estimates: Sequence[Corrected], *, is_biased: bool) -> list[str]:
    said = []
    if not estimates:
        said.append(
            f"People rated fewer than {ppi.MIN_PROMPTS} prompts for each system or pair that the "
            "model rated, so nothing is combined."
        )
    elif all(each.human_prompts == each.prompts for each in estimates):
        said.append("People rated every prompt that the model did, so it has nothing to add.")
    if is_biased:
        said.append(
            "The model rates people's prompts unlike the others, so they do not look like a "
            "random sample. The combined estimates may be biased."
        )
    if estimates and ratings.source.design.get("conduct", {}).get("planned"):
        said.append("These intervals do not allow for the stopping rule.")
    return said
