"""A fitted surrogate, kept unchanged so that jobs and later studies can name it."""

import json
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from surveys.models import Study

if TYPE_CHECKING:
    from analysis.surrogates import Surrogate


class StoredSurrogate(models.Model):
    # None for one that came from a file.
    study = models.ForeignKey(Study, models.CASCADE, null=True, related_name="surrogates")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    # The surrogate's JSON without its raters. Text, because PostgreSQL reorders a JSON object.
    outline = models.TextField()
    # For each criterion, a sample of outputs with their observed and held-out scores.
    points = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]

    def load(self, *, raters: bool = True) -> "Surrogate":
        """Without `raters` it predicts the same, and loads as fast for a crowd of any size."""
        from analysis.surrogates import surrogate_from_json

        document = self.to_dict() if raters else json.loads(self.outline)
        return surrogate_from_json(document, source=f"Surrogate {self.pk}")

    def to_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = json.loads(self.outline)
        for row in self.raters.order_by("pk").values("criterion", "name", "skipped", "fit"):
            criterion = document["criteria"][row["criterion"]]
            if row["skipped"]:
                criterion["skipped"][row["name"]] = row["skipped"]
            else:
                criterion["raters"][row["name"]] = json.loads(row["fit"])
        return document


class SurrogateRater(models.Model):
    """One rater's part in one criterion, in a row of its own so that a crowd can be paged."""

    surrogate = models.ForeignKey(StoredSurrogate, models.CASCADE, related_name="raters")
    criterion = models.TextField()
    name = models.TextField()
    # Why the rater has no fit, if they have none.
    skipped = models.TextField(default="")
    weight = models.FloatField(default=0)
    # Their entry in the surrogate's JSON.
    fit = models.TextField(default="{}")

    class Meta:
        indexes = [
            models.Index(fields=["surrogate", "criterion", "-weight", "id"], name="heaviest_raters")
        ]
