"""One lock per study: raters share it, and whatever moves other raters' slots holds it alone."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from django.db import connection, transaction

# SQLite has one writer. Threads that queue here do not fall into its sleep-and-retry loop.
_sqlite_writer = threading.RLock()


@contextmanager
def study_lock(study_id: int, *, shared: bool = False) -> Iterator[None]:
    """A transaction under the study's lock. Never ask for it alone while sharing it."""
    postgres = connection.vendor == "postgresql"
    # A thread already in a transaction holds SQLite's lock, and must not queue behind its waiters.
    queue = nullcontext() if postgres or connection.in_atomic_block else _sqlite_writer
    with queue, transaction.atomic():
        if postgres:
            function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
            with connection.cursor() as cursor:
                cursor.execute(f"SELECT {function}(%s)", [study_id])
        yield
