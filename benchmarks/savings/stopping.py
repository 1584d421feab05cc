"""The design that `evalsuite power` recommends, against 110 prompts with 3 judges each."""

import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import combinations
from multiprocessing import get_context
from random import Random
from statistics import fmean, stdev
from tempfile import TemporaryDirectory

import numpy as np
from scipy.special import ndtri

from analysis.planning.assumptions import Assumptions
from analysis.planning.sequential import Rule, decide, look_ends, repeated_interval, weigh_family
from analysis.planning.trials import Design, Layout, lay_out, run_trial, simulate
from analysis.stats.arrays import Codes
from analysis.stats.compare import Sample, compare_scores
from benchmarks.savings.plans import ask

WIN_RATES = (0.58, 0.62, 0.71)
FIXED = Design(prompts=110, judges=3, pages_per_rater=10)
#: The correlation of one rater's answers. 0.07 is a taste SD of about 0.3 on the latent scale.
TASTES = {"": 0.0, "tastes_": 0.07}
#: Who rates each of 250 pages: 25 raters one after another, or 12 side by side.
_CROWDS = {"in_turn": np.arange(250) // 10, "12_raters": np.arange(250) % 12}


def measure(*, quick: bool) -> dict[str, object]:
    figures: dict[str, object] = {}
    for prefix, taste in TASTES.items():
        design, found = _compare(Assumptions(taste=taste), runs=600 if quick else 2500)
        figures |= {prefix + key: value for key, value in found.items()}
        if taste == 0:
            with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
                figures |= process.submit(_stored, design, 3 if quick else 25).result()
    rng, runs = np.random.default_rng(6), 150 if quick else 1000
    for name, rater in _CROWDS.items():
        figures[f"family_false_positives_{name}"] = fmean(_errs(rater, rng) for _ in range(runs))
    return figures


def _errs(rater: Codes, rng: np.random.Generator) -> bool:
    """Whether any pair of four equal systems is settled at any look, though tastes differ."""
    prompt, rule = np.arange(len(rater)), Rule(looks=5)
    felt = rng.normal(0, 0.3, (4, rater.max() + 1))[:, rater] + rng.normal(0, 0.8, (4, len(rater)))
    samples = [Sample(scores, prompt, rater) for scores in np.clip(np.rint(3 + felt), 1, 5)]
    ends = look_ends(prompt, judges=1, planned=len(prompt), looks=rule.looks)
    family = [
        [compare_scores(a.where(prompt[:end]), b.where(prompt[:end])) for end in ends]
        for a, b in combinations(samples, 2)
    ]
    return any(each.status == "settled" for each in decide(weigh_family(family, rule), rule))


def _compare(crowd: Assumptions, *, runs: int) -> tuple[Design, dict[str, object]]:
    rng = np.random.default_rng(1)
    truths = [replace(crowd, difference=2 * rate - 1) for rate in WIN_RATES]
    fixed = [simulate(truth, FIXED, runs=runs, rng=rng) for truth in truths]
    plan, _ = ask(win_rate=WIN_RATES[0], taste=crowd.taste, power=round(fixed[0].power, 3))
    keys = ("prompts", "judges", "pages_per_rater", "looks")
    design = Design(**{key: plan["recommended"][key] for key in keys})
    ours = [simulate(truth, design, runs=runs, rng=rng) for truth in truths]
    level = replace(crowd, difference=0)
    null = simulate(level, design, runs=2 * runs, rng=rng)

    figures: dict[str, object] = {
        "judgments_saved": 1 - fmean(each.expected_pages for each in ours) / FIXED.pages,
        "power_lost": max(old.power - new.power for old, new in zip(fixed, ours, strict=True)),
        "false_positives": null.power,
        "false_positives_fixed": simulate(level, FIXED, runs=runs, rng=rng).power,
        "judgments_at_50": null.expected_pages,
        "extra_prompts": design.prompts - FIXED.prompts,
        **{f"design_{key}": getattr(design, key) for key in keys},
    }
    for rate, old, new in zip(WIN_RATES, fixed, ours, strict=True):
        figures[f"judgments_at_{rate * 100:.0f}"] = new.expected_pages
        figures[f"power_at_{rate * 100:.0f}"] = new.power
        figures[f"power_fixed_at_{rate * 100:.0f}"] = old.power
    layout = lay_out(design, rng)
    figures["coverage"] = min(_coverage(each, design, layout, runs, rng) for each in truths[::2])
    # Twelve raters who work side by side are in every look, and so are their tastes.
    panel = replace(layout, rater=np.arange(len(layout.rater)) % 12)
    trials = (
        run_trial(a, panel, design.rule) for a in level.draw(panel.prompt, panel.rater, runs, rng)
    )
    figures["false_positives_12_raters"] = fmean(trial.sign != 0 for trial in trials)
    return design, figures


def _coverage(
    truth: Assumptions, design: Design, layout: Layout, runs: int, rng: np.random.Generator
) -> float:
    """Of the interval that the report gives, wherever the study stopped."""
    covered = []
    for answers in truth.draw(layout.prompt, layout.rater, runs, rng):
        trial = run_trial(answers, layout, design.rule)
        look = trial.decision.look or 0
        low, high = repeated_interval(trial.track[look], look, design.rule)
        covered.append(low is not None and high is not None and low <= truth.difference <= high)
    return fmean(covered)


def _stored(design: Design, studies: int) -> dict[str, object]:
    """The same design as stored studies, with leases, slots and looks, in a process of its own."""
    with TemporaryDirectory() as home:
        os.environ["EVALSUITE_HOME"] = home
        os.environ.pop("DATABASE_URL", None)
        from evalsuite.home import prepare

        prepare()
        pages = [
            [_stored_pages(design, rate, seed) for seed in range(studies)] for rate in WIN_RATES
        ]
    error = sum(stdev(each) ** 2 / studies for each in pages) ** 0.5 / len(pages)
    return {
        "stored_judgments_saved": 1 - fmean(map(fmean, pages)) / FIXED.pages,
        "stored_judgments_saved_se": error / FIXED.pages,
    }


def _stored_pages(design: Design, win_rate: float, seed: int) -> int:
    from surveys.material import NewOutput, NewPrompt
    from surveys.models import Output, Study
    from surveys.simulate import TIE_WIDTH, Crowd, fill
    from surveys.spec import StudySpec
    from surveys.studies import change_state, create_study

    truth = Assumptions(difference=2 * win_rate - 1, taste=0)
    loses, wins = ndtri([1 - win_rate - truth.ties / 2, 1 - win_rate + truth.ties / 2])
    scale, luck = 2 * TIE_WIDTH / (wins - loses), truth.latent_shares[0]

    def opinion(rater: int, output: Output, criterion: str) -> float:
        lead = -(wins + loses) / 2 * (output.system == "a")
        return float(scale * Random(output.pk).gauss(lead, (luck / 2) ** 0.5))

    keys = {key: getattr(design, key) for key in ("judges", "pages_per_rater")}
    rule = {"stopping": {"looks": design.looks}, "name": f"s{win_rate}-{seed}", "seed": seed}
    spec = StudySpec.model_validate({"kind": "pairwise", "criteria": ["better"]} | keys | rule)
    outputs = [NewOutput("a", "One."), NewOutput("b", "Two.")]
    prompts = [NewPrompt(str(k), str(k), outputs) for k in range(design.prompts)]
    study = create_study(spec=spec, outputs=prompts, mode=Study.Mode.SIMULATED)
    change_state(study, Study.State.OPEN)
    noise = scale * ((1 - luck) / 2) ** 0.5
    fill(study, Crowd(study.pk, careless=0, dropouts=0, noise=noise, opinion=opinion))
    return study.judgments.count()
