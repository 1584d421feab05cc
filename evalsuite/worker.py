"""The Celery worker: `celery -A evalsuite.worker worker`, or `evalsuite worker`."""

from contextlib import suppress

from evalsuite.home import set_up_django

set_up_django()

from evalsuite.core import jobs  # noqa: E402
from evalsuite.core.broker import app  # noqa: E402
from evalsuite.core.models import Job  # noqa: E402

__all__ = ["app"]


@app.task(name="evalsuite.run_job")
def run_job(job_id: int) -> None:
    with suppress(Job.DoesNotExist):  # Deleted since it was queued.
        jobs.run_job(job_id)
