"""What we asked of a platform, and what it confirmed. The two are kept in separate fields."""

from datetime import timedelta
from functools import cached_property
from math import ceil, sqrt
from typing import get_args

from django.db import models
from django.db.models import Q
from django.utils import timezone

from surveys.models import Rater, Study
from surveys.models.study import new_key
from surveys.spec.recruiting import Platform, Recruiting


class Recruitment(models.Model):
    """One study's hiring on one platform, at the price and budget that a person confirmed."""

    class State(models.TextChoices):
        LIVE = "live"
        PAUSED = "paused"
        STOPPED = "stopped"

    study = models.ForeignKey(Study, models.CASCADE, related_name="recruitments")
    key = models.CharField(max_length=32, unique=True, default=new_key)
    platform = models.CharField(max_length=10, choices=[(n, n) for n in get_args(Platform)])
    # Both addresses are fixed at publishing, so that a changed environment cannot divert money.
    endpoint = models.TextField(default="")
    site = models.TextField()
    stored_terms = models.JSONField()
    state = models.CharField(max_length=10, choices=State, default=State.LIVE)
    wants_removal = models.BooleanField(default=False)

    currency = models.CharField(max_length=3)
    reward_cents = models.PositiveIntegerField()
    fee_cents = models.PositiveIntegerField()
    budget_cents = models.PositiveBigIntegerField()
    minutes = models.PositiveIntegerField()
    pages_per_rater = models.PositiveIntegerField()

    # The platform's recruiter keeps here whatever else it must remember.
    notes = models.JSONField(default=dict)
    problems = models.JSONField(default=list)
    failed_syncs = models.PositiveIntegerField(default=0)
    # Null once nothing is left to ask of the platform.
    due_at = models.DateTimeField(null=True, default=timezone.now)
    busy_until = models.DateTimeField(null=True)
    synced_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    stopped_at = models.DateTimeField(null=True)
    # When this row came back from a backup. The platform may know of later payments.
    restored_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["study"], condition=~Q(state="stopped"), name="one_recruitment_at_a_time"
            )
        ]
        # The platform accounts are the server's, and anyone with a login can own a study.
        permissions = [("spend_money", "Can spend from the platform accounts")]

    @cached_property
    def terms(self) -> Recruiting:
        return Recruiting.model_validate(self.stored_terms)

    @property
    def rehearsal(self) -> bool:
        return self.study.mode != Study.Mode.REAL

    @property
    def entry_url(self) -> str:
        return f"{self.site}/c/{self.key}/"

    @property
    def place_cents(self) -> int:
        return self.reward_cents + self.fee_cents

    @property
    def time_allowed(self) -> timedelta:
        """Generous, and never under Prolific's floor of 2 + 2t + 2√t minutes."""
        return timedelta(minutes=ceil(15 + 3 * self.minutes + 2 * sqrt(self.minutes)))

    @property
    def syncing(self) -> bool:
        """Whether a sync is under way, or due at the scheduler's next tick."""
        return bool(self.busy_until or (self.due_at and self.due_at <= timezone.now()))

    def nudge(self) -> None:
        """Have the scheduler sync at its next tick."""
        Recruitment.objects.filter(pk=self.pk).update(due_at=timezone.now())

    def note(self, **notes: object) -> None:
        self.notes.update(notes)
        self.save(update_fields=["notes"])


class Listing(models.Model):
    """A Prolific study, or one HIT."""

    class State(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        FULL = "full"
        STOPPED = "stopped"
        DELETED = "deleted"

    recruitment = models.ForeignKey(Recruitment, models.CASCADE, related_name="listings")
    # Stored before the first request, so that every repeat is recognised as the same one.
    token = models.CharField(max_length=32, default=new_key)
    wanted_places = models.PositiveIntegerField()
    wanted_state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    sent_at = models.DateTimeField(null=True)

    remote_id = models.CharField(max_length=64, default="")
    places = models.PositiveIntegerField(default=0)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    read_at = models.DateTimeField(default=timezone.now)


class Submission(models.Model):
    """One person's turn: a Prolific submission, an assignment, or a visit from a panel."""

    class State(models.TextChoices):
        WORKING = "working"
        SUBMITTED = "submitted"
        APPROVED = "approved"
        REJECTED = "rejected"
        RETURNED = "returned"
        TIMED_OUT = "timed_out", "timed out"
        # Our own verdict on a claim that the platform never confirmed.
        LAPSED = "lapsed"

    class Decision(models.TextChoices):
        APPROVE = "approve"
        REJECT = "reject"
        RETURN = "return"

    recruitment = models.ForeignKey(Recruitment, models.CASCADE, related_name="submissions")
    listing = models.ForeignKey(Listing, models.CASCADE, null=True, related_name="submissions")
    # Null for someone whom the platform lists, but who never came to our pages.
    rater = models.OneToOneField(Rater, models.CASCADE, null=True, related_name="submission")
    # A digest of both ids. It outlives their erasure, so that a sync does not bring them back.
    key = models.CharField(max_length=64)
    remote_id = models.CharField(max_length=200, db_index=True)
    worker_id = models.CharField(max_length=200, db_index=True)
    verified = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.WORKING)
    return_requested = models.BooleanField(default=False)
    seconds = models.FloatField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    # Why a person should look, and when the work is paid if nobody has.
    doubt = models.TextField(default="")
    pay_at = models.DateTimeField(null=True)
    # What a sync has yet to carry out.
    decision = models.CharField(max_length=10, choices=Decision, default="")
    message = models.TextField(default="")
    category = models.CharField(max_length=30, default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["recruitment", "key"], name="one_submission_per_key")
        ]

    @property
    def name(self) -> str:
        """The pseudonym that commands, pages and exports use."""
        return self.rater.name if self.rater else f"s{self.pk}"


class Payment(models.Model):
    """A line of the ledger."""

    class Kind(models.TextChoices):
        REWARD = "reward"
        BONUS = "bonus"
        TOP_UP = "top_up", "top-up"
        # The reward for work that the platform timed out, which only a bonus can still pay.
        LATE_REWARD = "late_reward", "late reward"

    class State(models.TextChoices):
        PENDING = "pending"
        # Committed before the call. A row found in this state may or may not have been paid.
        SENT = "sent"
        # The platform took the request, and does not show the payment yet.
        ACCEPTED = "accepted"
        PAID = "paid"
        REFUSED = "refused"
        CANCELLED = "cancelled"

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="payments")
    kind = models.CharField(max_length=12, choices=Kind)
    # What makes two requests the same payment.
    key = models.CharField(max_length=64)
    amount_cents = models.PositiveIntegerField()
    fee_cents = models.PositiveIntegerField()
    currency = models.CharField(max_length=3)
    reason = models.TextField(default="")

    state = models.CharField(max_length=10, choices=State, default=State.PENDING, db_index=True)
    # Rises with each change, so that of two workers who read the same row only one can act.
    version = models.PositiveIntegerField(default=0)
    token = models.CharField(max_length=32, default=new_key)
    remote_id = models.CharField(max_length=64, default="")
    # How many bonuses like this one the platform showed before it was sent.
    shown_before = models.PositiveIntegerField(default=0)
    problem = models.TextField(default="")
    created_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)
    paid_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["submission", "key"], name="one_payment_per_key")
        ]

    @property
    def total_cents(self) -> int:
        return self.amount_cents + self.fee_cents
