"""Stories being edited, finished evolutions, and the rounds that tie studies and jobs together."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from analysis.models import StoredSurrogate
from evalsuite.core.models import Job
from surveys.models import Study


class StoredStory(models.Model):
    """A story file in the panel's editor. Each study keeps its own copy of the story."""

    title = models.CharField(max_length=200)
    # As it was typed, so that comments and layout survive.
    source = models.TextField()
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="stories")
    # Rises with each save, so that one window cannot overwrite another's edit unseen.
    revision = models.PositiveIntegerField(default=1)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]


class StoredEvolution(models.Model):
    """A finished evolution, guided by the ratings of `study`, which also holds its story."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="evolutions")
    surrogate = models.ForeignKey(StoredSurrogate, models.CASCADE, related_name="evolutions")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="evolution")
    # Whose taste it followed, in words.
    taste = models.TextField()
    settings = models.JSONField()
    # The search's last checkpoint. Text, because PostgreSQL reorders a JSON object.
    outcome = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]


class Campaign(models.Model):
    """Rounds of rating and improving. It has the name, and the members, of its first study."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="campaign")
    # The dotted path of a `generation.rounds.Kind`, and what that needs to know.
    kind = models.CharField(max_length=200)
    params = models.JSONField(default=dict)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    max_rounds = models.PositiveIntegerField()
    # The most pages that all its studies together may have rated.
    budget_pages = models.PositiveBigIntegerField(null=True)
    # The most that they may cost together, in the first study's currency.
    budget_cents = models.PositiveBigIntegerField(null=True)
    # Why it has stopped. Empty while it runs.
    stopped = models.TextField(default="")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]


class Round(models.Model):
    """One study, and the job that learns from it once it is full."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="rounds")
    number = models.PositiveIntegerField()
    # None once the researcher has deleted the draft, which ends the campaign.
    study = models.OneToOneField(Study, models.SET_NULL, null=True, related_name="round")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="round")
    # Fitted on this round's ratings and all before.
    surrogate = models.ForeignKey(StoredSurrogate, models.SET_NULL, null=True)
    # Whether raters confirmed an improvement. None if the study has not tested one.
    gain = models.BooleanField(null=True)
    finding = models.TextField(default="")
    notes = models.JSONField(default=list)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["campaign", "number"], name="one_round")]
