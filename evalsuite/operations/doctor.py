"""Try each part of an installation for real, and say how to mend what fails."""

import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import httpx
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from evalsuite.core import broker
from evalsuite.core.addresses import public_url
from evalsuite.core.errors import InputError
from evalsuite.core.jobs import JobRun, start_job
from evalsuite.core.logs import redact
from evalsuite.core.models import Job
from evalsuite.operations.health import installation
from surveys.recruiters.credentials import check_credentials

MIN_FREE_BYTES = 500 * 2**20


@dataclass(frozen=True)
class Finding:
    part: str
    #: None where there is nothing to check.
    ok: bool | None
    detail: str


def examine(*, wait_seconds: float) -> Iterator[Finding]:
    checks: dict[str, Callable[[], str]] = {
        "database": _database,
        "disk": _disk,
        "files": _files,
        "broker": _broker,
        "worker": lambda: _worker("default", wait_seconds),
        "gpu queue": lambda: _worker("gpu", wait_seconds),
        "scheduler": lambda: _scheduler(wait_seconds),
        "address": _address,
    }
    for part, check in checks.items():
        try:
            yield Finding(part, True, check())
        except Exception as error:  # Whatever a part raises is the finding.
            yield Finding(part, False, redact(str(error) or type(error).__name__))
    for platform, ok, detail in check_credentials():
        yield Finding(platform, ok, detail)


def ping(run: JobRun) -> dict[str, object]:
    return {}


def _database() -> str:
    version = ".".join(map(str, connection.get_database_version()))
    return f"{connection.display_name} {version}, {connection.settings_dict['NAME']}"


def _disk() -> str:
    free = shutil.disk_usage(settings.HOME).free
    if free < MIN_FREE_BYTES:
        raise InputError(f"Only {free // 2**20} MB is free for {settings.HOME}. Make room.")
    return f"{free / 2**30:.0f} GB free"


def _files() -> str:
    default_storage.delete(default_storage.save("doctor.txt", ContentFile(b"ok")))
    return str(
        settings.STORAGES["default"].get("OPTIONS", {}).get("bucket_name", settings.MEDIA_ROOT)
    )


def _broker() -> str:
    with broker.app.connection_for_write() as link:
        link.ensure_connection(max_retries=0)
    return redact(settings.BROKER_URL)


def _worker(queue: str, seconds: float) -> str:
    job = start_job(ping, title="Doctor's test", params={}, queue=queue)
    if not _comes_true(job, lambda: job.finished, seconds):
        raise InputError(
            f"No worker ran a test job within {seconds:g} s. They are all busy, or none is "
            f"running: start `evalsuite serve`, or `evalsuite worker --queues {queue}`."
        )
    return "ran a test job"


def _scheduler(seconds: float) -> str:
    job = start_job(ping, title="Doctor's test", params={}, background=False)
    Job.objects.filter(pk=job.pk).update(nudged_at=None)
    seconds += settings.JOB_HEARTBEAT_SECONDS
    if not _comes_true(job, lambda: job.nudged_at is not None, seconds):
        raise InputError(
            f"No scheduler passed a test job to the broker within {seconds:g} s. "
            "Start `evalsuite serve`, or `evalsuite scheduler`."
        )
    return "picked up a test job"


def _comes_true(job: Job, condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    try:
        while time.monotonic() < deadline:
            job.refresh_from_db()
            if condition():
                return True
            time.sleep(0.1)
        return False
    finally:
        job.delete()


def _address() -> str:
    address = public_url("")
    try:
        answer = httpx.get(f"{address}/health", timeout=10).raise_for_status().json()
    except (httpx.HTTPError, ValueError) as error:
        raise InputError(
            f"{address} does not answer as evalsuite ({error}). Start `evalsuite serve`, and "
            "check EVALSUITE_PUBLIC_URL and the proxy."
        ) from error
    if answer.get("installation") != installation():
        raise InputError(f"{address} is served with another secret key, so links would not work.")
    return address if settings.PUBLIC_URL else f"{address} (EVALSUITE_PUBLIC_URL is not set)"
