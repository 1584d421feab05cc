"""Storing ratings from files as a study, so that the panel, surrogates and jobs work on them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import Count, OuterRef, Subquery

from analysis.importers import pages as paging
from analysis.ratings import Ratings
from analysis.savings.model_store import import_model_ratings
from analysis.stored import study_ratings
from evalsuite.core.audit import audit
from evalsuite.core.bulk import batches, insert_rows, to_json
from evalsuite.core.documents import validate
from evalsuite.core.errors import InputError
from surveys.export import read_frame
from surveys.locking import study_lock
from surveys.models import Exclusion, Item, Judgment, Membership, Output, Prompt, Rater, Study
from surveys.models.study import new_key
from surveys.spec import StudySpec
from surveys.spec.parts import MAX_SCALE_POINTS

Progress = Callable[[int, int], None]

_BATCH_ROWS = 20_000


@dataclass(frozen=True)
class Imported:
    study: Study
    #: Counts of answers.
    added: int
    already_stored: int


def import_ratings(
    ratings: Ratings,
    *,
    name: str,
    features: pd.DataFrame | None = None,
    owner: User | None = None,
    progress: Progress | None = None,
) -> Imported:
    """Store ratings in a new closed study, or add what is new to an earlier import. All or nothing.

    `features` is what `read_features` gives. `progress(done, total)` is called inside the
    transaction, so what it writes to the database is not seen before the end.
    """
    answers = paging.answer_rows(ratings)
    fingerprint = paging.fingerprint(answers)
    with transaction.atomic():
        study = _study_for(ratings, answers, name, owner)
        with study_lock(study.pk):
            study.reload()
            new = _new_answers(study, answers, fingerprint)
            if len(new):
                _describe(study, ratings, answers, fingerprint)
                _store(study, paging.pages_of(new), ratings, progress or (lambda done, total: None))
                detail = f"{len(new):,} answers"
                audit(study_id=study.pk, action="ratings imported", detail=detail, actor=owner)
            if features is None and ratings.outputs is not None:
                features = ratings.outputs if ratings.outputs.select_dtypes("number").size else None
            if features is not None:
                _store_features(study, features)
            if ratings.models is not None:
                import_model_ratings(study, ratings.models, actor=owner)
    return Imported(study, added=len(new), already_stored=len(answers) - len(new))


def _study_for(ratings: Ratings, answers: pd.DataFrame, name: str, owner: User | None) -> Study:
    mode = Study.Mode.SIMULATED if ratings.source.simulated else Study.Mode.REAL
    has_raters = bool((answers["rater"] != "").all())
    spec = _spec(name, {}, answers, ratings)
    study, created = Study.objects.get_or_create(
        name=spec.name,
        defaults={
            "state": Study.State.CLOSED,
            "mode": mode,
            "stored_spec": spec.model_dump(mode="json", exclude_unset=True),
            "provenance": {"imports": [], "has_raters": has_raters, "scales": {}, "notes": []},
        },
    )
    if created and owner:
        study.memberships.create(user=owner, role=Membership.Role.OWNER)
    editors = study.memberships.exclude(role=Membership.Role.VIEWER)
    may_edit = owner is None or owner.is_superuser or editors.filter(user=owner).exists()
    if "imports" not in study.provenance or not may_edit:
        raise InputError(
            f"A study called {name!r} already exists, and ratings are only added to an earlier "
            "import that you may edit. Choose another name."
        )
    if study.mode != mode:
        raise InputError(
            f"{name!r} holds {study.mode} ratings, and these are {mode}. Choose another name."
        )
    if study.provenance["has_raters"] != has_raters:
        raise InputError(
            f"Either {name!r} or these files have rater ids, but not both. Name the column with "
            "--rater, or choose another name."
        )
    return study


def _spec(
    name: str, scales: dict[str, tuple[int, int] | None], answers: pd.DataFrame, ratings: Ratings
) -> StudySpec:
    """The spec for these answers on top of earlier criteria. A scale spans what was seen."""
    scales = dict(scales)
    is_score = answers["right"] == ""
    seen = answers["value"][is_score].groupby(answers["criterion"][is_score]).agg(["min", "max"])
    for criterion in answers["criterion"].unique():
        ends = [*(scales.get(criterion) or ()), *ratings.source.scales.get(criterion, ())]
        ends += list(seen.loc[criterion]) if criterion in seen.index else []
        low, high = math.floor(min(ends, default=0)), math.ceil(max(ends, default=0))
        scales[criterion] = (low, high) if 0 < high - low < MAX_SCALE_POINTS else None
    spec = {
        "name": name,
        "kind": "likert" if is_score.any() or any(scales.values()) else "pairwise",
        "criteria": [{"name": criterion, "scale": scale} for criterion, scale in scales.items()],
    }
    return validate(spec, StudySpec, source=f"The study {name!r}")


def _new_answers(study: Study, answers: pd.DataFrame, fingerprint: str) -> pd.DataFrame:
    if fingerprint in study.provenance["imports"]:
        return answers.iloc[:0]
    if not study.provenance["imports"]:
        return answers
    stored = paging.answer_rows(study_ratings(study, models=False))
    paging.check_fit(answers, stored)
    # Without rater ids, equal answers in another file are other people's.
    return paging.not_yet_stored(answers, stored) if study.provenance["has_raters"] else answers


def _describe(study: Study, ratings: Ratings, answers: pd.DataFrame, fingerprint: str) -> None:
    earlier = {criterion.name: criterion.scale for criterion in study.spec.criteria}
    study.set_spec(_spec(study.name, earlier, answers, ratings))
    study.provenance["imports"].append(fingerprint)
    study.provenance["notes"] += ratings.source.notes
    study.provenance["scales"] |= ratings.source.scales
    if reasons := ratings.source.design.get("conduct", {}).get("exploratory"):
        study.provenance["exploratory"] = reasons
    study.revision += 1
    study.save()


def _store(study: Study, pages: pd.DataFrame, ratings: Ratings, progress: Progress) -> None:
    # The outputs and items take about as long as half of the judgments.
    total = len(pages) * 3 // 2
    progress(0, total)
    pages["prompt_id"] = _prompt_ids(study, pages, ratings.prompts)
    pages["rater_id"] = _rater_ids(study, pages, ratings.raters)
    left, right = _output_ids(study, pages, ratings.outputs)
    progress(len(pages) // 4, total)
    pages["shown"] = _id_list(left, right)
    # An item lists its outputs in the order of their systems' names.
    swapped = (pages["right"] != "") & (pages["right"] < pages["left"])
    pages["output_ids"] = _id_list(left.where(~swapped, right), right.where(~swapped, left))
    pages["item_id"] = _item_ids(study, pages)
    pages["counted"] = ~pages["excluded"]
    pages["sequence"] = pages["sequence"].round().astype("Int64")
    last = study.judgments.order_by("pk").values_list("pk", flat=True).last() or 0
    columns = ["item_id", "rater_id", "shown", "answers", "counted", "sequence", "seconds"]
    # In the order of the indexes, so that few of their pages are in use at a time.
    judgments = pages[columns].sort_values("item_id", kind="stable")
    _insert(study, Judgment, judgments, lambda done: progress(total - len(pages) + done, total))
    excluded = study.judgments.filter(pk__gt=last, counted=False).values_list("rater_id", "pk")
    reason = (Exclusion.Reason.RESEARCHER.value, "Excluded when the ratings were imported.")
    rows = [(*ids, *reason) for ids in excluded]
    insert_rows(Exclusion, ["rater_id", "judgment_id", "reason", "note"], rows)
    done = Judgment.objects.filter(rater=OuterRef("pk")).values("rater").annotate(pages=Count("pk"))
    study.raters.update(pages_done=Subquery(done.values("pages")))


def _prompt_ids(study: Study, pages: pd.DataFrame, texts: pd.DataFrame | None) -> "pd.Series[int]":
    def complete(new: pd.DataFrame) -> pd.DataFrame:
        known = _texts(new.rename(columns={"key": "prompt"}), texts, ["prompt"])
        attributes = _attributes(new["key"], texts, "prompt")
        return new.assign(text=known.where(known != "", new["key"]), attributes=attributes)

    return _ids(study, Prompt, pages[["prompt"]].set_axis(["key"], axis=1), complete)


def _rater_ids(study: Study, pages: pd.DataFrame, about: pd.DataFrame | None) -> "pd.Series[int]":
    def complete(new: pd.DataFrame) -> pd.DataFrame:
        keys = [new_key() for _ in range(len(new))]
        background = _attributes(new["name"], about, "rater")
        return new.assign(
            key=keys, background=background, source="imported", stage=Rater.Stage.FINISHED.value
        )

    return _ids(study, Rater, pages[["rater"]].set_axis(["name"], axis=1), complete)


def _output_ids(
    study: Study, pages: pd.DataFrame, texts: pd.DataFrame | None
) -> tuple["pd.Series[int]", "pd.Series[int]"]:
    """The left and the right output of each page. The right is 0 on a page of scores."""
    paired = pages[pages["right"] != ""]
    sides = [
        part[["prompt_id", "prompt", side]].rename(columns={side: "system"})
        for part, side in ((pages, "left"), (paired, "right"))
    ]
    wanted = pd.concat(sides, ignore_index=True)

    def complete(new: pd.DataFrame) -> pd.DataFrame:
        return new.assign(text=_texts(wanted.loc[new.index], texts, ["prompt", "system"]))

    ids = _ids(study, Output, wanted[["prompt_id", "system"]], complete)
    right = ids[len(pages) :].set_axis(paired.index).reindex(pages.index, fill_value=0)
    return ids[: len(pages)], right


def _item_ids(study: Study, pages: pd.DataFrame) -> "pd.Series[int]":
    """A rater judges an item once, so a repeat goes to a further copy of the item."""
    stored = _stored_items(study)
    turn = pages.groupby(["output_ids", "rater_id"], sort=False).cumcount()
    if len(stored):
        judged = read_frame(study.judgments.all(), id="item_id", rater_id="rater_id").merge(stored)
        used = judged.groupby(["output_ids", "rater_id"], as_index=False)["copy"].max()
        last = pages[["output_ids", "rater_id"]].merge(used, how="left")["copy"]
        turn += last.fillna(-1).astype(int) + 1
    wanted = pages[["prompt_id", "output_ids"]].assign(copy=turn)
    new = _absent(wanted, stored, ["output_ids", "copy"]).sort_values(["prompt_id", "copy"])
    _insert(study, Item, new[["prompt_id", "output_ids"]])
    return wanted.merge(_stored_items(study), how="left")["id"]


def _stored_items(study: Study) -> pd.DataFrame:
    items = read_frame(study.items.order_by("pk"), id="pk", output_ids="output_ids")
    # PostgreSQL writes JSON its own way.
    items["output_ids"] = items["output_ids"].astype("str").str.replace(" ", "")
    return items.assign(copy=items.groupby("output_ids", sort=False).cumcount())


def _id_list(first: "pd.Series[int]", second: "pd.Series[int]") -> "pd.Series[str]":
    texts = (ids.astype("int64[pyarrow]").astype("str") for ids in (first, second))
    return "[" + next(texts) + ("," + next(texts)).where(second != 0, "") + "]"


def _ids(
    study: Study,
    model: type[Prompt | Rater | Output],
    keys: pd.DataFrame,
    complete: Callable[[pd.DataFrame], pd.DataFrame],
) -> "pd.Series[int]":
    """The id for each row of `keys`, after inserting those that the study lacks."""

    def stored() -> pd.DataFrame:
        fields = {name: name for name in keys.columns}
        return read_frame(model.objects.filter(study=study), id="pk", **fields).astype(keys.dtypes)

    _insert(
        study,
        model,
        complete(_absent(keys, stored(), list(keys.columns)).sort_values(list(keys.columns))),
    )
    return keys.merge(stored(), how="left")["id"]


def _absent(wanted: pd.DataFrame, stored: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    distinct = wanted.drop_duplicates(keys)
    if stored.empty:
        return distinct
    return distinct[distinct.merge(stored, how="left", on=keys)["id"].isna().to_numpy()]


def _texts(keys: pd.DataFrame, texts: pd.DataFrame | None, on: list[str]) -> "pd.Series[str]":
    if texts is None or "text" not in texts:
        return pd.Series("", index=keys.index, dtype="str")
    found = keys[on].merge(texts[[*on, "text"]].astype("str"), how="left")
    return found["text"].fillna("").set_axis(keys.index)


def _attributes(names: "pd.Series[str]", about: pd.DataFrame | None, key: str) -> list[str]:
    """For each name, its row's values as JSON."""
    known = (
        {}
        if about is None
        else about.drop(columns="text", errors="ignore").set_index(key).to_dict("index")
    )
    return [
        to_json({field: value for field, value in known.get(name, {}).items() if value})
        for name in names
    ]


