"""The statements of the rating path, written by hand because the ORM would triple their cost.

They run unchanged on SQLite and PostgreSQL, apart from the row locks that SQLite does not need.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db import connection

from evalsuite.core.bulk import to_json


@dataclass(slots=True)
class Seat:
    """A rater's progress, their study's state and the page in their hand."""

    rater_id: int
    study_id: int
    study_state: str
    revision: int
    stage: str
    step: int
    turn: int
    pages_done: int
    place: int | None
    barred: str
    source: str
    leased_at: datetime | None
    slot_id: int | None
    item_id: int | None
    shown: list[int]
    slot_state: str | None
    holder_id: int | None


@dataclass(frozen=True, slots=True)
class Statement:
    """An attention check that is in use."""

    id: int
    text: str
    answer: bool


@dataclass(frozen=True, slots=True)
class PageText:
    prompt: str
    outputs: Sequence[str]
    check: Statement | None = None


def _rows(statement: str, params: Sequence[Any]) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return list(cursor.fetchall()) if cursor.description else []


def _row_lock(clause: str) -> str:
    return clause if connection.vendor == "postgresql" else ""


def _stamp(moment: datetime | None) -> object:
    return connection.ops.adapt_datetimefield_value(moment)


def read_seat(study_id: int, key: str, *, lock: bool = False) -> Seat | None:
    if lock and connection.vendor == "postgresql":
        # Apart from the read, which would otherwise join the slot of before the wait.
        _rows(
            "SELECT 1 FROM surveys_rater WHERE study_id = %s AND key = %s FOR NO KEY UPDATE",
            [study_id, key],
        )
    rows = _rows(
        """SELECT r.id, r.study_id, study.state, study.revision, r.stage, r.step, r.turn,
                  r.pages_done, r.place, r.barred, r.source, r.leased_at, r.slot_id,
                  slot.item_id, slot.shown, slot.state, slot.holder_id
           FROM surveys_rater r
           JOIN surveys_study study ON study.id = r.study_id
           LEFT JOIN surveys_slot slot ON slot.id = r.slot_id
           WHERE r.study_id = %s AND r.key = %s""",
        [study_id, key],
    )
    if not rows:
        return None
    *head, shown, slot_state, holder_id = rows[0]
    seat = Seat(*head, json.loads(shown or "[]"), slot_state, holder_id)  # type: ignore[call-arg]
    if seat.leased_at:
        seat.leased_at = seat.leased_at.replace(tzinfo=UTC)
    return seat


def save_seat(seat: Seat) -> None:
    _rows(
        """UPDATE surveys_rater
           SET stage = %s, step = %s, turn = %s, pages_done = %s, slot_id = %s, leased_at = %s
           WHERE id = %s""",
        [
            seat.stage,
            seat.step,
            seat.turn,
            seat.pages_done,
            seat.slot_id,
            _stamp(seat.leased_at),
            seat.rater_id,
        ],
    )


def has_slots(study_id: int, states: Sequence[str]) -> bool:
    """Whether any slot is in one of these states."""
    marks = ", ".join(["%s"] * len(states))
    statement = f"SELECT 1 FROM surveys_slot WHERE study_id = %s AND state IN ({marks}) LIMIT 1"
    return bool(_rows(statement, [study_id, *states]))


def has_overdue_lease(study_id: int, now: datetime) -> bool:
    statement = """SELECT 1 FROM surveys_slot
                   WHERE study_id = %s AND state = 'leased' AND expires_at <= %s LIMIT 1"""
    return bool(_rows(statement, [study_id, _stamp(now)]))


def read_check(item_id: int) -> Statement | None:
    rows = _rows(
        """SELECT c.id, c.statement, c.answer
           FROM surveys_item item JOIN surveys_check c ON c.prompt_id = item.prompt_id
           WHERE item.id = %s AND c.state <> 'retired'""",
        [item_id],
    )
    if not rows:
        return None
    check_id, text, answer = rows[0]
    return Statement(check_id, text, bool(answer))


def read_page(item_id: int, shown: Sequence[int]) -> PageText:
    rows = _rows(
        f"""SELECT output.id, output.text, prompt.text
            FROM surveys_output output JOIN surveys_prompt prompt ON prompt.id = output.prompt_id
            WHERE output.id IN ({", ".join(["%s"] * len(shown))})""",
        shown,
    )
    texts = {output_id: text for output_id, text, _ in rows}
    return PageText(rows[0][2], [texts[output_id] for output_id in shown], read_check(item_id))


def claim_slot(seat: Seat, *, place: int, state: str, expires_at: datetime) -> bool:
    """Lease the first slot in a place's queue whose item the rater has not judged."""
    rows = _rows(
        f"""UPDATE surveys_slot SET state = 'leased', holder_id = %s, expires_at = %s
            WHERE id = (
                SELECT slot.id FROM surveys_slot slot
                WHERE slot.study_id = %s AND slot.state = %s AND slot.place = %s
                  AND NOT EXISTS (SELECT 1 FROM surveys_judgment judgment
                                  WHERE judgment.rater_id = %s AND judgment.item_id = slot.item_id)
                ORDER BY slot.position LIMIT 1 {_row_lock("FOR NO KEY UPDATE SKIP LOCKED")})
            RETURNING id, item_id, shown""",
        [seat.rater_id, _stamp(expires_at), seat.study_id, state, place, seat.rater_id],
    )
    if rows:
        seat.slot_id, seat.item_id, shown = rows[0]
        seat.shown, seat.slot_state, seat.holder_id = json.loads(shown), "leased", seat.rater_id
    return bool(rows)


def fill_slot(seat: Seat) -> bool:
    """Fill the slot in hand, unless it has gone to another rater since its lease expired."""
    return bool(
        _rows(
            """UPDATE surveys_slot SET state = 'filled', holder_id = NULL, expires_at = NULL
               WHERE id = %s AND (state IN ('open', 'held') OR holder_id = %s) RETURNING id""",
            [seat.slot_id, seat.rater_id],
        )
    )


def insert_judgment(
    seat: Seat,
    *,
    answers: object,
    check_id: int | None,
    check_answer: bool | None,
    comment: str,
    counted: bool,
    now: datetime,
) -> int:
    seconds = round((now - seat.leased_at).total_seconds(), 3) if seat.leased_at else None
    rows = _rows(
        """INSERT INTO surveys_judgment (
               study_id, item_id, rater_id, slot_id, shown, answers, attention_check_id,
               check_answer, comment, sequence, seconds, counted, created_at)
           VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s) RETURNING id""",
        [
            *(seat.study_id, seat.item_id, seat.rater_id, seat.slot_id),
            *(to_json(seat.shown), to_json(answers), check_id, check_answer, comment),
            *(seat.pages_done + 1, seconds, counted, _stamp(now)),
        ],
    )
    return int(rows[0][0])
