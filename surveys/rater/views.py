"""The study's link and each rater's own. Neither needs a cookie, and both work in a frame."""

import logging

from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe

from evalsuite.core.addresses import client_address
from surveys import journey, sql
from surveys.answers import Form
from surveys.journey import Ticket
from surveys.models import Slot, Study
from surveys.models.study import new_key
from surveys.rater import pages
from surveys.rater.exits import takes_link_raters
from surveys.raters import TooManyRaters, admit, read_ticket

logger = logging.getLogger(__name__)


@require_safe
@xframe_options_exempt
def entry(request: HttpRequest, key: str) -> HttpResponse:
    """The first page. Nothing is stored until it is sent, so link previews leave no trace."""
    study = Study.objects.filter(key=key).first() if key.isalnum() else None
    if study is None:
        return pages.unknown_link()
    return _refusal(study) or pages.first_page(study, Ticket(study.key, new_key()))


# The signed token in the address does the work of a CSRF token: no other site knows it.
@csrf_exempt
@require_http_methods(["GET", "HEAD", "POST"])
@xframe_options_exempt
def rater_page(request: HttpRequest, token: str) -> HttpResponse:
    ticket = read_ticket(token)
    if ticket is None:
        return pages.unknown_link()
    form: Form | None = request.POST.dict() if request.method == "POST" else None
    try:
        visit = journey.look(ticket) if form is None else journey.respond(ticket, form)
        if visit is None:
            return _newcomer(request, ticket, form)
        return pages.current_page(visit, path=request.path, form=form)
    except Study.DoesNotExist:
        return pages.unknown_link()
    except (DatabaseError, InterfaceError):
        logger.exception("A rater's page could not be stored or read")
        return pages.not_saved(path=request.path, form=form or {})


def _newcomer(request: HttpRequest, ticket: Ticket, form: Form | None) -> HttpResponse:
    study = Study.objects.get(key=ticket.study_key)
    if refusal := _refusal(study):
        return refusal
    if form is None or form.get("step") != "0":
        return pages.first_page(study, ticket)
    try:
        admit(study, source="link", key=ticket.rater_key, address=client_address(request))
    except TooManyRaters:
        return pages.notice(study, "unavailable", status=429)
    visit = journey.respond(ticket, form)
    return (
        pages.current_page(visit, path=request.path, form=form) if visit else pages.unknown_link()
    )


def _refusal(study: Study) -> HttpResponse | None:
    if study.simulated or not takes_link_raters(study):
        return pages.notice(study, "unavailable", status=403)
    if study.state == Study.State.PAUSED:
        return pages.notice(study, "paused")
    if study.state != Study.State.OPEN:
        return pages.notice(study, "unavailable", status=403)
    # A leased slot may be overdue, and only a rater who asks for work can take it over.
    wanted = [Slot.State.OPEN.value, Slot.State.LEASED.value, Slot.State.WAITING.value]
    if not sql.has_slots(study.pk, wanted):
        return pages.notice(study, "no_work")
    return None
