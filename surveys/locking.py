"""One lock per study: raters share it, and whatever moves other raters' slots holds it alone."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from django.db import connection, transaction

from surveys.models import Study

# SQLite has one writer. Threads that queue here do not fall into its sleep-and-retry loop.
_sqlite_writer = threading.RLock()
_WITH_PEOPLE = (Study.Mode.REAL, Study.Mode.PILOT)


@contextmanager
def write_transaction() -> Iterator[None]:
    # A thread already in a transaction holds SQLite's lock, and must not queue behind its waiters.
    queues = connection.vendor == "sqlite" and not connection.in_atomic_block
    with _sqlite_writer if queues else nullcontext(), transaction.atomic():
        yield


@contextmanager
def study_lock(study_id: int, *, shared: bool = False) -> Iterator[None]:
    """A transaction under the study's lock. Never ask for it alone while sharing it."""
    with write_transaction():
        if connection.vendor == "postgresql":
            function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
            with connection.cursor() as cursor:
                cursor.execute(f"SELECT {function}(%s)", [study_id])
        yield


def batch_rows() -> int:
    """About a tenth of a second of SQLite's lock. PostgreSQL makes nobody wait."""
    return 10_000 if connection.vendor == "sqlite" else 200_000


@contextmanager
def short_transaction() -> Iterator[None]:
    """One of many in a row, after which the raters of any open study get a turn."""
    with write_transaction():
        started = time.monotonic()
        yield
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    if Study.objects.filter(state=Study.State.OPEN, mode__in=_WITH_PEOPLE).exists():
        # SQLite has no queue. A waiting writer tries again within about half the time that it
        # has waited, and at least ten times a second.
        time.sleep(min((time.monotonic() - started) / 2, 0.1) + 0.005)
