"""The charts of a report, as data. `figures.py` and `svg.py` draw them.

Blue is ahead and orange is behind, a pair that every common kind of colour blindness can tell
apart. No meaning rests on colour alone: there is always a position, a sign or a number too.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from analysis.reports import tabulate
from analysis.reports.results import Correlations, Criterion, LikertFindings, Pair, PairwiseFindings
from analysis.reports.tables import Column, Span, Style
from analysis.reports.wording import level_name, number, p_clause, percent

BLUE, NEUTRAL, ORANGE = "#1f68ac", "#e2e2de", "#c2570a"
#: A larger grid has no room for text in its cells.
MAX_LABELLED_GRID = 16
_LONGEST_NAME = 34
_VERSUS = " vs "


@dataclass(frozen=True)
class Mark:
    label: str
    value: float
    span: Span
    filled: bool = True


@dataclass(frozen=True)
class Forest:
    title: str
    caption: str
    axis: str
    style: Style
    marks: list[Mark]
    #: Where "no difference" lies.
    zero: float | None = None

    def describe(self, mark: Mark) -> str:
        show = Column("", self.style).show
        span = "" if None in mark.span else f" ({show(mark.span)})"
        return f"{mark.label}: {show(mark.value)}{span}"


@dataclass(frozen=True)
class Bars:
    """Shares of each level, stacked either side of the scale's middle."""

    title: str
    caption: str
    labels: list[str]
    levels: list[str]
    shares: list[list[float]]

    @property
    def colours(self) -> list[str]:
        places = np.linspace(-1, 1, len(self.levels)) if len(self.levels) > 1 else [0]
        return [shade(float(place)) for place in places]

    def starts(self, row: list[float]) -> list[float]:
        half, odd = divmod(len(row), 2)
        left = sum(row[:half]) + odd * row[half] / 2
        return [sum(row[:at]) - left for at in range(len(row))]


@dataclass(frozen=True)
class Square:
    #: From -1, the deepest orange, to 1, the deepest blue.
    tone: float
    text: str
    detail: str


@dataclass(frozen=True)
class Grid:
    title: str
    caption: str
    labels: list[str]
    squares: list[list[Square | None]]
    #: What some tones stand for.
    key: list[tuple[float, str]]


Chart = Forest | Bars | Grid


def shade(tone: float) -> str:
    start, end = (
        np.array(list(bytes.fromhex(c[1:]))) for c in (NEUTRAL, BLUE if tone > 0 else ORANGE)
    )
    return "#" + bytes(np.rint(start + abs(tone) * (end - start)).astype(int).tolist()).hex()


def ink_on(tone: float) -> str:
    return "#ffffff" if abs(tone) > 0.8 else "#111111"


def shortened(labels: list[str]) -> list[str]:
    """Labels for an axis. Long names lose their middle, unless two would then look alike."""
    parts = [" ".join(label.split()).split(_VERSUS) for label in labels]
    half, whole = _LONGEST_NAME // 2, {name for names in parts for name in names}
    cut = {n: f"{n[:half]}…{n[1 - half :]}" if len(n) > _LONGEST_NAME else n for n in whole}
    distinct = len(set(cut.values())) == len(cut)
    return [_VERSUS.join(cut[name] if distinct else name for name in names) for names in parts]


def standings(name: str, found: Criterion, level: float) -> Forest:
    bars = f"with {level_name(level)} intervals"
    overlap = "Overlapping intervals do not mean that two systems are level: see the pairs."
    if isinstance(found, LikertFindings):
        marks = [Mark(key, s.mean, (s.low, s.high)) for key, s in found.systems.items()]
        return Forest(
            f"{name}: mean scores", f"Means {bars}. {overlap}", "Mean score", "number", marks
        )
    if found.obstacle or len(found.systems) == 2:
        marks = [Mark(key, s.win_rate, (s.low, s.high)) for key, s in found.systems.items()]
        caption = f"Win rates against the systems that each one met, {bars}."
        return Forest(f"{name}: win rates", caption, "Win rate", "percent", marks, zero=0.5)
    marks = [
        Mark(key, s.log_strength or 0, (s.log_strength_low, s.log_strength_high))
        for key, s in found.systems.items()
    ]
    caption = f"Bradley-Terry log strengths {bars}. Zero is the average system. {overlap}"
    return Forest(f"{name}: strengths", caption, "Log strength", "number", marks, zero=0)


