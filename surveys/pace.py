"""How fast a study is filling."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from surveys.models import Study
from surveys.status import Progress

WINDOW = timedelta(hours=1)
MIN_PAGES = 5
MAX_PAGES = 300


@dataclass(frozen=True)
class Pace:
    pages_per_hour: float
    time_left: timedelta


def pace(study: Study, progress: Progress) -> Pace | None:
    """From the last hour's valid pages. None if the study is not open, or too few came."""
    if study.state != Study.State.OPEN or progress.full:
        return None
    now = timezone.now()
    latest = study.judgments.order_by("-pk").values_list("created_at", "counted")[:MAX_PAGES]
    since = max(now - WINDOW, study.opened_at or now - WINDOW)
    times = sorted(sent for sent, counted in latest if counted and sent >= since)
    if len(times) < MIN_PAGES or times[0] >= now:
        return None
    # Measured up to now, so that the estimate lengthens when raters stop coming.
    per_page = (now - times[0]) / (len(times) - 1)
    return Pace(timedelta(hours=1) / per_page, per_page * (progress.slots - progress.valid))
