"""How far a study has come."""

from dataclasses import asdict, dataclass
from typing import Any

from django.db.models import Count

from surveys.checks import checks_to_review
from surveys.models import Check, Slot, Study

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
    slots = dict(study.slots.values_list("state").annotate(Count("pk")))
    judgments = study.judgments.count()
    counted = slots.get(Slot.State.FILLED, 0) if slots else study.judgments.valid().count()
    unconfirmed = study.judgments.filter(
        counted=True, rater__in=study.raters.filter(confirmed=False)
    ).count()
    return Progress(
        slots=counted + sum(slots.get(state, 0) for state in _WANTED),
        valid=counted - unconfirmed,
        excluded=judgments - counted,
        open=slots.get(Slot.State.OPEN, 0),
        leased=slots.get(Slot.State.LEASED, 0),
        held=slots.get(Slot.State.HELD, 0),
        waiting=slots.get(Slot.State.WAITING, 0),
        unconfirmed=unconfirmed,
    )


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
