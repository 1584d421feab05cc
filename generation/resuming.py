"""Take a job to its end in this process, from wherever it had got to."""

import time
from collections.abc import Callable

from evalsuite.core.errors import InputError
from evalsuite.core.jobs import retry_job, run_job, sweep_jobs
from evalsuite.core.models import Job


def finish_here(job: Job, *, on_progress: Callable[[int, int], None] | None = None) -> Job:
    """A job that had failed or been cancelled is resumed. If it fails now, so does this."""
    if job.state in (Job.State.FAILED, Job.State.CANCELLED):
        retry_job(job)
    # A worker may have taken it first, and may since have died.
    while not (job := run_job(job.pk, on_progress=on_progress)).finished:
        time.sleep(1)
        sweep_jobs()
    if job.error:
        raise InputError(job.error)
    return job
