"""One sync in a process that may be killed. The fork server imports this once, for speed."""

import os
import signal
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import TypeVar
from unittest import mock

from evalsuite.home import prepare

prepare()

import boto3  # noqa: E402, F401
import httpx  # noqa: E402, F401
from django.db import connection  # noqa: E402
from django.utils import timezone  # noqa: E402

from surveys.recruiters import calls  # noqa: E402
from surveys.recruiters.steps import Step  # noqa: E402
from surveys.recruiters.sync import sync_due  # noqa: E402

T = TypeVar("T")

#: The steps that pay, and the most moments that one of them has.
PAYING_STEPS = {"_carry_out": 44, "_pay": 30, "_reconcile": 14}


def set_clock(ahead: timedelta) -> None:
    vars(timezone)["now"] = lambda: datetime.now(UTC) + ahead


def _warm_up() -> None:
    """Build the HTTP clients before forking, so that no child has to. Nothing is sent."""
    calls.FIRST_PAUSE_SECONDS = 0.0005
    if os.environ.get("EVALSUITE_MTURK_ENDPOINT"):
        from surveys.recruiters.mturk.client import Credentials, _boto
        from surveys.recruiters.prolific.client import _connections

        _boto(os.environ["EVALSUITE_MTURK_ENDPOINT"], Credentials.from_environment())
        _connections(os.environ["EVALSUITE_PROLIFIC_ENDPOINT"])
    connection.close()


def work(ahead: timedelta, death: tuple[str, int] | None) -> None:
    """Sync, and die at a given moment of a given paying step.

    There is a moment before and after each SQL statement and each API call. A worker that does not
    come to that step soon dies anyway, which leaves payments for the other deaths.
    """
    set_clock(ahead)
    begun: list[str] = []
    moments = count()

    def moment() -> None:
        if death is None:
            return
        step, dies_at = death
        has_come = next(moments) == dies_at if step in begun else len(begun) > 3
        if has_come:
            os.kill(os.getpid(), signal.SIGKILL)

    def between_moments(call: Callable[[], T]) -> T:
        moment()
        try:
            return call()
        finally:
            moment()

    def counted(self: Step, function: Callable[..., object], *args: object, **more: bool) -> None:
        if function.__name__ in PAYING_STEPS:
            begun.append(function.__name__)
        make_step(self, function, *args, **more)

    make_step, patiently = Step.__init__, calls.patiently
    with (
        mock.patch.object(Step, "__init__", counted),
        mock.patch.object(
            calls,
            "patiently",
            lambda call, reads: patiently(lambda: between_moments(call), reads=reads),
        ),
        connection.execute_wrapper(lambda run, *args: between_moments(lambda: run(*args))),
    ):
        sync_due()


_warm_up()
