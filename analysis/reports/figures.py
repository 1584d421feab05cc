"""Charts as Plotly figures: plain data, so that Plotly's Python package is never loaded.

Rows and columns are placed by number and only labelled with names, so that a system called
"1" or "2024-05" is not read as a number or a date.
"""

from typing import Any

from analysis.reports.charts import (
    BLUE,
    MAX_LABELLED_GRID,
    NEUTRAL,
    ORANGE,
    Bars,
    Chart,
    Forest,
    Grid,
    ink_on,
    shortened,
)
from analysis.reports.wording import percent

Figure = dict[str, Any]


def plotly_figure(chart: Chart) -> Figure:
    """Strings in it are raw text: pass it through `layout.charts.inert` on its way to a browser."""
    if isinstance(chart, Forest):
        return _forest(chart)
    return _bars(chart) if isinstance(chart, Bars) else _grid(chart)


def _named_axis(labels: list[str], **more: object) -> Figure:
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": shortened(labels),
        "tickfont": {"size": 12 if len(labels) <= 25 else 10},
        "range": [len(labels) - 0.5, -0.5],
        "showgrid": False,
        "zeroline": False,
        "automargin": True,
        "fixedrange": True,
        "ticks": "",
        "ticklabelstandoff": 6,
        **more,
    }


def _layout(labels: list[str], *, extra: int, **more: object) -> Figure:
    return {
        "height": extra + len(labels) * (28 if len(labels) <= 25 else 16),
        "margin": {"l": 10, "r": 16, "t": 8, "b": 10},
        "yaxis": _named_axis(labels),
        "showlegend": False,
        "hovermode": "closest",
        **more,
    }


def _line(x: float) -> Figure:
    ends = {"x0": x, "x1": x, "y0": 0, "y1": 1}
    return {"type": "line", "yref": "paper", **ends, "line": {"color": "#888", "width": 1}}


def _forest(chart: Forest) -> Figure:
    marks = chart.marks
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": [mark.value for mark in marks],
        "y": list(range(len(marks))),
        "error_x": {
            "array": [0 if m.span[1] is None else m.span[1] - m.value for m in marks],
            "arrayminus": [0 if m.span[0] is None else m.value - m.span[0] for m in marks],
            "width": 0,
            "thickness": 1.5,
        },
        "marker": {"size": 9, "symbol": ["circle" if m.filled else "circle-open" for m in marks]},
        "hovertext": [chart.describe(mark) for mark in marks],
        "hoverinfo": "text",
    }
    axis = {
        "title": {"text": chart.axis},
        "automargin": True,
        "zeroline": False,
        "fixedrange": True,
    }
    layout = _layout(
        [mark.label for mark in marks],
        extra=70,
        xaxis=axis | ({"tickformat": ".0%"} if chart.style == "percent" else {}),
        shapes=[] if chart.zero is None else [_line(chart.zero)],
    )
    return {"data": [trace], "layout": layout}


def _bars(chart: Bars) -> Figure:
    starts = [chart.starts(row) for row in chart.shares]
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": level,
            "x": [row[at] for row in chart.shares],
            "base": [row[at] for row in starts],
            "y": list(range(len(chart.labels))),
            "marker": {"color": colour},
            "hovertext": [
                f"{label}, {level}: {percent(row[at])}"
                for label, row in zip(chart.labels, chart.shares, strict=True)
            ],
            "hoverinfo": "text",
        }
        for at, (level, colour) in enumerate(zip(chart.levels, chart.colours, strict=True))
    ]
    ticks = [step / 4 for step in range(-4, 5)]
    axis = {"tickvals": ticks, "ticktext": [percent(abs(tick)) for tick in ticks], "tickangle": 0}
    layout = _layout(
        chart.labels,
        extra=70,
        xaxis=axis | {"automargin": True, "zeroline": False, "fixedrange": True},
        barmode="overlay",
        bargap=0.25,
        showlegend=True,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom", "itemclick": False},
        shapes=[_line(0)],
    )
    return {"data": traces, "layout": layout}


def _grid(chart: Grid) -> Figure:
    labels, rows = chart.labels, list(zip(chart.labels, chart.squares, strict=True))
    heatmap = {
        "type": "heatmap",
        "z": [[square and round(square.tone, 3) for square in row] for row in chart.squares],
        "hovertext": [
            [s and f"{name} / {other}: {s.detail}" for other, s in zip(labels, row, strict=True)]
            for name, row in rows
        ],
        "hoverinfo": "text",
        "hoverongaps": False,
        "zmin": -1,
        "zmax": 1,
        "colorscale": [[0, ORANGE], [0.5, NEUTRAL], [1, BLUE]],
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
    }
    written = [
        (x, y, square)
        for y, row in enumerate(chart.squares if len(labels) <= MAX_LABELLED_GRID else [])
        for x, square in enumerate(row)
        if square and square.text
    ]
    texts = {
        "type": "scatter",
        "mode": "text",
        "x": [x for x, _, _ in written],
        "y": [y for _, y, _ in written],
        "text": [square.text for *_, square in written],
        "textfont": {"size": 11, "color": [ink_on(square.tone) for *_, square in written]},
        "hoverinfo": "skip",
    }
    across = _named_axis(labels, range=[-0.5, len(labels) - 0.5], side="top", tickangle=-90)
    longest = max(map(len, shortened(labels)))
    return {
        "data": [heatmap, texts],
        "layout": _layout(labels, extra=30 + 7 * longest, xaxis=across),
    }
