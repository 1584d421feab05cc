"""Store a study's prompts, outputs and checks, and lay out its items and slots."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from typing import TYPE_CHECKING, Any

from django.db.models import Q

from evalsuite.core.bulk import insert_rows, to_json
from evalsuite.core.errors import InputError, suggestion
from surveys import design, quota
from surveys.models import Check, Item, Output, Prompt, Slot, Study
from surveys.spec import StudySpec

if TYPE_CHECKING:
    from surveys.outputs_file import Outputs

MAX_SLOTS = 5_000_000
MAX_OUTPUTS_PER_PAGE = 60


@dataclass(frozen=True, slots=True)
class NewOutput:
    system: str
    text: str
    media: str = ""
    features: Mapping[str, float] = field(default_factory=dict)
    provenance: Mapping[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class NewPrompt:
    key: str
    text: str
    outputs: list[NewOutput] = field(default_factory=list)
    attributes: Mapping[str, str] = field(default_factory=dict)
    check: tuple[str, bool] | None = None


def from_outputs(outputs: "Outputs") -> list[NewPrompt]:
    """Group the rows of an outputs file by prompt."""
    prompts: dict[str, NewPrompt] = {}
    features, attributes = outputs.features.to_dict("index"), outputs.attributes.to_dict("index")
    for index, row in outputs.frame.to_dict("index").items():
        key = row["prompt_id"] if "prompt_id" in outputs.columns else row["prompt"]
        if key not in prompts:
            facts = {str(name): value for name, value in attributes.get(index, {}).items()}
            prompts[key] = NewPrompt(key, row["prompt"], attributes=facts)
        if row["check"]:
            prompts[key].check = (row["check"], bool(row["check_answer"]))
        numbers = {str(k): float(v) for k, v in features.get(index, {}).items() if math.isfinite(v)}
        prompts[key].outputs.append(NewOutput(row["system"], row["text"], features=numbers))
    return list(prompts.values())


def from_study(study: Study, *, limit: int | None = None) -> list[NewPrompt]:
    """A study's material, ready to be stored again in a copy."""
    prompts = {
        prompt.pk: NewPrompt(prompt.key, prompt.text, attributes=prompt.attributes)
        for prompt in study.prompts.order_by("pk")[:limit]
    }
    wanted = {"prompt_id__lte": max(prompts, default=0)}
    for check in study.checks.filter(**wanted).exclude(state=Check.State.RETIRED):
        prompts[check.prompt_id].check = (check.statement, check.answer)
    rows = study.outputs.filter(**wanted).order_by("pk")
    for prompt_id, *output in rows.values_list(
        "prompt_id", "system", "text", "media", "features", "provenance"
    ):
        prompts[prompt_id].outputs.append(NewOutput(*output))  # type: ignore[arg-type]
    return list(prompts.values())


def check_systems(spec: StudySpec, prompts: Iterable[NewPrompt]) -> None:
    """Refuse a spec that names a system which has no output, or one that it leaves out."""
    present = sorted({output.system for prompt in prompts for output in prompt.outputs})
    declared = spec.stopping.pairs if spec.stopping else None
    named = {
        "systems": spec.systems or [],
        "baseline": [spec.baseline] if spec.baseline else [],
        "reference": [spec.reference] if spec.reference else [],
        "pairs": [] if spec.pairs == "all" else [name for pair in spec.pairs for name in pair],
        "stopping": [name for pair in declared or [] for name in pair],
    }
    for key, names in named.items():
        known = present if key == "systems" else spec.systems or present
        for name in names:
            if name not in known:
                raise InputError(
                    f"`{key}` names the system {name!r}, which has no outputs in this study. "
                    + suggestion(name, known)
                )


