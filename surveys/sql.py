"""The statements of the rating path, written by hand because the ORM would triple their cost.

They run unchanged on SQLite and PostgreSQL, apart from the row locks that SQLite does not need.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db import connection, connections

from evalsuite.core.bulk import to_json


@dataclass(frozen=True, slots=True)
class Door:
    """What decides whether a study's open link lets a newcomer in."""

    state: str
    revision: int
    has_work: bool
    #: A platform's raters may be at work.
    recruiting: bool


@dataclass(frozen=True, slots=True)
class Newcomer:
    source: str
    stage: str
    confirmed: bool = True
    label: str = ""
    address_hash: str = ""


@dataclass(frozen=True, slots=True)
class Statement:
    """An attention check that is in use."""

    id: int
    text: str
    answer: bool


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
    slot_state: str | None
    holder_id: int | None
    shown: Sequence[int] = ()
    check: Statement | None = None
    #: Set by the step that brings the rater to an ending.
    finished_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class PageText:
    prompt: str
    outputs: Sequence[str]


_JOIN_CHECK = "LEFT JOIN surveys_check c ON c.prompt_id = item.prompt_id AND c.state <> 'retired'"


def _rows(statement: str, params: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Straight to the driver: Django's cursor takes longer than SQLite does to answer."""
    database = connections["default"]
    database.ensure_connection()
    if database.vendor == "sqlite":
        statement = statement.replace("%s", "?")
    with database.wrap_database_errors:
        cursor = database.connection.execute(statement, params)
        return list(cursor.fetchall()) if cursor.description else []


def _row_lock(clause: str) -> str:
    return clause if connection.vendor == "postgresql" else ""


def _stamp(moment: datetime | None) -> object:
    return moment and connection.ops.adapt_datetimefield_value(moment)


def _marks(values: Sequence[object]) -> str:
    return ", ".join(["%s"] * len(values))


def _statement(check_id: int | None, text: str, answer: object) -> Statement | None:
    return None if check_id is None else Statement(check_id, text, bool(answer))


def read_door(study_key: str) -> Door | None:
    # A leased slot may be overdue, and only a rater who asks for work can take it over.
    rows = _rows(
        """SELECT study.state, study.revision,
                  EXISTS (SELECT 1 FROM surveys_slot WHERE study_id = study.id
                          AND state IN ('open', 'leased', 'waiting')),
                  EXISTS (SELECT 1 FROM recruiters_recruitment WHERE study_id = study.id
                          AND (state <> 'stopped' OR due_at IS NOT NULL))
           FROM surveys_study study WHERE study.key = %s""",
        [study_key],
    )
    return Door(*rows[0]) if rows else None


def insert_rater(study_id: int, key: str, newcomer: Newcomer, *, now: datetime) -> None:
    """Add a rater and give them a pseudonym, unless the study has one with this key."""
    rows = _rows(
        """INSERT INTO surveys_rater (
               study_id, key, source, stage, confirmed, label, address_hash, created_at,
               name, step, turn, pages_done, barred, pardoned, consent_text, background, comment)
           VALUES (%s, %s, %s, %s, %s, %s, %s, %s, '', 0, 0, 0, '', FALSE, '', '{}', '')
           ON CONFLICT (study_id, key) DO NOTHING RETURNING id""",
        [
            *(study_id, key, newcomer.source, newcomer.stage, newcomer.confirmed),
            *(newcomer.label, newcomer.address_hash, _stamp(now)),
        ],
    )
    for (rater_id,) in rows:
        name = f"simulated-{rater_id}" if newcomer.source == "simulated" else f"r{rater_id}"
        _rows("UPDATE surveys_rater SET name = %s WHERE id = %s", [name, rater_id])


def read_seat(study_id: int, key: str, *, lock: bool = False) -> Seat | None:
    if lock and connection.vendor == "postgresql":
        # Apart from the read, which would otherwise join the slot of before the wait.
        _rows(
            "SELECT 1 FROM surveys_rater WHERE study_id = %s AND key = %s FOR NO KEY UPDATE",
            [study_id, key],
        )
    rows = _rows(
        f"""SELECT r.id, r.study_id, study.state, study.revision, r.stage, r.step, r.turn,
                  r.pages_done, r.place, r.barred, r.source, r.leased_at, r.slot_id,
                  slot.item_id, slot.state, slot.holder_id, slot.shown, c.id, c.statement, c.answer
           FROM surveys_rater r
           JOIN surveys_study study ON study.id = r.study_id
           LEFT JOIN surveys_slot slot ON slot.id = r.slot_id
           LEFT JOIN surveys_item item ON item.id = slot.item_id {_JOIN_CHECK}
           WHERE r.study_id = %s AND r.key = %s""",
        [study_id, key],
    )
    if not rows:
        return None
    *head, shown, check_id, text, answer = rows[0]
    seat = Seat(*head)
    seat.shown, seat.check = json.loads(shown or "[]"), _statement(check_id, text, answer)
    if seat.leased_at:
        seat.leased_at = seat.leased_at.replace(tzinfo=UTC)
    return seat


def save_seat(seat: Seat) -> None:
    _rows(
        """UPDATE surveys_rater
           SET stage = %s, step = %s, turn = %s, pages_done = %s, slot_id = %s, leased_at = %s,
               finished_at = COALESCE(%s, finished_at)
           WHERE id = %s""",
        [
            *(seat.stage, seat.step, seat.turn, seat.pages_done, seat.slot_id),
            *(_stamp(seat.leased_at), _stamp(seat.finished_at), seat.rater_id),
        ],
    )


def has_overdue_lease(study_id: int, now: datetime) -> bool:
    statement = """SELECT 1 FROM surveys_slot
                   WHERE study_id = %s AND state = 'leased' AND expires_at <= %s LIMIT 1"""
    return bool(_rows(statement, [study_id, _stamp(now)]))


def read_page(shown: Sequence[int]) -> PageText:
    rows = _rows(
        f"""SELECT output.id, output.text, prompt.text
            FROM surveys_output output JOIN surveys_prompt prompt ON prompt.id = output.prompt_id
            WHERE output.id IN ({_marks(shown)})""",
        shown,
    )
    texts = {output_id: text for output_id, text, _ in rows}
    return PageText(rows[0][2], [texts[output_id] for output_id in shown])


def _read_check(item_id: int) -> Statement | None:
    select = f"SELECT c.id, c.statement, c.answer FROM surveys_item item {_JOIN_CHECK}"
    return _statement(*_rows(f"{select} WHERE item.id = %s", [item_id])[0])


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
        seat.check = _read_check(rows[0][1])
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
    check_answer: bool | None,
    comment: str,
    counted: bool,
    now: datetime,
) -> int:
    check_id = seat.check.id if seat.check else None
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


