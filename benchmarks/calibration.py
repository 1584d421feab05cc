"""How often the report's verdict is wrong, how much power it keeps, and what its intervals cover.

It calls the functions behind a report on simulated studies. The figures depend on the seed only.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from zlib import crc32

import numpy as np
from scipy.special import ndtri

from analysis.stats.agreement import krippendorff_alpha
from analysis.stats.bradley_terry import Games, Uncertainty, fit_strengths
from analysis.stats.clustered import clustered_mean
from analysis.stats.compare import Comparison, Sample, compare_choices, compare_scores, verdicts
from benchmarks._crowds import Design, Kind, Study, simulate

KINDS: tuple[Kind, ...] = ("likert", "pairwise")
Interval = tuple[float, float | None, float | None]


def run(*, quick: bool) -> dict[str, float]:
    studies = 300 if quick else 2000
    figures: dict[str, float] = {"studies_per_case": studies}
    for name, design in _designs():
        for taste in (0.15, 0.3):
            found = null_rates(replace(design, taste=taste), studies)
            figures |= {f"{key}.{name}.taste_{taste}": rate for key, rate in found.items()}
        figures |= {f"{key}.{name}": rate for key, rate in power(design, studies).items()}
        print(name, "done")
    for kind, raters, taste in product(KINDS, (10, 30), (0.0, 0.3)):
        design = Design(kind, raters, taste, systems=3, lead=0.4)
        covered = coverage(design, studies).items()
        figures |= {f"covers_{key}.{kind}_{raters}.taste_{taste}": rate for key, rate in covered}

    def of(prefix: str) -> list[float]:
        return [value for key, value in figures.items() if key.startswith(prefix)]

    return {
        "worst_false_verdicts": max(of("false_verdicts")),
        "worst_power_kept": min(of("power_kept")),
        "lowest_coverage": min(of("covers")),
        "highest_coverage": max(of("covers")),
    } | figures


def _designs() -> Iterator[tuple[str, Design]]:
    for kind, raters in product(KINDS, (10, 30)):
        name, design = f"{kind}_{raters}", Design(kind, raters)
        yield name, design
        yield f"{name}_uneven", replace(design, uneven=True)
        yield f"{name}_4_systems", replace(design, systems=4)
        yield f"{name}_one_prompt", replace(design, prompts=1, judges=raters)


def _studies(design: Design, count: int) -> Iterator[Study]:
    rng = np.random.default_rng(crc32(repr(design).encode()))
    return (simulate(design, rng) for _ in range(count))


def compare(study: Study) -> list[Comparison]:
    """As a report does: by prompt, with raters as a second sample; with one prompt, by rater."""
    samples = [
        Sample(values, study.prompt, rater) if study.design.prompts > 1 else Sample(values, rater)
        for values, rater in zip(study.values.T, study.rater.T, strict=True)
    ]
    if study.design.kind == "likert":
        return [compare_scores(samples[a], samples[b]) for a, b in study.pairs]
    return [compare_choices(votes.score, votes.prompt, votes.rater) for votes in samples]


def null_rates(design: Design, count: int) -> dict[str, float]:
    """The share of studies with any false verdict, and of intervals that cover the true zero."""
    rows: list[list[float]] = []
    for study in _studies(design, count):
        found = compare(study)
        decided = verdicts(found)
        rows.append(
            [
                any(verdict.significant for verdict in decided),
                any(verdict.p_holm < 0.05 for verdict in decided),
                sum((each.difference.p or 0) >= 0.05 for each in found) / len(found),
            ]
        )
    keys = ("false_verdicts", "false_by_wilcoxon_alone", "covers_no_gap")
    return dict(zip(keys, np.mean(rows, axis=0).tolist(), strict=True))


def power(design: Design, count: int) -> dict[str, float]:
    """On the first pair, at the lead that Wilcoxon with Holm's correction finds 80% of the time."""
    lead = 0.25 if design.prompts > 1 else 4 / design.raters**0.5
    for _ in range(3):
        plain = _found(replace(design, lead=lead), max(count // 6, 100))[0]
        lead *= (1.96 + ndtri(0.8)) / (1.96 + ndtri(np.clip(plain, 0.2, 0.99)))
    plain, ours = _found(replace(design, lead=float(lead)), count)
    return {"wilcoxon_power": plain, "power_kept": ours / plain}


def _found(design: Design, count: int) -> tuple[float, float]:
    first = [verdicts(compare(study))[0] for study in _studies(design, count)]
    return sum(v.p_holm < 0.05 for v in first) / count, sum(v.significant for v in first) / count


def coverage(design: Design, count: int) -> dict[str, float]:
    """The truth is what one study of 100,000 prompts and as many raters finds."""
    everyone = replace(design, prompts=100_000, raters=100_000)
    truth = {key: found[0] for key, found in _intervals(next(_studies(everyone, 1))).items()}
    covered = dict.fromkeys(truth, 0)
    for study in _studies(design, count):
        for key, (_, low, high) in _intervals(study).items():
            covered[key] += low is not None and high is not None and low <= truth[key] <= high
    return {key: hits / count for key, hits in covered.items()}


def _intervals(study: Study) -> dict[str, Interval]:
    rows, columns = study.values.shape
    values, rater = study.values.ravel(), study.rater.ravel()
    prompt, column = np.repeat(study.prompt, columns), np.tile(np.arange(columns), rows)
    likert = study.design.kind == "likert"
    alpha = krippendorff_alpha(
        values,
        prompt * columns + column,
        "ordinal" if likert else "nominal",
        prompt=prompt,
        rater=rater,
    )
    estimates = {"gap": compare(study)[0].difference}
    if likert:
        estimates["mean"] = clustered_mean(study.values[:, 0], study.prompt, study.rater[:, 0])
    else:
        first, second = np.array(study.pairs).T[:, column]
        games = Games(first, second, (values + 1) / 2, prompt, rater)
        log = fit_strengths(games.wins(study.design.systems)).log
        estimates["strength"] = Uncertainty(games, log).estimate(0)
    found: dict[str, Interval] = {"alpha": (alpha.value or 0, alpha.low, alpha.high)}
    for key, estimate in estimates.items():
        low, high = estimate.interval()
        found[key] = (estimate.value, low, high)
    return found