def store(study: Study, prompts: Sequence[NewPrompt]) -> None:
    """Add prompts to a study, with their outputs, checks, items and slots."""
    spec = study.spec
    chosen = set(spec.systems or ())
    outputs = [[o for o in p.outputs if not chosen or o.system in chosen] for p in prompts]
    rng = Random(f"{spec.seed}/{study.revision}")
    pages = _plan_pages(spec, [[o.system for o in of_prompt] for of_prompt in outputs], rng)
    _check_size(study, len(pages) * spec.judges)
    used = sorted({prompt for prompt, _ in pages})

    rows = ((prompts[k].key, prompts[k].text, to_json(prompts[k].attributes)) for k in used)
    prompt_ids = dict(zip(used, _insert(study, Prompt, "key text attributes", rows), strict=True))
    checks = ((prompt_ids[k], *check) for k in used if (check := prompts[k].check))
    _insert(study, Check, "prompt_id statement answer", checks)

    flat = [(k, output) for k in used for output in outputs[k]]
    new_ids = _insert(
        study,
        Output,
        "prompt_id system text media features provenance",
        (
            (prompt_ids[k], o.system, o.text, o.media, to_json(o.features), to_json(o.provenance))
            for k, o in flat
        ),
    )
    output_ids = {(k, o.system): pk for (k, o), pk in zip(flat, new_ids, strict=True)}
    on_page = [[output_ids[k, system] for system in page] for k, page in pages]
    items = ((prompt_ids[k], to_json(ids)) for (k, _), ids in zip(pages, on_page, strict=True))
    item_ids = _insert(study, Item, "prompt_id output_ids", items)
    _store_slots(study, item_ids, on_page, [page for _, page in pages], range(spec.judges), rng)


def store_more_slots(study: Study, judges: range) -> None:
    """Give every item a slot for each of these further judges."""
    items = list(study.items.order_by("pk").values_list("pk", "output_ids"))
    _check_size(study, len(items) * len(judges))
    systems = dict(study.outputs.values_list("pk", "system"))
    on_page = [output_ids for _, output_ids in items]
    pages = [tuple(systems[pk] for pk in output_ids) for output_ids in on_page]
    rng = Random(f"{study.spec.seed}/{study.revision}")
    _store_slots(study, [pk for pk, _ in items], on_page, pages, judges, rng)
    unsettled = Q(judgments__counted=False) | Q(prompt__attention_check__state=Check.State.HELD)
    quota.settle(study.items.filter(unsettled).values_list("pk", flat=True))


def _plan_pages(
    spec: StudySpec, systems_by_prompt: Sequence[Sequence[str]], rng: Random
) -> list[tuple[int, design.Page]]:
    planned = design.plan_pages(spec, systems_by_prompt, rng)
    # One page past the limit is enough to refuse, however many pairs there would be.
    pages = list(islice(planned, MAX_SLOTS // spec.judges + 1))
    if not pages:
        raise InputError(
            "There is nothing to rate: no prompt has outputs of the systems to be compared. "
            "Check that each system's rows have the same prompts."
        )
    if (most := max(len(page) for _, page in pages)) > MAX_OUTPUTS_PER_PAGE:
        raise InputError(
            f"A page would hold {most} outputs, and the limit is {MAX_OUTPUTS_PER_PAGE}. "
            "Set `per_page`, for example to 5."
        )
    return pages


def _check_size(study: Study, new_slots: int) -> None:
    if study.slots.count() + new_slots > MAX_SLOTS:
        raise InputError(
            f"The study would need more than {MAX_SLOTS:,} pages rated, which is the limit. "
            "Use fewer judges, prompts or pairs."
        )


def _insert(
    study: Study,
    model: type[Prompt | Check | Output | Item],
    columns: str,
    rows: Iterable[Sequence[object]],
) -> list[int]:
    """Insert the study's rows, and return their ids in the same order."""
    ids = model.objects.filter(study=study).order_by("pk").values_list("pk", flat=True)
    last = ids.last() or 0
    insert_rows(model, ["study_id", *columns.split()], ((study.pk, *row) for row in rows))
    return list(ids.filter(pk__gt=last))


def _store_slots(
    study: Study,
    item_ids: Sequence[int],
    on_page: Sequence[Sequence[int]],
    pages: Sequence[design.Page],
    judges: range,
    rng: Random,
) -> None:
    rows = (
        (
            study.pk,
            item_ids[slot.item],
            slot.place,
            slot.position,
            str([on_page[slot.item][k] for k in slot.order]),
        )
        for slot in design.plan_slots(pages, judges, places=study.spec.has_places, rng=rng)
    )
    insert_rows(Slot, ["study_id", "item_id", "place", "position", "shown"], rows)
