"""Simulated rating studies with a known truth, for the calibration and statistics benchmarks.

A rater's latent opinion of an output is the sum of the system's quality, the prompt, the output
itself, the rater's leniency, the rater's taste for that system, and noise. Scores round it to a
five-point scale; a choice takes the difference of two opinions, and calls a small one a tie.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from analysis.stats.arrays import Codes, Floats

Kind = Literal["likert", "pairwise"]

PROMPT_SD, OUTPUT_SD, LENIENCY_SD, NOISE_SD, TIE_BAND = 0.4, 0.4, 0.5, 0.8, 0.4


@dataclass(frozen=True)
class Design:
    kind: Kind
    raters: int
    #: The SD of a rater's liking for each system, on the latent scale.
    taste: float = 0.0
    systems: int = 2
    prompts: int = 110
    judges: int = 3
    #: The rater of rank r is 1/r times as likely as the busiest to take a page.
    uneven: bool = False
    #: How far the first system is ahead of the others, on the latent scale.
    lead: float = 0.0


@dataclass(frozen=True)
class Study:
    """One column of `values` and of `rater` for each system, or for each pair of systems."""

    design: Design
    values: Floats
    prompt: Codes
    rater: Codes

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(self.design.systems), 2))

    def frame(self) -> pd.DataFrame:
        """As a researcher's file would have it, with names for ids."""
        rows, columns = self.values.shape
        names = named("system ", np.arange(self.design.systems))
        table = {
            "prompt": named("p", np.repeat(self.prompt, columns)),
            "rater": named("w", self.rater.ravel()),
        }
        if self.design.kind == "likert":
            scores = self.values.ravel().astype(int)
            return pd.DataFrame(table | {"system": np.tile(names, rows), "score": scores})
        left, right = np.tile(names[np.array(self.pairs).T], rows)
        winner = np.array(["right", "tie", "left"], dtype=object)[
            self.values.ravel().astype(int) + 1
        ]
        return pd.DataFrame(table | {"left": left, "right": right, "winner": winner})


def simulate(design: Design, rng: np.random.Generator) -> Study:
    k, prompt = design.systems, np.repeat(np.arange(design.prompts), design.judges)
    # With one prompt, the outputs are fixed: they are what the study is about.
    output = rng.normal(0, OUTPUT_SD * (design.prompts > 1), (design.prompts, k))
    output[:, 0] += design.lead
    taste = rng.normal(0, design.taste, (design.raters, k))
    if design.kind == "likert":
        rater = _raters(design, rng)
        shared = rng.normal(3, PROMPT_SD * (design.prompts > 1), design.prompts)[prompt]
        shared += rng.normal(0, LENIENCY_SD, design.raters)[rater]
        opinion = shared[:, None] + output[prompt] + taste[rater]
        scores = np.clip(np.rint(opinion + rng.normal(0, NOISE_SD, opinion.shape)), 1, 5)
        return Study(design, scores, prompt, np.repeat(rater[:, None], k, axis=1))
    a, b = np.array(list(combinations(range(k), 2))).T
    rater = np.column_stack([_raters(design, rng) for _ in a])
    gap = (output[:, a] - output[:, b])[prompt] + taste[rater, a] - taste[rater, b]
    gap += rng.normal(0, NOISE_SD * 2**0.5, gap.shape)
    return Study(design, np.sign(gap) * (np.abs(gap) > TIE_BAND), prompt, rater)


def _raters(design: Design, rng: np.random.Generator) -> Codes:
    """`judges` different raters for each prompt."""
    if design.raters > 200 and not design.uneven:
        first = rng.integers(design.raters, size=(design.prompts, 1))
        gaps = rng.integers(1, design.raters // design.judges + 1, (design.prompts, design.judges))
        return np.ravel(first + gaps.cumsum(axis=1)).astype(np.intp) % design.raters
    keenness = -np.log(np.arange(1, design.raters + 1)) * design.uneven
    race = keenness + rng.gumbel(size=(design.prompts, design.raters))
    return np.argsort(-race, axis=1)[:, : design.judges].ravel()


def named(prefix: str, codes: Codes) -> np.ndarray:
    return np.array([f"{prefix}{code:02}" for code in range(codes.max() + 1)], dtype=object)[codes]
