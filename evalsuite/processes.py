"""The three long-running processes. Any number of each may share a PostgreSQL database."""

import logging
import os
import threading
import time
import warnings
from collections.abc import Callable, Sequence

from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

logger = logging.getLogger(__name__)

WEB_THREADS = 12
# Jobs give way to raters when they share a machine.
WORKER_NICENESS = 10


def _disconnect() -> None:
    """Before a fork: a connection, or a pool's threads, must not cross into the child."""
    connection.close()
    if connection.vendor == "postgresql":
        connection.close_pool()  # type: ignore[attr-defined]


def run_web(*, host: str, port: int, processes: int) -> None:
    from granian import Granian
    from granian.constants import Interfaces
    from granian.log import LogLevels

    _disconnect()
    # Granian's own loader, and Python when it spawns a worker, would import from this folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    if host not in ("127.0.0.1", "::1", "localhost") and not settings.PUBLIC_URL:
        # Asked to listen on the network, by whatever name this machine has there.
        os.environ["EVALSUITE_HOSTS"] = os.environ.get("EVALSUITE_HOSTS") or "*"
    Granian(
        "evalsuite.wsgi.application",
        address="127.0.0.1" if host == "localhost" else host,
        port=port,
        interface=Interfaces.WSGI,
        workers=processes,
        blocking_threads=WEB_THREADS,
        backlog=4096,
        respawn_failed_workers=True,
        respawn_interval=0.5,
        workers_kill_timeout=3,
        websockets=False,
        log_level=LogLevels.error,
        log_dictconfig=settings.LOGGING | {"loggers": {"_granian": {}}},
    ).serve(target_loader=import_string)


def run_worker(*, queues: Sequence[str], concurrency: int) -> None:
    from evalsuite.worker import app

    _disconnect()
    os.nice(WORKER_NICENESS)
    # Celery warns of unpickling messages as root; ours are JSON, and hold only a job's number.
    os.environ["C_FORCE_ROOT"] = "1"
    warnings.filterwarnings("ignore", message="(?s).*superuser privileges")
    app.Worker(
        queues=list(queues),
        concurrency=concurrency,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def run_scheduler() -> None:
    """Repeat each periodic action here, not through the broker, where it could wait on a job."""
    for path, seconds in settings.SCHEDULE.items():
        threading.Thread(target=_repeat, args=[import_string(path), seconds], daemon=True).start()
    threading.Event().wait()


def _repeat(action: Callable[[], object], seconds: float) -> None:
    while True:
        try:
            action()
        except Exception:
            logger.exception("%s failed, and will be tried again", action.__name__)
        finally:
            connection.close()
        time.sleep(seconds)
