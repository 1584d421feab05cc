"""How much work a study asks for, and how long it takes a rater."""

from dataclasses import dataclass
from math import ceil
from statistics import fmean, median

from evalsuite.core.errors import InputError
from evalsuite.core.words import count_words
from surveys.models import Judgment, Output, Slot, Study
from surveys.spec import CheckRule, StudySpec

WORDS_PER_SECOND = 4
SECONDS_PER_ANSWER = 4
SECONDS_PER_MEDIA_OUTPUT = 20
SECONDS_TO_ARRIVE = 45
MIN_TIMED_PAGES = 10
FASTEST_SHARE = 0.5
_SAMPLED_ITEMS = 60


@dataclass(frozen=True)
class Workload:
    """`dataclasses.replace` on a study's workload prices another design."""

    #: Valid pages wanted.
    pages: int
    judges: int
    pages_per_rater: int
    page_seconds: float
    intro_seconds: float = SECONDS_TO_ARRIVE
    #: The rule that stops careless raters, if pages have attention checks.
    checks: CheckRule | None = None
    #: Whether `page_seconds` was measured on people, and not worked out from the texts.
    timed: bool = False


def study_workload(study: Study, *, remaining: bool = False) -> Workload:
    """The whole study or, with `remaining`, its pages that are not filled yet."""
    spec, items = study.spec, study.items.count()
    if not study.slots.exists():
        raise InputError(f"{study.name!r} holds imported ratings and has no pages to rate.")
    done = [Slot.State.CANCELLED, *([Slot.State.FILLED] if remaining else [])]
    pages = study.slots.exclude(state__in=done).count()
    if study.state == Study.State.DRAFT:
        # The sample is drawn, and the overlap added, only when the study opens.
        if spec.sample:
            prompts = study.prompts.count()
            pages, items = (ceil(n * min(spec.sample, prompts) / prompts) for n in (pages, items))
        if spec.stopping and spec.judges == 1:
            pages += min(spec.stopping.overlap, items)
    elif spec.sample:
        items = study.slots.values("item_id").distinct().count()
    has_checks = study.checks.exists()
    reading, measured = _reading_seconds(study, has_checks=has_checks), _timed_page_seconds(study)
    # Colleagues who click through a pilot without reading must not set the pay.
    if measured is not None and measured < FASTEST_SHARE * reading:
        measured = None
    page_seconds = measured or reading
    return Workload(
        pages=pages,
        judges=min(spec.judges, pages),
        pages_per_rater=items
        if spec.pages_per_rater == "all"
        else min(items, spec.pages_per_rater),
        page_seconds=page_seconds,
        intro_seconds=_intro_seconds(spec) + page_seconds * len(spec.practice),
        checks=spec.checks if has_checks else None,
        timed=measured is not None,
    )


def _timed_page_seconds(study: Study) -> float | None:
    """The median over the latest pages that people rated, in the study or its pilots."""
    real = study.rehearses or study
    pilots = real.rehearsals.filter(mode=Study.Mode.PILOT).values_list("pk", flat=True)
    pages = Judgment.objects.valid().filter(study_id__in=[real.pk, *pilots])
    latest = pages.exclude(rater__source="simulated").order_by("-pk")[:500]
    seconds = [value for value in latest.values_list("seconds", flat=True) if value]
    if len(seconds) < MIN_TIMED_PAGES:
        return None
    return median(seconds)


def _reading_seconds(study: Study, *, has_checks: bool) -> float:
    spec, ids = study.spec, list(study.items.order_by("pk").values_list("pk", flat=True))
    sample = study.items.filter(pk__in=ids[:: -(-len(ids) // _SAMPLED_ITEMS)])
    pages = list(sample.values_list("prompt__text", "output_ids"))
    outputs = Output.objects.only("text").in_bulk({pk for _, shown in pages for pk in shown})

    def seconds(prompt: str, shown: list[int]) -> float:
        per_criterion = len(shown) if spec.kind == "likert" else 1 + spec.confidence
        answering = SECONDS_PER_ANSWER * (per_criterion * len(spec.criteria) + 2 * has_checks)
        if spec.has_media:
            return answering + _to_read(prompt) + SECONDS_PER_MEDIA_OUTPUT * len(shown)
        return answering + _to_read(prompt, *(spec.shown_text(outputs[pk].text) for pk in shown))

    return fmean(seconds(prompt, shown) for prompt, shown in pages)


def _intro_seconds(spec: StudySpec) -> float:
    questions = [*spec.comprehension, *spec.questionnaire]
    reading = _to_read(
        spec.consent,
        spec.instructions,
        *(criterion.definition for criterion in spec.criteria),
        *(page.feedback for page in spec.practice),
        *(asked.question for asked in questions),
    )
    return SECONDS_TO_ARRIVE + reading + 2 * SECONDS_PER_ANSWER * len(questions)


def _to_read(*texts: str) -> float:
    return sum(map(count_words, texts)) / WORDS_PER_SECOND
