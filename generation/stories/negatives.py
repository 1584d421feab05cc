"""Plots made worse in one respect each, for the rescorers to tell from the real ones."""

from collections.abc import Callable, Sequence
from random import Random

from generation.stories.notation import ENTITY_ID, VERB, Example, join_plot, split_plot


def shuffle_sentences(plot: str, rng: Random) -> str:
    sentences = split_plot(plot)
    rng.shuffle(sentences)
    return join_plot(sentences)


def shuffle_events(plot: str, rng: Random) -> str:
    sentences = split_plot(plot)
    for events in sentences:
        rng.shuffle(events)
    return join_plot(sentences)


def shuffle_verbs(plot: str, rng: Random) -> str:
    sentences = split_plot(plot)
    for events in sentences:
        places = [(event, event.index(VERB) + 1) for event in events if VERB in event[:-1]]
        verbs = [event[place] for event, place in places]
        rng.shuffle(verbs)
        for (event, place), verb in zip(places, verbs, strict=True):
            event[place] = verb
    return join_plot(sentences)


def swap_entity(plot: str, rng: Random) -> str:
    """The plot up to one mention, which now names another of its entities, seen so far or not."""
    mentions = list(ENTITY_ID.finditer(plot))
    cast = {mention[1] for mention in mentions}
    if len(cast) < 2:
        return plot
    mention = rng.choice(mentions[1:])
    return plot[: mention.start(1)] + rng.choice(sorted(cast - {mention[1]}))


CORRUPTIONS: dict[str, Callable[[str, Random], str]] = {
    "entity": swap_entity,
    "inter": shuffle_sentences,
    "intra": shuffle_events,
    "verb": shuffle_verbs,
}


def unrelated_plots(examples: Sequence[Example], rng: Random) -> list[str | None]:
    """For each example, a plot written for another prompt; None where there is no such plot.

    Each plot is lent once, so nothing in a plot alone says whether it is the true one.
    """
    ranks = {prompt: rng.random() for prompt in dict.fromkeys(e.prompt for e in examples)}
    order = sorted(range(len(examples)), key=lambda index: ranks[examples[index].prompt])
    plots: list[str | None] = [None] * len(examples)
    for place, index in enumerate(order):
        other = examples[order[(place + len(order) // 2) % len(order)]]
        if other.prompt != examples[index].prompt:
            plots[index] = other.plot
    return plots
