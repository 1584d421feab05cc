"""How far a study has come."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from django.db.models import Count

from surveys.checks import checks_to_review
from surveys.models import Check, Judgment, Rater, Slot, Study

_WANTED = (Slot.State.OPEN, Slot.State.LEASED, Slot.State.HELD, Slot.State.WAITING)


@dataclass(frozen=True)
class Progress:
    """Counts of pages."""

    slots: int
    valid: int
    excluded: int
    open: int
    leased: int
    held: int
    waiting: int
    #: Filled by raters whom their platform has not confirmed yet.
    unconfirmed: int

    @property
    def full(self) -> bool:
        return self.valid >= self.slots


def progress(study: Study) -> Progress:
    return progress_by_study([study.pk])[study.pk]


def progress_by_study(study_ids: Sequence[int]) -> dict[int, Progress]:
    """Several studies' progress, in the same few queries."""
    slots: dict[int, Counter[str]] = {study_id: Counter() for study_id in study_ids}
    by_state = Slot.objects.filter(study_id__in=study_ids).values_list("study_id", "state")
    for study_id, state, count in by_state.annotate(Count("pk")):
        slots[study_id][state] = count

    def judgments(ids: Sequence[int], **where: object) -> Counter[int]:
        rows = Judgment.objects.filter(study_id__in=ids, **where).values_list("study_id")
        return Counter(dict(rows.annotate(Count("pk"))))

    left_out = judgments(study_ids, counted=False)
    imported = judgments([pk for pk in study_ids if not slots[pk]], counted=True)
    pending = Rater.objects.filter(study_id__in=study_ids, confirmed=False, judgments__counted=True)
    unconfirmed = Counter(dict(pending.values_list("study_id").annotate(Count("pk"))))
    found = {}
    for pk, states in slots.items():
        counted = states[Slot.State.FILLED] + imported[pk]
        found[pk] = Progress(
            slots=counted + sum(states[state] for state in _WANTED),
            valid=counted - unconfirmed[pk],
            excluded=left_out[pk],
            open=states[Slot.State.OPEN],
            leased=states[Slot.State.LEASED],
            held=states[Slot.State.HELD],
            waiting=states[Slot.State.WAITING],
            unconfirmed=unconfirmed[pk],
        )
    return found


def is_collecting(study: Study) -> bool:
    """Whether more judgments are expected, so that any result is interim."""
    return study.state != Study.State.CLOSED and not progress(study).full


def study_status(study: Study) -> dict[str, Any]:
    """The document that `study status --json` prints and the API returns."""
    pages = progress(study)
    return {
        "name": study.name,
        "kind": study.spec.kind,
        "state": study.state,
        "mode": study.mode,
        "simulated": study.simulated,
        "entry_path": study.entry_path,
        **asdict(pages),
        "full": pages.full,
        "items": study.items.count(),
        "judges": study.spec.judges,
        "raters": study.raters.filter(pages_done__gt=0).count(),
        "raters_excluded": study.raters.exclude(barred="").count(),
        "checks_to_review": [
            {
                "id": result.check.pk,
                "prompt": result.check.prompt.key,
                "statement": result.check.statement,
                "answer": result.check.answer,
                "held": result.check.state == Check.State.HELD,
                "raters": result.raters,
                "passed": result.passed,
                "p": result.p_value,
            }
            for result in checks_to_review(study)
        ],
        "rehearsals": list(
            study.rehearsals.exclude(mode=Study.Mode.PREVIEW).values_list("name", flat=True)
        ),
    }
