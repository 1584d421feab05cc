"""A report as it was made, kept unchanged so that a paper can name it."""

from typing import TYPE_CHECKING

from django.conf import settings as django_settings
from django.db import models
from django.utils import timezone

from surveys.models import Study

if TYPE_CHECKING:
    from analysis.reports import Report


class StoredReport(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="reports")
    owner = models.ForeignKey(django_settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    headline = models.TextField()
    interim = models.BooleanField()
    # Judgments are append-only, so the last one and the time say which were used.
    last_judgment = models.BigIntegerField(null=True)
    judgments_used = models.PositiveIntegerField()
    settings = models.JSONField()
    version = models.CharField(max_length=40)
    # Of the ratings, the settings and the version: all that the report depends on.
    digest = models.CharField(max_length=64)
    # The report's JSON. Text, because PostgreSQL reorders a JSON object.
    document = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]

    def load(self) -> "Report":
        """To show it to someone, use `analysis.reporting.open_report`, which records the look."""
        from analysis.reports import Report

        return Report.from_json(self.document)
