"""The ways in which a call to a platform fails, told apart by whether it may have taken effect."""

import os
import random
import time
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

from evalsuite.core.errors import InputError

T = TypeVar("T")

ATTEMPTS = 5
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 20
TIMEOUT_SECONDS = 30
#: The only credential that a rehearsal sends, and the only one that a stand-in accepts.
STAND_IN_CREDENTIAL = "stand-in"


class PlatformError(InputError):
    pass


class Unavailable(PlatformError):
    """Nothing was done, and not through this request's fault: try again later."""


class Throttled(Unavailable):
    def __init__(self, message: str, *, wait_seconds: float = 0) -> None:
        super().__init__(message)
        self.wait_seconds = wait_seconds


class Refused(PlatformError):
    """Nothing was done, and asking again will not help."""


class Missing(Refused):
    """The platform has no such thing."""


class OutcomeUnknown(PlatformError):
    """A lost reply or a server error: it may have been done."""


def patiently(call: Callable[[], T], *, reads: bool) -> T:
    """Back off while throttled. Only a read is also repeated after an unknown outcome."""
    passing = (Throttled, OutcomeUnknown) if reads else (Throttled,)
    for attempt in range(ATTEMPTS - 1):
        try:
            return call()
        except passing as error:
            asked = error.wait_seconds if isinstance(error, Throttled) else 0
            if asked > LONGEST_PAUSE_SECONDS:
                raise
            time.sleep(max(asked, FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(1, 1.5)))
    return call()


def from_environment(name: str, *, meaning: str) -> str:
    value = os.environ.get(name, "").strip()
    # An HTTP library that refuses a header quotes it in the error.
    if not (value and value.isascii() and value.isprintable()):
        raise Unavailable(f"Set {name} to {meaning}, for this command and for `evalsuite serve`.")
    return value


def endpoint_from_environment(name: str, default: str) -> str:
    endpoint = os.environ.get(name, "").strip().rstrip("/") or default
    if not endpoint.startswith("https://") and not is_loopback(endpoint):
        raise InputError(f"{name} must begin with https://, since credentials are sent to it.")
    return endpoint


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")


def without(text: str, *secrets: str) -> str:
    """A platform's own words, cut short, with any credential that it echoed taken out."""
    for secret in secrets:
        if secret and secret != STAND_IN_CREDENTIAL:
            text = text.replace(secret, "…")
    return text[:600]
