"""The dependence network as a drawing, and an evolution's curves and front as Plotly figures."""

from dataclasses import dataclass
from statistics import fmean
from textwrap import wrap
from typing import Any

from generation.narration.evolution import Evolution
from generation.narration.network import Network
from generation.narration.space import METRICS, metrics_of
from generation.narration.text import Teller
from generation.narration.verification import (
    EVOLVED,
    INITIAL,
    ORIGINAL,
    PREVIOUS,
    RIVALS,
    Verification,
)

MAX_CHAINS_DRAWN = 500
WIDTH, HEIGHT, GAP_X, GAP_Y, MARGIN = 196, 50, 14, 26, 28
COLOURS = ("#2b87a6", "#d98324", "#4f9d69", "#b86bb0", "#8a93d8", "#cf5c50")


@dataclass(frozen=True)
class Node:
    x: int
    y: int
    label: str
    lines: list[str]
    text: str


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    nodes: list[Node]
    #: SVG paths, from each chain down to those that depend on it.
    edges: list[str]
    #: Each layer's number and height on the page.
    layers: list[tuple[int, int]]
    node_width: int = WIDTH
    node_height: int = HEIGHT


def draw_network(network: Network) -> Drawing | None:
    """Each chain in its earliest layer, as nearly below its parents as there is room."""
    chains = network.chains
    if len(chains) > MAX_CHAINS_DRAWN:
        return None
    columns = _columns(network)
    teller, nodes = Teller(network), []
    for number, (chain, ids) in enumerate(zip(chains, network.chain_ids(), strict=True)):
        text = teller.events_alone(chain.events)
        listed = ", ".join(map(str, ids)) if len(ids) <= 4 else f"{ids[0]} … {ids[-1]} ({len(ids)})"
        label = f"event{'s' * (len(ids) > 1)} {listed}"
        lines = wrap(text, 28, max_lines=2, placeholder=" …")
        nodes.append(
            Node(
                MARGIN + columns[number] * (WIDTH + GAP_X), _top(chain.low), label[:28], lines, text
            )
        )
    edges = [
        _edge(nodes[parent], nodes[kid])
        for kid, chain in enumerate(chains)
        for parent in chain.parents
    ]
    layers = [(layer, _top(layer) + HEIGHT // 2 + 4) for layer in range(1, network.layers + 1)]
    width = max(node.x for node in nodes) + WIDTH + 2
    return Drawing(width, _top(network.layers) + HEIGHT + 2, nodes, edges, layers)


def _top(layer: int) -> int:
    return 1 + (layer - 1) * (HEIGHT + GAP_Y)


def _columns(network: Network) -> dict[int, int]:
    """A chain keeps its column down to its last kid, so that no edge crosses a box."""
    chains, columns = network.chains, dict[int, int]()
    #: Column -> the layer before which it is taken.
    taken: dict[int, int] = {}
    for number in sorted(range(len(chains)), key=lambda number: chains[number].low):
        chain = chains[number]
        wanted = fmean(columns[parent] for parent in chain.parents) if chain.parents else 0
        free = (column for column in range(len(taken) + 1) if taken.get(column, 0) <= chain.low)
        columns[number] = min(free, key=lambda column: abs(column - wanted))
        taken[columns[number]] = max((chains[kid].low for kid in chain.kids), default=chain.low + 1)
    return columns


def _edge(parent: Node, kid: Node) -> str:
    start, end, bend = parent.x + WIDTH // 2, kid.x + WIDTH // 2, kid.y - GAP_Y
    return (
        f"M{start},{parent.y + HEIGHT} V{bend} C{start},{kid.y - 6} {end},{bend + 2} {end},{kid.y}"
    )


def convergence_figure(evolution: Evolution, criterion: str) -> dict[str, Any]:
    """The least, mean and greatest score, each averaged over the runs that reached a generation."""
    by_generation: dict[int, list[list[float]]] = {}
    for record in evolution.history:
        by_generation.setdefault(record.generation, []).append(record.scores[criterion])
    generations = sorted(by_generation)
    least, mean, greatest = (
        [round(fmean(run[part] for run in by_generation[each]), 3) for each in generations]
        for part in range(3)
    )
    line = {"type": "scatter", "mode": "lines", "x": generations}
    edge = {"line": {"width": 0.5, "color": COLOURS[0]}, "showlegend": False}
    original = evolution.objectives.predict(evolution.space.original())[criterion]
    return {
        "data": [
            line | edge | {"name": "least", "y": least},
            line
            | edge
            | {
                "name": "greatest",
                "y": greatest,
                "fill": "tonexty",
                "fillcolor": f"{COLOURS[0]}2e",
            },
            line | {"name": "mean", "y": mean, "line": {"color": COLOURS[0]}},
            line
            | {
                "name": "original",
                "y": [round(original, 3)] * len(generations),
                "line": {"dash": "dot", "color": COLOURS[1]},
            },
        ],
        "layout": {
            "height": 230,
            "hovermode": "x unified",
            "xaxis": {"title": {"text": "Generation"}},
            "yaxis": {"title": {"text": criterion}},
        },
    }


def front_figure(evolution: Evolution, selected: int) -> dict[str, Any]:
    """Two objectives on the axes, and a third in colour. One alone is set against DOF."""
    objectives, front = evolution.objectives, evolution.front
    metrics = metrics_of([*front, evolution.space.original()])
    scores = objectives.scores(metrics)[objectives.rows].round(3).tolist()
    names, values = [*objectives.pursued], scores
    if len(names) == 1:
        names, values = [METRICS[0], *names], [metrics[0].round(3).tolist(), *values]
    marker: dict[str, Any] = {"size": 8, "color": COLOURS[0]}
    if len(names) > 2:
        colour_bar = {
            "title": {"text": names[2], "side": "right"},
            "thickness": 10,
            "outlinewidth": 0,
        }
        marker |= {"color": values[2][:-1], "colorscale": "Viridis", "colorbar": colour_bar}

    def points(name: str, chosen: slice, marker: dict[str, Any]) -> dict[str, Any]:
        return {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "marker": marker,
            "x": values[0][chosen],
            "y": values[1][chosen],
        }

    numbered = {
        "customdata": list(range(1, len(front) + 1)),
        "text": [f"Narration {n + 1}" for n in range(len(front))],
    }
    ring = {"size": 17, "symbol": "circle-open", "color": COLOURS[5], "line": {"width": 2}}
    return {
        "data": [
            points("front", slice(-1), marker)
            | numbered
            | {"hoverinfo": "text+x+y", "showlegend": False},
            points(
                "original", slice(-1, None), {"size": 13, "symbol": "star", "color": COLOURS[1]}
            ),
            points("shown", slice(selected, selected + 1), ring) | {"hoverinfo": "skip"},
        ],
        "layout": {
            "height": 400,
            "hovermode": "closest",
            "xaxis": {"title": {"text": names[0]}, "zeroline": False},
            "yaxis": {"title": {"text": names[1]}, "zeroline": False},
        },
    }


def means_figure(verification: Verification) -> dict[str, Any]:
    criteria = list(verification.means)
    bars = [
        {
            "type": "bar",
            "name": RIVALS.get(group, "the evolved ones"),
            "x": criteria,
            "y": [verification.means[name].get(group) for name in criteria],
            "marker": {"color": colour},
            "yhoverformat": ".2f",
        }
        for group, colour in zip((EVOLVED, ORIGINAL, INITIAL, PREVIOUS), COLOURS, strict=False)
        if any(group in means for means in verification.means.values())
    ]
    return {"data": bars, "layout": {"height": 260, "yaxis": {"title": {"text": "Mean score"}}}}
