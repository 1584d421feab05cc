"""The pages for a request that cannot be served."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string


def problem_page(request: HttpRequest, *, title: str, detail: str, status: int) -> HttpResponse:
    return render(request, "panel/problem.html", {"title": title, "detail": detail}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = (
        "It may be too large, or name a host that this server does not know. "
        "To serve under another name, set EVALSUITE_PUBLIC_URL."
    )
    return _bare_page("This request was refused", detail, status=400)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem_page(request, title="You cannot do this", detail=str(exception), status=403)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = "The address is wrong, or it belongs to a study that has not been shared with you."
    return problem_page(request, title="There is no such page", detail=detail, status=404)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    detail = "Nothing was changed. Go back, reload the page and send it again."
    return problem_page(request, title="This form has expired", detail=detail, status=403)


def server_error(request: HttpRequest) -> HttpResponse:
    return _bare_page("Something went wrong", "The server's log has the details.", status=500)


def _bare_page(title: str, detail: str, *, status: int) -> HttpResponse:
    """Without the request, whose session or database may be what failed."""
    html = render_to_string("panel/problem.html", {"title": title, "detail": detail})
    return HttpResponse(html, status=status)
