"""Take a look: apply the study's rule to its judgments, move its slots, and record what changed."""

import json
from typing import Any

from django.db.models import Max

from analysis.planning.review import Review, apply_rule
from analysis.planning.sentences import conclusion, tally
from analysis.ratings import Ratings
from analysis.savings.conduct import conduct_of
from analysis.savings.models import Event, Protocol
from analysis.savings.queue import choose_moves, held_prompts, make_moves
from surveys.export import read_frame, split_answers
from surveys.locking import study_lock
from surveys.models import Study

#: By comparison: its status, and how far it had come (in looks, or a search's judgments).
Outcome = dict[str, tuple[str, int]]


def take_look(study: Study) -> None:
    """Safe to call at any time, and twice at once: only the planned looks can decide anything.

    It is worked out with no lock, so that raters wait only for one short commit. Whatever they do
    meanwhile differs from what the protocol then expects, and makes another look due.
    """
    stored = Protocol.objects.filter(study=study)
    with study_lock(study.pk):
        # PostgreSQL commits ids out of order. Under the lock, no earlier one is still to come.
        last = study.judgments.aggregate(last=Max("pk", default=0))["last"]
        protocol, before = stored.select_related("study").get(), stored.values().get()
    found, judgments = _review(protocol, last)
    events = _events(protocol, found, len(judgments))
    moves = choose_moves(study, found)
    # Judgments that came in meanwhile count towards the shortfall, but were not looked at.
    protocol.due_at = None if moves.shortfall is None else len(judgments) + max(moves.shortfall, 1)
    protocol.last_judgment, protocol.checksum = max(judgments, default=0), sum(judgments)
    protocol.promised, protocol.outcome = moves.promised, _outcome(found)
    with study_lock(study.pk):
        # Otherwise another look or an attention check has overtaken this one.
        if stored.values().get() == before and held_prompts(study) == moves.held:
            make_moves(study, moves)
            Event.objects.bulk_create(events)
            protocol.save()


def _review(protocol: Protocol, last: int | None = None) -> tuple[Review, list[int]]:
    """The rule's verdict on the valid judgments up to this id, and their ids."""
    study = protocol.study
    valid = study.judgments.valid().order_by("pk")
    pages = read_frame(
        valid if last is None else valid.filter(pk__lte=last),
        id="pk",
        prompt="item__prompt_id",
        rater="rater_id",
        shown="shown",
        answers="answers",
    )
    scores, choices = (
        answers.astype({"page": int}).join(pages[["prompt", "rater"]], on="page")
        for answers in split_answers(study, pages)
    )
    found = apply_rule(
        study.spec,
        {tuple(group): size for group, size in protocol.planned},
        Ratings(scores=scores, choices=choices),
        closed=study.state == Study.State.CLOSED,
        declared_only=True,
    )
    return found, pages["id"].tolist()


def _outcome(found: Review) -> Outcome:
    if best := found.best:
        status = json.dumps(sorted(best.systems)) if best.found else "open"
        return {"best": (status, best.judgments)} if best.judgments else {}
    return {
        json.dumps([result.criterion, result.a, result.b]): (result.status, result.looks_taken)
        for result in found.declared
        if result.looks_taken
    }


def _events(protocol: Protocol, found: Review, judgments: int) -> list[Event]:
    before: Outcome = protocol.outcome
    now = _outcome(found)
    said = {}
    undone = [
        key
        for key, (status, _) in before.items()
        if status != "open" and now.get(key, ("open", 0))[0] != status
    ]
    if undone and protocol.history_changed():
        said[Event.Kind.REVISED] = (
            "Judgments were excluded, restored or confirmed after a look. Taken again on those "
            f"that then counted, it changed the outcome of {len(undone):,} "
            f"comparison{'s' * (len(undone) > 1)}."
        )
    if any(reached > before.get(key, ("open", 0))[1] for key, (_, reached) in now.items()):
        said[Event.Kind.LOOK] = conclusion(found.best) if found.best else tally(found)
    return [
        Event(study=protocol.study, kind=kind, judgments=judgments, detail=detail)
        for kind, detail in said.items()
    ]


def looks_of(study: Study) -> dict[str, Any]:
    """The rule's standing and the record of looks. It shows only what the planned looks found."""
    protocol = Protocol.objects.filter(study=study).select_related("study").first()
    return {
        "study": study.name,
        "simulated": study.simulated,
        "rule": protocol and _review(protocol)[0].to_json(),
        "exploratory": conduct_of(study)["exploratory"],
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
