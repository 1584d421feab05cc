"""Choose the page that a rater is on."""

from collections.abc import Hashable, Sequence
from typing import Any
from urllib.parse import urlsplit

from django.http import HttpResponse

from surveys import journey, sql
from surveys.answers import Form
from surveys.journey import Plan, Stage, Ticket, Visit
from surveys.models import Exclusion
from surveys.rater.drawing import draw, from_stencil, prose
from surveys.rater.exits import Exit, exit_for
from surveys.raters import ticket_path

SHORT_PROMPT = 320
_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' data:; "
    "media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'"
)
_BARRED_ENDINGS: dict[str, str] = {
    Exclusion.Reason.STOPPED: "stopped",
    Exclusion.Reason.DROPPED: "dropped",
    Exclusion.Reason.PLATFORM: "dropped",
}


def first_page(plan: Plan, ticket: Ticket) -> HttpResponse:
    template = journey.first_stage(plan.spec)
    return _respond(
        from_stencil(template, plan, {"path": ticket_path(ticket)}, step=0, is_entry=True)
    )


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
        return _rating_page(
            plan,
            sql.PageText(practice.prompt, practice.outputs),
            done=seat.turn,
            total=len(plan.spec.practice),
            practice=True,
            feedback=practice.feedback if seat.stage == Stage.FEEDBACK else "",
            **page,
        )
    if seat.stage != Stage.RATING:
        return _render(seat.stage, plan, turn=seat.turn, **page)
    if visit.text and (visit.missing or not journey.page_is_gone(seat)):
        return _rating_page(
            plan,
            visit.text,
            done=seat.pages_done,
            total=plan.pages,
            check=seat.check.text if seat.check else "",
            # A check that is always last is soon answered without reading.
            check_first=(seat.rater_id + seat.step) % 2 == 0,
            **page,
        )
    if seat.study_state in journey.NOT_DEALING:
        return _ending(plan, "paused", again=path, leave=exit_for(visit))
    return _render("resume", plan, **page)


def notice(plan: Plan, name: str, *, status: int = 200, leave: Exit | None = None) -> HttpResponse:
    """A page with no form, whose heading is the phrase `name` of the study's wording."""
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


def _rating_page(
    plan: Plan,
    text: sql.PageText,
    *,
    path: str,
    step: int,
    form: Form,
    missing: Sequence[str],
    done: int,
    check: str = "",
    **shape: Hashable,
) -> HttpResponse:
    spec = plan.spec
    outputs = [] if spec.has_media else text.outputs
    gaps = {
        "path": path,
        "step": step,
        "done": done,
        "number": done + 1,
        **{f"output{k}": prose(spec.shown_text(output), spec) for k, output in enumerate(outputs)},
        **({"prompt": prose(text.prompt, spec)} if text.prompt else {}),
        **({"check": check} if check else {}),
    }
    shape["outputs"] = len(text.outputs)
    shape["short_prompt"] = len(text.prompt) < SHORT_PROMPT and text.prompt.count("\n") < 3
    if form or missing:
        return _respond(
            draw(spec.kind, plan, gaps=gaps, form=form, missing=missing, **gaps, **shape)
        )
    return _respond(from_stencil(spec.kind, plan, gaps, **shape))


def _render(template: str, plan: Plan | None, *, status: int = 200, **context: Any) -> HttpResponse:
    return _respond(draw(template, plan, **context), status=status)


def _respond(html: str, *, status: int = 200) -> HttpResponse:
    headers = {
        "Content-Security-Policy": _POLICY,
        "Cache-Control": "no-store",
        # The address is the rater's identity, so it must not follow them to another site.
        "Referrer-Policy": "no-referrer",
    }
    return HttpResponse(html, status=status, headers=headers)
