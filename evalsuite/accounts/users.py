"""Add researchers and set their passwords."""

import secrets

from axes.utils import reset as forget_failed_logins
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from evalsuite.core.errors import InputError, suggestion

FIRST_ACCOUNT = "admin"


def find_user(name: str) -> User:
    if user := User.objects.filter(username=name).first():
        return user
    known = User.objects.values_list("username", flat=True)
    raise InputError(f"There is no account called {name!r}. {suggestion(name, known)}")


def add_user(name: str, *, password: str | None = None, admin: bool = False) -> tuple[User, str]:
    """Return the account and its password, which is generated unless one is given."""
    user = User(username=User.normalize_username(name), is_staff=admin, is_superuser=admin)
    if User.objects.filter(username__iexact=user.username).exists():
        raise InputError(f"There is already an account called {name!r}. Choose another name.")
    try:
        user.full_clean(exclude=["password"])
    except ValidationError as error:
        raise InputError(f"The name {name!r} will not do. {' '.join(error.messages)}") from None
    return user, reset_password(user, password)


def reset_password(user: User, password: str | None = None) -> str:
    """Set a password, generated unless one is given. It ends the user's logins and any lockout."""
    if password is None:
        password = "-".join(secrets.token_hex(3) for _ in range(4))
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from None
    user.set_password(password)
    user.save()
    forget_failed_logins(username=user.username)
    return password


@transaction.atomic
def ensure_first_account() -> tuple[str, str] | None:
    """Make an administrator if there is none, and return the name and password to show once."""
    if User.objects.filter(is_superuser=True).exists():
        return None
    taken = User.objects.filter(username__iexact=FIRST_ACCOUNT).exists()
    name = f"{FIRST_ACCOUNT}-{secrets.token_hex(2)}" if taken else FIRST_ACCOUNT
    return name, add_user(name, admin=True)[1]


def set_active(user: User, *, active: bool) -> None:
    """An inactive account's logins and tokens stop working. It stays, for the audit trail."""
    user.is_active = active
    user.save(update_fields=["is_active"])
