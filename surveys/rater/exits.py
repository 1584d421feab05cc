"""Where a rater goes when their part is over."""

from surveys.journey import OWN_SOURCES, Visit
from surveys.models import Study
from surveys.recruiters.arrivals import exit_of
from surveys.recruiters.base import Exit
from surveys.recruiters.models import Recruitment

__all__ = ["Exit", "exit_for", "takes_link_raters"]


def exit_for(visit: Visit) -> Exit:
    if visit.seat.source in OWN_SOURCES:
        return Exit()
    return exit_of(visit.seat.rater_id, visit.seat.barred or visit.seat.stage)


def takes_link_raters(study: Study) -> bool:
    """Whether anyone who has the study's link may begin.

    Not while a platform's raters may be at work: each could read the link off their own address,
    and take the pages that others are being paid to rate.
    """
    turns = Recruitment.objects.filter(study_id=study.pk).values_list("state", "due_at")
    return study.spec.access == "link" and all(
        state == Recruitment.State.STOPPED and due_at is None for state, due_at in turns
    )
