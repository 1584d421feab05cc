"""Evolve a story's narrations, over one seed or several, in steps that can be saved and resumed."""

import base64
import math
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from evalsuite.core.errors import InputError
from generation.narration.arrays import Genes
from generation.narration.kernels import kernels_for
from generation.narration.nsga import MAX_POINTS, Ranking
from generation.narration.objectives import Objectives
from generation.narration.population import TOO_NEAR, Population, fitness
from generation.narration.settings import EvolutionSettings
from generation.narration.space import Narration, Space, metrics_of
from generation.narration.text import Teller

#: A run records its progress about this often.
STEPS = 100
RUNNERS_UP = 20
#: How many evolved narrations a verification has, and how many of their rivals.
GROUP_SIZE = 5


class Record(BaseModel):
    """Each criterion's least, mean and greatest score in one generation of one run."""

    seed: int
    generation: int
    scores: dict[str, list[float]]


class Checkpoint(BaseModel):
    """All that a search needs to go on to the very result it would have reached.

    Copies share their lists, so a search replaces a list and never changes one.
    """

    run: int = 0
    generation: int = 0
    #: The run's population, packed; empty between runs.
    genomes: str = ""
    #: The generation at which the front was last seen to change.
    changed: int = 0
    history: list[Record] = []
    initial: list[Narration] = []
    front: list[Narration] = []
    runners_up: list[Narration] = []


@dataclass(frozen=True)
class Evolution:
    space: Space
    objectives: Objectives
    settings: EvolutionSettings
    #: What nothing from any run dominates, without repeats, by descending scores.
    front: list[Narration]
    #: The best of the rest.
    runners_up: list[Narration]
    #: The non-dominated members of the random first generations, or their best few.
    initial: list[Narration]
    history: list[Record]

    @classmethod
    def of(
        cls, space: Space, objectives: Objectives, settings: EvolutionSettings, last: Checkpoint
    ) -> Self:
        if not last.front:
            raise InputError(
                f"No narration was found at a distance of {settings.min_distance:g} from the "
                "original. Lower the minimum distance."
            )
        scores = objectives.scores(metrics_of(last.front))[objectives.rows]
        front = [last.front[index] for index in np.lexsort(-scores[::-1])]
        return cls(space, objectives, settings, front, last.runners_up, last.initial, last.history)

    @property
    def beats_original(self) -> bool:
        """Whether any narration is predicted to be better than the original on any objective."""
        # An original with flashbacks of its own may come back with a DOF, as the very same text.
        others = metrics_of([each for each in self.front if not each.is_original])
        gains = self.objectives.scores(others).T - self.objectives.original_scores()
        return bool((gains[:, self.objectives.rows] > 1e-9).any())

    def notes(self) -> list[str]:
        """What a reader must know before trusting the front."""
        notes = self.objectives.doubts()
        advice = "Fit quadratic terms, or refit on new ratings."
        if not self.settings.min_distance:
            advice = "Set a minimum distance from the original, or fit quadratic terms."
        if self.objectives.lead_to_original():
            notes.append(
                "This surrogate leads back to the original story: no objective gains from "
                f"flashback, another order or another cast. {advice}"
            )
        elif not self.beats_original:
            notes.append(f"No narration found is predicted to beat the original story. {advice}")
        return notes

    def to_json(self) -> dict[str, Any]:
        teller = Teller(self.space.network)

        def told(narration: Narration) -> dict[str, Any]:
            scores = self.objectives.predict(narration)
            return {
                **self.space.describe(narration),
                "scores": scores,
                "text": teller.tell(narration),
            }

        return {
            "chains": self.space.network.chain_ids(),
            "layers": self.space.layers,
            "objectives": list(self.objectives.pursued),
            "settings": self.settings.model_dump(mode="json"),
            "beats_original": self.beats_original,
            "notes": self.notes(),
            "original": told(self.space.original()),
            "front": [told(narration) for narration in self.front],
            "history": [record.model_dump() for record in self.history],
        }


