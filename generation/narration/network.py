"""Group a story's events into chains (rules G6 to G10), and place the chains in layers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from generation.narration.story import Story


@dataclass(frozen=True)
class Chain:
    """Events that are always told together. Events and chains are known by their positions."""

    events: tuple[int, ...]
    parents: tuple[int, ...]
    kids: tuple[int, ...]
    #: The earliest and the latest layer that it can take, from 1.
    low: int
    high: int
    #: A bit for each chain that it depends on, however remotely.
    ancestors: int


@dataclass(frozen=True)
class Network:
    story: Story
    #: In the original telling order.
    chains: tuple[Chain, ...]
    layers: int
    #: Each event's time and space, with blanks carried forward.
    times: tuple[str, ...]
    spaces: tuple[str, ...]

    def chain_ids(self) -> list[list[int | str]]:
        return [[self.story.events[event].id for event in chain.events] for chain in self.chains]


def build_network(story: Story) -> Network:
    order = story.causal_order()
    parents = direct_parents(story)
    times = _carry_forward(event.time for event in story.events)
    spaces = _carry_forward(event.space for event in story.events)
    settings = [
        (
            same_phrase(time) * ("time" in story.split_on),
            same_phrase(space) * ("space" in story.split_on),
        )
        for time, space in zip(times, spaces, strict=True)
    ]
    groups = _group(story, order, parents, settings)

    # A chain starts after the chains that it depends on have ended, so `groups` is in causal order.
    number = {group[0]: index for index, group in enumerate(sorted(groups, key=min))}
    chain_of = {event: number[group[0]] for group in groups for event in group}
    causal = [number[group[0]] for group in groups]
    groups.sort(key=min)
    above = [sorted(chain_of[parent] for parent in parents[group[0]]) for group in groups]
    below = _invert(above)
    low, to_end = _depths(causal, above), _depths(causal[::-1], below)
    ancestors, layers = _ancestors(causal, above), max(low)
    chains = tuple(
        Chain(
            tuple(group),
            tuple(above[c]),
            tuple(below[c]),
            low[c],
            layers + 1 - to_end[c],
            ancestors[c],
        )
        for c, group in enumerate(groups)
    )
    return Network(story, chains, layers, times, spaces)


def direct_parents(story: Story) -> list[list[int]]:
    """Each event's parents, without those that another parent implies: they are no real branch."""
    parents = story.parent_positions()
    ancestors = _ancestors(story.causal_order(), parents)
    direct = []
    for own in parents:
        implied = 0
        for parent in own:
            implied |= ancestors[parent]
        direct.append([parent for parent in own if not implied >> parent & 1])
    return direct


def same_phrase(text: str) -> str:
    """What is left of a time or a place when case, spacing and end punctuation do not count."""
    return " ".join(text.casefold().split()).rstrip(",.")


def _carry_forward(phrases: Iterable[str]) -> tuple[str, ...]:
    return tuple(accumulate(phrases, lambda last, phrase: phrase or last))


def _group(
    story: Story, order: list[int], parents: list[list[int]], settings: Sequence[tuple[str, str]]
) -> list[list[int]]:
    kids = _invert(parents)
    groups: list[list[int]] = []
    #: The last event of each chain so far -> that chain, and all who have taken part in it.
    ends: dict[int, tuple[list[int], frozenset[str]]] = {}
    for event in order:
        cast = story.events[event].taking_part if "participants" in story.split_on else frozenset()
        parent = parents[event][0] if len(parents[event]) == 1 else None
        if (
            parent is not None
            and len(kids[parent]) == 1
            and settings[parent] == settings[event]
            and cast <= ends[parent][1]
        ):
            ends[event] = ends.pop(parent)
        else:
            groups.append([])
            ends[event] = (groups[-1], cast)
        ends[event][0].append(event)
    return groups


def _invert(links: list[list[int]]) -> list[list[int]]:
    inverse: list[list[int]] = [[] for _ in links]
    for node, targets in enumerate(links):
        for target in targets:
            inverse[target].append(node)
    return inverse


def _depths(order: list[int], before: list[list[int]]) -> list[int]:
    depths = [0] * len(order)
    for node in order:
        depths[node] = 1 + max((depths[other] for other in before[node]), default=0)
    return depths


def _ancestors(order: list[int], parents: list[list[int]]) -> list[int]:
    ancestors = [0] * len(order)
    for node in order:
        for parent in parents[node]:
            ancestors[node] |= ancestors[parent] | 1 << parent
    return ancestors
