"""A surrogate in words and tables, the same for a terminal, a notebook and the panel."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd
from rich.cells import cell_len, set_cell_size

from analysis.surrogates.features import INTERCEPT, feature_of
from analysis.surrogates.results import CriterionFit, Verdict
from analysis.surrogates.sample import REFERENCE_SCORE
from analysis.surrogates.settings import METHOD_NAMES
from analysis.surrogates.surrogate import Surrogate
from evalsuite.core.errors import listing

RATERS_SHOWN = 50
_WORST_FIRST: tuple[Verdict, ...] = ("loses", "unclear", "unchecked", "wins")
_ILL_CONDITIONED = 30
_NOTHING = "–"
_SIMULATED = "The raters are simulated, so the surrogate says nothing of people's taste."


@dataclass(frozen=True)
class Headline:
    criterion: str
    verdict: Verdict
    text: str


@dataclass(frozen=True)
class Grid:
    """A table of text. The first column names each row."""

    caption: str
    header: list[str]
    rows: list[list[str]]


def headlines(surrogate: Surrogate) -> list[Headline]:
    """A sentence on each criterion, with those that lose to the mean first."""
    found = [Headline(n, fit.verdict, _headline(n, fit)) for n, fit in surrogate.criteria.items()]
    found.sort(key=lambda headline: _WORST_FIRST.index(headline.verdict))
    return found + [
        Headline(name, "unchecked", f"{name}: not fitted. {why}")
        for name, why in surrogate.unfitted.items()
    ]


def _headline(name: str, fit: CriterionFit) -> str:
    if fit.method is None:
        return f"{name}: the coefficients were written by hand, so their error is unknown."
    if fit.held_out is None or fit.error is None:
        return f"{name}: the {METHOD_NAMES[fit.method]} was not checked on held-out ratings."
    errors = fit.held_out.errors
    ours, theirs = f"{fit.error.rmse:.3f}", f"{errors['mean'].rmse:.3f}"
    against = f"held-out RMSE {ours} against {theirs}"
    subject = f"{name}: the {METHOD_NAMES[fit.method]}"
    if fit.verdict == "wins":
        return f"{subject} beats the plain mean ({against})."
    if fit.verdict == "unclear":
        text = f"{subject} is ahead of the plain mean ({against}), but that may be chance."
    else:
        how = "no better" if ours == theirs else "worse"
        text = f"{subject} loses to the plain mean: it predicts {how} ({against})."
    if fit.winner is None:
        return f"{text} No other fit beats the mean."
    if fit.winner == fit.method:
        return text
    best = errors[fit.winner]
    doubt = "" if best.verdict == "wins" else ", though its lead may be chance"
    return f"{text} The {METHOD_NAMES[fit.winner]} does best ({best.rmse:.3f}){doubt}."


def warnings(surrogate: Surrogate) -> list[str]:
    """What must travel with any score from this surrogate."""
    found = [headline.text for headline in headlines(surrogate) if headline.verdict == "loses"]
    return [*found, _SIMULATED] if surrogate.origin and surrogate.origin.simulated else found


def remarks(surrogate: Surrogate) -> list[str]:
    """What a reader must know about the whole surrogate."""
    found = []
    if origin := surrogate.origin:
        if origin.simulated:
            found.append(_SIMULATED)
        if origin.interim:
            found.append("The study was still collecting when this was fitted.")
        if raters := origin.settings.get("raters"):
            found.append(f"It models the taste of these raters only: {listing(raters)}.")
        found += origin.notes
    if reference := surrogate.reference:
        how = {
            "divide": f"as a multiple of it, scaled so that the reference is {REFERENCE_SCORE}",
            "subtract": "as a difference from it, so that the reference is 0",
        }[reference.normalise]
        found.append(f"Scores are set against each rater's score for {reference.system!r}, {how}.")
    if surrogate.truncate_words and surrogate.text_features:
        found.append(
            f"Texts are measured as raters saw them: cut to {surrogate.truncate_words} words."
        )
    measured = surrogate.text_features or ()
    columns = [name for name in surrogate.features if name not in measured]
    kinds = {"Features": columns, "Features measured from the text": measured}
    return found + [f"{kind}: {', '.join(names)}." for kind, names in kinds.items() if names]


def cautions(fit: CriterionFit) -> list[str]:
    """What a reader must know about one criterion's coefficients."""
    found = list(fit.notes)
    if fit.unidentified:
        found.append(
            f"The slopes of {listing(fit.unidentified)} are not identified (rank {fit.rank} of "
            f"{len(fit.coefficients)}): these are constant or move in step with others. Those "
            "shown are of least norm, so do not interpret them singly."
        )
    if (fit.condition_number or 0) > _ILL_CONDITIONED:
        found.append(
            f"The terms nearly move in step (condition number {fit.condition_number:,.0f}), so "
            "single slopes are unstable."
        )
    return found


def coefficient_grid(fit: CriterionFit) -> Grid:
    covariance, spread = fit.covariance, fit.spread
    rows = []
    for i, (term, value) in enumerate(fit.coefficients.items()):
        known = term not in fit.unidentified and (term != INTERCEPT or not fit.unidentified)
        error = np.sqrt(covariance[i, i]) if covariance is not None and known else None
        bounds = fit.ranges.get(term) if term == feature_of(term) else None
        rows.append(
            [
                term + (" (not identified)" if term in fit.unidentified else ""),
                _number(value, ".4g"),
                _number(error, ".3g"),
                _number(spread.get(term), ".3g"),
                f"{bounds[0]:.4g} to {bounds[1]:.4g}" if bounds else _NOTHING,
            ]
        )
    caption = f"Coefficients of the {METHOD_NAMES[fit.method]}" if fit.method else "Coefficients"
    return Grid(caption, ["Term", "Value", "Std. error", "SD of raters", "Rated range"], rows)


