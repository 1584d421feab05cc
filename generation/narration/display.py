"""Evolutions and verifications as plain text."""

from collections.abc import Sequence

from generation.narration.evolution import Evolution
from generation.narration.sampling import best_overall, varied
from generation.narration.space import METRICS
from generation.narration.text import Teller
from generation.narration.verification import Verification

ROWS_SHOWN = 12


def evolution_text(evolution: Evolution) -> str:
    """A spread of the front with its predicted scores, and the text of its best all-rounder."""
    front, objectives = evolution.front, evolution.objectives
    shown = varied(front, ROWS_SHOWN, first=best_overall(evolution, front))
    labelled = [
        ("original", evolution.space.original()),
        *((str(front.index(each) + 1), each) for each in shown),
    ]
    rows = [
        [label, *map(_number, (*each.metrics, *objectives.predict(each).values()))]
        for label, each in labelled
    ]
    more = f" Here are {len(shown)}; --json gives them all." if len(front) > len(shown) else ""
    return "\n\n".join(
        [
            f"Narrations on the front: {len(front)}.{more} The scores are predictions.",
            _table(["narration", *METRICS, *objectives.criteria], rows),
            f"Narration {labelled[1][0]} has the highest sum of its objectives:",
            Teller(evolution.space.network).tell(shown[0]),
        ]
    )


def verification_text(verification: Verification) -> str:
    contrasts = [
        [
            f"{each.criterion}, against {each.against}",
            str(each.raters),
            f"{each.share:.0%}",
            f"{each.difference:+.2f}",
            "–" if each.low is None else f"{_number(each.low)} to {_number(each.high)}",
            f"{each.p:.2g}",
            f"{each.p_holm:.2g}",
            "yes" if each.significant else "no",
        ]
        for each in verification.contrasts
    ]
    accuracy = [
        [
            f"{each.criterion}, {each.scores}",
            *map(_number, (each.bias, each.rmse, each.r2, each.r2_of_means)),
        ]
        for each in verification.accuracy
    ]
    heads = [
        "evolved narrations",
        "raters",
        "in favour",
        "gain",
        "95% interval",
        "p",
        "Holm",
        "significant",
    ]
    parts = [
        "\n".join(verification.headlines()),
        _table(heads, contrasts),
        _table(["surrogate on the new ratings", "bias", "RMSE", "R²", "R² of means"], accuracy),
        "\n".join(verification.notes),
    ]
    return "\n\n".join(filter(None, parts))


def _number(value: float | None) -> str:
    return "–" if value is None else f"{value:z.2f}"


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(heads, *rows, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)])
        for label, *cells in (heads, *rows)
    )
