"""Keep model judges' ratings with a study, apart from people's judgments."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count

from analysis.ratings import Ratings
from analysis.savings.models import ModelJudge, ModelRating
from evalsuite.core.audit import audit
from evalsuite.core.bulk import insert_rows
from evalsuite.core.errors import InputError, suggestion
from surveys.export import read_frame
from surveys.models import Study

#: Prompt, criterion, left, right, value and reply, as in `ModelRating`.
Row = tuple[str, str, str, str, float | None, str]


@dataclass(frozen=True)
class ModelImport:
    models: list[str]
    ratings: int
    outside_scale: int
    notes: Sequence[str]

    @property
    def summary(self) -> str:
        return (
            f"Stored {self.ratings:,} model ratings by {', '.join(self.models)}. "
            f"{self.outside_scale:,} of them are outside the scale, and are kept."
        )


def import_model_ratings(
    study: Study, models: Ratings, *, actor: User | None = None
) -> ModelImport:
    """Store what `read_model_ratings` gave, in place of any earlier ratings by the same models."""
    from analysis.planning.model_ratings import fit_to, outside_scale

    spec = study.spec
    names = [criterion.name for criterion in spec.criteria]
    likert = spec.kind == "likert"
    # An imported study can hold both kinds of rating.
    imported = not study.slots.exists()
    prompts = list(study.prompts.values_list("key", "text"))
    fitted = fit_to(
        models,
        criteria=(names if likert else [], names if imported or not likert else []),
        systems=set(study.outputs.values_list("system", flat=True).distinct()),
        prompts={text: key for key, text in prompts} | {key: key for key, _ in prompts},
    )
    scores = fitted.scores.rename(columns={"system": "left", "score": "value"}).assign(right="")
    choices = fitted.choices.rename(columns={"preference": "value"})
    rows = pd.concat([part for part in (scores, choices) if len(part)]).astype({"value": float})
    judges = rows.assign(reply="").groupby(rows["rater"].astype(str).to_numpy())
    columns = ["prompt", "criterion", "left", "right", "value", "reply"]
    with transaction.atomic():
        for name, own in judges:
            judge = new_judge(study, str(name), {"imported": models.source.title}, actor=actor)
            store_ratings(judge, own[columns].itertuples(index=False, name=None))
    scales = {each.name: each.bounds for each in spec.criteria if each.scale or not imported}
    return ModelImport(
        [str(name) for name in judges.groups],
        len(rows),
        outside_scale(fitted, scales),
        (*models.source.notes, *fitted.source.notes),
    )


def new_judge(
    study: Study, name: str, provenance: Mapping[str, object], *, actor: User | None = None
) -> ModelJudge:
    ModelJudge.objects.filter(study=study, name=name).delete()
    audit(study_id=study.pk, action="model judge added", detail=name, actor=actor)
    return ModelJudge.objects.create(study=study, name=name, provenance=dict(provenance))


def store_ratings(judge: ModelJudge, rows: Iterable[Row]) -> None:
    columns = ["judge_id", "prompt", "criterion", "left", "right", "value", "reply"]
    insert_rows(ModelRating, columns, ((judge.pk, *row) for row in rows))


@transaction.atomic
def remove_judge(study: Study, name: str, *, actor: User | None = None) -> None:
    if not ModelJudge.objects.filter(study=study, name=name).delete()[0]:
        known = ModelJudge.objects.filter(study=study).values_list("name", flat=True)
        raise InputError(f"{study.name!r} has no model judge {name!r}. {suggestion(name, known)}")
    audit(study_id=study.pk, action="model judge removed", detail=name, actor=actor)


def list_judges(study: Study) -> list[dict[str, object]]:
    judges = ModelJudge.objects.filter(study=study).annotate(
        asked=Count("ratings"), read=Count("ratings__value")
    )
    return [
        {
            "id": judge.pk,
            "model": judge.name,
            "ratings": judge.read,
            "unreadable": judge.asked - judge.read,
            "provenance": judge.provenance,
        }
        for judge in judges.order_by("name")
    ]


def stored_model_ratings(study: Study) -> Ratings | None:
    fields = {name: name for name in ("criterion", "prompt", "left", "right", "value")}
    usable = ModelRating.objects.filter(judge__study=study, value__isnull=False).order_by("pk")
    rows = read_frame(usable, rater="judge__name", **fields)
    if rows.empty:
        return None
    is_score = rows["right"] == ""
    scores = (
        rows[is_score].drop(columns="right").rename(columns={"left": "system", "value": "score"})
    )
    choices = rows[~is_score].rename(columns={"value": "preference"}).astype({"preference": int})
    return Ratings(scores=scores, choices=choices)
