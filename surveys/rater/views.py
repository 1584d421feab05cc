"""The study's link and each rater's own. Neither needs a cookie, and both work in a frame."""

import logging

from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_http_methods, require_safe

from evalsuite.core.addresses import client_address
from surveys import journey, sql
from surveys.answers import Form
from surveys.journey import Plan, Ticket
from surveys.models import Study
from surveys.models.study import new_key
from surveys.rater import pages
from surveys.raters import TooManyRaters, count_arrival, link_admits, read_ticket

logger = logging.getLogger(__name__)


@require_safe
def entry(request: HttpRequest, key: str) -> HttpResponse:
    """The first page. Nothing is stored until it is sent, so link previews leave no trace."""
    return (
        _newcomer(request, Ticket(key, new_key()), None) if key.isalnum() else pages.unknown_link()
    )


@require_http_methods(["GET", "HEAD", "POST"])
def rater_page(request: HttpRequest, token: str) -> HttpResponse:
    ticket = read_ticket(token)
    if ticket is None:
        return pages.unknown_link()
    form = _posted(request) if request.method == "POST" else None
    try:
        if form is not None and form.get("step") == "0" and journey.look(ticket) is None:
            return _newcomer(request, ticket, form)
        visit = journey.look(ticket) if form is None else journey.respond(ticket, form)
        if visit is None:
            return _newcomer(request, ticket, None)
        return pages.current_page(visit, path=request.path, form=form)
    except Study.DoesNotExist:
        return pages.unknown_link()
    except (DatabaseError, InterfaceError):
        logger.exception("A rater's page could not be stored or read")
        return pages.not_saved(path=request.path, form=form or {})


def _posted(request: HttpRequest) -> Form:
    # Reading the body first holds all of it to the limit on size, which files would escape.
    return request.POST.dict() if request.body else {}


def _newcomer(request: HttpRequest, ticket: Ticket, first_form: Form | None) -> HttpResponse:
    """Show a visitor the first page or, once they send it, admit them."""
    door = sql.read_door(ticket.study_key)
    if door is None:
        return pages.unknown_link()
    plan = journey.load_plan(ticket.study_key, door.revision)
    if refusal := _refusal(plan, door):
        return refusal
    if first_form is None:
        return pages.first_page(plan, ticket)
    try:
        address_hash = count_arrival(client_address(request))
    except TooManyRaters:
        return pages.notice(plan, "unavailable", status=429)
    newcomer = sql.Newcomer("link", journey.first_stage(plan.spec), address_hash=address_hash)
    if visit := journey.respond(ticket, first_form, newcomer=newcomer):
        return pages.current_page(visit, path=request.path, form=first_form)
    return pages.unknown_link()


def _refusal(plan: Plan, door: sql.Door) -> HttpResponse | None:
    running = door.state in (Study.State.OPEN, Study.State.PAUSED)
    if not (running and link_admits(plan, door)):
        return pages.notice(plan, "unavailable", status=403)
    if door.state == Study.State.PAUSED:
        return pages.notice(plan, "paused")
    return None if door.has_work else pages.notice(plan, "no_work")
