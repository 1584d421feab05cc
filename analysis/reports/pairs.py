"""Every pair of systems on one criterion: the tests, the verdicts and what could have been seen."""

from dataclasses import replace
from itertools import combinations
from math import pi, sqrt

import numpy as np
from scipy.special import stdtrit

from analysis.reports.answers import Answers
from analysis.reports.results import Pair
from analysis.reports.settings import ReportSettings
from analysis.stats.arrays import groups
from analysis.stats.clustered import as_family
from analysis.stats.compare import (
    Comparison,
    Sample,
    Verdict,
    compare_choices,
    compare_scores,
    verdicts,
)
from analysis.stats.rank_tests import holm
from evalsuite.core.errors import InputError

POWER = 0.8
#: The efficiency of a rank test against the t test, on normal data.
_EFFICIENCY = 3 / pi


def compare_pairs(answers: Answers, settings: ReportSettings) -> list[Pair]:
    """Pairs in code-point order. Pairs that were never shown together have no choices to test."""
    found = _comparisons(answers)
    span = 1.0 if answers.rival is not None else answers.bounds[1] - answers.bounds[0]
    decided = verdicts(list(found.values()), settings.alpha)
    pairs = [
        _pair(names, comparison, verdict, settings.alpha, len(found), span)
        for (names, comparison), verdict in zip(found.items(), decided, strict=True)
    ]
    pairs = _checked_against_raters(answers, pairs)
    margin = _margin(answers, settings)
    if margin is None:
        return pairs
    estimates = as_family([each.difference for each in found.values()])
    p_values = [estimate.equivalence_p(margin) for estimate in estimates]
    adjusted = holm([1.0 if p is None else p for p in p_values]).tolist()
    return [
        pair
        if p is None or pair.confounded
        else replace(pair, p_equivalence=p_holm, equivalent=p_holm < settings.alpha)
        for pair, p, p_holm in zip(pairs, p_values, adjusted, strict=True)
    ]


def _checked_against_raters(answers: Answers, pairs: list[Pair]) -> list[Pair]:
    """Withdraw what the scores cannot support, which the tests alone do not see."""
    if answers.rival is not None:
        return pairs
    reach = answers.bounds[1] - answers.bounds[0]
    reach = reach if np.isfinite(reach) else float(np.ptp(answers.value))
    pairs = [replace(p, detectable=None) if (p.detectable or 0) > reach else p for p in pairs]
    if answers.rater is None or answers.scope != "these raters":
        return pairs
    # Too few raters to measure their differences, which then cancel only if some saw both.
    raters = {name: set(answers.rater[rows].tolist()) for name, rows, _ in answers.by_system()}
    return [
        replace(pair, significant=False, confounded=True, low=None, high=None, detectable=None)
        if raters[pair.a].isdisjoint(raters[pair.b])
        else pair
        for pair in pairs
    ]


def can_reach(n: int, threshold: float) -> bool:
    """Whether a signed-rank test on this many pairs can give a p under the threshold at all."""
    return 2.0 ** (1 - n) < threshold


def _comparisons(answers: Answers) -> dict[tuple[str, str], Comparison]:
    names, everything = answers.systems, Sample(answers.value, answers.block, answers.crowd)
    samples = {code: everything.where(rows) for code, rows in groups(answers.subject).items()}
    if answers.rival is None:
        return {
            (names[a], names[b]): compare_scores(samples[a], samples[b])
            for a, b in combinations(samples, 2)
        }
    k = len(names)
    return {
        (names[code // k], names[code % k]): compare_choices(votes.score, votes.prompt, votes.rater)
        for code, votes in samples.items()
    }


def _margin(answers: Answers, settings: ReportSettings) -> float | None:
    """The stated margin in the units of a difference."""
    margin = settings.margin_of(answers.name)
    if margin is None or answers.rival is None:
        return margin
    if margin >= 0.5:
        raise InputError(
            f"{answers.name!r} is pairwise, so its margin is the win rate's distance from one "
            f"half and must be under 0.5, not {margin:g}. For 45% to 55%, give 0.05."
        )
    return 2 * margin


def _pair(
    names: tuple[str, str],
    found: Comparison,
    verdict: Verdict,
    alpha: float,
    family: int,
    span: float,
) -> Pair:
    test, paired = found.test, found.test.name == "Wilcoxon signed-rank"
    low, high = found.difference.interval(1 - alpha, within=(-span, span))
    p_interval = found.difference.p
    return Pair(
        a=names[0],
        b=names[1],
        test=test.name,
        n=found.n,
        w_plus=test.plus if paired else None,
        w_minus=test.minus if paired else None,
        u_plus=None if paired else test.plus,
        u_minus=None if paired else test.minus,
        exact=test.exact,
        p=test.p,
        p_holm=verdict.p_holm,
        significant=verdict.significant,
        rank_biserial=test.rank_biserial,
        difference=found.difference.value,
        low=low,
        high=high,
        p_interval=p_interval,
        p_interval_holm=None if p_interval is None else verdict.p_interval_holm,
        ahead=found.record[0],
        behind=found.record[1],
        level=found.record[2],
        detectable=_detectable(found, alpha / family, span),
    )


def _detectable(found: Comparison, threshold: float, span: float) -> float | None:
    """At the strictest of Holm's thresholds, which a lone true difference has to pass."""
    se, df = found.difference.se, found.difference.df
    if se is None or df is None or not can_reach(found.n, threshold):
        return None
    quantiles = stdtrit(df, np.array([1 - threshold / 2, POWER]))
    size = se * float(quantiles.sum()) / sqrt(_EFFICIENCY)
    return size if size <= span else None