_EXCLUDED = """(
    EXISTS (SELECT 1 FROM surveys_exclusion
            WHERE judgment_id = surveys_judgment.id AND undone_at IS NULL)
    OR (SELECT barred FROM surveys_rater WHERE id = surveys_judgment.rater_id) <> '')"""


def unseat_excluded(item_ids: Sequence[int]) -> None:
    """Stop counting these items' excluded judgments, and reopen their slots."""
    lost = f"item_id IN ({_marks(item_ids)}) AND counted AND {_EXCLUDED}"
    _rows(
        f"""UPDATE surveys_slot SET state = 'open'
            WHERE id IN (SELECT slot_id FROM surveys_judgment WHERE {lost})""",
        item_ids,
    )
    _rows(f"UPDATE surveys_judgment SET counted = FALSE WHERE {lost}", item_ids)


def spare_judgments(item_ids: Sequence[int]) -> list[int]:
    """These items' judgments that are neither counted nor excluded."""
    spare = f"item_id IN ({_marks(item_ids)}) AND NOT counted AND NOT {_EXCLUDED}"
    return [pk for (pk,) in _rows(f"SELECT id FROM surveys_judgment WHERE {spare}", item_ids)]


def follow_held_checks(item_ids: Sequence[int]) -> None:
    """Hold each free slot of these items whose prompt's check is held, and open the others."""
    _rows(
        f"""UPDATE surveys_slot SET state = (
                SELECT CASE c.state WHEN 'held' THEN 'held' ELSE 'open' END
                FROM surveys_item item {_JOIN_CHECK} WHERE item.id = surveys_slot.item_id)
            WHERE item_id IN ({_marks(item_ids)}) AND state IN ('open', 'held')""",
        item_ids,
    )
