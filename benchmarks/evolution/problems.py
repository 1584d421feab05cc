"""Synthetic stories of a given size, and tastes that conflict."""

import numpy as np

from generation.narration.story import Story

CONFLICTING = {
    "coherence": {"intercept": 1.0, "DOF": -2.0, "CC": 4.0, "CP": 3.0, "CPR": 1.0},
    "novelty": {"intercept": 8.0, "DOF": 3.0, "CC": -2.0, "CP": -4.0, "CPR": 1.0},
    "interestingness": {"intercept": 2.0, "DOF": 4.0, "CC": 3.0, "CP": -1.0, "CPR": 2.0},
}


def layered_story(chains: int, layers: int, participants: int, seed: int) -> Story:
    """Each event is its own chain, and depends on one or two events of the two layers before."""
    rng = np.random.default_rng(seed)
    layer = np.sort([*range(layers), *rng.integers(layers, size=chains - layers)])
    events = []
    for event in range(chains):
        earlier = [np.flatnonzero(layer == layer[event] - back) for back in (1, rng.integers(1, 3))]
        parents = {int(rng.choice(among)) for among in earlier if len(among)}
        text = f"{{p{event % participants}}} did deed {event}."
        events.append({"id": event, "text": text, "time": f"On day {event}", "parents": [*parents]})
    cast = [{"id": f"p{n}", "name": f"P{n}", "role": f"role {n % 4}"} for n in range(participants)]
    return Story.model_validate({"participants": cast, "events": events})
