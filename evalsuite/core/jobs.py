"""Start, run, cancel and resume background jobs.

A handler is a module-level function `handler(run: JobRun, **params)` that returns a JSON object.
It may be started again after a crash, with `run.checkpoint` as it last saved it, so whatever it
stores should be stored inside `with run.saving(checkpoint):`.
"""

import logging
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import DatabaseError, InterfaceError, OperationalError, connection, transaction
from django.db.models import F, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat, Right
from django.utils import timezone
from django.utils.module_loading import import_string

from evalsuite.core.errors import InputError
from evalsuite.core.logs import redact
from evalsuite.core.models import Job

logger = logging.getLogger(__name__)

MISSED_HEARTBEATS = 12
MAX_CRASHES = 5
MAX_LOG_CHARACTERS = 100_000


class JobInterrupted(Exception):
    """The job was cancelled, or has passed to another worker."""


class JobRun:
    """What a handler holds while it runs."""

    def __init__(self, job: Job, on_progress: Callable[[int, int], None] | None = None) -> None:
        self.job = job
        self.checkpoint: Any = job.checkpoint
        self._on_progress = on_progress
        self._reported_at = -float("inf")

    def progress(self, done: int, total: int) -> None:
        """Report progress, as often as is handy. A cancelled job stops here."""
        if self._on_progress:
            self._on_progress(done, total)
        if done >= total or time.monotonic() - self._reported_at > 0.5:
            self._reported_at = time.monotonic()
            self._write(done=done, total=total)

    def log(self, line: str) -> None:
        grown = Concat("log", Value(redact(line) + "\n"), output_field=TextField())
        self._row().update(log=Right(grown, MAX_LOG_CHARACTERS))

    @contextmanager
    def saving(self, checkpoint: object) -> Iterator[None]:
        """Store `checkpoint` and the block's writes together, if this run still owns the job."""
        with transaction.atomic():
            self._write(checkpoint=checkpoint, crashes_since_checkpoint=0)
            yield
        self.checkpoint = checkpoint

    def save(self, checkpoint: object) -> None:
        self._write(checkpoint=checkpoint, crashes_since_checkpoint=0)
        self.checkpoint = checkpoint

    def _row(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, attempt=self.job.attempt, state=Job.State.RUNNING)

    def _write(self, **fields: object) -> None:
        wanted = self._row().filter(cancel_requested=False)
        if not wanted.update(heartbeat_at=timezone.now(), **fields):
            raise JobInterrupted

    def _finish(self, state: Job.State, **fields: object) -> None:
        self._row().update(state=state, finished_at=timezone.now(), **fields)

    def _beat(self, stop: threading.Event) -> None:
        while not stop.wait(settings.JOB_HEARTBEAT_SECONDS):
            try:
                self._row().update(heartbeat_at=timezone.now())
            except DatabaseError:
                logger.warning("Job %s missed a heartbeat", self.job.pk)
            finally:
                connection.close()


def start_job(
    handler: Callable[..., Mapping[str, Any]],
    *,
    title: str,
    params: Mapping[str, Any],
    study_id: int | None = None,
    owner: User | None = None,
    queue: str = "default",
    background: bool = True,
) -> Job:
    """Queue a job. Without `background` no worker is told: the caller goes on to `run_job`."""
    job = Job.objects.create(
        title=title[:200],
        handler=f"{handler.__module__}.{handler.__name__}",
        params=dict(params),
        study_id=study_id,
        owner=owner,
        queue=queue,
        nudged_at=timezone.now(),
    )
    if background:
        transaction.on_commit(lambda: _nudge(job))
    return job


def run_job(job_id: int, *, on_progress: Callable[[int, int], None] | None = None) -> Job:
    """Run a queued job in this process. A repeated nudge finds it taken and does nothing."""
    with transaction.atomic():
        claimed = Job.objects.filter(pk=job_id, state=Job.State.QUEUED).update(
            state=Job.State.RUNNING, attempt=F("attempt") + 1, heartbeat_at=timezone.now()
        )
        job = Job.objects.get(pk=job_id)
    if claimed:
        _execute(JobRun(job, on_progress))
        job.refresh_from_db()
    return job


def _execute(run: JobRun) -> None:
    stop = threading.Event()
    threading.Thread(target=run._beat, args=[stop], daemon=True).start()
    try:
        result = import_string(run.job.handler)(run, **run.job.params)
        run._finish(Job.State.DONE, result=result, done=F("total"))
    except JobInterrupted:
        run._finish(Job.State.CANCELLED)
    except KeyboardInterrupt:
        run._finish(Job.State.CANCELLED)
        raise
    except InputError as error:
        run._finish(Job.State.FAILED, error=str(error))
    except (OperationalError, InterfaceError):
        # The database went away, not the job: its heartbeat stops and the sweeper resumes it.
        raise
    except Exception as error:
        logger.exception("Job %s failed", run.job.pk)
        run.log(traceback.format_exc())
        run._finish(Job.State.FAILED, error=redact(f"{type(error).__name__}: {error}"))
    finally:
        stop.set()


def cancel_job(job: Job) -> None:
    """Drop a queued job, or ask a running one to stop at its next report of progress."""
    row = Job.objects.filter(pk=job.pk)
    row.filter(state=Job.State.QUEUED).update(state=Job.State.CANCELLED, finished_at=timezone.now())
    row.filter(state=Job.State.RUNNING).update(cancel_requested=True)
    job.refresh_from_db()


def retry_job(job: Job) -> None:
    """Queue a failed or cancelled job again. It resumes from its checkpoint."""
    stopped = Job.objects.filter(pk=job.pk, state__in=[Job.State.FAILED, Job.State.CANCELLED])
    if not stopped.update(
        state=Job.State.QUEUED,
        cancel_requested=False,
        crashes_since_checkpoint=0,
        error="",
        finished_at=None,
    ):
        raise InputError(f"Job {job.pk} has not failed or been cancelled, so it needs no retry.")
    job.refresh_from_db()
    transaction.on_commit(lambda: _nudge(job))


def sweep_jobs() -> None:
    """Resume jobs whose worker died, and repeat the nudges that the broker may have lost."""
    now = timezone.now()
    long_ago = now - timedelta(seconds=MISSED_HEARTBEATS * settings.JOB_HEARTBEAT_SECONDS)
    orphans = Job.objects.filter(state=Job.State.RUNNING, heartbeat_at__lt=long_ago)
    orphans.filter(cancel_requested=True).update(state=Job.State.CANCELLED, finished_at=now)
    orphans.filter(crashes_since_checkpoint__gte=MAX_CRASHES - 1).update(
        state=Job.State.FAILED,
        finished_at=now,
        error=f"Its worker died {MAX_CRASHES} times at the same step. It may need more memory.",
    )
    orphans.update(
        state=Job.State.QUEUED,
        nudged_at=None,
        crashes_since_checkpoint=F("crashes_since_checkpoint") + 1,
    )
    unheard = Q(nudged_at__isnull=True) | Q(nudged_at__lt=long_ago)
    for job in Job.objects.filter(unheard, state=Job.State.QUEUED).only("queue").order_by("pk"):
        _nudge(job)


def _nudge(job: Job) -> None:
    from evalsuite.core.broker import nudge

    try:
        nudge(job.pk, queue=job.queue)
    except Exception as error:  # Each transport has errors of its own.
        logger.warning("The broker is down (%s); job %s will wait for it", error, job.pk)
        Job.objects.filter(pk=job.pk).update(nudged_at=None)
    else:
        Job.objects.filter(pk=job.pk).update(nudged_at=timezone.now())
