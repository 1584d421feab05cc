"""Issue, check and revoke API tokens."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from evalsuite.accounts.models import ApiToken
from evalsuite.core.errors import InputError

# A read should not wait for the database's one writer just to note that it happened.
_NOTE_USE_EVERY = timedelta(minutes=10)


def issue_token(user: User, *, label: str) -> str:
    """Return the secret, which cannot be shown again."""
    if not 0 < len(label.strip()) <= 100:
        raise InputError("Give the token a label of 1 to 100 characters, such as `laptop`.")
    secret = f"evs_{secrets.token_urlsafe(32)}"
    ApiToken.objects.create(owner=user, label=label.strip(), digest=_digest(secret))
    return secret


def token_owner(secret: str) -> User | None:
    live = ApiToken.objects.filter(revoked_at__isnull=True, owner__is_active=True)
    token = live.select_related("owner").filter(digest=_digest(secret)).first()
    if token is None:
        return None
    if token.used_at is None or timezone.now() - token.used_at > _NOTE_USE_EVERY:
        ApiToken.objects.filter(pk=token.pk).update(used_at=timezone.now())
    return token.owner


def revoke_token(token: ApiToken) -> None:
    ApiToken.objects.filter(pk=token.pk, revoked_at__isnull=True).update(revoked_at=timezone.now())


def _digest(secret: str) -> str:
    # A secret of 256 random bits cannot be guessed, so it needs neither salt nor a slow hash.
    return hashlib.sha256(secret.encode()).hexdigest()
