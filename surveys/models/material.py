"""What raters are shown. None of it can be edited once a study has opened."""

from django.db import models

from surveys.models.study import Study


class Prompt(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="prompts")
    # What exports and features files call it: its `prompt_id`, or else its text.
    key = models.TextField()
    text = models.TextField()
    attributes = models.JSONField(default=dict)


class Output(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="outputs")
    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="outputs")
    system = models.TextField()
    text = models.TextField()
    # The stored file, for an image, audio or video output.
    media = models.CharField(max_length=200, default="")
    features = models.JSONField(default=dict)
    provenance = models.JSONField(default=dict)


class Check(models.Model):
    """A true-or-false statement about a prompt."""

    class State(models.TextChoices):
        ACTIVE = "active"
        # The key looks wrong, so the prompt's items wait for the researcher.
        HELD = "held"
        # The researcher vouches for the key, so it is not held again.
        CONFIRMED = "confirmed"
        RETIRED = "retired"

    study = models.ForeignKey(Study, models.CASCADE, related_name="checks")
    prompt = models.OneToOneField(Prompt, models.CASCADE, related_name="attention_check")
    statement = models.TextField()
    answer = models.BooleanField()
    state = models.CharField(max_length=10, choices=State, default=State.ACTIVE)


class Item(models.Model):
    """One page to judge."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="items")
    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="items")
    # In the order of their systems' names; each slot has its own order of display.
    output_ids = models.JSONField()
