"""Open the slots that the next look needs, keep the later ones waiting, and cancel the rest.

Open slots tell recruiters how many raters to call. A rater who finds none open takes a waiting
one, so nobody is turned away because a look is due.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from analysis.planning import best
from analysis.planning.review import Group, Review, groups_of
from analysis.savings.schedule import doubtful_leases
from evalsuite.core.bulk import batches
from surveys import quota
from surveys.models import Check, Slot, Study

State = Slot.State
# Moves a slot ahead of all others by a step that floats still tell apart.
_STEP = 1e-9


@dataclass(frozen=True, slots=True)
class Page:
    item: int
    prompt: int
    systems: Group
    outputs: list[int]


@dataclass(frozen=True, slots=True)
class _Free:
    pk: int
    page: Page
    state: str
    held: bool


@dataclass(frozen=True)
class _Queue:
    #: Slots that nobody has filled or holds: open ones first, then in their order.
    free: list[_Free]
    #: By item: the slots that are filled, and those with the ones that are about to be.
    filled: Counter[int]
    taken: Counter[int]


def pages_of(study: Study) -> Mapping[int, Page]:
    return _pages(study.key, study.revision)


@lru_cache(maxsize=4)
def _pages(study_key: str, revision: int) -> Mapping[int, Page]:
    """Every look needs these, and they cannot change within a revision."""
    study = Study.objects.get(key=study_key)
    systems = dict(study.outputs.values_list("pk", "system"))
    items = study.items.order_by("pk").values_list("pk", "prompt_id", "output_ids")
    return {
        item: Page(item, prompt, tuple(systems[pk] for pk in outputs), outputs)
        for item, prompt, outputs in items
    }


def arrange(study: Study, review: Review, pages: Mapping[int, Page]) -> int | None:
    """Return the fewest further judgments that could bring on a look, or None at the end.

    The caller holds the study's lock.
    """
    queue = _read(study, pages)
    plan = _for_search if review.best else _for_looks
    states, shortfall = plan(study, review, queue, pages)
    changes = defaultdict(list)
    for slot in queue.free:
        state = states.get(slot.pk, State.CANCELLED)
        state = State.HELD if slot.held and state != State.CANCELLED else state
        if state != slot.state:
            changes[state].append(slot)
    for state, slots in changes.items():
        for batch in batches(slot.pk for slot in slots):
            Slot.objects.filter(pk__in=batch).update(state=state)
    # An answer that came too late for its slot can fill one that has just opened.
    spares = set(study.judgments.filter(counted=False).values_list("item_id", flat=True))
    quota.settle(spares & {slot.page.item for slot in changes[State.OPEN]})
    return shortfall


def _read(study: Study, pages: Mapping[int, Page]) -> _Queue:
    doubtful = set(doubtful_leases(study).values_list("pk", flat=True))
    held = set(study.checks.filter(state=Check.State.HELD).values_list("prompt_id", flat=True))
    queue = _Queue([], Counter(), Counter())
    rows = study.slots.order_by("position", "pk").values_list("pk", "item_id", "state")
    for pk, item, state in rows:
        if state not in (State.FILLED, State.LEASED):
            queue.free.append(_Free(pk, pages[item], state, pages[item].prompt in held))
        elif pk not in doubtful:
            queue.filled[item] += state == State.FILLED
            queue.taken[item] += 1
    queue.free.sort(key=lambda slot: slot.state != State.OPEN)
    return queue


def _for_looks(
    study: Study, review: Review, queue: _Queue, pages: Mapping[int, Page]
) -> tuple[dict[int, State], int | None]:
    spec, wanted = study.spec, review.wanted()

    def lacking(slots: Counter[int]) -> dict[Group, int]:
        short = dict(wanted)
        for item, count in slots.items():
            for group in short.keys() & groups_of(pages[item].systems, spec):
                short[group] -= min(count, spec.judges)
        return short

    short, taken, states = lacking(queue.taken), queue.taken.copy(), {}
    for slot in queue.free:
        groups = [group for group in groups_of(slot.page.systems, spec) if group in wanted]
        if not groups:
            continue
        states[slot.pk] = State.WAITING
        if taken[slot.page.item] >= spec.judges:
            states[slot.pk] = State.OPEN  # Overlap brings no look nearer.
        elif not slot.held and any(short[group] > 0 for group in groups):
            states[slot.pk] = State.OPEN
            taken[slot.page.item] += 1
            for group in groups:
                short[group] -= 1
    return states, min(lacking(queue.filled).values(), default=None)


def _for_search(
    study: Study, review: Review, queue: _Queue, pages: Mapping[int, Page]
) -> tuple[dict[int, State], int | None]:
    standing = review.standing
    if standing and standing.found:
        return {}, None
    number = {system: index for index, system in enumerate(review.systems)}

    def pair(page: Page) -> tuple[int, int]:
        first, second = sorted(number[system] for system in page.systems)
        return first, second

    taken, free = np.zeros((2, len(number), len(number)))
    offered = defaultdict(list)
    for item, count in queue.taken.items():
        taken[pair(pages[item])] += count
    for slot in reversed(queue.free):
        if not slot.held:
            offered[pair(slot.page)].append(slot.pk)
            free[pair(slot.page)] += 1

    rounds = best.round_ends(len(number))
    end = next(end for end in rounds if standing is None or end > standing.games)
    # A further round is put at the head of the waiting slots, for raters who run ahead.
    count = max(next(rounds) - queue.taken.total(), len(number))
    rng = np.random.default_rng(study.spec.seed)
    chosen = best.allocate(
        standing, taken=taken + taken.T, free=free + free.T, count=count, rng=rng
    )
    slots = [offered[first, second].pop() for first, second in chosen.tolist()]
    _move_to_front(study, slots)
    states = dict.fromkeys((slot.pk for slot in queue.free), State.WAITING)
    states |= dict.fromkeys(slots[: max(end - queue.taken.total(), 0)], State.OPEN)
    return states, min(end, sum(review.planned.values())) - queue.filled.total()


def _move_to_front(study: Study, slots: list[int]) -> None:
    front = study.slots.order_by("position").values_list("position", flat=True)[0]
    moved = [Slot(pk=pk, position=front - _STEP * (len(slots) - k)) for k, pk in enumerate(slots)]
    Slot.objects.bulk_update(moved, ["position"], batch_size=200)
