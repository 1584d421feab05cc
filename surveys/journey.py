"""A rater's way through a study, from consent to the ending. Web pages and simulations share it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from django.db import connection
from django.utils import timezone

from surveys import leasing, sql
from surveys.answers import Form, Incomplete, read_answers, read_questions, read_text
from surveys.group_commit import commit_with_others
from surveys.locking import study_lock
from surveys.models import Rater, Study
from surveys.spec import StudySpec
from surveys.sql import Seat

Stage = Rater.Stage
ENDINGS = (Stage.FINISHED, Stage.NO_WORK, Stage.DECLINED, Stage.UNQUALIFIED)
#: A rater waits through these. Invitations may go out while a study is a draft.
NOT_DEALING = (Study.State.DRAFT, Study.State.PAUSED)
#: Raters who came through no platform.
OWN_SOURCES = ("link", "invitation")
COMPREHENSION_ATTEMPTS = 2


@dataclass(frozen=True, slots=True)
class Ticket:
    """Names one rater of one study. A rater's link is a signed ticket."""

    study_key: str
    rater_key: str


@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    """What the rating path needs to know of a study."""

    study_id: int
    mode: str
    spec: StudySpec
    pages: int
    has_checks: bool


@dataclass(slots=True)
class Visit:
    plan: Plan
    seat: Seat
    #: What is on the page in hand.
    text: sql.PageText | None = None
    #: The fields to mend, if the form was refused.
    missing: Sequence[str] = ()


@lru_cache(maxsize=256)
def _study_id(study_key: str) -> int:
    return Study.objects.values_list("pk", flat=True).get(key=study_key)


@lru_cache(maxsize=256)
def load_plan(study_key: str, revision: int) -> Plan:
    study = Study.objects.get(key=study_key)
    items, wanted = study.items.count(), study.spec.pages_per_rater
    pages = items if wanted == "all" else min(items, wanted)
    return Plan(study.pk, study.mode, study.spec, pages, study.checks.exists())


def first_stage(spec: StudySpec) -> Rater.Stage:
    return Stage.CONSENT if spec.consent else Stage.INSTRUCTIONS


def look(ticket: Ticket) -> Visit | None:
    """Where the rater stands, or None if they have not begun. Changes nothing."""
    seat = sql.read_seat(_study_id(ticket.study_key), ticket.rater_key)
    return _with_text(Visit(load_plan(ticket.study_key, seat.revision), seat)) if seat else None


def respond(ticket: Ticket, form: Form, *, newcomer: sql.Newcomer | None = None) -> Visit | None:
    """Act on a rater's form, once however often it is sent, and move them to their next page.

    A `newcomer` is admitted first. Without one, None means that the rater has not begun.
    """
    study_id = _study_id(ticket.study_key)
    work = partial(_respond, study_id, ticket, form, newcomer)
    if connection.vendor == "sqlite":
        # SQLite has one writer, so there every transaction holds the study's lock alone.
        return commit_with_others(partial(work, alone=True))
    try:
        with study_lock(study_id, shared=True):
            return work(alone=False)
    except leasing.NeedsStudyLock:
        with study_lock(study_id):
            return work(alone=True)


def can_go_on(visit: Visit) -> bool:
    """Whether a rater who ran out of pages has been left some since. Platforms pay per visit."""
    seat = visit.seat
    return (
        seat.stage in (Stage.FINISHED, Stage.NO_WORK)
        and not seat.barred
        and seat.study_state == Study.State.OPEN
        and seat.pages_done < visit.plan.pages
        and seat.source in OWN_SOURCES
        and leasing.has_work(seat, visit.plan.spec)
    )


def _respond(
    study_id: int, ticket: Ticket, form: Form, newcomer: sql.Newcomer | None, *, alone: bool
) -> Visit | None:
    if newcomer:
        sql.insert_rater(study_id, ticket.rater_key, newcomer, now=timezone.now())
    seat = sql.read_seat(study_id, ticket.rater_key, lock=True)
    if seat is None:
        return None
    visit = Visit(load_plan(ticket.study_key, seat.revision), seat)
    if form.get("step") == str(seat.step):
        try:
            _advance(visit, form, alone=alone)
        except Incomplete as refusal:
            visit.missing = refusal.fields
        else:
            seat.step += 1
            sql.save_seat(seat)
    return _with_text(visit)


