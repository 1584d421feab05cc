"""The trail of state changes, exclusions and payments."""

from django.contrib.auth.models import User

from evalsuite.core.models import AuditEvent


def audit(
    *, study_id: int | None, action: str, detail: str = "", actor: User | None = None
) -> None:
    """Record an action, inside the transaction that performs it."""
    AuditEvent.objects.create(study_id=study_id, actor=actor, action=action, detail=detail)
