"""One lock per study: raters share it, and whatever moves other raters' slots holds it alone."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from django.db import connection, transaction

# SQLite has one writer. Threads that queue here do not fall into its sleep-and-retry loop.
_sqlite_writer = threading.RLock()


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
