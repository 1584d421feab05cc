"""A job in which a language model rates a study's pages, in both display orders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.urls import reverse

from analysis.planning import questions
from analysis.savings.model_store import Row, new_judge, store_ratings
from analysis.savings.models import ModelJudge
from evalsuite.core.bulk import batches
from evalsuite.core.errors import InputError
from evalsuite.core.jobs import JobRun, start_job
from evalsuite.core.models import Job
from surveys.models import Item, Output, Study
from surveys.spec import Criterion

_ITEMS_PER_SAVE = 16
_TOKENS_PER_TEXT = 12


@dataclass(frozen=True)
class _Ask:
    item: Item
    criterion: Criterion
    shown: Sequence[Output]


def start_judging(
    study: Study,
    *,
    model: str,
    max_tokens: int | None = None,
    owner: User | None = None,
    background: bool = True,
) -> Job:
    """`model` is a Hugging Face name or folder, or `MODEL@URL`. The caller vouches for it."""
    if study.spec.has_media:
        raise InputError(f"A model judge reads text, and {study.name!r} shows {study.spec.format}.")
    if not study.outputs.exclude(text="").exists():
        raise InputError(
            f"{study.name!r} holds no texts to rate. Import a model's ratings of them instead."
        )
    return start_job(
        judge_study,
        title=f"{judge_name(model)} rates {study.name}",
        params={"model": model, "max_tokens": max_tokens},
        study_id=study.pk,
        owner=owner,
        queue="default" if "@http" in model else "gpu",
        background=background,
    )


def judge_name(model: str) -> str:
    """Without an endpoint's address, which reports have no need to show."""
    return model.partition("@http")[0]


def judge_study(run: JobRun, *, model: str, max_tokens: int | None) -> dict[str, Any]:
    from generation.stories.generators import Sampling, open_generator

    study = Study.objects.get(pk=run.job.study_id or 0)
    spec, generator = study.spec, open_generator(model)
    pages = list(study.items.order_by("pk").values_list("pk", "output_ids"))
    # An imported study repeats a page for a rater who judged it twice.
    items = list({tuple(outputs): pk for pk, outputs in pages}.values())
    longest = max(len(outputs) for _, outputs in pages)
    sampling = Sampling(temperature=0, max_tokens=max_tokens or _TOKENS_PER_TEXT * (longest + 1))
    done, judge_id = run.checkpoint or (0, None)
    for batch in batches(items[done:], _ITEMS_PER_SAVE):
        run.progress(done, len(items))
        asks = list(_asks(study, batch))
        texts = [
            questions.question(spec, a.criterion, a.item.prompt.text, [o.text for o in a.shown])
            for a in asks
        ]
        replies = list(generator.generate(texts, sampling=sampling, seeds=[0] * len(texts)))
        answered = zip(asks, replies, strict=True)
        rows = [row for ask, reply in answered for row in _rows(study, ask, reply.text)]
        if judge_id is None and all(value is None for *_, value, _ in rows):
            raise InputError(
                f"None of the first {len(replies):,} replies of {judge_name(model)} could be read "
                f"as a rating; one was {replies[0].text[:200]!r}. Use a model that follows "
                "instructions, or allow a reasoning model more tokens."
            )
        done += len(batch)
        with run.saving((done, judge_id)):
            if judge_id is None:
                # Only now, so that a model which gives no rating leaves its earlier ones alone.
                made = {"revision": replies[0].revision, "settings": replies[0].settings}
                judge_id = new_judge(study, judge_name(model), made, actor=run.job.owner).pk
                run.save((done, judge_id))
            store_ratings(_judge(judge_id), rows)
    run.progress(done, len(items))
    return _summary(study, _judge(judge_id))


def _judge(judge_id: int | None) -> ModelJudge:
    if judge := ModelJudge.objects.filter(pk=judge_id or 0).first():
        return judge
    raise InputError("This model's ratings were removed or replaced meanwhile. Start it anew.")


def _asks(study: Study, item_ids: list[int]) -> Iterator[_Ask]:
    items = list(Item.objects.filter(pk__in=item_ids).select_related("prompt").order_by("pk"))
    outputs = Output.objects.in_bulk({pk for item in items for pk in item.output_ids})
    for item in items:
        page = [outputs[pk] for pk in item.output_ids]
        for criterion in study.spec.criteria:
            for shown in [page, page[::-1]][: len(page)]:
                yield _Ask(item, criterion, shown)


def _rows(study: Study, ask: _Ask, reply: str) -> Iterator[Row]:
    about, systems = (ask.item.prompt.key, ask.criterion.name), [o.system for o in ask.shown]
    kept = reply.replace("\x00", "")[:1000]
    if study.spec.kind == "pairwise":
        yield (
            *about,
            systems[0],
            systems[1],
            questions.read_choice(reply, ties=study.spec.ties),
            kept,
        )
        return
    for system, score in zip(systems, questions.read_scores(reply, len(systems)), strict=True):
        yield *about, system, "", score, kept


def _summary(study: Study, judge: ModelJudge) -> dict[str, Any]:
    unreadable = judge.ratings.filter(value__isnull=True)
    read = judge.ratings.filter(value__isnull=False)
    example = unreadable.values_list("reply", flat=True).first()
    scored = read.filter(right="")
    strays = (
        scored.filter(criterion=each.name).exclude(value__range=each.bounds).count()
        for each in study.spec.criteria
    )
    return {
        "model": judge.name,
        "ratings": read.count(),
        "outside_scale": sum(strays),
        "unreadable": unreadable.count(),
        **({"an_unreadable_reply": example} if example is not None else {}),
        "path": reverse("model_judges", args=[study.name]),
    }
