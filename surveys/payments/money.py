"""Between cents, which we store, and the amounts that people and platforms write."""

import re
from decimal import ROUND_HALF_UP, Decimal

from evalsuite.core.errors import InputError

_SYMBOLS = {"USD": "$", "GBP": "£", "EUR": "€"}


def to_cents(amount: Decimal | str) -> int:
    return int((Decimal(amount) * 100).to_integral_value(ROUND_HALF_UP))


def to_units(cents: int) -> str:
    """150 as "1.50"."""
    return str(Decimal(cents).scaleb(-2))


def percent_of(cents: int, percent: Decimal | int) -> int:
    return to_cents(Decimal(cents) * percent / 10_000)


def read_amount(text: str) -> int:
    """Cents from a typed amount. "1,500" and "$2" could each mean two things, so both fail."""
    if not re.fullmatch(r"\d{1,8}(\.\d{1,2})?|\.\d{1,2}", text.strip(), re.ASCII):
        raise InputError(
            f"{text[:40]!r} is not an amount. Write it like 1.50, in the study's currency, with "
            "no symbol or comma."
        )
    return to_cents(text.strip())


def show(cents: int, currency: str) -> str:
    figure = f"{Decimal(abs(cents)).scaleb(-2):,}"
    text = _SYMBOLS[currency] + figure if currency in _SYMBOLS else f"{figure} {currency}"
    return f"-{text}" if cents < 0 else text
