"""Charts as SVG for a paper: black on white, with real text, and drawn without a browser."""

import re
from collections.abc import Iterator
from html import escape
from math import ceil, floor, log10
from unicodedata import east_asian_width

from analysis.reports.charts import (
    BLUE,
    MAX_LABELLED_GRID,
    Bars,
    Chart,
    Forest,
    Grid,
    ink_on,
    shade,
    shortened,
)
from analysis.reports.wording import percent

_PLOT_WIDTH, _ROW, _PAD, _KEY_HEIGHT = 380, 18, 10, 24
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def draw_svg(chart: Chart) -> str:
    if isinstance(chart, Forest):
        width, height, parts = _forest(chart)
    else:
        width, height, parts = _bars(chart) if isinstance(chart, Bars) else _grid(chart)
    title = _text(_PAD, 14, chart.title, "start", ' font-weight="bold"')
    width, height = max(width, 1.1 * _width(chart.title) + 2 * _PAD), height + _ROW
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="Helvetica, Arial, sans-serif" '
        f'font-size="11" role="img"><title>{_plain(chart.title)}</title>'
        f'<desc>{_plain(chart.caption)}</desc><rect width="100%" height="100%" fill="#fff"/>'
        f'{title}<g transform="translate(0 {_ROW})">{"".join(parts)}</g></svg>\n'
    )


def _plain(text: str) -> str:
    return escape(_NOT_IN_XML.sub(" ", text))


def _width(text: str) -> float:
    """A generous guess, since the font is the viewer's."""
    return sum(11 if east_asian_width(c) in "WF" else 8 if c.isupper() else 6 for c in text)


def _text(x: float, y: float, text: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}"{more}>{_plain(text)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: float = 1) -> str:
    return (
        f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="{colour}" stroke-width="{width}"/>'
    )


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<path d="M{x:.1f} {y:.1f}h{width:.1f}v{height:.1f}h{-width:.1f}z" fill="{colour}"/>'


def _labels(labels: list[str], top: float, step: float) -> tuple[float, list[str]]:
    """The left edge of the plot, and the row names before it."""
    names = shortened(labels)
    left = 2 * _PAD + max(map(_width, names))
    return left, [_text(left - 6, top + (k + 0.5) * step, n, "end") for k, n in enumerate(names)]


def _key(x: float, y: float, entries: list[tuple[str, str]]) -> tuple[float, list[str]]:
    """The right edge of a row of colours with their meanings, and its parts."""
    parts = []
    for colour, meaning in entries:
        parts += [_box(x, y - 5, 10, 10, colour), _text(x + 14, y, meaning, "start")]
        x += 24 + _width(meaning)
    return x, parts


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that cover the range."""
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        low, high = low - max(0.5, abs(low) / 10), high + max(0.5, abs(high) / 10)
    power = 10.0 ** floor(log10((high - low) / 5))
    step = next(power * size for size in (1, 2, 5, 10) if (high - low) / (power * size) <= 7)
    return [at * step for at in range(floor(low / step), ceil(high / step) + 1)]


class _Axis:
    def __init__(self, left: float, ticks: list[float]) -> None:
        self.left, self.ticks = left, ticks

    def x(self, value: float) -> float:
        return self.left + _PLOT_WIDTH * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def draw(self, top: float, bottom: float, names: list[str]) -> Iterator[str]:
        for tick, name in zip(self.ticks, names, strict=True):
            yield _line(self.x(tick), top, self.x(tick), bottom, "#e4e4e4")
            yield _text(self.x(tick), bottom + 10, name)


def _forest(chart: Forest) -> tuple[float, float, list[str]]:
    left, parts = _labels([mark.label for mark in chart.marks], _PAD, _ROW)
    values = [x for m in chart.marks for x in (m.value, *m.span, chart.zero) if x is not None]
    axis, bottom = _Axis(left, _ticks(min(values), max(values))), _PAD + _ROW * len(chart.marks)
    names = [f"{100 * t:g}%" if chart.style == "percent" else f"{t:g}" for t in axis.ticks]
    parts += axis.draw(_PAD, bottom, [name.replace("-", "−") for name in names])
    parts.append(_text(left + _PLOT_WIDTH / 2, bottom + 28, chart.axis))
    if chart.zero is not None:
        parts.append(_line(axis.x(chart.zero), _PAD, axis.x(chart.zero), bottom, "#555"))
    for at, mark in enumerate(chart.marks):
        y, (low, high) = _PAD + (at + 0.5) * _ROW, mark.span
        if low is not None and high is not None:
            parts.append(_line(axis.x(low), y, axis.x(high), y, BLUE, 1.5))
        parts.append(
            f'<circle cx="{axis.x(mark.value):.1f}" cy="{y:.1f}" r="3.5" stroke="{BLUE}" '
            f'stroke-width="1.5" fill="{BLUE if mark.filled else "#fff"}"/>'
        )
    return left + _PLOT_WIDTH + 2 * _PAD, bottom + 42, parts


def _bars(chart: Bars) -> tuple[float, float, list[str]]:
    top, starts = _PAD + _KEY_HEIGHT, [chart.starts(row) for row in chart.shares]
    left, parts = _labels(chart.labels, top, _ROW)
    ends = (min(row[0] for row in starts), max(row[0] for row in starts) + 1)
    axis, bottom = _Axis(left, _ticks(*ends)), top + _ROW * len(starts)
    parts += axis.draw(top, bottom, [percent(abs(tick)) for tick in axis.ticks])
    for at, row in enumerate(chart.shares):
        for start, share, colour in zip(starts[at], row, chart.colours, strict=True):
            width = axis.x(start + share) - axis.x(start)
            parts.append(_box(axis.x(start), top + at * _ROW + 2, width, _ROW - 4, colour))
    right, key = _key(left, _PAD + 6, list(zip(chart.colours, chart.levels, strict=True)))
    parts += [_line(axis.x(0), top, axis.x(0), bottom, "#555"), *key]
    return max(right, left + _PLOT_WIDTH + 2 * _PAD), bottom + 24, parts


def _grid(chart: Grid) -> tuple[float, float, list[str]]:
    labelled = len(chart.labels) <= MAX_LABELLED_GRID
    side, top = 34 if labelled else 13, _labels(chart.labels, 0, 0)[0]
    left, parts = _labels(chart.labels, top, side)
    for x, label in enumerate(shortened(chart.labels)):
        turn = f' transform="translate({left + (x + 0.5) * side:.1f} {top - 6:.1f}) rotate(-90)"'
        parts.append(_text(0, 0, label, "start", turn))
    for y, row in enumerate(chart.squares):
        for x, square in enumerate(row):
            if square is None:
                continue
            across, down = left + x * side, top + y * side
            parts.append(_box(across, down, side - 1, side - 1, shade(square.tone)))
            if square.text and (labelled or square.text in "+−="):
                ink, middle = f' fill="{ink_on(square.tone)}"', (side - 1) / 2
                parts.append(_text(across + middle, down + middle, square.text, more=ink))
    size = side * len(chart.labels)
    right, key = _key(left, top + size + 14, [(shade(tone), text) for tone, text in chart.key])
    return max(right, left + size + _PAD), top + size + _KEY_HEIGHT + _PAD, [*parts, *key]
