"""A study's review without the wait.

A small study is reviewed on the spot. A large one takes seconds, so a page gets the last review
at once while the next is worked out: by another process, unless starting one would take longer.
"""

import logging
import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.db import connection

from evalsuite.core.apart import apart
from evalsuite.core.models import AuditEvent
from surveys.models import Study

if TYPE_CHECKING:
    import pandas as pd

    from surveys.review.measures import Review

logger = logging.getLogger(__name__)

MAX_ROWS_ON_THE_SPOT = 1000
MAX_ROWS_IN_THIS_PROCESS = 10_000
STUDIES_KEPT = 16
#: While judgments keep coming, reviews take at most this share of one core's time.
MAX_BUSY_SHARE = 0.1


@dataclass(frozen=True)
class Latest:
    #: None until a large study's first review is ready.
    review: "Review | None"
    current: bool

    @property
    def raters(self) -> "pd.DataFrame | None":
        return self.review.raters if self.review else None

    @property
    def items(self) -> "pd.DataFrame | None":
        return self.review.items if self.review else None

    @property
    def checks(self) -> "pd.DataFrame | None":
        return self.review.checks if self.review else None


@dataclass(frozen=True)
class _Version:
    judgments: int
    #: Every exclusion, decision on a check and change of the material leaves an audit event.
    last_event: int | None
    #: The last of those that a researcher caused, and who now waits to see.
    last_action: int | None


@dataclass(frozen=True)
class _Kept:
    review: "Review"
    version: _Version
    rest_until: float


_kept: dict[str, _Kept] = {}
_running: set[str] = set()
_lock = threading.Lock()
# Each process holds a whole study in memory.
_one_at_a_time = threading.Lock()


def latest_review(study: Study, *, wait: bool = False) -> Latest:
    """With `wait`, a review that is due is waited for, so that there always is one."""
    version, kept = _version(study), _kept.get(study.key)
    if kept and kept.version == version:
        return Latest(kept.review, current=True)
    if _rows(study) <= MAX_ROWS_ON_THE_SPOT:
        return Latest(_review(study), current=True)
    acted_on = kept is None or kept.version.last_action != version.last_action
    if acted_on or (kept and time.monotonic() >= kept.rest_until):
        if wait:
            return Latest(_review_in_turn(study), current=True)
        _review_later(study)
    return Latest(kept.review if kept else None, current=False)


def _version(study: Study) -> _Version:
    events = AuditEvent.objects.filter(study_id=study.pk).values_list("pk", flat=True)
    return _Version(study.judgments.count(), events.first(), events.exclude(actor=None).first())


def _rows(study: Study) -> int:
    return study.judgments.count() + study.items.count()


def _review(study: Study) -> "Review":
    from surveys.review.measures import review_study

    started, version = time.monotonic(), _version(study)
    here = _rows(study) <= MAX_ROWS_IN_THIS_PROCESS
    review = review_study(study) if here else apart(review_study, study)
    rest_until = started + (time.monotonic() - started) / MAX_BUSY_SHARE
    with _lock:
        _kept.pop(study.key, None)
        _kept[study.key] = _Kept(review, version, rest_until)
        if len(_kept) > STUDIES_KEPT:
            del _kept[next(iter(_kept))]
    return review


def _review_in_turn(study: Study) -> "Review":
    version = _version(study)
    with _one_at_a_time:
        kept = _kept.get(study.key)
        return kept.review if kept and kept.version == version else _review(study)


def _review_later(study: Study) -> None:
    def work() -> None:
        try:
            _review_in_turn(study)
        except Exception:
            logger.exception("The review of %s failed", study.name)
        finally:
            _running.discard(study.key)
            connection.close()

    with _lock:
        if study.key not in _running:
            _running.add(study.key)
            threading.Thread(target=work, name="review", daemon=True).start()
