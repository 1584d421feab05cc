"""Judgments as a person reads them, and leaving one out or bringing it back."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect

from surveys.exclusions import exclude_page, restore_page
from surveys.models import Check, Exclusion, Judgment, Output, Study
from surveys.panel.frame import POST, PanelRequest, page

Answer = Mapping[str, Any] | list[float | None]


@dataclass(frozen=True)
class Shown:
    judgment: Judgment
    #: For each criterion answered, its name and the answer in words.
    answers: list[tuple[str, str]]
    #: "passed", "failed" or nothing.
    check: str
    #: Why it does not count, if it does not.
    left_out: str
    #: Whether the page has an exclusion of its own, beside any of its rater.
    can_restore: bool


def published(judgments: QuerySet[Judgment]) -> QuerySet[Judgment]:
    """An import in progress keeps its judgments in a hidden study, beside the real items."""
    return judgments.exclude(study__in=Study.objects.filter(provenance__has_key="staging"))


def with_details(judgments: QuerySet[Judgment]) -> QuerySet[Judgment]:
    details = published(judgments).select_related("rater", "attention_check", "item__prompt")
    return details.order_by("pk")


def shown_judgments(
    study: Study, judgments: Iterable[Judgment], *, blind: bool = False
) -> list[Shown]:
    """`blind` gives answers as the rater saw them: in display order, with no system named."""
    rows = list(judgments)
    outputs = Output.objects.filter(pk__in={pk for row in rows for pk in row.shown})
    systems = dict(outputs.values_list("pk", "system"))
    reasons = defaultdict(list)
    for exclusion in Exclusion.objects.in_force().filter(judgment__in=rows):
        reasons[exclusion.judgment_id].append(exclusion.note or exclusion.get_reason_display())

    def in_words(row: Judgment, answer: Answer) -> str:
        return (
            _as_pressed(answer) if blind else _by_system(answer, [systems[pk] for pk in row.shown])
        )

    return [
        Shown(
            row,
            answers=[
                (criterion.name, in_words(row, answer))
                for criterion in study.spec.criteria
                if (answer := row.answers.get(criterion.name))
            ],
            check=_check(row),
            left_out="; ".join(reasons[row.pk]) or _other_reason(row),
            can_restore=bool(reasons[row.pk]),
        )
        for row in rows
    ]


def _as_pressed(answer: Answer) -> str:
    if isinstance(answer, list):
        return " · ".join(f"{score:g}" for score in answer if score is not None)
    return _by_system(answer, ["first", "second"])


def _by_system(answer: Answer, systems: list[str]) -> str:
    if isinstance(answer, list):
        scored = sorted(zip(systems, answer, strict=True), key=lambda pair: pair[0])
        return " · ".join(f"{system} {score:g}" for system, score in scored if score is not None)
    left, right = systems if answer["preference"] >= 0 else reversed(systems)
    choice = f"{left} over {right}" if answer["preference"] else f"{left} ties with {right}"
    confidence = answer.get("confidence")
    return f"{choice}, confidence {confidence:g}" if confidence else choice


def _check(judgment: Judgment) -> str:
    check = judgment.attention_check
    if check is None or check.state == Check.State.RETIRED:
        return ""
    return "passed" if judgment.check_answer == check.answer else "failed"


def _other_reason(judgment: Judgment) -> str:
    if judgment.rater.barred:
        return f"the rater: {Exclusion.Reason(judgment.rater.barred).label}"
    if not judgment.counted:
        return "a spare: its item is full"
    return "" if judgment.rater.confirmed else "the platform has not confirmed the rater"


@page("studies/<study>/judgments/<int:judgment>/", methods=POST, objects={"judgment": Judgment})
def judgment_decide(request: PanelRequest, study: Study, judgment: Judgment) -> HttpResponse:
    restore = request.POST.get("decision") == "restore"
    note = request.POST.get("reason", "").replace("\x00", "")
    (restore_page if restore else exclude_page)(judgment, note=note, actor=request.user)
    messages.success(request, f"The page is {'restored' if restore else 'left out'}.")
    if request.POST.get("from") == "item":
        return redirect("item", study.name, judgment.item_id)
    return redirect("rater", study.name, judgment.rater_id)
