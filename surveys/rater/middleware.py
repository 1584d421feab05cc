"""Raters have no session or login, so their requests skip the middleware that serves those."""

from django.http import HttpRequest, HttpResponseBase
from django.urls import Resolver404, get_resolver

from evalsuite.core.layout.guard import Respond


def raters_first(respond: Respond) -> Respond:
    """Middleware. It also leaves out the CSRF check and the ban on frames, as these pages need.

    The signed token in a rater's address does the work of a CSRF token: no other site knows it.
    """
    resolver = get_resolver("surveys.rater.urls")

    def route(request: HttpRequest) -> HttpResponseBase:
        try:
            match = resolver.resolve(request.path_info)
        except Resolver404:
            view, arguments = respond, {}
        else:
            view, arguments = match.func, match.kwargs
        return view(request, **arguments)

    return route
