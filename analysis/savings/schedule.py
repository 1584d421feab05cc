"""Tell cheaply whether a look is due. The statistics are loaded only when one is."""

import logging
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from analysis.savings.models import Protocol
from surveys.models import Slot, Study

logger = logging.getLogger(__name__)

#: A page held for longer may have been abandoned, so a look does not count on it.
PATIENCE = timedelta(minutes=5)


def take_due_looks() -> None:
    # Pages in raters' hands can complete a look after a study is paused.
    live = (Study.State.OPEN, Study.State.PAUSED)
    for study in Study.objects.filter(state__in=live, protocol__isnull=False):
        try:
            look_if_due(study)
        except Exception:  # One study's trouble must not keep the others from stopping.
            logger.exception("A look at %s failed", study.name)


def look_if_due(study: Study) -> None:
    protocol = Protocol.objects.filter(study=study).first()
    if protocol and _is_due(study, protocol):
        from analysis.savings.looks import take_look

        take_look(study)


def doubtful_leases(study: Study) -> QuerySet[Slot]:
    left = timedelta(minutes=study.spec.lease_minutes) - PATIENCE
    return study.slots.filter(state=Slot.State.LEASED, expires_at__lte=timezone.now() + left)


def _promised_slots(study: Study) -> int:
    """The slots that are filled, or can be counted on to be."""
    promised = study.slots.filter(state__in=(Slot.State.FILLED, Slot.State.OPEN, Slot.State.LEASED))
    return promised.count() - doubtful_leases(study).count()


def _is_due(study: Study, protocol: Protocol) -> bool:
    if protocol.history_changed() or _promised_slots(study) != protocol.promised:
        return True
    if protocol.due_at is None:
        # A page that was in a rater's hand at the end may have failed its check.
        return study.slots.filter(state=Slot.State.OPEN).exists()
    return study.judgments.valid().count() >= protocol.due_at
