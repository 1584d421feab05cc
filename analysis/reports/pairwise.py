"""The findings on a criterion that was judged by choosing between two outputs."""

from dataclasses import replace
from math import comb

import numpy as np

from analysis.reports import ranking
from analysis.reports.answers import Answers
from analysis.reports.pairs import can_reach
from analysis.reports.results import ChosenSystem, Confidence, Item, Pair, PairwiseFindings, Votes
from analysis.reports.settings import ReportSettings
from analysis.stats.agreement import fleiss_kappa, krippendorff_alpha
from analysis.stats.arrays import Codes, Floats, compact, distinct, groups, means, totals
from analysis.stats.bradley_terry import Games, Uncertainty, fit_strengths
from analysis.stats.compare import MIN_PAIRS
from analysis.stats.dawid_skene import fit_dawid_skene

LOW_CONFIDENCE, HIGH_CONFIDENCE = 3, 4.5


def pairwise_findings(
    answers: Answers, rival: Codes, pairs: list[Pair], settings: ReportSettings, *, decided: bool
) -> PairwiseFindings:
    """`decided` is whether the pairs' verdicts are final, so that ranks may rest on them."""
    names, preference = answers.systems, answers.value
    games = Games(answers.system, rival, (preference + 1) / 2, answers.block, answers.crowd)
    fit = fit_strengths(games.wins(len(names)))
    uncertainty = None if fit.obstacle else Uncertainty(games, fit.log)
    systems = ranking.with_strengths(_systems(answers, uncertainty, settings.level), fit)

    intervals, modelled = None, uncertainty is not None and _is_thin(answers, pairs, settings.alpha)
    if fit.obstacle != "split":
        if decided and uncertainty is not None and modelled:
            intervals = ranking.ranks_from_strengths(names, uncertainty, settings.alpha)
        elif decided:
            intervals = ranking.ranks_from_verdicts(names, pairs)
        merit = dict(zip(names, fit.shares.tolist(), strict=True))
        systems = ranking.ranked(systems, merit, intervals)

    shown = answers.rows["preference"].to_numpy(dtype=np.float64)
    prompt = answers.prompt if answers.unit == "prompt" else None
    return PairwiseFindings(
        **answers.design(),
        systems=systems,
        pairs=[replace(p, votes=votes) for p, votes in zip(pairs, _votes(answers), strict=True)],
        alpha=krippendorff_alpha(
            preference,
            answers.item,
            "nominal",
            prompt=prompt,
            rater=answers.crowd,
            confidence=settings.level,
        ),
        fleiss_kappa=fleiss_kappa(preference, answers.item),
        margin=settings.margin_of(answers.name),
        obstacle=fit.obstacle,
        obstacle_groups=ranking.obstacle_groups(names, fit),
        ranks_from=None if intervals is None else "strengths" if modelled else "verdicts",
        sides=dict(zip(("left", "right", "tie"), _signs(shown), strict=True)),
        confidence=_confidence(answers, rival),
    )


def _is_thin(answers: Answers, pairs: list[Pair], alpha: float) -> bool:
    """Whether some pairs cannot be decided head to head, though the study as a whole has enough
    prompts for a model to link them. A stopping rule leaves no valid test of that model."""
    k = len(answers.systems)
    if k < 3 or distinct(answers.block) < MIN_PAIRS or any(pair.status for pair in pairs):
        return False
    return len(pairs) < comb(k, 2) or not all(can_reach(p.n, alpha / len(pairs)) for p in pairs)


def _signs(values: Floats) -> tuple[int, int, int]:
    return int((values > 0).sum()), int((values < 0).sum()), int((values == 0).sum())


def _rate(signs: Floats, weights: Floats | None = None) -> float:
    return (1 + float(np.average(signs, weights=weights))) / 2


def _systems(
    answers: Answers, uncertainty: Uncertainty | None, level: float
) -> dict[str, ChosenSystem]:
    systems = {}
    for code, (name, rows, points) in enumerate(answers.by_system()):
        summary, (wins, losses, ties) = answers.summary(rows, points, level), _signs(points - 0.5)
        low, high = uncertainty.estimate(code).interval(level) if uncertainty else (None, None)
        systems[name] = ChosenSystem(
            n=summary.n,
            prompts=distinct(answers.prompt[rows]),
            wins=wins,
            losses=losses,
            ties=ties,
            win_rate=summary.value,
            low=summary.low,
            high=summary.high,
            log_strength_low=low,
            log_strength_high=high,
        )
    return systems


def _votes(answers: Answers) -> list[Votes]:
    """For each pair, in order."""
    majority, inferred = _majority(answers), _inferred(answers)
    confidence = answers.column("confidence")
    items_of = groups(answers.subject[answers.item_rows])
    found = []
    for subject, rows in groups(answers.subject).items():
        items, votes = items_of[subject], answers.value[rows]
        weights = np.zeros(1) if confidence is None else np.nan_to_num(confidence[rows])
        (wins, losses, ties), decided = _signs(votes), _signs(majority[items])
        found.append(
            Votes(
                wins=wins,
                losses=losses,
                ties=ties,
                majority_wins=decided[0],
                majority_losses=decided[1],
                majority_ties=decided[2],
                majority_rate=_rate(majority[items]),
                dawid_skene_rate=None if inferred is None else _rate(inferred[items]),
                confidence_weighted_rate=_rate(votes, weights) if weights.sum() > 0 else None,
            )
        )
    return found


def _majority(answers: Answers) -> Floats:
    """For each item, the system with more votes than its rival and than the tie, or else 0."""
    wins, losses, ties = (totals(answers.item, (answers.value == v) * 1.0) for v in (1, -1, 0))
    return np.sign(wins - losses) * (np.maximum(wins, losses) > ties)


def _inferred(answers: Answers) -> Floats | None:
    """For each item, its expected preference under Dawid-Skene, which needs overlapping raters."""
    if answers.rater is None or distinct(answers.rater) < 3 or totals(answers.item).mean() < 2:
        return None
    labels = np.array([-1.0, 0.0, 1.0] if (answers.value == 0).any() else [-1.0, 1.0])
    shown = np.searchsorted(labels, answers.rows["preference"].to_numpy(dtype=np.float64))
    fit = fit_dawid_skene(
        answers.item,
        answers.rater,
        shown,
        labels=len(labels),
        mirrored=answers.mirrored,
        family=compact(answers.subject[answers.item_rows]),
    )
    expected: Floats = fit.posterior @ labels
    return expected


def _confidence(answers: Answers, rival: Codes) -> Confidence | None:
    confidence = answers.column("confidence")
    if confidence is None:
        return None
    known, first = ~np.isnan(confidence), answers.item_rows
    rated = totals(answers.item[known], size=len(first)) > 0
    mean = means(answers.item[known], confidence[known], len(first))
    preference = means(answers.item, answers.value)

    def listed(items: Codes, direction: int) -> list[Item]:
        return [
            Item(
                prompt=answers.prompt_names[answers.prompt[first[item]]],
                a=answers.systems[answers.system[first[item]]],
                b=answers.systems[rival[first[item]]],
                confidence=float(mean[item]),
                preference=float(preference[item]),
            )
            for item in items[np.argsort(direction * mean[items], kind="stable")]
        ]

    return Confidence(
        mean=float(confidence[known].mean()),
        items=int(rated.sum()),
        low=listed(np.flatnonzero(rated & (mean < LOW_CONFIDENCE)), 1),
        high=listed(np.flatnonzero(mean > HIGH_CONFIDENCE), -1),
    )
