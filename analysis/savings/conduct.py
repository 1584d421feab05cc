"""The record of who looked at a study and when, and what that means for its report."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q

from analysis.savings.models import Event, Protocol
from surveys.checks import FAILED, IN_USE
from surveys.models import Exclusion, Judgment, Study
from surveys.status import progress

Kind = Event.Kind
Reason = Exclusion.Reason


def record(study: Study, kind: Kind, *, detail: str = "", actor: User | None = None) -> None:
    judgments = progress(study).valid
    Event.objects.create(study=study, kind=kind, judgments=judgments, detail=detail, actor=actor)


def record_seen(study: Study, *, what: str, actor: User | None = None) -> None:
    """Seeing the same results again adds nothing to the record."""
    if not study.slots.exists() or not study.judgments.exists():
        return
    last = Event.objects.filter(study=study).order_by("pk").last()
    if not (last and last.kind == Kind.SEEN and last.judgments == progress(study).valid):
        record(study, Kind.SEEN, detail=what, actor=actor)


def conduct_of(study: Study) -> dict[str, Any]:
    """What a report must know of how the study was run, as JSON values.

    It leaves out the looks at finished results, so that viewing a report does not change it.
    """
    protocol = Protocol.objects.filter(study=study).first()
    events = list(Event.objects.filter(study=study).order_by("pk"))
    closed = study.state == Study.State.CLOSED
    early = _closed_early(events) if closed else None
    exploratory = [*study.provenance.get("exploratory", []), *_extensions(events)]
    notes = [event.detail for event in events if event.kind == Kind.REVISED]
    if protocol:
        exploratory += _late_exclusions(study, events)
        if protocol.outcome and protocol.history_changed():
            notes.append(
                "Judgments have been excluded, restored or confirmed since the last look. The "
                "results are those of the rule on the judgments that count now."
            )
        if early and protocol.due_at is not None:
            notes.append(
                f"The study was closed at {early.detail}, before its rule had ended it. "
                "The looks that it reached stand."
            )
    elif early:
        exploratory.append(f"The study was closed at {early.detail}, with no declared rule.")
    return {
        "planned": protocol.planned if protocol else None,
        "closed": closed,
        "exploratory": exploratory,
        "notes": notes,
        "looks": [
            {"judgments": event.judgments, "outcome": event.detail}
            for event in events
            if event.kind in (Kind.LOOK, Kind.REVISED)
        ],
    }


def _closed_early(events: list[Event]) -> Event | None:
    turns = [event for event in events if event.kind in (Kind.CLOSED_EARLY, Kind.REOPENED)]
    return turns[-1] if turns and turns[-1].kind == Kind.CLOSED_EARLY else None


def _extensions(events: list[Event]) -> list[str]:
    """Going on after an early close is an extension too, if its results were seen meanwhile."""
    said = []
    seen = seen_while_closed = closed_early = False
    for event in events:
        if event.kind == Kind.SEEN:
            seen, seen_while_closed = True, closed_early
        elif event.kind == Kind.EXTENDED and seen:
            said.append(
                f"The study was extended at {event.judgments:,} pages, after its results were seen."
            )
        elif event.kind == Kind.CLOSED_EARLY:
            closed_early = True
        elif event.kind == Kind.REOPENED:
            if seen_while_closed:
                said.append(
                    f"The study was closed at {event.judgments:,} pages, and reopened after its "
                    "results were seen."
                )
            closed_early = seen_while_closed = False
    return list(dict.fromkeys(said))


def _late_exclusions(study: Study, events: list[Event]) -> list[str]:
    """The rule is applied again to what remains, which is valid only for a blind exclusion."""
    first = next((event for event in events if event.kind in (Kind.LOOK, Kind.SEEN)), None)
    if first is None:
        return []
    by_researcher = Q(reason=Reason.RESEARCHER)
    made = by_researcher & Q(created_at__gt=first.created_at, undone_at__isnull=True)
    undone = by_researcher & Q(created_at__lt=first.created_at, undone_at__gt=first.created_at)
    # These are made by a rule, and only a researcher can overrule them.
    still_failed = Judgment.objects.filter(FAILED, study=study, attention_check__state__in=IN_USE)
    overruled = (
        Q(reason=Reason.STOPPED, rater__pardoned=True)
        | Q(reason=Reason.FAILED_CHECK, judgment__in=still_failed)
        | Q(reason=Reason.AFTER_CLOSE)
    )
    undone |= overruled & Q(undone_at__gt=first.created_at)
    count = Exclusion.objects.filter(made | undone, rater__study=study).count()
    if not count:
        return []
    return [
        f"The researcher made or undid {count:,} exclusion{'s' * (count > 1)} after the first "
        "look at the results. The looks were taken again on the judgments that remain."
    ]
