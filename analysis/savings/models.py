from django.conf import settings
from django.db import models
from django.utils import timezone

from surveys.models import Study


class Protocol(models.Model):
    """What a study with a rule committed to when it opened, and how far the rule has been run."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="protocol")
    # Each system, or pair of systems, with the most judgments that it can get.
    planned = models.JSONField()
    # The valid judgments when the rule was last applied: the last id, and the sum of all ids.
    last_judgment = models.BigIntegerField(default=0)
    checksum = models.BigIntegerField(default=0)
    # How many there must be before any look can be due. None once the rule has ended the study.
    due_at = models.PositiveIntegerField(null=True)
    # The slots that were then filled, open or in a rater's hand.
    promised = models.PositiveIntegerField(default=0)
    # What the rule last concluded, which tells whether a look has changed anything.
    outcome = models.JSONField(default=dict)

    def history_changed(self) -> bool:
        """Whether judgments were excluded or restored among those that the rule has seen."""
        seen = self.study.judgments.valid().filter(pk__lte=self.last_judgment)
        return bool(seen.aggregate(ids=models.Sum("pk", default=0))["ids"] != self.checksum)


class Event(models.Model):
    """A look at a study's results, or a change of course that matters to how they are read."""

    class Kind(models.TextChoices):
        LOOK = "look", "planned look"
        REVISED = "revised", "look taken again"
        SEEN = "seen", "results seen"
        EXTENDED = "extended", "study extended"
        CLOSED_EARLY = "closed_early", "closed early"
        REOPENED = "reopened", "reopened"

    study = models.ForeignKey(Study, models.CASCADE, related_name="events")
    kind = models.CharField(max_length=15, choices=Kind)
    #: The valid judgments at the time.
    judgments = models.PositiveIntegerField()
    detail = models.TextField(default="")
    actor = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)


class ModelJudge(models.Model):
    """A model that rated a study's outputs. It is no `Rater`, so no count of people includes it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="model_judges")
    name = models.TextField()
    # How its ratings were made or imported.
    provenance = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_judge_per_name")]


class ModelRating(models.Model):
    """A score for `left` or, where there is a `right`, a preference: 1 left, -1 right, 0 tie."""

    judge = models.ForeignKey(ModelJudge, models.CASCADE, related_name="ratings")
    # A prompt's key. An imported study holds only the prompts that people rated.
    prompt = models.TextField()
    criterion = models.TextField()
    left = models.TextField()
    right = models.TextField(default="")
    # None where the reply could not be read.
    value = models.FloatField(null=True)
    reply = models.TextField(default="")
