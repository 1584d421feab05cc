"""Our own public address, and a visitor's."""

from django.conf import settings
from django.http import HttpRequest

DEFAULT_PORT = 8000


def public_url(path: str, request: HttpRequest | None = None) -> str:
    """The link to give to someone else."""
    if settings.PUBLIC_URL:
        return settings.PUBLIC_URL + path
    if request is not None:
        return request.build_absolute_uri(path)
    # `evalsuite serve` leaves its address here, so that other commands can print working links.
    served = settings.HOME / "address"
    return (served.read_text() if served.exists() else f"http://127.0.0.1:{DEFAULT_PORT}") + path


def client_address(request: HttpRequest) -> str:
    """The visitor's IP address. Only the last forwarded hop is ours to trust."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "") if settings.BEHIND_PROXY else ""
    return str(forwarded.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", ""))
