"""The power, smallest detectable difference and cost of a design, and the cheapest that will do.

Simulated answers are put through the report's own test. Normal theory only chooses what to
simulate, and bridges the last few points from a simulated design to the target.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from math import ceil, sqrt

import numpy as np
from scipy.optimize import brentq

from analysis.planning.assumptions import Assumptions
from analysis.planning.boundaries import boundary
from analysis.planning.sequential import Rule
from analysis.planning.trials import Design, Outlook, expected_pages, simulate
from analysis.stats.arrays import Floats
from analysis.stats.compare import MIN_RATERS
from surveys.spec.stopping import MIN_PROMPTS

#: The most judgments of one pair that a plan simulates.
MAX_JUDGMENTS = 50_000
_JUDGES = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50)
_PAGES = (1, 2, 3, 5, 10, 20, 50)
_LOOKS = (1, 5)
# With fewer, the first looks can hardly stop, and normal theory would overrate the saving.
_RATERS_PER_LOOK = MIN_RATERS + 1
# Exact tests and estimated variances need about this much more drift than normal theory says.
_FIRST_DEMAND = 1.08
# A recommendation aims this much of the way from the target to 1, for the simulation's own error.
_SPARE = 0.05
# The tests that one simulation may run, and the answers that they may read in all.
_TESTS, _ANSWERS = 900, 6_000_000
# Normal theory can bridge this gap in power, in a design with at least this many prompts.
_NEAR, _SMOOTH_PROMPTS = 0.08, 60

#: The cents that a study of this design costs if it takes this many pages.
Price = Callable[[Design, int], int]


@dataclass(frozen=True)
class Appraisal:
    design: Design
    power: float
    expected_pages: int
    expected_cents: int


@dataclass(frozen=True)
class Plan:
    assumptions: Assumptions
    target: float
    asked: Appraisal
    #: The smallest difference that the design asked about finds with the target power, if any.
    detectable: float | None
    #: None if no design reaches the target.
    recommended: Appraisal | None


def make_plan(
    assumptions: Assumptions,
    design: Design,
    *,
    price: Price,
    target: float = 0.8,
    max_prompts: int | None = None,
    seed: int = 0,
) -> Plan:
    """No recommended design asks more pages of one rater than `design` does.

    It has more than `max_prompts` only if nothing less will do.
    """
    rng = np.random.default_rng(seed)
    # A power near 1 takes few runs to measure.
    effort = 0.3 if _normal(assumptions, design, _FIRST_DEMAND).power > 0.995 else 1
    asked = _appraise(design, _simulate(assumptions, design, rng, effort), price)
    detectable = _detectable(assumptions, asked, target, rng)
    cheapest = _recommend(assumptions, design, price, target, max_prompts, rng)
    fits = design.prompts <= (max_prompts or design.prompts)
    if asked.power >= target and fits and design.rule.needs_raters:
        cheapest = min(asked, cheapest or asked, key=lambda each: each.expected_cents)
    if cheapest is None and max_prompts:
        cheapest = _recommend(assumptions, design, price, target, None, rng)
    return Plan(assumptions, target, asked, detectable, cheapest)


def _simulate(
    assumptions: Assumptions, design: Design, rng: np.random.Generator, effort: float = 1
) -> Outlook:
    tests = min(_TESTS, _ANSWERS // (design.prompts * design.judges))
    runs = np.clip(tests / (1 + 0.5 * design.looks), 100, 250)
    return simulate(assumptions, design, runs=ceil(runs * effort), rng=rng)


def _appraise(design: Design, outlook: Outlook, price: Price) -> Appraisal:
    pages = round(outlook.expected_pages)
    return Appraisal(design, outlook.power, pages, price(design, pages))


def _detectable(
    assumptions: Assumptions, asked: Appraisal, target: float, rng: np.random.Generator
) -> float | None:
    design = asked.design
    needed, largest = _drift_for(target, design.rule), assumptions.largest_difference

    def reaching(drift: float) -> float:
        def gap(difference: float) -> float:
            return _drift(replace(assumptions, difference=difference), design) - drift

        return float(brentq(gap, 0, largest)) if gap(largest) > 0 else largest

    smooth = 0.45 < asked.power < 0.95 and design.prompts >= _SMOOTH_PROMPTS
    if smooth or abs(asked.power - target) < (1 - target) / 4:
        found = reaching(
            _drift(assumptions, design) * _correction(asked.power, target, design.rule)
        )
        return found if found < largest else None
    # Small designs are far from normal theory, and take several corrections.
    drift = needed * _FIRST_DEMAND
    for _ in range(4):
        trial = replace(assumptions, difference=reaching(drift))
        power = _simulate(trial, design, rng, effort=0.5).power
        if trial.difference == largest and power < target:
            return None
        drift *= _correction(power, target, design.rule)
        if abs(power - target) < 0.12:
            return reaching(drift)
    return None


def _recommend(
    assumptions: Assumptions,
    asked: Design,
    price: Price,
    target: float,
    max_prompts: int | None,
    rng: np.random.Generator,
) -> Appraisal | None:
    """Normal theory can overrate what looks save, so a simulated cost must beat having none."""
    shapes = list(_shapes(asked))
    found = _search(assumptions, shapes, price, target, max_prompts, rng)
    if found is None or found.design.looks == 1:
        return found
    fixed = [shape for shape in shapes if shape.looks == 1]
    sized = (_sized(assumptions, shape, target, _FIRST_DEMAND, max_prompts) for shape in fixed)
    if not any(design and price(design, design.pages) < found.expected_cents for design in sized):
        return found
    rival = _search(assumptions, fixed, price, target, max_prompts, rng)
    return min(found, rival or found, key=lambda each: each.expected_cents)


def _search(
    assumptions: Assumptions,
    shapes: Sequence[Design],
    price: Price,
    target: float,
    max_prompts: int | None,
    rng: np.random.Generator,
) -> Appraisal | None:
    """Choose by normal theory, and ask more of it for as long as simulation finds it short."""

    def cheapest(demand: float) -> Design | None:
        sized = (_sized(assumptions, shape, aim, demand, max_prompts) for shape in shapes)
        return min(
            (design for design in sized if design),
            key=lambda d: (
                price(d, round(_normal(assumptions, d, demand).expected_pages)),
                d.pages,
            ),
            default=None,
        )

    demand, passed = _FIRST_DEMAND, None
    aim = target + _SPARE * (1 - target)
    for _ in range(5):
        design = cheapest(demand)
        if design is None or (passed and design.pages >= passed.design.pages):
            break
        outlook = _simulate(assumptions, design, rng)
        demand *= _correction(outlook.power, aim, design.rule)
        resized = _sized(assumptions, design, aim, demand, max_prompts)
        if resized and abs(outlook.power - target) < _NEAR and design.prompts >= _SMOOTH_PROMPTS:
            return _appraise(
                resized, _shifted(outlook, assumptions, design, resized, demand), price
            )
        if outlook.power >= target:
            passed = _appraise(design, outlook, price)
        elif passed:
            break
    return passed


def _shifted(
    outlook: Outlook, assumptions: Assumptions, simulated: Design, resized: Design, demand: float
) -> Outlook:
    """Carry a simulation over to a design with a few prompts more or fewer."""
    before, after = (_normal(assumptions, design, demand) for design in (simulated, resized))
    return Outlook(
        min(outlook.power + after.power - before.power, 1.0),
        min(outlook.expected_pages * after.expected_pages / before.expected_pages, resized.pages),
    )


def _shapes(asked: Design) -> Iterator[Design]:
    sessions = {pages for pages in _PAGES if pages < asked.pages_per_rater} | {
        asked.pages_per_rater
    }
    for looks in sorted({*_LOOKS, asked.looks}):
        for pages in sorted(sessions):
            for judges in _JUDGES:
                yield replace(asked, judges=judges, pages_per_rater=pages, looks=looks)


def _sized(
    assumptions: Assumptions, shape: Design, target: float, demand: float, max_prompts: int | None
) -> Design | None:
    """With the fewest prompts that reach the target, if that brings enough raters to each look."""
    needed = demand * _drift_for(target, replace(shape.rule, needs_raters=True))

    def enough(prompts: int) -> bool:
        design = replace(shape, prompts=prompts)
        raters = ceil(design.pages / design.pages_per_rater)
        return raters >= 2 * MIN_RATERS and _drift(assumptions, design) >= needed

    most = min(max_prompts or MAX_JUDGMENTS, MAX_JUDGMENTS // shape.judges)
    prompts = bisect_left(range(most + 1), True, lo=MIN_PROMPTS, key=enough)
    design = replace(shape, prompts=prompts)
    return design if prompts <= most and design.raters >= _RATERS_PER_LOOK * design.looks else None


def _drift(assumptions: Assumptions, design: Design) -> float:
    """The difference in standard errors, at the last look."""
    answers = design.prompts * design.judges
    alike = (design.judges - 1) * assumptions.agreement
    alike += (design.answers_per_rater - 1) * assumptions.taste
    return abs(assumptions.difference) / sqrt(assumptions.variance * (1 + alike) / answers)


def _correction(power: float, target: float, rule: Rule) -> float:
    """The factor on the drift that normal theory says would take this power to the target."""
    return _drift_for(target, rule) / _drift_for(float(np.clip(power, 0.25, 0.995)), rule)


def _normal(assumptions: Assumptions, design: Design, demand: float) -> Outlook:
    power, stops = _walk(ceil(_drift(assumptions, design) / demand * 200) / 200, design.rule)
    regular = design.pages - design.overlap_pages
    pages = boundary(design.looks).fractions * regular + design.overlap_pages
    return Outlook(power, expected_pages(stops, pages, design))


@lru_cache(maxsize=256)
def _drift_for(power: float, rule: Rule) -> float:
    return float(brentq(lambda drift: _walk(drift, rule)[0] - power, 0, 60, xtol=1e-3))


@lru_cache(maxsize=1024)
def _walk(drift: float, rule: Rule) -> tuple[float, Floats]:
    """The power of a normal statistic under the rule, and its chance to stop at each look."""
    limits = boundary(rule.looks)
    z = _noise(rule.looks) + drift * np.sqrt(limits.fractions)
    critical = limits.critical(rule.alpha)
    ends = (np.abs(z) >= critical) | (np.abs(z) < limits.futile_below(rule.alpha, rule.futility))
    ends[:, -1] = True
    look = ends.argmax(axis=1)
    power = float((z[np.arange(len(z)), look] >= critical[look]).mean())
    return power, np.bincount(look, minlength=rule.looks) / len(z)


@cache
def _noise(looks: int) -> Floats:
    steps = np.random.default_rng(0).standard_normal((5000, looks))
    walks: Floats = np.concatenate([steps, -steps]).cumsum(axis=1) / np.sqrt(
        np.arange(1, looks + 1)
    )
    return walks
