"""Browse items with their outputs, judgments and comments."""

from collections import defaultdict
from statistics import fmean

from django.db.models import Q, QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render

from evalsuite.core.layout.lists import search_text
from surveys.models import Item, Judgment, Output, Study
from surveys.panel.drafts import has_pages
from surveys.panel.frame import PanelRequest, Tab, page, paged, searched
from surveys.panel.judgments import published, shown_judgments, with_details
from surveys.panel.ranking import measures_of, ranked
from surveys.rater.media import media_response
from surveys.review.latest import latest_review
from surveys.signals import results_seen
from surveys.status import is_collecting


@page("studies/<study>/items/", link=Tab("Items", "Results", 10, in_drafts=True))
def items(request: PanelRequest, study: Study) -> HttpResponse:
    latest = latest_review(study)
    found = _matching(request, study).select_related("prompt")
    rows, table = ranked(request, found, latest.items)
    shown = [item for item, _ in table]
    outputs = Output.objects.filter(pk__in=[pk for item in shown for pk in item.output_ids])
    systems = dict(outputs.values_list("pk", "system"))
    context = {
        "study": study,
        "rows": rows,
        "latest": latest,
        "table": [
            (item, [systems[pk] for pk in item.output_ids], measures) for item, measures in table
        ],
        "interim": _is_interim(study),
        "has_pages": has_pages(study),
        "has_confidence": study.spec.kind == "pairwise" and study.spec.confidence,
    }
    return render(request, "surveys/items.html", context)


def _is_interim(study: Study) -> bool:
    return study.judgments.exists() and is_collecting(study)


def _matching(request: PanelRequest, study: Study) -> QuerySet[Item]:
    """Outputs can run to gigabytes, so they are searched only on request."""
    found, comments = study.items.all(), study.judgments.exclude(comment="")
    if request.GET.get("show") == "commented":
        found = found.filter(pk__in=comments.values("item_id"))
    if not search_text(request):
        return found
    if request.GET.get("in") == "outputs":
        outputs = searched(request, study.outputs.all(), "text", "system")
        return found.filter(prompt_id__in=outputs.values("prompt_id"))
    prompts = searched(request, study.prompts.all(), "text", "key").values("pk")
    commented = list(searched(request, comments, "comment").values_list("item_id", flat=True))
    return found.filter(Q(prompt_id__in=prompts) | Q(pk__in=commented))


@page("studies/<study>/items/<int:item>/", objects={"item": Item})
def item(request: PanelRequest, study: Study, item: Item) -> HttpResponse:
    outputs = Output.objects.in_bulk(item.output_ids)
    summaries = _summaries(study, item)
    rows = paged(request, with_details(item.judgments.all()))
    if rows.paginator.count:
        # With few items, their scores by system are the study's whole result.
        results_seen.send(Study, study=study, what="item", actor=request.user)
    beside = study.items.order_by("pk").values_list("pk", flat=True)
    context = {
        "study": study,
        "item": item,
        "interim": _is_interim(study),
        "check": getattr(item.prompt, "attention_check", None),
        "outputs": [
            (outputs[pk], study.spec.shown_text(outputs[pk].text), summaries[pk])
            for pk in item.output_ids
        ],
        "rows": rows,
        "judgments": shown_judgments(study, rows),
        "measures": measures_of(latest_review(study).items, [item.pk]).get(item.pk),
        "previous": beside.filter(pk__lt=item.pk).last(),
        "next": beside.filter(pk__gt=item.pk).first(),
    }
    return render(request, "surveys/item.html", context)


def _summaries(study: Study, item: Item) -> dict[int, list[tuple[str, str]]]:
    """For each output and criterion, its mean score or how often it was chosen."""
    given: dict[tuple[int, str], list[float]] = defaultdict(list)
    chosen = set()
    valid = published(Judgment.objects.valid().filter(item=item)).values_list("shown", "answers")
    # One at a time, since an item may have thousands of judges.
    for shown, answers in valid.iterator(chunk_size=50):
        for criterion, answer in answers.items():
            if isinstance(answer, dict):
                chosen.add(criterion)
                answer = [answer["preference"] == 1, answer["preference"] == -1]
            for output_id, value in zip(shown, answer, strict=True):
                if value is not None:
                    given[output_id, criterion].append(value)

    def in_words(criterion: str, values: list[float]) -> str:
        if criterion in chosen:
            return f"chosen {sum(values)} of {len(values)}"
        return f"{fmean(values):.1f}"

    names = [criterion.name for criterion in study.spec.criteria]
    return {
        pk: [(name, in_words(name, given[pk, name])) for name in names if given[pk, name]]
        for pk in item.output_ids
    }


@page("studies/<study>/outputs/<int:output>/file", objects={"output": Output})
def output_file(request: PanelRequest, study: Study, output: Output) -> HttpResponseBase:
    return media_response(request, output)
