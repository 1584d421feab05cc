"""Find outputs that a surrogate likes: the best of N candidates, or those of evolved settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from analysis.stats.clustered import clustered_mean
from analysis.surrogates import Surrogate
from analysis.surrogates.candidates import Scored, score_outputs
from analysis.surrogates.settings import MethodChoice
from analysis.surrogates.text import TEXT_FEATURES
from evalsuite.core.errors import InputError, listing
from generation.selection import Selection
from generation.steering.notebook import Notebook, provenance
from generation.stories.authors import Author, Genome, WritingOptions, find_authors
from generation.stories.evolution import Individual, evolve
from generation.stories.generators import Generated
from generation.stories.measuring import PLOT_METRICS, TEXT_METRICS, VERB_METRICS, wanted_features
from generation.stories.settings import seed_for
from surveys.outputs_file import Outputs

STEERED, UNSTEERED = "steered", "unsteered"
MOST_TEXTS = 1_000_000
#: The fitness of settings under which nothing could be scored.
_WORST = -1e30


class Steering(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str
    options: WritingOptions = WritingOptions()
    search: Literal["best-of-n", "evolve"] = "best-of-n"
    candidates: int = Field(8, ge=2, le=1000)
    population: int = Field(8, ge=2, le=200)
    generations: int = Field(4, ge=1, le=200)
    #: How many of the prompts each member of the population is tried on.
    tuning_prompts: int = Field(8, ge=1, le=1000)
    criteria: tuple[str, ...] = ()
    method: MethodChoice | None = None
    force: bool = False
    seed: int = Field(0, ge=0)

    def author(self) -> Author:
        return find_authors(self.model, self.options)[-1]

    def texts(self, prompts: int) -> int:
        """How many texts the search will write."""
        if self.search == "best-of-n":
            return prompts * (self.candidates + 1)
        tried = self.population * (self.generations + 1)
        return tried * min(self.tuning_prompts, prompts) + 2 * prompts

    def check(self, prompts: int, surrogate: Surrogate | None = None) -> None:
        """Refuse now what would otherwise fail after all the writing."""
        if (count := self.texts(prompts)) > MOST_TEXTS:
            raise InputError(f"That is {count:,} texts, and the limit is {MOST_TEXTS:,}.")
        plots = PLOT_METRICS if self.author().plans else ()
        if surrogate is None:
            return
        # A file's own column may share a built-in feature's name, and not its definition.
        built_in = TEXT_FEATURES if surrogate.text_features is None else surrogate.text_features
        known = {*built_in, *TEXT_METRICS, *VERB_METRICS, *plots}
        if unknown := [name for name in surrogate.features if name not in known]:
            raise InputError(
                f"The surrogate needs {listing(unknown)}, which cannot be measured on this "
                "model's outputs. Fit it on the built-in text features, or on those of "
                "`evalsuite generate metrics`."
            )


@dataclass(frozen=True)
class Steered:
    #: `best` holds the steered outputs, and `random` the unsteered ones.
    selection: Selection
    #: What made each of the selection's rows.
    sources: list[dict[str, object]]
    #: The settings that evolution chose, and the front that it chose from.
    genome: Genome
    front: list[Individual]
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        overall, rivals = self.selection.scored.overall, self.selection.random
        steered, unsteered = overall[self.selection.best[rivals.index]], overall[rivals]
        gains = steered.to_numpy() - unsteered.to_numpy()
        gain = clustered_mean(gains, np.arange(len(gains)))
        low, high = gain.interval()
        interval = "" if low is None else f" (95% interval {low:.2f} to {high:.2f})"
        return {
            "headline": (
                f"On {len(rivals):,} prompts the surrogate predicts {steered.mean():.2f} for "
                f"steered outputs and {unsteered.mean():.2f} for unsteered: a gain of "
                f"{gain.value:.2f}{interval}."
            ),
            "prompts": len(rivals),
            "predicted_steered": float(steered.mean()),
            "predicted_unsteered": float(unsteered.mean()),
            "predicted_gain": {"value": gain.value, "low": low, "high": high},
            "settings": dict(self.genome),
            "front": [
                {
                    "settings": each.genome,
                    "scores": dict(
                        zip(self.selection.surrogate.criteria, each.objectives, strict=True)
                    ),
                }
                for each in self.front
            ],
            "notes": [*self.notes, *self.selection.summary()["cautions"]],
        }


def steer(
    notebook: Notebook, steering: Steering, surrogate: Surrogate, prompts: Sequence[str]
) -> Steered:
    """Write steered outputs, and beside each an unsteered one.

    That one is a draw of its own. A candidate that lost would flatter the comparison.
    """
    author = steering.author()
    author.check(prompts)
    write = partial(_draws, notebook, author, steering.seed)
    front: list[Individual] = []
    genome: Genome = {}
    notes = []
    if steering.search == "evolve":
        front = _evolve(notebook, author, steering, surrogate, prompts)
        objectives = pd.DataFrame(
            [each.objectives for each in front], columns=[*surrogate.criteria]
        )
        genome = front[int(surrogate.overall(objectives).argmax())].genome
        if genome == {name: gene.default for name, gene in author.genes.items()}:
            notes.append(
                "Evolution found no better settings than those it began with, so the two sides "
                "differ only by chance. Rating them would show nothing."
            )
    count = steering.candidates if steering.search == "best-of-n" else 1
    draws = write(prompts, [f"candidate {n + 1}" for n in range(count)], genome)
    draws |= write(prompts, [UNSTEERED], {})
    scored, written = _score(draws, prompts, surrogate)
    rows = scored.outputs.frame.assign(score=scored.overall).dropna(subset="score")
    best = rows[rows["system"] != UNSTEERED].groupby("prompt_id", sort=False)["score"].idxmax()
    rivals = rows[(rows["system"] == UNSTEERED) & rows["prompt_id"].isin(best.index)]
    shown = rows["text"].map(surrogate.as_shown)
    rivals = rivals[shown[rivals.index] != shown[rivals["prompt_id"].map(best)].to_numpy()]
    if rivals.empty:
        raise InputError(
            "No steered output differs from the unsteered one. Raise the temperature or the length."
        )
    unsteered = pd.Series(rivals.index, index=rivals["prompt_id"])
    selection = Selection(surrogate, scored, best.astype(int), unsteered, steering.seed)
    return Steered(selection, [provenance(output) for output in written], genome, front, notes)


def _evolve(
    notebook: Notebook,
    author: Author,
    steering: Steering,
    surrogate: Surrogate,
    prompts: Sequence[str],
) -> list[Individual]:
    """Every member meets the same prompts and seeds, so that luck does not pass for merit."""
    tuning = sorted(prompts, key=partial(seed_for, steering.seed))[: steering.tuning_prompts]

    def fitness(genome: Genome) -> list[float]:
        draws = _draws(notebook, author, steering.seed, tuning, ["tuning"], genome)
        if not all(output.text for output in draws["tuning"]):
            return [_WORST] * len(surrogate.criteria)
        return _score(draws, tuning, surrogate)[0].predicted.mean().fillna(_WORST).tolist()

    return evolve(
        author.genes,
        fitness,
        population=steering.population,
        generations=steering.generations,
        seed=steering.seed,
    )


def _draws(
    notebook: Notebook,
    author: Author,
    seed: int,
    prompts: Sequence[str],
    names: Sequence[str],
    genome: Genome,
) -> dict[str, list[Generated]]:
    """For each name, one output for every prompt."""
    # A prompt's candidates go together: they need no padding, and an endpoint can reuse the prompt.
    asked = [(prompt, seed_for(seed, name, prompt)) for prompt in prompts for name in names]
    written = notebook.write(author, [p for p, _ in asked], [s for _, s in asked], genome)
    return {name: written[place :: len(names)] for place, name in enumerate(names)}


def _score(
    draws: Mapping[str, Sequence[Generated]], prompts: Sequence[str], surrogate: Surrogate
) -> tuple[Scored, list[Generated]]:
    """The scores of the outputs that are not empty, and those outputs."""
    rows, kept, features = [], [], []
    for name, outputs in draws.items():
        own = [(p, output) for p, output in zip(prompts, outputs, strict=True) if output.text]
        rows += [(prompt, prompt, name, output.text, "", None) for prompt, output in own]
        kept += [output for _, output in own]
        texts, plots = [o.text for _, o in own], [o.plot for _, o in own]
        features.append(wanted_features(texts, plots, surrogate.features))
    if not rows:
        raise InputError("The model wrote nothing. Allow it more tokens, or change the template.")
    columns = ["prompt_id", "prompt", "system", "text", "check", "check_answer"]
    frame = pd.DataFrame(rows, columns=columns)
    candidates = Outputs(
        frame=frame,
        features=pd.concat(features, ignore_index=True),
        attributes=frame[[]],
        columns={role: role for role in ("prompt", "system", "text")},
        notes=(),
    )
    return score_outputs(candidates, surrogate), kept
