"""Who judged what. Only the verbs in leasing, quota, checks and exclusions change these rows."""

from typing import Any, NoReturn

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from surveys.models.material import Check, Item
from surveys.models.study import Study, new_key


class Slot(models.Model):
    """One wanted judgment of an item. While it has a holder, it is that rater's lease."""

    class State(models.TextChoices):
        OPEN = "open"
        LEASED = "leased"
        FILLED = "filled"
        # Its prompt's attention check is under review.
        HELD = "held"
        # Not offered yet: a stopping rule will release or cancel it.
        WAITING = "waiting"
        CANCELLED = "cancelled"

    study = models.ForeignKey(Study, models.CASCADE, related_name="slots", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="slots")
    # 0 is the shared pool. With `pages_per_rater: all`, each judge has a place, from 1.
    place = models.PositiveIntegerField(default=0)
    # The slot's turn in its place's queue, from 0 to 1.
    position = models.FloatField()
    shown = models.JSONField(help_text="Output ids in display order")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    holder = models.ForeignKey(
        "Rater", models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    expires_at = models.DateTimeField(null=True)

    class Meta:
        # One index serves the queue of open slots, the list of leases and the counts by state.
        indexes = [models.Index(fields=["study", "state", "place", "position"], name="slot_queue")]


class Rater(models.Model):
    class Stage(models.TextChoices):
        CONSENT = "consent"
        INSTRUCTIONS = "instructions"
        PRACTICE = "practice"
        FEEDBACK = "feedback"
        COMPREHENSION = "comprehension"
        QUESTIONNAIRE = "questionnaire"
        RATING = "rating"
        COMMENT = "comment"
        # The four endings.
        FINISHED = "finished"
        NO_WORK = "no_work"
        DECLINED = "declined"
        UNQUALIFIED = "unqualified"

    study = models.ForeignKey(Study, models.CASCADE, related_name="raters", db_index=False)
    key = models.CharField(max_length=32, default=new_key)
    # The pseudonym that reports and exports use.
    name = models.TextField()
    # "link", "invitation", "simulated", "imported", a platform's name, or "panel" for any other.
    source = models.CharField(max_length=20, default="link")
    # False until a platform vouches for the rater. Until then their pages do not count.
    confirmed = models.BooleanField(default=True)

    stage = models.CharField(max_length=15, choices=Stage, default=Stage.CONSENT)
    # Rises with every page served. A form carries it, which is how a repeat is recognised.
    step = models.PositiveIntegerField(default=0)
    # The practice page or the comprehension attempt that the rater is on, from 0.
    turn = models.PositiveIntegerField(default=0)
    pages_done = models.PositiveIntegerField(default=0)
    place = models.PositiveIntegerField(null=True)
    # The page in hand. It outlives its lease, so that a late answer can still be placed.
    slot = models.ForeignKey(
        Slot, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    leased_at = models.DateTimeField(null=True)
    # The reason of the exclusion that covers all of this rater's work, if one is in force.
    barred = models.CharField(max_length=15, default="")
    # A researcher undid an automatic stop, so the rule leaves this rater alone.
    pardoned = models.BooleanField(default=False)

    consent_text = models.TextField(default="")
    consented_at = models.DateTimeField(null=True)
    background = models.JSONField(default=dict)
    comment = models.TextField(default="")
    # The researcher's own note of whom an invitation was for.
    label = models.CharField(max_length=200, default="")
    address_hash = models.CharField(max_length=32, default="")
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "key"], name="one_rater_per_key"),
            models.UniqueConstraint(
                fields=["study", "place"], condition=Q(barred=""), name="one_rater_per_place"
            ),
        ]
        indexes = [models.Index(fields=["address_hash", "created_at"], name="rater_arrivals")]

    def __str__(self) -> str:
        return self.name


class JudgmentQuerySet(models.QuerySet["Judgment"]):
    def valid(self) -> "JudgmentQuerySet":
        """The judgments that analyses use."""
        return self.filter(counted=True, rater__confirmed=True)


class Judgment(models.Model):
    """A rater's answers to one page. Append-only, but for `slot` and `counted` (see quota)."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="judgments")
    item = models.ForeignKey(Item, models.CASCADE, related_name="judgments")
    rater = models.ForeignKey(Rater, models.CASCADE, related_name="judgments", db_index=False)
    shown = models.JSONField(help_text="Output ids in display order")
    # By criterion: a list of scores in display order, or {"preference": 1, "confidence": 4},
    # where a preference is 1 for the left output, -1 for the right and 0 for a tie.
    answers = models.JSONField()
    attention_check = models.ForeignKey(Check, models.CASCADE, null=True, related_name="judgments")
    check_answer = models.BooleanField(null=True)
    comment = models.TextField(default="")
    sequence = models.PositiveIntegerField(null=True, help_text="Reading order, from 1")
    seconds = models.FloatField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    # Imported judgments have no slot.
    slot = models.ForeignKey(Slot, models.CASCADE, null=True, related_name="+", db_index=False)
    counted = models.BooleanField(default=True)

    objects = JudgmentQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["rater", "item"], name="one_judgment_per_item"),
            models.UniqueConstraint(
                fields=["slot"], condition=Q(counted=True), name="one_judgment_per_slot"
            ),
        ]
        indexes = [
            models.Index(fields=["slot"], name="judgment_slot"),
            models.Index(fields=["study"], condition=Q(counted=False), name="judgment_left_out"),
        ]

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("Judgments cannot be edited. Exclude this one instead.")
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("Judgments cannot be deleted. Exclude this one instead.")


class ExclusionQuerySet(models.QuerySet["Exclusion"]):
    def in_force(self) -> "ExclusionQuerySet":
        return self.filter(undone_at__isnull=True)


class Exclusion(models.Model):
    """Leaves one page, or with no judgment all of a rater's work, out of the analysis."""

    class Reason(models.TextChoices):
        FAILED_CHECK = "failed_check", "failed the attention check"
        AFTER_CLOSE = "after_close", "sent after the study closed"
        STOPPED = "stopped", "failed too many attention checks"
        DROPPED = "dropped", "did not finish"
        PLATFORM = "platform", "not accepted on the platform"
        RESEARCHER = "researcher", "excluded by the researcher"

    rater = models.ForeignKey(Rater, models.CASCADE, related_name="exclusions")
    judgment = models.ForeignKey(Judgment, models.CASCADE, null=True, related_name="exclusions")
    reason = models.CharField(max_length=15, choices=Reason)
    note = models.TextField(default="")
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    created_at = models.DateTimeField(default=timezone.now)
    undone_at = models.DateTimeField(null=True)

    objects = ExclusionQuerySet.as_manager()
