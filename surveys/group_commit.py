"""Let the requests that are waiting share one SQLite commit, and so one sync of the disk.

Nobody is answered before the commit that holds their work has returned.
"""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from django.db import connection

from surveys.locking import write_transaction

T = TypeVar("T")
_Request = tuple[Callable[[], Any], Future[Any]]

_waiting: deque[_Request] = deque()
_writer = ThreadPoolExecutor(max_workers=1, thread_name_prefix="sqlite-writer")


def commit_with_others(work: Callable[[], T]) -> T:
    """Run `work` in a transaction. It must touch only the database: it may be run twice."""
    if connection.in_atomic_block:
        with write_transaction():
            return work()
    outcome: Future[T] = Future()
    _waiting.append((work, outcome))
    _writer.submit(_drain)
    return outcome.result()


def _drain() -> None:
    if batch := [_waiting.popleft() for _ in range(len(_waiting))]:
        _commit(batch)


def _commit(batch: Sequence[_Request]) -> None:
    try:
        with write_transaction():
            results = [work() for work, _ in batch]
    except Exception as error:
        if len(batch) == 1:
            batch[0][1].set_exception(error)
        else:
            # One request's fault must not fail the others.
            for request in batch:
                _commit([request])
    else:
        for (_, outcome), result in zip(batch, results, strict=True):
            outcome.set_result(result)
