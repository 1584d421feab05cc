"""The rows that imported answers add to a study: prompts, raters, outputs, items and judgments."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from django.db import connection
from django.db.models import QuerySet

from analysis.ratings import Ratings
from analysis.staging import Staging
from evalsuite.core.bulk import batches, insert_rows, to_json
from evalsuite.core.errors import InputError
from surveys.export import parse_json, read_frame
from surveys.locking import batch_rows
from surveys.models import Exclusion, Item, Judgment, Output, Prompt, Rater, Study
from surveys.models.study import new_key

Progress = Callable[[int, int], None]
#: An output's text, its features as JSON, and its id.
OutputChange = tuple[str, str, int]
_Model = type[Prompt | Rater | Output | Item | Judgment]


@dataclass
class NewRows:
    """Stages the rows that `study` lacks. It need not have been saved."""

    study: Study
    staging: Staging
    progress: Progress
    _pages: int = 0

    def add_pages(self, pages: pd.DataFrame, ratings: Ratings) -> None:
        self._pages = len(pages)
        pages["prompt_id"] = self._prompt_ids(pages, ratings.prompts)
        pages["rater_id"] = self._rater_ids(pages, ratings.raters)
        left, right = self._output_ids(pages, ratings.outputs)
        pages["shown"] = _id_list(left, right)
        # An item lists its outputs in the order of their systems' names.
        swapped = (pages["right"] != "") & (pages["right"] < pages["left"])
        pages["output_ids"] = _id_list(left.where(~swapped, right), right.where(~swapped, left))
        pages["item_id"] = self._item_ids(pages)
        pages["counted"] = ~pages["excluded"]
        pages["sequence"] = pages["sequence"].round().astype("Int64")
        columns = ["item_id", "rater_id", "shown", "answers", "counted", "sequence", "seconds"]
        # In the order of the indexes, so that few of their pages are in use at a time.
        self._insert(Judgment, pages[columns].sort_values("item_id", kind="stable"))
        excluded = self.staging.hidden.judgments.filter(counted=False)
        reason = (Exclusion.Reason.RESEARCHER.value, "Excluded when the ratings were imported.")
        for batch in batches(excluded.values_list("rater_id", "pk"), batch_rows()):
            with self.staging.writing():
                rows = ((*ids, *reason) for ids in batch)
                insert_rows(Exclusion, ["rater_id", "judgment_id", "reason", "note"], rows)

    def add_features(self, features: pd.DataFrame) -> list[OutputChange]:
        """Give the new outputs their features, and return the changes to the study's own."""
        fields = {"id": "pk", "study": "study_id", "prompt": "prompt__key", "system": "system"}
        outputs = read_frame(self._stored(Output), **fields, text="text", features="features")
        keys = ["prompt", "system"]
        listed = pd.MultiIndex.from_frame(features[keys])
        positions = listed.get_indexer(pd.MultiIndex.from_frame(outputs[keys]))
        if (positions < 0).all():
            prompt, system = outputs[keys].iloc[0]
            raise InputError(
                "No row of the features has the prompt and the system of a rated output, such as "
                f"{prompt[:60]!r} and {system!r}. Use the same names in both files."
            )
        outputs, given = outputs[positions >= 0], features.iloc[positions[positions >= 0]]
        numbers = given.select_dtypes("number")
        names = list(numbers.columns)
        changes: dict[bool, list[OutputChange]] = {True: [], False: []}
        for pk, is_new, text, new_text, known, values in zip(
            outputs["id"].tolist(),
            (outputs["study"] == self.staging.hidden.pk).tolist(),
            outputs["text"].tolist(),
            given["text"].tolist() if "text" in given else [""] * len(given),
            parse_json(outputs["features"]),
            numbers.to_numpy(dtype=np.float64).tolist(),
            strict=True,
        ):
            more = {name: v for name, v in zip(names, values, strict=True) if not math.isnan(v)}
            if (text or new_text, known | more) != (text, known):
                changes[is_new].append((text or new_text, to_json(known | more), pk))
        for batch in batches(changes[True], batch_rows()):
            with self.staging.writing():
                change_outputs(batch)
        return changes[False]

    def _prompt_ids(self, pages: pd.DataFrame, texts: pd.DataFrame | None) -> "pd.Series[int]":
        def complete(new: pd.DataFrame) -> pd.DataFrame:
            known = _texts(new.rename(columns={"key": "prompt"}), texts, ["prompt"])
            attributes = _attributes(new["key"], texts, "prompt")
            return new.assign(text=known.where(known != "", new["key"]), attributes=attributes)

        return self._ids(Prompt, pages[["prompt"]].set_axis(["key"], axis=1), complete)

    def _rater_ids(self, pages: pd.DataFrame, about: pd.DataFrame | None) -> "pd.Series[int]":
        def complete(new: pd.DataFrame) -> pd.DataFrame:
            keys = [new_key() for _ in range(len(new))]
            background = _attributes(new["name"], about, "rater")
            return new.assign(
                key=keys, background=background, source="imported", stage=Rater.Stage.FINISHED.value
            )

        return self._ids(Rater, pages[["rater"]].set_axis(["name"], axis=1), complete)

    def _output_ids(
        self, pages: pd.DataFrame, texts: pd.DataFrame | None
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

        ids = self._ids(Output, wanted[["prompt_id", "system"]], complete)
        right = ids[len(pages) :].set_axis(paired.index).reindex(pages.index, fill_value=0)
        return ids[: len(pages)], right

    def _item_ids(self, pages: pd.DataFrame) -> "pd.Series[int]":
        """A rater judges an item once, so a repeat goes to a further copy of the item."""
        stored = self._stored_items()
        turn = pages.groupby(["output_ids", "rater_id"], sort=False).cumcount()
        if len(stored):
            judged = read_frame(self._stored(Judgment), id="item_id", rater_id="rater_id")
            used = (
                judged.merge(stored)
                .groupby(["output_ids", "rater_id"], as_index=False)["copy"]
                .max()
            )
            last = pages[["output_ids", "rater_id"]].merge(used, how="left")["copy"]
            turn += last.fillna(-1).astype(int) + 1
        wanted = pages[["prompt_id", "output_ids"]].assign(copy=turn)
        new = _absent(wanted, stored, ["output_ids", "copy"]).sort_values(["prompt_id", "copy"])
        self._insert(Item, new[["prompt_id", "output_ids"]])
        return wanted.merge(self._stored_items(), how="left")["id"]

    def _stored_items(self) -> pd.DataFrame:
        items = read_frame(self._stored(Item), id="pk", output_ids="output_ids").sort_values("id")
        # PostgreSQL writes JSON its own way.
        items["output_ids"] = items["output_ids"].astype("str").str.replace(" ", "")
        return items.assign(copy=items.groupby("output_ids", sort=False).cumcount())

    def _ids(
        self, model: _Model, keys: pd.DataFrame, complete: Callable[[pd.DataFrame], pd.DataFrame]
    ) -> "pd.Series[int]":
        """The id for each row of `keys`, after inserting those that the study lacks."""
        names = list(keys.columns)

        def stored() -> pd.DataFrame:
            fields = {name: name for name in names}
            return read_frame(self._stored(model), id="pk", **fields).astype(keys.dtypes)

        self._insert(model, complete(_absent(keys, stored(), names).sort_values(names)))
        return keys.merge(stored(), how="left")["id"]

    def _stored(self, model: _Model) -> QuerySet[Any]:
        return model.objects.filter(study_id__in=[self.study.pk or 0, self.staging.hidden.pk])

    def _insert(self, model: _Model, frame: pd.DataFrame) -> None:
        for start in range(0, len(frame), batch_rows()):
            batch = frame[start : start + batch_rows()]
            cells = [pa.array(column, from_pandas=True).to_pylist() for _, column in batch.items()]
            with self.staging.writing():
                rows = zip(repeat(self.staging.hidden.pk), *cells)
                insert_rows(model, ["study_id", *frame.columns], rows)
            # Most of the time goes to the judgments, which come last.
            self.progress(start + len(batch) if model is Judgment else 0, self._pages)


def change_outputs(changes: Sequence[OutputChange]) -> None:
    # One plain statement a row is far quicker than the CASE that bulk_update builds.
    with connection.cursor() as cursor:
        cursor.executemany(
            "UPDATE surveys_output SET text = %s, features = %s WHERE id = %s", changes
        )


def _id_list(first: "pd.Series[int]", second: "pd.Series[int]") -> "pd.Series[str]":
    texts = (ids.astype("int64[pyarrow]").astype("str") for ids in (first, second))
    return "[" + next(texts) + ("," + next(texts)).where(second != 0, "") + "]"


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
