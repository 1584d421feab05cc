"""Declare a panel page together with its rule and its place in the navigation."""

from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import Any, TypeVar

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpResponseBase, HttpResponseNotAllowed
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.http import url_has_allowed_host_and_scheme

from evalsuite.core.errors import InputError
from evalsuite.core.layout.errors import problem_page
from surveys.panel.frame import navigation
from surveys.panel.frame.access import EDITOR, OWNER, VIEWER, Lookup, PanelRequest, Role, Rule
from surveys.panel.frame.navigation import Menu, Tab

View = Callable[..., HttpResponseBase]
ViewT = TypeVar("ViewT", bound=View)

#: Every declared page by its name, which is its function's.
PAGES: dict[str, tuple[URLPattern, Rule]] = {}

GET, POST, GET_AND_POST = ("GET", "HEAD"), ("POST",), ("GET", "HEAD", "POST")


def page(
    route: str,
    *,
    methods: tuple[str, ...] = GET,
    read: Role = VIEWER,
    write: Role = EDITOR,
    objects: Mapping[str, Lookup] | None = None,
    plain: tuple[str, ...] = (),
    superuser: bool = False,
    link: Tab | Menu | None = None,
) -> Callable[[ViewT], ViewT]:
    """A page behind the login. Roles apply to the `<study>` and the `objects` in its route."""
    rule = Rule(read, write, objects or {}, plain, superuser=superuser)
    rule.check_covers(route)

    def declare(view: ViewT) -> ViewT:
        _add(route, _guarded(view, rule, methods), rule)
        if isinstance(link, Tab):
            navigation.TABS[view.__name__] = link, partial(_may_read, rule)
        elif link:
            navigation.MENU[view.__name__] = link, partial(_may_read, rule)
        return view

    return declare


def public_page(route: str) -> Callable[[ViewT], ViewT]:
    """A page that anyone may reach. The test that walks every route lists these by name."""

    def declare(view: ViewT) -> ViewT:
        _add(route, view, Rule(public=True))
        return view

    return declare


def _add(route: str, view: View, rule: Rule) -> None:
    if view.__name__ in PAGES:
        raise ImproperlyConfigured(f"Two pages are called {view.__name__}. Rename one function.")
    PAGES[view.__name__] = path(route, view, name=view.__name__), rule


def _may_read(rule: Rule, request: PanelRequest) -> bool:
    if rule.superuser:
        return request.user.is_superuser
    return {EDITOR: request.can_edit, OWNER: request.is_owner}.get(rule.read, True)


def _guarded(view: View, rule: Rule, methods: tuple[str, ...]) -> View:
    @wraps(view)
    def guarded(request: PanelRequest, **arguments: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path() if request.method in GET else "/")
        arguments |= rule.admit(request, arguments)
        if request.method not in methods:
            return HttpResponseNotAllowed(methods)
        # The base template calls these, so a redirect or a download never pays for them.
        vars(request)["menu"] = partial(navigation.menu_links, request)
        if study := arguments.get("study"):
            vars(request).update(study=study, tabs=partial(navigation.tab_links, request, study))
        try:
            response = view(request, **arguments)
        except InputError as error:
            response = _refusal(request, error)
        response.headers.setdefault("Cache-Control", "private, no-cache")
        return response

    return guarded


def _refusal(request: PanelRequest, error: InputError) -> HttpResponseBase:
    """A refused button leads back to its page, where the reason is shown."""
    came_from = request.headers.get("Referer", "")
    if request.method in POST and url_has_allowed_host_and_scheme(came_from, request.get_host()):
        messages.error(request, str(error))
        return redirect(came_from)
    return problem_page(request, title="This cannot be done", detail=str(error), status=400)
