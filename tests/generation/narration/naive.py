"""The rules and metrics as the paper words them, slowly, to test the kernels against."""

from itertools import permutations

from hypothesis import strategies as st

from analysis.surrogates import surrogate_from_json
from generation.narration.objectives import Objectives
from generation.narration.story import Story


def make_story(parents, roles=(), kinds=None, **options):
    """One event for each list of parents, each at its own time and so a chain of its own."""
    kinds = kinds or ["character"] * len(roles)
    return Story.model_validate(
        {
            "participants": [
                {"id": f"p{n}", "name": f"P{n}", "role": role, "kind": kind}
                for n, (role, kind) in enumerate(zip(roles, kinds, strict=True))
            ],
            "events": [
                {"id": n, "text": f"Deed <{n}> is done.", "time": f"On day {n}", "parents": own}
                for n, own in enumerate(parents)
            ],
            **options,
        }
    )


def make_objectives(coefficients, pursued=()):
    criteria = {name: {"coefficients": own} for name, own in coefficients.items()}
    return Objectives(surrogate_from_json({"criteria": criteria}), pursued)


@st.composite
def stories(draw, events=12, people=5):
    """Any network: disconnected, with implied edges, and told out of causal order."""
    count = draw(st.integers(1, events))
    place = draw(st.permutations(range(count)))
    parents = [None] * count
    for n in range(count):
        earlier = draw(st.lists(st.integers(0, n - 1), max_size=3)) if n else []
        parents[place[n]] = [place[parent] for parent in earlier]
    roles = draw(st.lists(st.sampled_from("abc"), max_size=people))
    kinds = [draw(st.sampled_from(["character", "object"])) for _ in roles]
    split_on = draw(st.sampled_from([[], ["time"]]))
    recast = draw(st.sampled_from(["any", "kind", "none"]))
    return make_story(parents, roles, kinds, split_on=split_on, recast=recast)


def may_tell(chain, threshold, told):
    parents, kids = set(chain.parents) <= set(told), set(chain.kids) <= set(told)
    if chain.low == chain.high == threshold:
        return parents and kids
    return (chain.low < threshold and parents) or (chain.high > threshold and kids)


def is_valid(network, order, threshold):
    last = network.chains[order[-1]]
    return (
        sorted(order) == list(range(len(network.chains)))
        and all(may_tell(network.chains[c], threshold, order[:n]) for n, c in enumerate(order))
        and (threshold == network.layers or last.low == last.high == threshold)
    )


def repair(network, wanted, threshold):
    chains = network.chains
    fixed = [c for c in wanted if chains[c].low == chains[c].high == threshold]
    ending = fixed[-1:] if threshold < network.layers else []
    waiting, told = [c for c in wanted if c not in ending], []
    while waiting:
        told.append(next(c for c in waiting if may_tell(chains[c], threshold, told)))
        waiting.remove(told[-1])
    return told + ending


def bubble_swaps(order):
    order, swaps = list(order), 0
    for end in range(len(order) - 1, 0, -1):
        for n in range(end):
            if order[n] > order[n + 1]:
                order[n], order[n + 1] = order[n + 1], order[n]
                swaps += 1
    return swaps


def metrics(network, order, threshold, cast):
    people, pairs = network.story.participants, len(order) * (len(order) - 1) / 2
    moved = sum(slot != actor for slot, actor in enumerate(cast))
    recast = sum(people[slot].role != people[actor].role for slot, actor in enumerate(cast))
    return (
        (network.layers - threshold) / network.layers,
        1 - bubble_swaps(order) / pairs if pairs else 1,
        1 - moved / len(people) if people else 1,
        1 - recast / len(people) if people else 1,
    )


def all_metrics(network):
    """Every point that a narration can reach. Order and cast are independent of each other."""
    chains, actors = range(len(network.chains)), range(len(network.story.participants))
    orders = {
        metrics(network, order, threshold, actors)[:2]
        for threshold in range(1, network.layers + 1)
        for order in _valid_orders(network, threshold, [])
    }
    casts = {metrics(network, chains, 1, cast)[2:] for cast in permutations(actors)}
    return [order + cast for order in orders for cast in casts]


def _valid_orders(network, threshold, told):
    if len(told) == len(network.chains) and is_valid(network, told, threshold):
        yield told
    for index, chain in enumerate(network.chains):
        if index not in told and may_tell(chain, threshold, told):
            yield from _valid_orders(network, threshold, [*told, index])
