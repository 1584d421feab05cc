"""All the narrations of one story, as genomes that can be drawn, repaired, measured and read."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from generation.narration import decoding
from generation.narration.arrays import Floats, Genes
from generation.narration.kernels import PLAIN, Kernels
from generation.narration.network import Network, build_network
from generation.narration.story import Story

METRICS = ("DOF", "CC", "CP", "CPR")
ORIGINAL_METRICS = (0.0, 1.0, 1.0, 1.0)


@dataclass(frozen=True)
class Narration:
    #: Chains, in the order of telling.
    order: tuple[int, ...]
    threshold: int
    #: Who fills each participant's slot.
    cast: tuple[int, ...]
    #: In the order of `METRICS`.
    metrics: tuple[float, ...]

    @property
    def is_original(self) -> bool:
        return self.metrics[1:3] == ORIGINAL_METRICS[1:3]


def metrics_of(narrations: Sequence[Narration]) -> Floats:
    """A row per metric and a column per narration."""
    return np.array([each.metrics for each in narrations]).reshape(-1, len(METRICS)).T


def distance_from_original(metrics: Floats) -> Floats:
    """The mean of DOF, 1 - CC, 1 - CP and 1 - CPR."""
    distance: Floats = (metrics[0] + (1 - metrics[1]) + (1 - metrics[2]) + (1 - metrics[3])) / 4
    return distance


class Space:
    def __init__(self, story: Story) -> None:
        self.story = story
        self.network = build_network(story)
        self.chains, self.layers = len(self.network.chains), self.network.layers
        self.actors = len(story.participants)
        self.length = self.chains + self.layers + self.actors
        #: Participants exchange parts only within a group.
        self.groups = _numbered(
            [
                {"any": "", "kind": each.kind, "none": each.id}[story.recast]
                for each in story.participants
            ]
        )
        self.roles = _numbered([(each.role or each.kind).casefold() for each in story.participants])
        self._tables = (*_chain_tables(self.network), _people_table(self.roles, self.groups))
        self._scratch = np.zeros((decoding.SCRATCH_ROWS, 2 * self.length), dtype=np.uint16)

    def original(self) -> Narration:
        """Scored directly, since an original with flashbacks of its own is no valid genome."""
        order, cast = tuple(range(self.chains)), tuple(range(self.actors))
        return Narration(order, self.layers, cast, ORIGINAL_METRICS)

    def random_genomes(self, count: int, rng: np.random.Generator) -> Genes:
        return rng.permuted(np.tile(np.arange(self.length, dtype=np.uint16), (count, 1)), axis=1)

    def evaluate(self, genomes: Genes, kernels: Kernels = PLAIN) -> Floats:
        """Repair the genomes in place. Returns a row per metric and a column per genome."""
        metrics = np.empty((len(METRICS), len(genomes)))
        kernels.evaluate(genomes, *self._tables, self._scratch, metrics)
        return metrics

    def decode(self, genome: Genes, kernels: Kernels = PLAIN) -> Narration:
        metrics = self.evaluate(np.array([genome], dtype=np.uint16), kernels)[:, 0]
        return Narration(
            order=tuple(self._scratch[decoding.TOLD, : self.chains].tolist()),
            threshold=round(self.layers * (1 - metrics[0])),
            cast=tuple(self._scratch[decoding.CAST, : self.actors].tolist()),
            metrics=tuple(metrics.tolist()),
        )

    def describe(self, narration: Narration) -> dict[str, Any]:
        return {
            "order": list(narration.order),
            "threshold": narration.threshold,
            "cast": [self.story.participants[actor].id for actor in narration.cast],
            "metrics": dict(zip(METRICS, narration.metrics, strict=True)),
        }

    def recall(self, described: Mapping[str, Any]) -> Narration:
        """The narration that `describe` gave this for."""
        actors = {
            participant.id: actor for actor, participant in enumerate(self.story.participants)
        }
        cast = tuple(actors[name] for name in described["cast"])
        metrics = tuple(described["metrics"][name] for name in METRICS)
        return Narration(tuple(described["order"]), described["threshold"], cast, metrics)

    def encode(self, order: Sequence[int], threshold: int, cast: Sequence[int]) -> Genes:
        layers = np.roll(np.arange(self.layers), 1 - threshold) + self.chains
        actors = [self.chains + self.layers + actor for actor in cast]
        return np.array([*order, *layers, *actors], dtype=np.uint16)


def _numbered(values: Sequence[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(value, len(numbers)) for value in values]


def _chain_tables(network: Network) -> tuple[Genes, Genes, Genes]:
    table = np.transpose([(c.low, c.high, len(c.parents), len(c.kids)) for c in network.chains])
    sides = []
    for chain in network.chains:
        sides += [[2 * kid for kid in chain.kids], [2 * parent + 1 for parent in chain.parents]]
    return (
        np.ascontiguousarray(table, dtype=np.uint16),
        np.array([0, *accumulate(map(len, sides))], dtype=np.uint16),
        np.array([link for side in sides for link in side], dtype=np.uint16),
    )


def _people_table(roles: list[int], groups: list[int]) -> Genes:
    table = np.zeros((4, len(groups)), dtype=np.uint16)
    table[decoding.ROLE] = roles
    table[decoding.GROUP] = groups
    for slot, group in reversed(list(enumerate(groups))):
        table[decoding.NEXT_SLOT, slot] = table[decoding.FIRST_SLOT, group]
        table[decoding.FIRST_SLOT, group] = slot
    return table
