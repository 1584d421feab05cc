"""The findings on a criterion that was scored on a scale."""

from itertools import pairwise

import numpy as np

from analysis.reports import ranking
from analysis.reports.answers import Answers
from analysis.reports.results import Coefficient, LikertFindings, MixedModel, Pair, ScoredSystem
from analysis.reports.settings import ReportSettings
from analysis.stats.agreement import fleiss_kappa, intraclass, krippendorff_alpha
from analysis.stats.arrays import (
    Codes,
    Floats,
    crossed,
    distinct,
    means,
    rejoined,
    totals,
    whole_numbers,
)
from analysis.stats.bradley_terry import fit_strengths
from analysis.stats.mixed import fit_mixed
from analysis.stats.rank_tests import Friedman, friedman

#: A scale with more points than this is shown in bands, and its points are not categories.
MAX_POINTS = 11
BANDS = 5
#: The mixed model's cost grows with the cube of the smaller of the numbers of raters and prompts.
MAX_MIXED_LEVELS = 600


def likert_findings(
    answers: Answers, pairs: list[Pair], settings: ReportSettings, *, decided: bool
) -> LikertFindings:
    """`decided` is whether the pairs' verdicts are final, so that ranks may rest on them."""
    score, item = answers.value, answers.item
    scale = answers.bounds if np.isfinite(answers.bounds).all() else (score.min(), score.max())
    levels, level, are_points = _levels(score, *scale)
    fit = fit_strengths(_prompt_wins(answers.systems, pairs))
    systems = ranking.with_strengths(_systems(answers, level, len(levels), settings.level), fit)
    intervals = ranking.ranks_from_verdicts(answers.systems, pairs) if decided else None
    # With one prompt the outputs are all that there is to sample.
    prompt = answers.prompt if answers.unit == "prompt" else None
    return LikertFindings(
        **answers.design(),
        systems=ranking.ranked(systems, {k: v.mean for k, v in systems.items()}, intervals),
        pairs=pairs,
        alpha=krippendorff_alpha(
            score, item, "ordinal", prompt=prompt, rater=answers.crowd, confidence=settings.level
        ),
        alpha_nominal=krippendorff_alpha(score, item, "nominal").value,
        alpha_interval=krippendorff_alpha(score, item, "interval").value,
        fleiss_kappa=fleiss_kappa(score, item) if are_points else None,
        icc=intraclass(score, item, answers.rater_column),
        margin=settings.margin_of(answers.name),
        obstacle=fit.obstacle,
        obstacle_groups=ranking.obstacle_groups(answers.systems, fit),
        ranks_from="verdicts" if decided else None,
        scale=(float(scale[0]), float(scale[1])),
        levels=levels,
        friedman=_friedman(answers),
        mixed_model=_mixed_model(answers, settings.seed),
    )


def _levels(score: Floats, low: float, high: float) -> tuple[list[str], Codes, bool]:
    """Labels for the bars of a chart, each score's bar, and whether those are single points."""
    if low == high or (high - low < MAX_POINTS and (score == np.rint(score)).all()):
        labels = [f"{point:g}" for point in np.arange(low, high + 0.5)]
        return labels, np.clip(score - low, 0, len(labels) - 1).astype(np.intp), True
    edges = np.linspace(low, high, BANDS + 1)
    labels = [f"{start:.3g} to {end:.3g}" for start, end in pairwise(edges)]
    return labels, np.digitize(score, edges[1:-1]), False


def _systems(
    answers: Answers, level: Codes, bars: int, confidence: float
) -> dict[str, ScoredSystem]:
    systems = {}
    for name, rows, scores in answers.by_system():
        summary, prompt = answers.summary(rows, scores, confidence), answers.prompt[rows]
        systems[name] = ScoredSystem(
            n=summary.n,
            prompts=distinct(prompt),
            mean=summary.value,
            low=summary.low,
            high=summary.high,
            sd=float(scores.std(ddof=1)) if len(scores) > 1 else None,
            median=float(np.median(scores)),
            mean_of_prompt_means=float(means(prompt, scores).sum()) / distinct(prompt),
            counts=np.bincount(level[rows], minlength=bars).tolist(),
        )
    return systems


def _prompt_wins(names: list[str], pairs: list[Pair]) -> Floats:
    """Each shared prompt is one game, won by the higher mean score."""
    code, wins = {name: code for code, name in enumerate(names)}, np.zeros((len(names),) * 2)
    for pair in pairs:
        wins[code[pair.a], code[pair.b]] = pair.ahead + pair.level / 2
        wins[code[pair.b], code[pair.a]] = pair.behind + pair.level / 2
    return wins


def _friedman(answers: Answers) -> Friedman | None:
    """On the prompts that every system has."""
    k, cell = len(answers.systems), crossed(answers.block, answers.system)
    systems_there = totals(answers.block, 1 / totals(cell)[cell])
    keep = systems_there[answers.block] > k - 0.5
    block = np.unique(answers.block[keep], return_inverse=True)[1]
    whole = whole_numbers(answers.value)[0]
    table = rejoined(means(block * k + answers.system[keep], whole[keep]), whole)
    return friedman(table.reshape(-1, k))


def _mixed_model(answers: Answers, seed: int) -> MixedModel | None:
    factors = {"prompt": answers.prompt}
    keep = np.ones(len(answers.value), dtype=bool)
    if answers.rater_column is not None:
        factors["rater"] = answers.rater_column
        smaller = min(factors.values(), key=distinct)
        keep = (
            np.random.default_rng(seed).permutation(distinct(smaller))[smaller] < MAX_MIXED_LEVELS
        )
    system = answers.system[keep]
    fit = fit_mixed(answers.value[keep], system, {k: codes[keep] for k, codes in factors.items()})
    if fit is None:
        return None
    return MixedModel(
        n=len(system),
        fixed=[
            Coefficient(system=answers.systems[code], estimate=e.value, se=e.se, df=e.df, p=e.p)
            for code, e in zip(np.unique(system), fit.fixed, strict=True)
        ],
        variances=fit.variances,
        singular=min(fit.variances.values()) < 1e-8 * fit.variances["residual"],
        reml_criterion=fit.reml_criterion,
        chi2=fit.chi2,
        df=len(fit.fixed) - 1,
        p=fit.p,
    )
