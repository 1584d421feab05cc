"""Apply a study's declared rule to its ratings.

The scheduler, the report and `analyze` on a bundle all call `apply_rule`, so they cannot disagree.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, PositiveInt

from analysis.planning import sentences
from analysis.planning.best import Goal, Standing, search
from analysis.planning.boundaries import boundary
from analysis.planning.sequential import (
    Decision,
    Rule,
    Status,
    Track,
    decide,
    look_ends,
    look_size,
    repeated_interval,
    weigh_family,
)
from analysis.planning.tables import choices_by_pair, games_of, scores_by_system, valid_rows
from analysis.ratings import Ratings
from analysis.stats.compare import MIN_RATERS, Comparison, Sample, compare_choices, compare_scores
from analysis.stats.compare import sampled_raters as sampled
from evalsuite.core.documents import validate
from surveys.spec import StudySpec
from surveys.spec.stopping import FindBest, Stopping

#: What a count of judgments belongs to: a pair of systems, or in a Likert study one system.
Group = tuple[str, ...]
Pair = tuple[str, str]


class _Declaration(BaseModel):
    spec: StudySpec
    planned: list[tuple[Group, PositiveInt]]
    closed: bool


@dataclass(frozen=True)
class PairResult:
    """`a` against `b`. The p-values and the interval hold whenever the study stopped."""

    criterion: str
    a: str
    b: str
    status: Status | Literal["not tested"] = "not tested"
    #: False for a comparison that the rule does not name, which is exploratory.
    declared: bool = False
    looks_taken: int = 0
    p: float | None = None
    p_holm: float | None = None
    #: The look that the estimate comes from, counted from 1, and its prompts.
    look: int | None = None
    prompts: int | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    rater_aware: bool = False

    @property
    def significant(self) -> bool:
        return self.status == "settled"


@dataclass(frozen=True)
class BestResult:
    criterion: str
    found: bool
    #: The leaders after `judgments` judgments. They are a conclusion only if `found`.
    systems: list[str]
    judgments: int
    confidence: float
    margin: float
    rater_aware: bool


@dataclass(frozen=True)
class Review:
    spec: StudySpec
    #: The most judgments that each group can get, overlap apart.
    planned: Mapping[Group, int]
    pairs: Mapping[tuple[str, str, str], PairResult] = field(default_factory=dict)
    best: BestResult | None = None
    standing: Standing | None = None

    @property
    def alpha(self) -> float:
        if self.spec.find_best:
            return round(1 - self.spec.find_best.confidence, 10)
        return (self.spec.stopping or Stopping()).alpha

    @property
    def systems(self) -> list[str]:
        return sorted({system for group in self.planned for system in group})

    @property
    def declared(self) -> list[PairResult]:
        return [result for result in self.pairs.values() if result.declared]

    @property
    def sentences(self) -> list[str]:
        return sentences.describe(self)

    def pair(self, criterion: str, a: str, b: str) -> PairResult:
        """`a` must sort before `b`."""
        return self.pairs.get((criterion, a, b)) or PairResult(criterion, a, b)

    def wanted(self) -> dict[Group, int]:
        """The judgments that each group needs for its next look. Stopped groups are left out."""
        looks = (self.spec.stopping or Stopping()).looks
        wanted: dict[Group, int] = {}
        for result in self.declared:
            if result.status == "open":
                for group in groups_of((result.a, result.b), self.spec):
                    size = look_size(self.planned[group], result.looks_taken, looks)
                    wanted[group] = max(wanted.get(group, 0), size)
        return wanted

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = {"alpha": self.alpha, "summary": self.sentences}
        if rule := self.spec.stopping:
            results = self.pairs.values()
            return document | {
                "rule": "stopping",
                "looks": rule.looks,
                "nominal_p": boundary(rule.looks).nominal(rule.alpha).tolist(),
                "pairs": [asdict(each) | {"significant": each.significant} for each in results],
            }
        return document | {"rule": "find_best", "best": self.best and asdict(self.best)}


def review(ratings: Ratings) -> Review | None:
    """None unless the ratings come from a study that opened with a rule."""
    design = ratings.source.design
    conduct = design.get("conduct", {})
    if not conduct.get("planned"):
        return None
    # A bundle keeps only part of how raters were recruited, and no rule depends on that.
    stated = conduct | {"spec": design.get("spec", {}) | {"recruiting": {}}}
    declared = validate(stated, _Declaration, source=ratings.source.title)
    return apply_rule(declared.spec, dict(declared.planned), ratings, closed=declared.closed)


def apply_rule(
    spec: StudySpec,
    planned: Mapping[Group, int],
    ratings: Ratings,
    *,
    closed: bool,
    declared_only: bool = False,
) -> Review:
    bare = Review(spec, planned)
    if spec.find_best:
        return _search(bare, ratings, spec.find_best, closed=closed)
    pairs = _test(bare, ratings, closed=closed, declared_only=declared_only)
    return Review(spec, planned, {(each.criterion, each.a, each.b): each for each in pairs})


def groups_of(systems: Group, spec: StudySpec) -> list[Group]:
    """The groups that a page with these systems, or a comparison of them, counts towards."""
    return [systems] if spec.kind == "pairwise" else [(system,) for system in systems]


def _needs_raters(plan: Review) -> bool:
    """A study that a handful of raters can fill is about those raters, at every look."""
    spec = plan.spec
    sizes = plan.planned.values()
    pages = sum(sizes) if spec.kind == "pairwise" else max(sizes)
    enough = spec.pages_per_rater != "all" and pages > (MIN_RATERS - 1) * spec.pages_per_rater
    return enough or spec.judges >= MIN_RATERS


def _search(plan: Review, ratings: Ratings, rule: FindBest, *, closed: bool) -> Review:
    criterion = rule.criterion or plan.spec.criteria[0].name
    games = games_of(valid_rows(ratings.choices, criterion), plan.systems)
    finished = closed or len(games.points) >= sum(plan.planned.values())
    goal = Goal(rule.confidence, rule.margin, rule.top, _needs_raters(plan))
    standing = search(games, len(plan.systems), goal, finished=finished)
    used = standing.games if standing else 0
    result = BestResult(
        criterion,
        found=bool(standing and standing.found),
        systems=[plan.systems[k] for k in standing.order[: rule.top]] if standing else [],
        judgments=used,
        confidence=rule.confidence,
        margin=rule.margin,
        rater_aware=games.rater is not None and sampled(games.rater[:used]) is not None,
    )
    return Review(plan.spec, plan.planned, best=result, standing=standing)


def _test(
    plan: Review, ratings: Ratings, *, closed: bool, declared_only: bool
) -> Iterator[PairResult]:
    spec, stopping = plan.spec, plan.spec.stopping or Stopping()
    rule = Rule(stopping.looks, stopping.alpha, stopping.futility, _needs_raters(plan))
    every: list[Pair] = list(combinations(plan.systems, 2))
    if spec.kind == "pairwise":
        every = [pair for pair in every if pair in plan.planned]
    named = {tuple(sorted(pair)) for pair in stopping.pairs or every}
    for criterion in spec.criteria:
        chosen = criterion.name in (stopping.criteria or [criterion.name])
        declared = [pair for pair in every if chosen and pair in named]
        pairs = declared if declared_only else every
        if not pairs:
            continue
        table = ratings.choices if spec.kind == "pairwise" else ratings.scores
        compared = _compare(plan, valid_rows(table, criterion.name), pairs, rule, closed=closed)
        # The declared pairs are a family of their own. Any others are corrected among all.
        decided: dict[Pair, tuple[Track, Decision]] = {}
        for family in [pairs] if pairs == declared else [pairs, declared]:
            tracks = weigh_family([compared[pair] for pair in family], rule)
            decided |= zip(family, zip(tracks, decide(tracks, rule), strict=True), strict=True)
        span = 1 if spec.kind == "pairwise" else criterion.bounds[1] - criterion.bounds[0]
        for pair, (track, decision) in decided.items():
            named_result = PairResult(criterion.name, *pair, declared=chosen and pair in named)
            yield _result(named_result, track, decision, rule, span)


def _compare(
    plan: Review, rows: pd.DataFrame, pairs: list[Pair], rule: Rule, *, closed: bool
) -> dict[Pair, list[Comparison]]:
    samples: Mapping[Group, Sample]
    samples = choices_by_pair(rows) if plan.spec.kind == "pairwise" else scores_by_system(rows)
    at_looks: dict[Group, list[Sample]] = {group: [] for group in plan.planned}
    for group in samples.keys() & at_looks.keys():
        sample = samples[group]
        ends = look_ends(
            sample.prompt,
            judges=plan.spec.judges,
            planned=plan.planned[group],
            looks=rule.looks,
            closed=closed,
        )
        at_looks[group] = [sample.where(np.arange(end)) for end in ends]
    return {
        pair: [
            _comparison(*sides)
            for sides in zip(*(at_looks[g] for g in groups_of(pair, plan.spec)), strict=False)
        ]
        for pair in pairs
    }


def _comparison(first: Sample, second: Sample | None = None) -> Comparison:
    if second is None:
        return compare_choices(first.score, first.prompt, sampled(first.rater))
    if sampled(first.rater) is None or sampled(second.rater) is None:
        first, second = (Sample(side.score, side.prompt) for side in (first, second))
    return compare_scores(first, second)


def _result(
    named: PairResult, track: Track, decision: Decision, rule: Rule, span: float
) -> PairResult:
    result = replace(named, status=decision.status, looks_taken=len(track))
    if decision.look is None:
        return result
    evidence = track[decision.look]
    low, high = repeated_interval(evidence, decision.look, rule, within=(-span, span))
    return replace(
        result,
        p=decision.p,
        p_holm=decision.p_holm,
        look=decision.look + 1,
        prompts=evidence.prompts,
        difference=evidence.difference.value,
        low=low,
        high=high,
        rater_aware=evidence.rater_aware,
    )
