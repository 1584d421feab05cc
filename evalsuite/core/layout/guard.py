"""The limit on what a request may send, and the policy on what a page may load."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase

MAX_UPLOAD_BYTES = 500 * 2**20

# Plotly styles its charts inline, and saves one as a picture through a blob.
CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; media-src 'self'; font-src 'self'; connect-src 'self'; "
    "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

Respond = Callable[[HttpRequest], HttpResponseBase]


def guard(respond: Respond) -> Respond:
    """Middleware. Django alone would write a file of any size, from anyone, to the disk."""

    def guarded(request: HttpRequest) -> HttpResponseBase:
        response = _too_large(request) or respond(request)
        response.headers.setdefault("Content-Security-Policy", CONTENT_POLICY)
        return response

    return guarded


def _too_large(request: HttpRequest) -> HttpResponse | None:
    declared = request.META.get("CONTENT_LENGTH", "")
    size = int(declared) if declared.isdecimal() else 0
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    # The API checks its token before it reads a body. With this cookie, the CSRF check reads first.
    for_api = request.path.startswith("/api/") and settings.CSRF_COOKIE_NAME not in request.COOKIES
    if size > limit and (for_api or request.user.is_authenticated):
        limit = MAX_UPLOAD_BYTES
    if size <= limit:
        return None
    return HttpResponse(
        f"This upload is over the limit of {limit // 2**20} MB. Split it, or use the command line.",
        content_type="text/plain",
        status=413,
    )
