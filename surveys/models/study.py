import json
import secrets
from functools import cached_property, lru_cache

from django.conf import settings
from django.db import models
from django.utils import timezone

from surveys.spec import StudySpec


def new_key() -> str:
    return secrets.token_hex(12)


@lru_cache(maxsize=256)
def _parse_spec(text: str) -> StudySpec:
    return StudySpec.model_validate(json.loads(text))


class Study(models.Model):
    class State(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    class Mode(models.TextChoices):
        """Rehearsals are studies of their own, so their judgments cannot mix with real ones."""

        REAL = "real"
        SIMULATED = "simulated"
        PILOT = "pilot"
        PREVIEW = "preview"

    name = models.CharField(max_length=100, unique=True)
    key = models.CharField(max_length=32, unique=True, default=new_key)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    mode = models.CharField(max_length=10, choices=Mode, default=Mode.REAL)
    rehearses = models.ForeignKey("self", models.CASCADE, null=True, related_name="rehearsals")
    stored_spec = models.JSONField()
    # Rises with each change of the spec or the items, which tells servers to drop their copy.
    revision = models.PositiveIntegerField(default=1)
    # Where the study came from: the columns taken, or the job or import that made it.
    provenance = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)
    opened_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.name

    @cached_property
    def spec(self) -> StudySpec:
        return _parse_spec(json.dumps(self.stored_spec))

    @property
    def entry_path(self) -> str:
        return f"/s/{self.key}/"

    @property
    def simulated(self) -> bool:
        return self.mode == Study.Mode.SIMULATED

    def set_spec(self, spec: StudySpec) -> None:
        self.stored_spec = spec.model_dump(mode="json", exclude_unset=True)
        self.__dict__.pop("spec", None)

    def reload(self) -> None:
        self.refresh_from_db()
        self.__dict__.pop("spec", None)


class Membership(models.Model):
    """A researcher's role in a study, and in its rehearsals."""

    class Role(models.TextChoices):
        VIEWER = "viewer"
        EDITOR = "editor"
        OWNER = "owner"

    study = models.ForeignKey(Study, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "user"], name="one_role")]