def distribution(name: str, found: Criterion) -> Bars:
    if isinstance(found, LikertFindings):
        levels, counts = found.levels, [system.counts for system in found.systems.values()]
        title, (low, high) = "scores given", found.scale
        caption = f"The share of each score, either side of the middle of {low:g} to {high:g}."
    else:
        levels = ["lost", "tied", "won"]
        counts = [[s.losses, s.ties, s.wins] for s in found.systems.values()]
        title, caption = "wins, ties and losses", "Shares of each system's comparisons."
    shares = [[count / sum(row) for count in row] for row in counts]
    return Bars(f"{name}: {title}", caption, list(found.systems), levels, shares)


def gaps(name: str, found: Criterion, level: float) -> Forest | None:
    """Every pair if they are few, or else the first system against each of the others."""
    first, few = next(iter(found.systems)), len(found.pairs) <= 10
    marks = []
    for system, pair in tabulate.in_order(found):
        value, span = tabulate.lead(found, pair, system)
        if value is not None and (few or system == first):
            other = pair.other(system)
            label = system + _VERSUS + other if few else other
            marks.append(Mark(label, value, span, filled=bool(pair.significant)))
    if not marks:
        return None
    likert = isinstance(found, LikertFindings)
    title = f"{name}: {'gaps between systems' if few else f'{first} against the others'}"
    caption = (
        f"{level_name(level)} intervals, each uncorrected for the number of pairs. A filled mark "
        "is a significant difference."
    )
    if any(mark.span[0] is None for mark in marks):
        caption += " A mark without a line has no interval, and is no surer for that."
    if likert:
        return Forest(title, caption, "Gap in points", "number", marks, zero=0)
    whose = "the first system" if few else shortened(list(found.systems))[0]
    return Forest(title, caption, f"Win rate of {whose}", "percent", marks, zero=0.5)


def significance(name: str, found: Criterion) -> Grid | None:
    if len(found.systems) < 3 or not any(p.significant or p.equivalent for p in found.pairs):
        return None

    def square(pair: Pair, system: str) -> Square:
        tone = 0 if pair.winner is None else 1 if pair.winner == system else -1
        p = "" if pair.p_holm is None else f" (corrected {p_clause(pair.p_holm)})"
        text = {1: "+", -1: "−", 0: "=" if pair.equivalent else ""}[tone]
        return Square(tone, text, f"{tabulate.verdict(pair, system)}{p}")

    caption = "Whether the row's system is significantly ahead of (+) or behind (−) the column's."
    if any(pair.equivalent and not pair.significant for pair in found.pairs):
        caption += " Systems that are equivalent within the margin are marked =."
    key = [(-1.0, "behind"), (0.0, "not significant"), (1.0, "ahead")]
    return Grid(f"{name}: verdicts", caption, list(found.systems), _squares(found, square), key)


def win_matrix(name: str, found: Criterion) -> Grid | None:
    if len(found.systems) < 3:
        return None

    def square(pair: Pair, system: str) -> Square | None:
        v = pair.votes
        won, lost, tied = (v.wins, v.losses, v.ties) if v else (pair.ahead, pair.behind, pair.level)
        won, lost = (won, lost) if system == pair.a else (lost, won)
        if not won + lost + tied:
            return None
        rate = (won + tied / 2) / (won + lost + tied)
        detail = f"{percent(rate)} ({won:,} won, {lost:,} lost, {tied:,} tied)"
        return Square(2 * rate - 1, f"{100 * rate:.0f}", detail)

    over = "votes" if isinstance(found, PairwiseFindings) else f"{found.unit}s"
    caption = (
        f"The percentage of {over} that the row's system won against the column's, a tie counting "
        "half. Blank where they never met."
    )
    key = [(tone, percent((1 + tone) / 2)) for tone in (-1, -0.5, 0, 0.5, 1)]
    return Grid(f"{name}: win matrix", caption, list(found.systems), _squares(found, square), key)


def correlations(found: Correlations) -> Grid:
    squares = [
        [None if rho is None else Square(rho, number(round(rho, 2)), number(rho)) for rho in row]
        for row in found.rho
    ]
    key = [(tone, number(tone, 1)) for tone in (-1, -0.5, 0, 0.5, 1)]
    table = tabulate.correlations(found)
    return Grid(table.title, table.note, found.names, squares, key)


def _squares(
    found: Criterion, square: Callable[[Pair, str], Square | None]
) -> list[list[Square | None]]:
    pairs = {names: pair for pair in found.pairs for names in ((pair.a, pair.b), (pair.b, pair.a))}
    return [
        [
            square(pairs[row, column], row) if (row, column) in pairs else None
            for column in found.systems
        ]
        for row in found.systems
    ]