def _with_text(visit: Visit) -> Visit:
    if visit.seat.item_id:
        visit.text = sql.read_page(visit.seat.shown)
    return visit


def _advance(visit: Visit, form: Form, *, alone: bool) -> None:
    seat, spec = visit.seat, visit.plan.spec
    if seat.stage == Stage.RATING:
        # With no answers, the rater is passing over a page that went to someone else.
        if seat.item_id and not ("skip" in form and page_is_gone(seat)):
            answers = read_answers(spec, form, outputs=len(seat.shown), has_check=bool(seat.check))
            leasing.record_judgment(seat, spec, answers=answers, alone=alone)
    elif seat.stage in ENDINGS:
        if can_go_on(visit):
            seat.stage = Stage.RATING
    elif not seat.barred:
        _move(seat, _answer_other_page(seat, spec, form))
    if seat.stage == Stage.RATING:
        _deal(visit, alone=alone)


def page_is_gone(seat: Seat) -> bool:
    """Whether the page in hand could no longer count, its lease having passed on."""
    return seat.holder_id != seat.rater_id and seat.slot_state != "open"


def _deal(visit: Visit, *, alone: bool) -> None:
    seat, spec = visit.seat, visit.plan.spec
    seat.slot_id = seat.item_id = seat.check = None
    wants_more = seat.pages_done < visit.plan.pages
    if seat.barred or (wants_more and seat.study_state in NOT_DEALING):
        return
    is_open = seat.study_state == Study.State.OPEN
    if wants_more and is_open and leasing.lease_next(seat, spec, alone=alone):
        return
    if seat.pages_done == 0:
        _move(seat, Stage.NO_WORK)
    else:
        _move(seat, Stage.COMMENT if spec.final_comment else Stage.FINISHED)


def _move(seat: Seat, stage: str) -> None:
    seat.stage = stage
    if stage in ENDINGS:
        seat.finished_at = timezone.now()


def _answer_other_page(seat: Seat, spec: StudySpec, form: Form) -> str:
    """Store the answer to a page before or after the rating, and name the next stage."""

    def store(**fields: object) -> None:
        Rater.objects.filter(pk=seat.rater_id).update(**fields)

    match seat.stage:
        case Stage.CONSENT:
            if "decline" in form:
                return Stage.DECLINED
            store(consent_text=spec.consent, consented_at=timezone.now())
        case Stage.PRACTICE:
            outputs = len(spec.practice[seat.turn].outputs)
            read_answers(spec, form, outputs=outputs, has_check=False)
            return Stage.FEEDBACK
        case Stage.FEEDBACK if seat.turn + 1 < len(spec.practice):
            seat.turn += 1
            return Stage.PRACTICE
        case Stage.COMPREHENSION:
            replies = read_questions(spec.comprehension, form)
            if any(replies[k] != asked.answer for k, asked in enumerate(spec.comprehension)):
                seat.turn += 1
                return seat.stage if seat.turn < COMPREHENSION_ATTEMPTS else Stage.UNQUALIFIED
        case Stage.QUESTIONNAIRE:
            replies = read_questions(spec.questionnaire, form)
            store(background={spec.questionnaire[k].key: v for k, v in replies.items()})
        case Stage.COMMENT:
            if comment := read_text(form, "comment"):
                store(comment=comment)
            return Stage.FINISHED
    seat.turn = 0
    return _next_stage(spec, after=seat.stage)


def _next_stage(spec: StudySpec, *, after: str) -> str:
    wanted: dict[str, object] = {
        Stage.CONSENT: spec.consent,
        Stage.INSTRUCTIONS: True,
        Stage.PRACTICE: spec.practice,
        Stage.FEEDBACK: False,
        Stage.COMPREHENSION: spec.comprehension,
        Stage.QUESTIONNAIRE: spec.questionnaire,
        Stage.RATING: True,
    }
    stages = list(wanted)
    return next(stage for stage in stages[stages.index(after) + 1 :] if wanted[stage])