def comparison_grid(fit: CriterionFit) -> Grid | None:
    if fit.held_out is None:
        return None
    rows = [
        [
            METHOD_NAMES[method] + (" (in use)" if method == fit.method else ""),
            f"{error.rmse:.3f}",
            _NOTHING if method == "mean" else f"{error.r2:z.3f}",
            _NOTHING if method == "mean" else f"{error.r2_low:z.3f} to {error.r2_high:z.3f}",
            _number(error.within_prompt_r, "z.2f"),
        ]
        for method, error in sorted(fit.held_out.errors.items(), key=lambda item: item[1].rmse)
    ]
    header = ["Fit", "RMSE", "R²", "95% interval", "r within prompts"]
    columns = len(header) if fit.held_out.unit == "prompt" else -1
    caption = f"Held-out error, {fit.held_out.scheme}"
    return Grid(caption, header[:columns], [row[:columns] for row in rows])


def rater_grid(raters: pd.DataFrame, *, total_weight: float, divided: bool, caption: str) -> Grid:
    """Some rows of a fit's `raters`, with each one's share of the fusion."""
    raters = raters.reindex(columns=["n", "rank", "r2", "weight", "reference_score"]).astype(float)
    columns = {
        "Ratings": (raters["n"], ",.0f"),
        "Design rank": (raters["rank"], ".0f"),
        "R²": (raters["r2"], ".3f"),
        "Weight": (raters["weight"], ".3f"),
        "Share": (raters["weight"] / total_weight, ".1%"),
    }
    if raters["rank"].nunique() < 2:
        del columns["Design rank"]
    if raters["reference_score"].notna().any():
        columns["Reference score"] = (raters["reference_score"], ".3g")
        if divided:
            columns["Scale factor"] = (REFERENCE_SCORE / raters["reference_score"], ".3g")
    cells = [[_number(value, style) for value in values] for values, style in columns.values()]
    rows = [[str(rater), *row] for rater, *row in zip(raters.index, *cells, strict=True)]
    return Grid(caption, ["Rater", *columns], rows)


def skipped_summary(reasons: Counter[str]) -> str:
    return "Skipped: " + "; ".join(f"{reason} ({n:,})" for reason, n in reasons.most_common())


def _grids(surrogate: Surrogate, fit: CriterionFit) -> Iterator[Grid]:
    if comparison := comparison_grid(fit):
        yield comparison
    yield coefficient_grid(fit)
    if len(fit.raters):
        caption = "Raters in the fusion" + _cut(len(fit.raters))
        weights = fit.raters.reindex(columns=["weight"])["weight"]
        heaviest = fit.raters.loc[weights.sort_values(ascending=False, kind="stable").index]
        yield rater_grid(
            heaviest.head(RATERS_SHOWN),
            total_weight=weights.sum(),
            divided=surrogate.divides,
            caption=caption,
        )
    if fit.skipped:
        rows = [[*pair] for pair in fit.skipped.items()][:RATERS_SHOWN]
        yield Grid(
            skipped_summary(Counter(fit.skipped.values())) + _cut(len(fit.skipped)),
            ["Rater", "Why"],
            rows,
        )


def _cut(rows: int) -> str:
    return f" (the first {RATERS_SHOWN} of {rows:,}; the JSON has all)" * (rows > RATERS_SHOWN)


def _number(value: float | None, style: str) -> str:
    return _NOTHING if value is None or np.isnan(value) else format(value, style)


def _title(name: str, fit: CriterionFit) -> str:
    return f"{name} ({fit.n:,} ratings)" if fit.n else name


def as_text(surrogate: Surrogate) -> str:
    lines = [*(headline.text for headline in headlines(surrogate)), "", *remarks(surrogate)]
    for name, fit in surrogate.criteria.items():
        lines += ["", f"== {_title(name, fit)} ==", *cautions(fit)]
        for grid in _grids(surrogate, fit):
            lines += ["", grid.caption, *_aligned(grid)]
    # A name that holds an escape sequence must not reach the terminal as one.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def _aligned(grid: Grid) -> Iterator[str]:
    widths = [max(map(cell_len, column)) for column in zip(grid.header, *grid.rows, strict=True)]
    for first, *rest in (grid.header, *grid.rows):
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        yield "  ".join(["", set_cell_size(first, widths[0]), *cells])


def as_html(surrogate: Surrogate) -> str:
    """For a notebook: the verdicts, and each criterion's tables behind its name."""
    parts = [
        _tag("p", _tag("strong", escape(h.text)) if h.verdict == "loses" else escape(h.text))
        for h in headlines(surrogate)
    ]
    parts.append(_tag("p", _tag("small", escape(" ".join(remarks(surrogate))))))
    for name, fit in surrogate.criteria.items():
        inside = [_tag("summary", escape(_title(name, fit)))]
        inside += [_tag("p", escape(caution)) for caution in cautions(fit)]
        inside += [_html_table(grid) for grid in _grids(surrogate, fit)]
        opened = " open" if len(surrogate.criteria) == 1 else ""
        parts.append(f"<details{opened}>{''.join(inside)}</details>")
    # These classes stop a notebook from typesetting names that hold dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _html_table(grid: Grid) -> str:
    def row(cell: str, texts: list[str]) -> str:
        return _tag("tr", "".join(_tag(cell, escape(text)) for text in texts))

    head = _tag("caption", escape(grid.caption)) + _tag("thead", row("th", grid.header))
    return _tag("table", head + _tag("tbody", "".join(row("td", cells) for cells in grid.rows)))


def _tag(name: str, markup: str) -> str:
    return f"<{name}>{markup}</{name}>"
