"""Take a look: apply the study's rule to its judgments, move its slots, and record what changed."""

import json
from typing import Any

from analysis.planning.review import Review, review
from analysis.planning.sentences import conclusion, tally
from analysis.savings import conduct
from analysis.savings.models import Event, Protocol
from analysis.savings.queue import arrange, pages_of
from analysis.savings.schedule import promised_slots
from analysis.stored import study_ratings
from surveys.locking import study_lock
from surveys.models import Study

#: By comparison: its status, and how far it had come (in looks, or a search's judgments).
Outcome = dict[str, tuple[str, int]]


def take_look(study: Study) -> Review | None:
    """Safe to call at any time, and twice at once: only the planned looks can decide anything.

    The statistics run outside the lock, so that raters do not wait for them. The judgments are
    listed first, so whatever changes meanwhile makes another look due.
    """
    judgments = list(study.judgments.valid().values_list("pk", flat=True))
    found = review(study_ratings(study, models=False), declared_only=True)
    if found is None:
        return None
    pages = pages_of(study)
    with study_lock(study.pk):
        protocol = Protocol.objects.select_related("study").get(study=study)
        _record(study, found, protocol)
        shortfall = arrange(study, found, pages)
        # Judgments that came in meanwhile count towards the shortfall, but were not looked at.
        protocol.due_at = None if shortfall is None else len(judgments) + max(shortfall, 1)
        protocol.last_judgment, protocol.checksum = max(judgments, default=0), sum(judgments)
        protocol.promised = promised_slots(study)
        protocol.save()
    return found


def _outcome(found: Review) -> Outcome:
    if best := found.best:
        status = json.dumps(sorted(best.systems)) if best.found else "open"
        return {"best": (status, best.judgments)} if best.judgments else {}
    return {
        json.dumps([result.criterion, result.a, result.b]): (result.status, result.looks_taken)
        for result in found.declared
        if result.looks_taken
    }


def _record(study: Study, found: Review, protocol: Protocol) -> None:
    before: Outcome = protocol.outcome
    now = _outcome(found)
    summary = conclusion(found.best) if found.best else tally(found)
    undone = [
        key
        for key, (status, _) in before.items()
        if status != "open" and now.get(key, ("open", 0))[0] != status
    ]
    if undone and protocol.history_changed():
        detail = (
            "Judgments were excluded or restored after a look. Taken again on those that "
            f"remained, it changed the outcome of {len(undone):,} "
            f"comparison{'s' * (len(undone) > 1)}."
        )
        conduct.record(study, Event.Kind.REVISED, detail=detail)
    if any(reached > before.get(key, ("open", 0))[1] for key, (_, reached) in now.items()):
        conduct.record(study, Event.Kind.LOOK, detail=summary)
    protocol.outcome = now


def looks_of(study: Study) -> dict[str, Any]:
    """The rule's standing and the record of looks. It shows only what the planned looks found."""
    has_rule = Protocol.objects.filter(study=study).exists()
    found = review(study_ratings(study, models=False), declared_only=True) if has_rule else None
    return {
        "study": study.name,
        "simulated": study.simulated,
        "rule": found and found.to_json(),
        "exploratory": conduct.conduct_of(study)["exploratory"],
        "events": [
            {
                "at": event.created_at.isoformat(timespec="seconds"),
                "what": event.get_kind_display(),
                "judgments": event.judgments,
                "detail": event.detail,
                "by": event.actor and event.actor.username,
            }
            for event in Event.objects.filter(study=study).select_related("actor").order_by("pk")
        ],
    }
