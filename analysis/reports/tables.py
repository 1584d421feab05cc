"""A table of results, written as LaTeX, Markdown or CSV. Names stay text in each."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from typing import Literal

import pandas as pd

from analysis.reports.wording import ABSENT, number, p_value, percent
from evalsuite.core.tables import table_bytes

Span = tuple[float | None, float | None]
Cell = str | float | Span | None
Style = Literal["text", "count", "rank sum", "number", "fine", "percent", "p"]

_STYLES: dict[Style, Callable[[float], str]] = {
    "text": str,
    "count": lambda value: f"{value:,.0f}",
    "rank sum": lambda value: f"{value:,.1f}".removesuffix(".0"),
    "number": number,
    "fine": lambda value: number(value, 3),
    "percent": lambda value: percent(value, 1),
    "p": p_value,
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Delta Sigma Omega"
)
_MATHS = dict(zip("αβγδεζηθικλμνξπρστυφχψωΔΣΩ", _GREEK.split(), strict=True))
_MATHS |= {"≤": "le", "≥": "ge", "≈": "approx", "→": "to"}
_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": "$<$",
    ">": "$>$",
    # After the end of a row, these would be read as its options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "−": "$-$",
    "–": "--",
    **{mark: f"$\\{name}$" for mark, name in _MATHS.items()},
}
# The null stands between hyphens that TeX would otherwise join into a dash.
_LATEX_TABLE = str.maketrans(_LATEX | {"\0": "{}"})
#: A longer table is set as a `longtable`, which breaks across pages.
_ROWS_ON_A_PAGE = 40
#: A digit is half an em wide, and a sign is wider.
_FIGURE_EM = 0.55
_WIDEST_NAME, _NARROWEST_NAME_EM = 30, 5


@dataclass(frozen=True)
class Column:
    title: str
    style: Style = "text"
    #: Its cells are pairs of numbers: the ends of an interval.
    span: bool = False

    def show(self, cell: Cell) -> str:
        if isinstance(cell, tuple):
            low, high = (self.show(end) for end in cell)
            return (
                low
                if (low == high and self.style == "count") or None in cell
                else f"{low} to {high}"
            )
        if cell is None:
            return ABSENT
        return cell if isinstance(cell, str) else _STYLES[self.style](cell)


@dataclass(frozen=True, repr=False)
class Table:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def without_empty_columns(self) -> "Table":
        kept = [
            at
            for at in range(len(self.columns))
            if any(row[at] not in (None, (None, None)) for row in self.rows)
        ]
        rows = [[row[at] for at in kept] for row in self.rows]
        return Table(self.title, [self.columns[at] for at in kept], rows, self.note)

    def shown(self) -> list[list[str]]:
        return [
            [c.show(cell) for c, cell in zip(self.columns, row, strict=True)] for row in self.rows
        ]

    def to_frame(self) -> pd.DataFrame:
        """Unrounded, with each interval in two columns."""
        titles = [
            f"{column.title}{end}"
            for column in self.columns
            for end in ((" low", " high") if column.span else ("",))
        ]
        rows = [
            [part for cell in row for part in (cell if isinstance(cell, tuple) else (cell,))]
            for row in self.rows
        ]
        return pd.DataFrame(rows, columns=titles)

    def to_csv(self) -> str:
        return table_bytes(self.to_frame(), ".csv").decode()

    def to_markdown(self) -> str:
        rule = ["---" if column.style == "text" else "---:" for column in self.columns]
        header, *body = (
            [markdown_text(cell) for cell in row]
            for row in ([column.title for column in self.columns], *self.shown())
        )
        lines = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))
        parts = (f"**{markdown_text(self.title)}**", lines, markdown_text(self.note))
        return "\n\n".join(filter(None, parts)) + "\n"

    def to_latex(self) -> str:
        """Needs booktabs and graphicx and, past 40 rows, array and longtable."""
        shown = self.shown()
        header, *body = (
            " & ".join(map(latex_text, row)) + r" \\"
            for row in ([column.title for column in self.columns], *shown)
        )
        caption = rf"\caption{{{latex_text(f'{self.title}. {self.note}'.strip())}}}"
        if len(body) > _ROWS_ON_A_PAGE:
            lines = [
                r"{\scriptsize\setlength{\tabcolsep}{3pt}\setlength{\LTcapwidth}{\linewidth}",
                *self._longtable_start(shown),
                *(caption + r" \\", r"\toprule", header, r"\midrule", r"\endfirsthead"),
                *(r"\toprule", header, r"\midrule", r"\endhead"),
                *(*body, r"\bottomrule", r"\end{longtable}}"),
            ]
        else:
            layout = "".join("l" if column.style == "text" else "r" for column in self.columns)
            lines = [
                *(r"\begin{table}[htbp]", r"\centering\small", caption),
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{layout}}}",
                *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
                *(r"\end{tabular}}", r"\end{table}"),
            ]
        return "\n".join(lines) + "\n"

    def _longtable_start(self, shown: list[list[str]]) -> list[str]:
        """A long table cannot be scaled to fit, so its names wrap in what the figures leave."""
        names, figures = {}, 0.0
        for at, column in enumerate(self.columns):
            longest = max(len(column.title), *(len(row[at]) for row in shown))
            if column.style == "text":
                names[at] = min(longest, _WIDEST_NAME)
            else:
                figures += _FIGURE_EM * longest
        total, least = sum(names.values()), f"{_NARROWEST_NAME_EM * len(names)}em"
        layout = "".join(
            rf">{{\raggedright\arraybackslash}}p{{\dimexpr\room*{names[at]}/{total}\relax}}"
            if at in names
            else "r"
            for at in range(len(self.columns))
        )
        gaps = 2 * len(self.columns)
        return [
            rf"\edef\room{{\the\dimexpr\linewidth-{figures:.1f}em-{gaps}\tabcolsep\relax}}",
            rf"\ifdim\room<{least}\def\room{{{least}}}\fi",
            rf"\begin{{longtable}}{{{layout}}}",
        ]

    def __repr__(self) -> str:
        return self.to_markdown()

    def _repr_html_(self) -> str:
        frame = pd.DataFrame(self.shown(), columns=[column.title for column in self.columns])
        return f"<p><b>{escape(self.title)}</b></p>{frame.to_html(index=False)}"


# In a long table most cells repeat another.
@lru_cache(maxsize=4096)
def latex_text(text: str) -> str:
    """Letters of other scripts are kept, and need XeLaTeX or LuaLaTeX with a font that has them."""
    plain = _one_line(unicodedata.normalize("NFC", text))
    return re.sub("-(?=-)", "-\0", plain).translate(_LATEX_TABLE)


@lru_cache(maxsize=4096)
def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", _one_line(text))


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