class Search:
    """Call `step` until `finished`, then take the `result`."""

    def __init__(
        self,
        space: Space,
        objectives: Objectives,
        settings: EvolutionSettings,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.space, self.objectives, self.settings = space, objectives, settings
        self.total = settings.runs * settings.generations
        evaluations = (self.total + 3 * settings.runs) * settings.population
        self._kernels = kernels_for(evaluations * (space.length + settings.population // 2))
        self._state = checkpoint.model_copy() if checkpoint else Checkpoint()
        self._population: Population | None = None

    @property
    def finished(self) -> bool:
        return self._state.run == self.settings.runs

    @property
    def done(self) -> int:
        """Generations so far, out of `total`."""
        return self._state.run * self.settings.generations + self._state.generation

    def step(self) -> None:
        state, settings = self._state, self.settings
        population = self._population = self._population or self._start()
        stride = min(max(settings.generations // STEPS, 1), settings.patience or STEPS)
        before = population.front_scores() if settings.patience else None
        population.advance(min(stride, settings.generations - state.generation))
        if population.generation > state.generation:
            state.generation = population.generation
            if before is None or before != population.front_scores():
                state.changed = state.generation
        stagnant = state.generation - state.changed >= (settings.patience or 1)
        ends = stagnant or state.generation == settings.generations
        if (
            ends
            or state.generation % (stride * max(settings.generations // STEPS // stride, 1)) == 0
        ):
            self._record(population)
        if ends:
            self._finish_run(population)

    def checkpoint(self) -> Checkpoint:
        packed = zlib.compress(self._population.genomes.tobytes(), 1) if self._population else b""
        return self._state.model_copy(update={"genomes": base64.b64encode(packed).decode()})

    def result(self) -> Evolution:
        return Evolution.of(self.space, self.objectives, self.settings, self._state)

    def _start(self) -> Population:
        state, genomes = self._state, None
        if state.genomes:
            packed = zlib.decompress(base64.b64decode(state.genomes))
            genomes = np.frombuffer(packed, dtype=np.uint16).reshape(-1, self.space.length)
        population = Population(
            self.space,
            self.objectives,
            self.settings,
            self._kernels,
            seed=self.settings.seed + state.run,
            generation=state.generation,
            genomes=genomes,
        )
        if genomes is None:
            enough = max(len(population.front()), math.ceil(GROUP_SIZE / self.settings.runs))
            state.initial = _distinct([*state.initial, *self._decode(population.genomes[:enough])])
            if self.settings.generations:
                self._record(population)
        return population

    def _record(self, population: Population) -> None:
        scores = self.objectives.scores(self.space.evaluate(population.genomes, self._kernels))
        spread = {
            criterion: [float(row.min()), float(row.mean()), float(row.max())]
            for criterion, row in zip(self.objectives.criteria, scores, strict=True)
        }
        seed = self.settings.seed + self._state.run
        record = Record(seed=seed, generation=population.generation, scores=spread)
        self._state.history = [*self._state.history, record]

    def _finish_run(self, population: Population) -> None:
        state = self._state
        final = self._decode(population.genomes)
        state.front, rest = self._sift([*final, *state.front])
        rest += [*state.runners_up, *self._decode(population.mutants())]
        on_front = set(state.front)
        best, others = self._sift([narration for narration in rest if narration not in on_front])
        state.runners_up = [*best, *others][:RUNNERS_UP]
        state.run += 1
        state.generation = state.changed = 0
        state.genomes, self._population = "", None

    def _sift(self, narrations: list[Narration]) -> tuple[list[Narration], list[Narration]]:
        """The non-dominated ones and the rest, best first, less repeats and any too near."""
        distinct = _distinct(narrations)[:MAX_POINTS]
        scores = fitness(metrics_of(distinct), self.objectives, self.settings.min_distance)
        ranking = Ranking(scores.T, self._kernels.rank)
        allowed = [index for index in ranking.order if scores[0, index] > TOO_NEAR]
        return (
            [distinct[index] for index in allowed if ranking.fronts[index] == 0],
            [distinct[index] for index in allowed if ranking.fronts[index] > 0],
        )

    def _decode(self, genomes: Genes) -> list[Narration]:
        return [self.space.decode(genome, self._kernels) for genome in genomes]


def evolve(
    space: Space,
    objectives: Objectives,
    settings: EvolutionSettings,
    *,
    on_progress: Callable[[int, int], None] | None = None,
) -> Evolution:
    search = Search(space, objectives, settings)
    while not search.finished:
        search.step()
        if on_progress:
            on_progress(search.done, search.total)
    return search.result()


def _distinct(narrations: Iterable[Narration]) -> list[Narration]:
    """Many genomes give one narration. Its order settles its threshold, so equals are repeats."""
    return list(dict.fromkeys(narrations))
