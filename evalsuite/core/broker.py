"""The Celery application: a SQLite file as the broker by default, Redis when scaled out."""

import sqlite3
from contextlib import closing

from celery import Celery
from django.conf import settings

EMBEDDED = "sqla+sqlite:///"

app = Celery("evalsuite")
app.conf.update(
    broker_url=settings.BROKER_URL,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_connection_timeout=2,
    task_default_queue="default",
    task_ignore_result=True,
    # A nudge that cannot be sent is repeated by the sweeper, so nobody need wait for it.
    task_publish_retry=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_prefetch_multiplier=1,
    # Each job gets a new process, which gives its memory, and the GPU's, back when it ends.
    worker_max_tasks_per_child=1,
)
if settings.BROKER_URL.startswith(EMBEDDED):
    from kombu.transport import sqlalchemy

    # This transport passes its options on to SQLAlchemy, so the interval cannot be one of them.
    sqlalchemy.Transport.polling_interval = 0.25


def nudge(job_id: int, *, queue: str) -> None:
    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)
        app.send_task("evalsuite.run_job", args=[job_id], queue=queue, connection=connection)


def prune_delivered() -> None:
    """Delete the messages that the embedded transport keeps after delivering them."""
    if not settings.BROKER_URL.startswith(EMBEDDED):
        return
    with closing(sqlite3.connect(settings.BROKER_URL.removeprefix(EMBEDDED))) as broker, broker:
        if broker.execute("SELECT 1 FROM sqlite_master WHERE name = 'kombu_message'").fetchone():
            broker.execute("DELETE FROM kombu_message WHERE NOT visible")
