"""Keep exactly one counted judgment in each filled slot, whatever is excluded or restored.

A judgment that is not excluded but finds its slot taken (a late answer, or restored work) is a
spare. It is kept, and fills the next slot of its item that comes free. Callers hold the study's
lock alone.
"""

from collections import defaultdict
from collections.abc import Iterable
from random import Random

from django.db.models import QuerySet

from evalsuite.core.bulk import batches
from surveys import sql
from surveys.models import Judgment, Rater, Slot, Study

FREE = (Slot.State.OPEN, Slot.State.HELD)
PAST_RATING = (Rater.Stage.COMMENT, Rater.Stage.FINISHED)


def settle(item_ids: Iterable[int]) -> None:
    """Bring these items' slots into line with the exclusions and held checks now in force."""
    for items in batches(set(item_ids)):
        sql.unseat_excluded(items)
        if spare_ids := sql.spare_judgments(items):
            free_slots = Slot.objects.filter(item_id__in=items, state__in=FREE)
            _seat_spares(Judgment.objects.filter(pk__in=spare_ids), free_slots)
        sql.follow_held_checks(items)


def _seat_spares(spares: QuerySet[Judgment], free_slots: QuerySet[Slot]) -> None:
    spares.filter(slot=None).update(counted=True)  # Imported judgments need no slot.
    waiting = list(
        spares.exclude(slot=None).order_by("pk").select_related("rater").defer("answers")
    )
    if not waiting:
        return
    free: dict[int, dict[int, int]] = defaultdict(dict)
    for slot_id, item_id, place in free_slots.values_list("pk", "item_id", "place"):
        free[item_id][slot_id] = place
    shared = {0, *finished_places(waiting[0].study_id)}
    # Those whose own slot is free go first, which keeps the planned balance of display orders.
    for spare in sorted(waiting, key=lambda spare: spare.slot_id not in free[spare.item_id]):
        # A place is kept whole for its holder, or for the next one.
        allowed = {spare.rater.place} if spare.rater.place else shared
        fitting = [pk for pk, place in free[spare.item_id].items() if place in allowed]
        if fitting:
            taken = spare.slot_id if spare.slot_id in fitting else fitting[0]
            del free[spare.item_id][taken]
            Slot.objects.filter(pk=taken).update(state=Slot.State.FILLED)
            Judgment.objects.filter(pk=spare.pk).update(slot_id=taken, counted=True)


def holders(study_id: int) -> QuerySet[Rater]:
    """The raters who hold a place, in a study where each reads every item."""
    return Rater.objects.filter(study_id=study_id, barred="", place__isnull=False)


def finished_places(study_id: int) -> list[int]:
    """Places whose holder has finished, so that an extra rater may make up their failed pages."""
    finished = holders(study_id).filter(stage__in=PAST_RATING).order_by("place")
    return [place for place in finished.values_list("place", flat=True) if place]


def free_places(study: Study) -> list[int]:
    held = set(holders(study.pk).values_list("place", flat=True))
    return [place for place in range(1, study.spec.judges + 1) if place not in held]


def release(leases: QuerySet[Slot]) -> None:
    """End these leases. A late answer still counts until someone else takes the slot."""
    leases = leases.filter(state=Slot.State.LEASED)
    if item_ids := list(leases.values_list("item_id", flat=True)):
        leases.update(state=Slot.State.OPEN, holder=None, expires_at=None)
        settle(item_ids)


def requeue(slot_id: int, *, seed: int) -> None:
    """Move a pooled slot to a later turn after a failed check.

    Left at the front, two checks with wrong keys would be the first two pages of every new rater,
    and would stop them all before the evidence could hold either.
    """
    slot = Slot.objects.filter(pk=slot_id, place=0)
    for position in slot.values_list("position", flat=True):
        slot.update(position=Random(f"{seed}/{position}").uniform(position, 1))
