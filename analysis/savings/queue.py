"""Open the slots that the next look needs, keep the later ones waiting, and cancel the rest.

Open slots tell recruiters how many raters to call. A rater who finds none open takes a waiting
one, so nobody is turned away because a look is due.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from django.db.models import Min

from analysis.planning import best
from analysis.planning.review import Group, Review, groups_of
from analysis.savings.schedule import doubtful_leases
from evalsuite.core.bulk import batches
from surveys import quota
from surveys.models import Check, Slot, Study

State = Slot.State
_TAKEN = (State.FILLED, State.LEASED)
# Moves a slot ahead of all others by a step that floats still tell apart.
_STEP = 1e-9


@dataclass(frozen=True, slots=True)
class Page:
    item: int
    prompt: int
    systems: Group
    outputs: list[int]


class _Free(NamedTuple):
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


@dataclass(frozen=True)
class _Wishes:
    #: By slot. One that is left out is no longer wanted.
    states: dict[int, State]
    shortfall: int | None
    front: Sequence[int] = ()


@dataclass(frozen=True)
class Moves:
    #: The slots that change, by their new state, and those that go to the head of the queue.
    slots: Mapping[State, list[_Free]]
    positions: list[Slot]
    #: The prompts whose check was under review when these were chosen.
    held: set[int]
    #: The slots that will then be filled, open or in a rater's hand.
    promised: int
    #: The fewest further judgments that could bring on a look, or None at the end.
    shortfall: int | None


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


def held_prompts(study: Study) -> set[int]:
    return set(study.checks.filter(state=Check.State.HELD).values_list("prompt_id", flat=True))


def choose_moves(study: Study, review: Review) -> Moves:
    """This reads every slot, so it is done before taking the study's lock."""
    pages, held = pages_of(study), held_prompts(study)
    queue = _read(study, pages, held)
    wishes = (_for_search if review.best else _for_looks)(review, queue, pages)
    slots, promised = defaultdict(list), queue.taken.total()
    for slot in queue.free:
        state = wishes.states.get(slot.pk, State.CANCELLED)
        state = State.HELD if slot.held and state != State.CANCELLED else state
        promised += state == State.OPEN
        if state != slot.state:
            slots[state].append(slot)
    return Moves(slots, _at_front(study, wishes.front), held, promised, wishes.shortfall)


def make_moves(study: Study, moves: Moves) -> None:
    """The caller holds the study's lock. A slot that a rater has taken meanwhile stays theirs."""
    for state, slots in moves.slots.items():
        for batch in batches(slot.pk for slot in slots):
            Slot.objects.filter(pk__in=batch).exclude(state__in=_TAKEN).update(state=state)
    Slot.objects.bulk_update(moves.positions, ["position"], batch_size=200)
    # An answer that came too late for its slot can fill one that has just opened.
    spares = set(study.judgments.filter(counted=False).values_list("item_id", flat=True))
    quota.settle(spares & {slot.page.item for slot in moves.slots.get(State.OPEN, [])})


def _read(study: Study, pages: Mapping[int, Page], held: set[int]) -> _Queue:
    doubtful = set(doubtful_leases(study).values_list("pk", flat=True))
    queue = _Queue([], Counter(), Counter())
    rows = study.slots.order_by("position", "pk").values_list("pk", "item_id", "state")
    for pk, item, state in rows:
        if state not in _TAKEN:
            queue.free.append(_Free(pk, pages[item], state, pages[item].prompt in held))
        elif state == State.FILLED or pk not in doubtful:
            queue.filled[item] += state == State.FILLED
            queue.taken[item] += 1
    queue.free.sort(key=lambda slot: slot.state != State.OPEN)
    return queue


def _for_looks(review: Review, queue: _Queue, pages: Mapping[int, Page]) -> _Wishes:
    spec, wanted = review.spec, review.wanted()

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
    return _Wishes(states, min(lacking(queue.filled).values(), default=None))


def _for_search(review: Review, queue: _Queue, pages: Mapping[int, Page]) -> _Wishes:
    standing, systems = review.standing, review.systems
    if standing and standing.found:
        return _Wishes({}, None)
    number = {system: index for index, system in enumerate(systems)}
    cell = {pair: (number[pair[0]], number[pair[1]]) for pair in review.planned}
    taken, free = np.zeros((2, len(systems), len(systems)))
    offered = defaultdict(list)
    for item, count in queue.taken.items():
        taken[cell[pages[item].systems]] += count
    for slot in reversed(queue.free):
        if not slot.held:
            offered[cell[slot.page.systems]].append(slot.pk)
    for pair, own in offered.items():
        free[pair] = len(own)

    rounds = best.round_ends(len(systems))
    end = next(end for end in rounds if standing is None or end > standing.games)
    # A further round is put at the head of the waiting slots, for raters who run ahead.
    count = max(next(rounds) - queue.taken.total(), len(systems))
    rng = np.random.default_rng(review.spec.seed)
    chosen = best.allocate(
        standing, taken=taken + taken.T, free=free + free.T, count=count, rng=rng
    )
    slots = [offered[first, second].pop() for first, second in chosen.tolist()]
    states = dict.fromkeys((slot.pk for slot in queue.free), State.WAITING)
    states |= dict.fromkeys(slots[: max(end - queue.taken.total(), 0)], State.OPEN)
    return _Wishes(states, min(end, sum(review.planned.values())) - queue.filled.total(), slots)


def _at_front(study: Study, slots: Sequence[int]) -> list[Slot]:
    if not slots:
        return []
    front = study.slots.aggregate(front=Min("position"))["front"]
    return [Slot(pk=pk, position=front - _STEP * (len(slots) - k)) for k, pk in enumerate(slots)]
