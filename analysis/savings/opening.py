"""Fix a study's sample, its order of prompts and the sizes of its looks, as it opens."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from analysis.planning.review import Group, groups_of
from analysis.savings.looks import take_look
from analysis.savings.models import Protocol
from analysis.savings.queue import Page, pages_of
from evalsuite.core.bulk import insert_rows
from evalsuite.core.errors import InputError
from surveys.design import plan_slots
from surveys.models import Slot, Study
from surveys.removal import delete_rows
from surveys.spec import StudySpec
from surveys.spec.stopping import MIN_PROMPTS

# A search has no planned looks, so its display orders are balanced within this many parts.
_PARTS = 20


def commit_to_plan(study: Study) -> None:
    """Lay the slots out anew, in a random order of which any beginning is a fair sample."""
    spec = study.spec
    rng = Random(f"{spec.seed}/plan")
    pages = _sampled(list(pages_of(study).values()), spec.sample, rng)
    _check(study, pages)
    delete_rows(study.slots.all())  # Nothing refers to a draft's slots.
    has_rule = spec.stopping or spec.find_best
    state = (Slot.State.WAITING if has_rule else Slot.State.OPEN).value
    rows = ((study.pk, state, *slot) for slot in _slots(_in_turn(pages, spec, rng), spec, rng))
    insert_rows(Slot, ["study_id", "state", "item_id", "position", "shown"], rows)
    if has_rule:
        counts = Counter(group for page in pages for group in groups_of(page.systems, spec))
        planned = [(group, count * spec.judges) for group, count in sorted(counts.items())]
        Protocol.objects.create(study=study, planned=planned)
        take_look(study)


def _sampled(pages: list[Page], size: int | None, rng: Random) -> list[Page]:
    prompts = sorted({page.prompt for page in pages})
    if size is None or size >= len(prompts):
        return pages
    chosen = set(rng.sample(prompts, size))
    return [page for page in pages if page.prompt in chosen]


def _check(study: Study, pages: Sequence[Page]) -> None:
    spec = study.spec
    if not (spec.stopping or spec.find_best):
        return
    key = "stopping" if spec.stopping else "find_best"
    systems = {system for page in pages for system in page.systems}
    needed = 2 if spec.find_best is None else spec.find_best.top + 1
    if len(systems) < needed:
        raise InputError(
            f"`{key}` needs at least {needed} systems here, and {study.name!r} has {len(systems)}."
        )
    if (prompts := len({page.prompt for page in pages})) < MIN_PROMPTS:
        raise InputError(
            f"`{key}` needs at least {MIN_PROMPTS} prompts, and {study.name!r} would rate "
            f"{prompts}. Add prompts, or remove `{key}`."
        )


def _in_turn(pages: Sequence[Page], spec: StudySpec, rng: Random) -> list[Page]:
    """Scores are paired by prompt, so a Likert study has one order of prompts.

    Each pair of a pairwise study has its own, which spares raters one prompt many times running.
    """
    queues: dict[Group, dict[int, list[Page]]] = defaultdict(lambda: defaultdict(list))
    for page in pages:
        queues[page.systems if spec.kind == "pairwise" else ()][page.prompt].append(page)
    turns = []
    for queue in queues.values():
        for rank, own in enumerate(rng.sample(list(queue.values()), len(queue))):
            turns += [((rank + rng.random()) / len(queue), page.item, page) for page in own]
    return [page for _, _, page in sorted(turns)]


def _slots(pages: Sequence[Page], spec: StudySpec, rng: Random) -> Iterator[tuple[int, float, str]]:
    """Item, position and display order. Orders are balanced within the pages of each look."""
    stopping, count = spec.stopping, len(pages)
    parts = stopping.looks if stopping else _PARTS if spec.find_best else 1
    overlap = stopping.overlap if stopping and spec.judges == 1 else 0
    for part in range(parts):
        start, end = count * part // parts, count * (part + 1) // parts
        kinds = [page.systems for page in pages[start:end]]
        judged: Counter[int] = Counter()
        for slot in plan_slots(kinds, range(spec.judges), places=False, rng=rng):
            turn = start + slot.item
            page, judge = pages[turn], judged[turn]
            judged[turn] += 1
            # A look wants whole prompts. Otherwise a new prompt tells more than a second judge.
            position = turn / count if stopping else (judge + turn / count) / spec.judges
            shown = [page.outputs[k] for k in slot.order]
            yield page.item, position, str(shown)
            if turn < overlap:
                yield page.item, position, str(shown[::-1])
