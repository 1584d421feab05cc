"""Keep exactly one counted judgment in each filled slot, whatever is excluded or restored.

A judgment that is not excluded but finds its slot taken (a late answer, or restored work) is a
spare. It is kept, and fills the next slot of its item that comes free. Callers hold the study's
lock alone.
"""

from collections import defaultdict
from collections.abc import Iterable
from random import Random

from django.db.models import Exists, OuterRef, Q, QuerySet

from evalsuite.core.bulk import batches
from surveys.models import Check, Exclusion, Judgment, Slot

FREE = (Slot.State.OPEN, Slot.State.HELD)


def settle(item_ids: Iterable[int]) -> None:
    """Bring these items' slots into line with the exclusions and held checks now in force."""
    page_excluded = Exists(Exclusion.objects.in_force().filter(judgment=OuterRef("pk")))
    excluded = Q(page_excluded) | ~Q(rater__barred="")
    for items in batches(set(item_ids)):
        judgments = Judgment.objects.filter(item_id__in=items)
        slots = Slot.objects.filter(item_id__in=items)

        lost = judgments.filter(excluded, counted=True)
        slots.filter(pk__in=lost.values("slot_id")).update(state=Slot.State.OPEN)
        lost.update(counted=False)

        spares = judgments.filter(counted=False).exclude(excluded)
        spares.filter(slot__isnull=True).update(counted=True)
        _seat_spares(spares, slots.filter(state__in=FREE))

        held = Q(item__prompt__attention_check__state=Check.State.HELD)
        slots.filter(held, state=Slot.State.OPEN).update(state=Slot.State.HELD)
        slots.filter(~held, state=Slot.State.HELD).update(state=Slot.State.OPEN)


def _seat_spares(spares: QuerySet[Judgment], free_slots: QuerySet[Slot]) -> None:
    waiting = list(spares.order_by("pk").values_list("pk", "item_id", "slot_id"))
    if not waiting:
        return
    free: dict[int, dict[int, int]] = defaultdict(dict)
    for slot_id, item_id, place in free_slots.values_list("pk", "item_id", "place"):
        free[item_id][slot_id] = place
    # Those whose own slot is free go first, which keeps the planned balance of display orders.
    for judgment_id, item_id, own in sorted(waiting, key=lambda row: row[2] not in free[row[1]]):
        pooled = (slot_id for slot_id, place in free[item_id].items() if place == 0)
        taken = own if own in free[item_id] else next(pooled, None)
        if taken is not None:
            del free[item_id][taken]
            Slot.objects.filter(pk=taken).update(state=Slot.State.FILLED)
            Judgment.objects.filter(pk=judgment_id).update(slot_id=taken, counted=True)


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
