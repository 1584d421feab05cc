"""How numbers and lists of names are written, in sentences and in tables alike."""

from collections.abc import Sequence
from math import floor, log10

ABSENT = "–"


def number(value: float | None, places: int = 2) -> str:
    """Fixed decimals, with more only where these would round a small value to nothing."""
    if value is None:
        return ABSENT
    if 1e-9 < abs(value) < 0.5 * 10**-places:
        places = -floor(log10(abs(value)))
    text = f"{value:,.{places}f}" if abs(value) < 1e12 else f"{value:.3g}"
    return text.lstrip("-") if not text.strip("-0.") else text.replace("-", "−", value < 0)


def percent(share: float | None, places: int = 0) -> str:
    return ABSENT if share is None else f"{number(100 * share, places)}%"


def p_value(p: float | None) -> str:
    if p is None:
        return ABSENT
    if p < 0.001:
        return "<0.001"
    # Next to the usual threshold, three decimals could not show the side that p is on.
    return f"{p:.4f}" if 0.0495 <= p < 0.0505 else f"{p:.3f}"


def p_clause(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p)}"


def level_name(level: float) -> str:
    return f"{100 * level:g}%"


def joined(names: Sequence[str], limit: int = 5, *, word: str = "and") -> str:
    """`A, B and C`, or the first few and a count of the rest."""
    shown = list(names)
    if len(shown) > limit:
        shown = [*shown[: limit - 1], f"{len(shown) - limit + 1:,} others"]
    return f" {word} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
