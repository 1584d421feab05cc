"""Errors that are the user's to fix. Every interface shows their text, and no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, the place, the cause and the fix."""


def listing(names: Iterable[object], *, limit: int = 8) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(str(name)[:60]) for name in names]
    more = f" and {len(quoted) - limit} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + more


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that points from a mistyped name to the nearest real one, or lists them."""
    known = list(choices)
    if close := get_close_matches(name, known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from {listing(known)}." if known else "There are none yet."