def _insert(
    study: Study,
    model: type[Prompt | Rater | Output | Item | Judgment],
    frame: pd.DataFrame,
    advance: Callable[[int], None] = lambda done: None,
) -> None:
    def rows() -> Iterator[Sequence[object]]:
        for start in range(0, len(frame), _BATCH_ROWS):
            batch = frame[start : start + _BATCH_ROWS]
            columns = (
                pa.array(column, from_pandas=True).to_pylist() for _, column in batch.items()
            )
            yield from zip([study.pk] * len(batch), *columns, strict=True)
            advance(start + len(batch))

    if len(frame):
        insert_rows(model, ["study_id", *frame.columns], rows())


def _store_features(study: Study, features: pd.DataFrame) -> None:
    fields = {"id": "pk", "prompt": "prompt__key", "system": "system"}
    outputs = read_frame(study.outputs.all(), **fields).set_index(["prompt", "system"])["id"]
    ids = outputs.reindex(pd.MultiIndex.from_frame(features[["prompt", "system"]])).to_numpy()
    if np.isnan(ids).all():
        prompt, system = outputs.index[0]
        raise InputError(
            "No row of the features has the prompt and the system of a rated output, such as "
            f"{prompt[:60]!r} and {system!r}. Use the same names in both files."
        )
    records = zip(ids, features.drop(columns=["prompt", "system"]).to_dict("records"), strict=True)
    for batch in batches((int(pk), values) for pk, values in records if not np.isnan(pk)):
        found = Output.objects.in_bulk([pk for pk, _ in batch])
        for pk, values in batch:
            output = found[pk]
            output.text = output.text or values.get("text", "")
            output.features |= {
                name: value
                for name, value in values.items()
                if isinstance(value, float) and not math.isnan(value)
            }
        rows = [(output.text, to_json(output.features), output.pk) for output in found.values()]
        # One plain statement a row is far quicker than the CASE that bulk_update builds.
        with connection.cursor() as cursor:
            cursor.executemany(
                "UPDATE surveys_output SET text = %s, features = %s WHERE id = %s", rows
            )
