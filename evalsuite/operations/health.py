"""The endpoint that a proxy or a monitor asks."""

from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, JsonResponse
from django.utils.crypto import salted_hmac

from surveys.models import Study


def installation() -> str:
    """Tells this installation from another, and gives nothing of its key away."""
    return salted_hmac("evalsuite.health", "installation", algorithm="sha256").hexdigest()[:12]


def health(request: HttpRequest) -> JsonResponse:
    """Healthy means that raters can work, which needs the database and not the broker."""
    try:
        Study.objects.exists()
    except (DatabaseError, InterfaceError):
        return JsonResponse({"status": "database unavailable"}, status=503)
    return JsonResponse({"status": "ok", "installation": installation()})
