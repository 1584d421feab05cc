"""Jobs and the audit trail. Both name their study by id, since studies live a layer above."""

from django.conf import settings
from django.db import models
from django.utils import timezone


class Job(models.Model):
    """Background work. This row is the truth, and the Celery message only a nudge."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    title = models.CharField(max_length=200)
    handler = models.CharField(max_length=200)
    params = models.JSONField(default=dict)
    queue = models.CharField(max_length=20, default="default")
    study_id = models.BigIntegerField(null=True, db_index=True)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    # Each run has its own number, so that a worker given up for dead can no longer write.
    attempt = models.PositiveIntegerField(default=0)
    crashes_since_checkpoint = models.PositiveIntegerField(default=0)
    cancel_requested = models.BooleanField(default=False)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    checkpoint = models.JSONField(null=True)
    result = models.JSONField(null=True)
    error = models.TextField(default="")
    log = models.TextField(default="")

    created_at = models.DateTimeField(default=timezone.now)
    nudged_at = models.DateTimeField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    @property
    def finished(self) -> bool:
        return self.state not in (Job.State.QUEUED, Job.State.RUNNING)


class AuditEvent(models.Model):
    """Who did what to a study. No actor means the command line or the program itself."""

    study_id = models.BigIntegerField(null=True, db_index=True)
    actor = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)
    action = models.CharField(max_length=40)
    detail = models.TextField(default="")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
