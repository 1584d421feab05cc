"""The power that `evalsuite power` predicts, against studies simulated another way.

These crowds are built from latent qualities, lucks and tastes, on whole scales and with every
pair tested. The plan learns its assumptions from one large study of the same crowd.
"""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from analysis.planning.pilot import learn
from analysis.planning.sequential import Evidence, Rule, decide, look_ends, weigh
from analysis.ratings import Ratings
from analysis.stats.arrays import Codes, Floats
from analysis.stats.compare import Comparison, Sample, compare_choices, compare_scores, verdicts
from surveys.spec.stopping import Stopping

PAGES_PER_RATER = 10


@dataclass(frozen=True)
class Case:
    likert: bool
    #: The first system leads the second by this, and any others lie half way between them.
    lead: float
    prompts: int
    judges: int
    systems: int = 2
    taste: float = 0.0
    looks: int = 1


CASES = {
    "pairwise": Case(likert=False, lead=0.22, prompts=110, judges=3),
    "pairwise_tastes": Case(likert=False, lead=0.25, prompts=110, judges=3, taste=0.2),
    "sequential": Case(likert=False, lead=0.3, prompts=120, judges=2, taste=0.1, looks=5),
    "likert_tastes": Case(likert=True, lead=0.3, prompts=60, judges=3, taste=0.15),
    "likert_3_systems": Case(likert=True, lead=0.25, prompts=80, judges=3, systems=3),
}


def ask(**options: object) -> tuple[dict[str, Any], float]:
    """What the command prints, and the seconds that it takes from start to end."""
    words = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    with TemporaryDirectory() as home:
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", "evalsuite", "power", "--json", *words],
            env=os.environ | {"EVALSUITE_HOME": home},
            capture_output=True,
            check=True,
        )
    return json.loads(done.stdout), time.perf_counter() - start


def measure(*, quick: bool) -> dict[str, object]:
    rng = np.random.default_rng(2)
    figures: dict[str, object] = {}
    errors, seconds = [], []
    for name, case in CASES.items():
        assumed = _assumptions(case, rng)
        keys = ("prompts", "judges", "systems", "looks")
        plan, took = ask(**assumed, **{key: getattr(case, key) for key in keys})
        simulated = fmean(_finds_lead(case, rng) for _ in range(1000 if quick else 5000))
        figures[f"plan_{name}_predicted"] = plan["design"]["power"]
        figures[f"plan_{name}_simulated"] = simulated
        errors.append(abs(plan["design"]["power"] - simulated))
        seconds.append(took)
    return figures | {"plan_worst_error": max(errors), "plan_slowest_seconds": max(seconds)}


def _study(case: Case, prompts: int, rng: np.random.Generator) -> tuple[Floats, Codes, Codes]:
    """Each page's reading of each system, its prompt and its rater, in order of arrival."""
    if case.looks > 1:
        blocks = np.arange(prompts).reshape(-1, 1, PAGES_PER_RATER)
        prompt = np.repeat(blocks, case.judges, axis=1).ravel()
    else:
        prompt = np.concatenate([rng.permutation(prompts) for _ in range(case.judges)])
    rater = np.arange(len(prompt)) // PAGES_PER_RATER
    felt = np.array([1, 0, *[0.5] * (case.systems - 2)]) * case.lead
    felt = felt + rng.normal(0, 0.4, (prompts, case.systems))[prompt]
    felt += rng.normal(0, case.taste, (rater[-1] + 1, case.systems))[rater]
    felt += rng.normal(0, 0.4, rater[-1] + 1)[rater, None] + rng.normal(0, 0.6, felt.shape)
    if case.likert:
        return np.clip(np.rint(3 + felt), 1, 5), prompt, rater
    gap = felt[:, :1] - felt[:, 1:]
    return np.sign(gap) * (np.abs(gap) > 0.3), prompt, rater


def _assumptions(case: Case, rng: np.random.Generator) -> dict[str, object]:
    answers, prompt, rater = _study(case, 100_000, rng)
    pages = pd.DataFrame({"criterion": "quality", "prompt": prompt, "rater": rater})
    if case.likert:
        scores = [pages.assign(system=str(k), score=own) for k, own in enumerate(answers.T)]
        ratings = Ratings(scores=pd.concat(scores))
    else:
        ratings = Ratings(choices=pages.assign(left="0", right="1", preference=answers[:, 0]))
    learnt = learn(ratings, pair=("0", "1")).assumptions
    shared = {"agreement": learnt.agreement, "taste": learnt.taste}
    if case.likert:
        return {"difference": learnt.difference, "sd": learnt.sd, **shared}
    return {"win_rate": (1 + learnt.difference) / 2, "ties": learnt.ties, **shared}


def _finds_lead(case: Case, rng: np.random.Generator) -> bool:
    answers, prompt, rater = _study(case, case.prompts, rng)
    if case.looks > 1:
        rule = Rule(case.looks, futility=Stopping().futility)
        track: list[Evidence] = []
        for end in look_ends(prompt, judges=case.judges, planned=len(prompt), looks=case.looks):
            comparison = compare_choices(answers[:end, 0], prompt[:end], rater[:end])
            track.append(weigh(comparison, last=end == len(prompt)))
            if (status := decide([track], rule)[0].status) != "open":
                break
        return status == "settled" and track[-1].z > 0
    family: list[Comparison]
    if case.likert:
        samples = [Sample(own, prompt, rater) for own in answers.T]
        family = [compare_scores(a, b) for a, b in combinations(samples, 2)]
    else:
        family = [compare_choices(answers[:, 0], prompt, rater)]
    return verdicts(family)[0].significant and family[0].difference.value > 0
