"""Where a rater goes when their part is over."""

from surveys.journey import OWN_SOURCES, Visit
from surveys.recruiters.arrivals import exit_of
from surveys.recruiters.base import Exit

__all__ = ["Exit", "exit_for"]


def exit_for(visit: Visit) -> Exit:
    if visit.seat.source in OWN_SOURCES:
        return Exit()
    return exit_of(visit.seat.rater_id, visit.seat.barred or visit.seat.stage)
