"""What a report finds on one criterion. Field names are the keys of its JSON.

`low` and `high` bound an interval at the report's level. A value that does not exist is None.
"""

from dataclasses import dataclass, field
from typing import Literal

from analysis.stats.agreement import Alpha, Icc
from analysis.stats.bradley_terry import Obstacle
from analysis.stats.rank_tests import Friedman, TestName

Scope = Literal["raters in general", "these raters"]
#: What the tests count: prompts, or in a study of one prompt its raters or bare answers.
Unit = Literal["prompt", "rater", "answer"]


@dataclass(frozen=True, kw_only=True)
class System:
    n: int
    prompts: int
    #: The interval of the mean score, or of the win rate.
    low: float | None
    high: float | None
    rank: int | None = None
    rank_low: int | None = None
    rank_high: int | None = None
    #: Bradley-Terry strengths sum to 1. Where none is finite, only the regularised one is given.
    strength: float | None = None
    log_strength: float | None = None
    regularised_strength: float | None = None


@dataclass(frozen=True, kw_only=True)
class ScoredSystem(System):
    mean: float
    sd: float | None
    median: float
    mean_of_prompt_means: float
    #: How many scores fall on each of the criterion's `levels`.
    counts: list[int]


@dataclass(frozen=True, kw_only=True)
class ChosenSystem(System):
    wins: int
    losses: int
    ties: int
    win_rate: float
    log_strength_low: float | None = None
    log_strength_high: float | None = None


@dataclass(frozen=True, kw_only=True)
class Votes:
    """The choices between a pair. Each rate is `a`'s, with a tie as half a win."""

    wins: int
    losses: int
    ties: int
    #: Prompts decided by the majority of their votes.
    majority_wins: int
    majority_losses: int
    majority_ties: int
    majority_rate: float
    dawid_skene_rate: float | None
    confidence_weighted_rate: float | None


@dataclass(frozen=True, kw_only=True)
class Pair:
    """`a` against `b`. Differences are `a` minus `b`, in points or in mean preference (-1 to 1)."""

    a: str
    b: str
    test: TestName
    n: int
    #: The rank sums of the prompts where `a`, and where `b`, is ahead, or if unpaired their U.
    w_plus: float | None
    w_minus: float | None
    u_plus: float | None
    u_minus: float | None
    exact: bool
    p: float | None
    p_holm: float | None
    #: None while the study is collecting.
    significant: bool | None
    rank_biserial: float | None
    difference: float | None
    low: float | None
    high: float | None
    p_interval: float | None
    p_interval_holm: float | None
    #: The shared prompts on which `a` is ahead, behind and level.
    ahead: int
    behind: int
    level: int
    #: The smallest true difference that the verdict would find 80% of the time.
    detectable: float | None
    #: A few raters each scored only one of the two, so the gap may be theirs.
    confounded: bool = False
    #: Set only with a stated margin.
    p_equivalence: float | None = None
    equivalent: bool | None = None
    #: What a declared stopping rule made of the pair.
    status: str | None = None
    #: False for a pair that the rule does not name, whose verdict is exploratory.
    declared: bool | None = None
    votes: Votes | None = None

    @property
    def winner(self) -> str | None:
        if not self.significant:
            return None
        lead = self.ahead - self.behind if self.difference is None else self.difference
        return self.a if lead > 0 else self.b

    def other(self, system: str) -> str:
        return self.b if system == self.a else self.a

    def lead_of(self, system: str) -> tuple[float | None, float | None, float | None]:
        """The difference and its interval, from this system's side."""
        if system == self.a:
            return self.difference, self.low, self.high
        value, low, high = (
            None if x is None else 0 - x for x in (self.difference, self.high, self.low)
        )
        return value, low, high


@dataclass(frozen=True, kw_only=True)
class Coefficient:
    system: str
    estimate: float
    se: float | None
    df: float | None
    p: float | None


@dataclass(frozen=True, kw_only=True)
class MixedModel:
    #: Fewer than the criterion's `n` if the model was fitted on a sample.
    n: int
    #: The first system's mean, then each other system's difference from it.
    fixed: list[Coefficient]
    variances: dict[str, float]
    singular: bool
    reml_criterion: float
    chi2: float
    df: int
    p: float


@dataclass(frozen=True, kw_only=True)
class Effect:
    """How something other than the system moves the answers."""

    name: Literal["position", "length", "reading order"]
    meaning: str
    #: None if the design cannot tell it from the systems' differences.
    value: float | None
    low: float | None = None
    high: float | None = None
    p: float | None = None


@dataclass(frozen=True, kw_only=True)
class Summary:
    """A system's mean score or win rate on part of the answers."""

    n: int
    value: float
    low: float | None
    high: float | None


@dataclass(frozen=True, kw_only=True)
class Change:
    """A pair whose verdict would differ. A winner of None means that there is none."""

    a: str
    b: str
    winner: str | None
    winner_with_excluded: str | None


@dataclass(frozen=True, kw_only=True)
class WithExcluded:
    excluded: int
    systems: dict[str, Summary]
    #: None where there are no verdicts to compare.
    changes: list[Change] | None


@dataclass(frozen=True, kw_only=True)
class Item:
    prompt: str
    a: str
    b: str
    confidence: float
    preference: float


@dataclass(frozen=True, kw_only=True)
class Confidence:
    """Items by mean confidence: low is under 3, and high is over 4.5."""

    mean: float
    items: int
    low: list[Item]
    high: list[Item]


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What both kinds of criterion have."""

    n: int
    prompts: int
    raters: int | None
    #: How many rater ids there are, if they number each item's ratings and so name nobody.
    slots: int | None = None
    scope: Scope
    unit: Unit
    pairs: list[Pair]
    alpha: Alpha
    fleiss_kappa: float | None
    margin: float | None
    #: Why Bradley-Terry has no finite estimate, and the systems or groups that it concerns.
    obstacle: Obstacle | None
    obstacle_groups: list[list[str]]
    ranks_from: Literal["verdicts", "strengths"] | None
    #: Raters with five or more answers, all the same.
    constant_raters: int
    #: Answers by a rater who had already judged that item.
    repeats: int = 0
    headline: str = ""
    limits: list[str] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    with_excluded: WithExcluded | None = None
    #: By attribute, then by its value, then by system.
    breakdowns: dict[str, dict[str, dict[str, Summary]]] = field(default_factory=dict)

    def pair(self, first: str, second: str) -> Pair | None:
        return next((p for p in self.pairs if {p.a, p.b} == {first, second}), None)


@dataclass(frozen=True, kw_only=True)
class LikertFindings(Findings):
    kind: Literal["likert"] = "likert"
    #: Best first.
    systems: dict[str, ScoredSystem]
    scale: tuple[float, float]
    #: The points of the scale, or equal bands of a long one.
    levels: list[str]
    friedman: Friedman | None
    icc: Icc | None
    alpha_nominal: float | None
    alpha_interval: float | None
    mixed_model: MixedModel | None


@dataclass(frozen=True, kw_only=True)
class PairwiseFindings(Findings):
    kind: Literal["pairwise"] = "pairwise"
    #: Best first.
    systems: dict[str, ChosenSystem]
    #: How often the left, the right and a tie were chosen.
    sides: dict[str, int]
    confidence: Confidence | None


Criterion = LikertFindings | PairwiseFindings


@dataclass(frozen=True, kw_only=True)
class Correlations:
    """Spearman's rho among criteria, features and reading time, over outputs or over pairs."""

    over: Literal["outputs", "pairs"]
    n: int
    names: list[str]
    rho: list[list[float | None]]
