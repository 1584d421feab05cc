"""Run a design on simulated answers, through the tests and the stopping rule of real studies."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri, stdtr

from analysis.planning.assumptions import Assumptions
from analysis.planning.boundaries import boundary
from analysis.planning.sequential import Decision, Evidence, Rule, decide, look_ends, weigh
from analysis.stats.arrays import Codes, Floats, distinct, totals
from analysis.stats.compare import MIN_RATERS, compare_choices, sampled_raters
from surveys.spec.stopping import Stopping

_DEFAULT_RULE = Stopping()
# Stratifying draws this many studies for each one that is tested, within a limit on memory.
_POOL, _POOL_ANSWERS = 25, 3_000_000
# About what the report's allowance for few raters adds to their share of a variance.
_RATERS_WEIGHT = 1.3


@dataclass(frozen=True)
class Design:
    prompts: int = 110
    judges: int = 3
    pages_per_rater: int = 10
    #: 1 is a study without a stopping rule.
    looks: int = 1
    alpha: float = 0.05
    futility: float = _DEFAULT_RULE.futility
    overlap: int = _DEFAULT_RULE.overlap
    #: The pairs of systems that are corrected for together.
    comparisons: int = 1
    #: The pages that one prompt gives: one for each pair in a pairwise study.
    pages_per_prompt: int = 1
    #: The comparisons that must all stop before a page is no longer rated.
    stop_together: int = 1

    @property
    def overlap_pages(self) -> int:
        items = self.prompts * self.pages_per_prompt
        return min(self.overlap, items) if self.judges == 1 and self.looks > 1 else 0

    @property
    def pages(self) -> int:
        """The most that the study can take."""
        return self.prompts * self.pages_per_prompt * self.judges + self.overlap_pages

    @property
    def raters(self) -> int:
        return max(ceil(self.pages / self.pages_per_rater), self.judges)

    @property
    def answers_per_rater(self) -> int:
        """What one rater gives to one comparison."""
        return min(ceil(self.pages_per_rater / self.pages_per_prompt), self.prompts)

    @property
    def rule(self) -> Rule:
        """At the level of Holm's first step, which a pair faces when no other pair differs."""
        level = self.alpha / self.comparisons
        return Rule(self.looks, level, self.futility, needs_raters=self.raters >= MIN_RATERS)


@dataclass(frozen=True)
class Layout:
    """The answers to one comparison, in order of arrival."""

    prompt: Codes
    rater: Codes
    #: The answers that each look uses, and those given by the time that it has been taken.
    ends: list[int]
    spent: list[int]


@dataclass(frozen=True)
class Trial:
    decision: Decision
    track: list[Evidence]

    @property
    def sign(self) -> int:
        """The side found better, or 0."""
        if self.decision.status != "settled" or self.decision.look is None:
            return 0
        return 1 if self.track[self.decision.look].z > 0 else -1


@dataclass(frozen=True)
class Outlook:
    #: The chance of a significant result in the right direction or, with no difference, in either.
    power: float
    expected_pages: float


def lay_out(design: Design, rng: np.random.Generator) -> Layout:
    """Raters come one by one, and take the first open slots of prompts that are new to them."""
    overlap = ceil(design.overlap_pages / design.pages_per_prompt)
    rounds = [np.arange(design.prompts)] * design.judges + [np.arange(overlap)]
    # A stopping rule fills prompt after prompt. A fixed study goes through all for each judge.
    prompt = np.concatenate(rounds if design.looks > 1 else [rng.permutation(r) for r in rounds])
    turns = [turn // design.answers_per_rater * len(rounds) + k for k, turn in enumerate(rounds)]
    rater = np.unique(np.concatenate(turns), return_inverse=True)[1]
    order = np.argsort(rater, kind="stable")
    prompt, rater = prompt[order], rater[order]
    planned = design.prompts * design.judges
    ends = look_ends(prompt, judges=design.judges, planned=planned, looks=design.looks)
    # The rater who completes a look finishes their pages before it is taken.
    spent = np.searchsorted(rater, rater[np.array(ends) - 1], side="right")
    return Layout(prompt, rater, ends, spent.tolist())


def run_trial(answers: Floats, layout: Layout, rule: Rule) -> Trial:
    """Scores of two systems on one page are tested by their difference, just as choices are."""
    track: list[Evidence] = []
    for end in layout.ends:
        raters = sampled_raters(layout.rater[:end])
        comparison = compare_choices(answers[:end], layout.prompt[:end], raters)
        track.append(weigh(comparison, last=len(track) == rule.looks - 1))
        [decision] = decide([track], rule)
        if decision.status != "open":
            break
    return Trial(decision, track)


def simulate(
    assumptions: Assumptions, design: Design, *, runs: int, rng: np.random.Generator
) -> Outlook:
    """Test an even spread of many drawn studies, from the weakest evidence to the strongest.

    That is at least as precise as testing five times as many at random.
    """
    layout, rule = lay_out(design, rng), design.rule
    step = int(np.clip(_POOL_ANSWERS // (runs * len(layout.prompt)), 1, _POOL))
    pool = assumptions.draw(layout.prompt, layout.rater, runs * step, rng)
    spread = np.argsort(_strength(pool, layout, rule))[step // 2 :: step]
    trials = [run_trial(pool[index], layout, rule) for index in spread]
    wanted = np.sign(assumptions.difference)
    power = np.mean([trial.sign != 0 and trial.sign != -wanted for trial in trials])
    stops = np.bincount([len(trial.track) - 1 for trial in trials], minlength=design.looks)
    spent = np.array(layout.spent) * design.pages / len(layout.prompt)
    return Outlook(float(power), expected_pages(stops / runs, spent, design))


def expected_pages(stops: Floats, pages: Floats, design: Design) -> float:
    """`stops` is the chance that one comparison stops at each look. Others are independent."""
    all_stopped = stops.cumsum() ** design.stop_together
    return float(np.diff(all_stopped, prepend=0) @ pages)


def _strength(pool: Floats, layout: Layout, rule: Rule) -> Floats:
    """A quick stand-in for each study's test statistic. It only has to put them in order."""
    limits = boundary(rule.looks)
    z = np.column_stack(
        [_rough_z(pool[:, :end].T, layout.prompt[:end], layout.rater[:end]) for end in layout.ends]
    )
    df = [max(distinct(layout.rater[:end]) - 1, 1) for end in layout.ends[:-1]]
    z[:, :-1] = -ndtri(stdtr(df, -z[:, :-1]))
    futile = z < limits.futile_below(rule.alpha, rule.futility)
    strength: Floats = (z * limits.weights * (futile.cumsum(axis=1) <= futile)).max(axis=1)
    return strength


def _rough_z(answers: Floats, prompt: Codes, rater: Codes) -> Floats:
    """Of each column of answers."""
    weight, rows = 1 / totals(prompt)[prompt], np.arange(len(prompt))
    total = weight @ answers
    errors = np.subtract(answers, total / weight.sum(), order="C")
    by_prompt, by_rater, by_answer = (
        ((csr_array((weight, (codes, rows))) @ errors) ** 2).sum(axis=0)
        for codes in (prompt, rater, rows)
    )
    variance = by_prompt + _RATERS_WEIGHT * np.maximum(by_rater - by_answer, 0)
    z: Floats = np.abs(total) / np.sqrt(variance + 1e-12)
    return z
