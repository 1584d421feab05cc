"""Choose and draw the page that a rater is on."""

import hashlib
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from surveys import answers, journey, sql
from surveys.answers import Form
from surveys.journey import Plan, Stage, Ticket, Visit
from surveys.models import Exclusion, Study
from surveys.rater.exits import Exit, exit_for
from surveys.raters import ticket_path
from surveys.spec import StudySpec, Wording

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

RIGHT_TO_LEFT = {"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"}
_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' data:; "
    "media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'"
)
_BARRED_ENDINGS: dict[str, str] = {
    Exclusion.Reason.STOPPED: "stopped",
    Exclusion.Reason.DROPPED: "dropped",
    Exclusion.Reason.PLATFORM: "dropped",
}


def first_page(study: Study, ticket: Ticket) -> HttpResponse:
    plan = journey.load_plan(study.key, study.revision)
    template = journey.first_stage(plan.spec)
    return _render(template, plan, path=ticket_path(ticket), step=0, is_entry=True)


def current_page(visit: Visit, *, path: str, form: Form | None) -> HttpResponse:
    """`form` is what was just posted, or None for a GET."""
    plan, seat = visit.plan, visit.seat
    # A refused form keeps what was entered, and feedback is read beside the answers given.
    kept = form if form and (visit.missing or seat.stage == Stage.FEEDBACK) else {}
    page: dict[str, Any] = {"path": path, "step": seat.step, "form": kept, "missing": visit.missing}
    if form is None and journey.can_go_on(visit):
        return _render("resume", plan, **page)
    if seat.barred or seat.stage in journey.ENDINGS:
        ending = _BARRED_ENDINGS.get(seat.barred, "excluded") if seat.barred else seat.stage
        return _ending(plan, ending, leave=exit_for(visit))
    if seat.stage in (Stage.PRACTICE, Stage.FEEDBACK):
        practice = plan.spec.practice[seat.turn]
        return _render(
            plan.spec.kind,
            plan,
            text=sql.PageText(practice.prompt, practice.outputs),
            practice=True,
            feedback=practice.feedback if seat.stage == Stage.FEEDBACK else "",
            number=seat.turn + 1,
            total=len(plan.spec.practice),
            **page,
        )
    if seat.stage != Stage.RATING:
        return _render(seat.stage, plan, turn=seat.turn, **page)
    if visit.text and (visit.missing or not journey.page_is_gone(seat)):
        return _render(
            plan.spec.kind,
            plan,
            text=visit.text,
            practice=False,
            feedback="",
            number=seat.pages_done + 1,
            total=plan.pages,
            # A check that is always last is soon answered without reading.
            check_first=(seat.rater_id + seat.step) % 2 == 0,
            **page,
        )
    if seat.study_state in journey.NOT_DEALING:
        return _ending(plan, "paused", again=path, leave=exit_for(visit))
    return _render("resume", plan, **page)


def notice(
    study: Study, name: str, *, status: int = 200, leave: Exit | None = None
) -> HttpResponse:
    """A page with no form, whose heading is the phrase `name` of the study's wording."""
    plan = journey.load_plan(study.key, study.revision)
    return _ending(plan, name, status=status, leave=leave, is_entry=True)


def unknown_link() -> HttpResponse:
    return _render("unknown", None, status=404)


def not_saved(*, path: str, form: Form) -> HttpResponse:
    """Needs no database, and holds the answers so that they can be sent again."""
    return _render("not_saved", None, status=503, path=path, form=form)


def _ending(plan: Plan, name: str, *, leave: Exit | None = None, **context: Any) -> HttpResponse:
    leave = leave or Exit()
    response = _render("ending", plan, ending=name, leave=leave, **context)
    if leave.fields:
        target = urlsplit(leave.url)
        response["Content-Security-Policy"] += f" {target.scheme}://{target.netloc}"
    return response


def _render(template: str, plan: Plan | None, *, status: int = 200, **context: Any) -> HttpResponse:
    language = plan.spec.language if plan else "en"
    html = (
        _templates()
        .get_template(f"{template}.html")
        .render(
            plan=plan,
            spec=plan.spec if plan else None,
            words=plan.spec.wording if plan else Wording(),
            language=language,
            direction="rtl" if language.partition("-")[0].lower() in RIGHT_TO_LEFT else "ltr",
            **context,
        )
    )
    headers = {
        "Content-Security-Policy": _POLICY,
        "Cache-Control": "no-store",
        # The address is the rater's identity, so it must not follow them to another site.
        "Referrer-Policy": "no-referrer",
    }
    return HttpResponse(html, status=status, headers=headers)


@cache
def _templates() -> Environment:
    """Jinja, which draws a page in a fraction of the time that Django's own templates take."""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(fill=_fill, prose=_prose, letter=_letter)
    templates.globals.update(answers=answers, asset=_asset, scales=_scales)
    return templates


def _scales(plan: Plan, position: int, form: Form, missing: Sequence[str]) -> Markup:
    return _draw_scales(plan, position, form, missing) if form else _blank_scales(plan, position)


@lru_cache(maxsize=1024)
def _blank_scales(plan: Plan, position: int) -> Markup:
    """Radio buttons are most of the work of drawing a page, and the same on every fresh one."""
    return _draw_scales(plan, position, {}, ())


def _draw_scales(plan: Plan, position: int, form: Form, missing: Sequence[str]) -> Markup:
    template = _templates().get_template("scales.html")
    return Markup(template.render(spec=plan.spec, position=position, form=form, missing=missing))


@cache
def _asset(name: str) -> str:
    """A static file's address, which changes with its content."""
    content = (Path(__file__).parent.parent / "static" / "rater" / name).read_bytes()
    return f"{settings.STATIC_URL}rater/{name}?v={hashlib.sha256(content).hexdigest()[:8]}"


def _fill(phrase: str, **values: object) -> str:
    """Not `str.format`: the phrase is the researcher's text, and may hold any braces."""
    for name, value in values.items():
        phrase = phrase.replace(f"{{{name}}}", str(value))
    return phrase


def _letter(position: int) -> str:
    return chr(ord("A") + position % 26) * (position // 26 + 1)


def _prose(text: str, spec: StudySpec) -> Markup:
    if spec.format == "markdown":
        return Markup(f'<div class="prose" dir="auto">{_markdown().render(text)}</div>')
    # Stray space around a text could be the mark of one system.
    return Markup(f'<div class="prose plain" dir="auto">{escape(text.strip())}</div>')


@cache
def _markdown() -> "MarkdownIt":
    """Without raw HTML, images or links, so that an output can neither run nor fetch anything."""
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default", {"breaks": True}).disable(
        ["image", "link", "autolink", "reference"]
    )
