"""A study's judgments as a table with one row per answer."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from django.contrib.auth.models import User
from django.db import connection
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from evalsuite.core.tables import write_table
from surveys import signals
from surveys.answers import PREFERENCES
from surveys.models import Exclusion, Study

SIDES = {preference: side for side, preference in PREFERENCES.items()}
_SHARED = ["item", "prompt", "rater", "criterion", "excluded"]
_DETAILS = [
    "exclusion",
    "sequence",
    "seconds",
    "check",
    "comment",
    "submitted",
    "simulated",
    "stopping_rule",
]


def read_frame(rows: QuerySet[Any, Any], **columns: str) -> pd.DataFrame:
    """Read fields into named columns, as the database gives them: JSON stays text."""
    statement, params = rows.values_list(*columns.values()).query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return pd.DataFrame(cursor.fetchall(), columns=list(columns))


def parse_json(cells: "pd.Series[str]") -> list[Any]:
    """Parse a column of JSON texts in one call."""
    return list(json.loads(f"[{','.join(cells.tolist())}]"))


def pages_frame(study: Study) -> pd.DataFrame:
    """One row per judgment, with the reason for each that is left out."""
    pages = read_frame(
        # As text in UTC, since making a datetime of each takes as long as all the rest.
        study.judgments.order_by("pk").annotate(submitted=Cast("created_at", TextField())),
        judgment="pk",
        item="item_id",
        prompt_id="item__prompt_id",
        rater_id="rater_id",
        shown="shown",
        answers="answers",
        counted="counted",
        sequence="sequence",
        seconds="seconds",
        check_answer="check_answer",
        check_key="attention_check__answer",
        check_state="attention_check__state",
        comment="comment",
        submitted="submitted",
    )
    # Read after the judgments, so that on a live study they cover every row above.
    raters = read_frame(
        study.raters.all(), id="pk", name="name", barred="barred", confirmed="confirmed"
    ).set_index("id")
    on_page = Exclusion.objects.in_force().filter(judgment__study=study).order_by("-pk")
    page_reason = pages["judgment"].map(dict(on_page.values_list("judgment_id", "reason")))
    of_rater = raters.reindex(pages["rater_id"]).set_axis(pages.index)
    counted, confirmed = pages["counted"].astype(bool), of_rater["confirmed"].astype(bool)

    pages["rater"] = of_rater["name"]
    pages["prompt"] = pages["prompt_id"].map(dict(study.prompts.values_list("pk", "key")))
    pages["excluded"] = ~(counted & confirmed)
    pages["exclusion"] = np.select(
        [counted & confirmed, counted, page_reason.notna(), of_rater["barred"] != ""],
        ["", "unconfirmed", page_reason, of_rater["barred"]],
        default="spare",
    )
    pages["check"] = np.select(
        [
            pages["check_answer"].isna() | (pages["check_state"] == "retired"),
            pages["check_answer"] == pages["check_key"],
        ],
        ["", "passed"],
        default="failed",
    )
    return pages


def split_answers(study: Study, pages: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores and the choices on these pages. Their `page` column is a row number in `pages`."""
    scores = [pd.DataFrame(columns=["page", "criterion", "system", "score", "position"])]
    choices = [
        pd.DataFrame(columns=["page", "criterion", "left", "right", "preference", "confidence"])
    ]
    if pages.empty:
        return scores[0], choices[0]
    systems = read_frame(study.outputs.all(), id="pk", system="system").set_index("id")["system"]
    ids = pc.replace_substring_regex(pa.array(pages["shown"].tolist()), r"[\[\] ]", "")
    shown = pc.split_pattern(ids, ",").cast(pa.list_(pa.int64()))
    codes, texts = pd.factorize(pages["answers"])
    answers = parse_json(pd.Series(texts))
    first_shown = shown.offsets.to_numpy()
    system_shown = systems.reindex(shown.values.to_numpy()).array
    # PostgreSQL sorts the keys of a JSON object, so the order of criteria comes from the spec.
    for name in (criterion.name for criterion in study.spec.criteria):
        given = pa.array([page.get(name) for page in answers]).take(codes)
        if pa.types.is_struct(given.type):
            page = np.flatnonzero(given.is_valid())
            fields = {field.name: given.field(field.name).take(page) for field in given.type}
            choice = {
                "left": system_shown[first_shown[page]],
                "right": system_shown[first_shown[page] + 1],
                "preference": fields["preference"].to_numpy(),
                "confidence": fields.get("confidence", pa.nulls(len(page)))
                .cast(pa.float64())
                .to_numpy(zero_copy_only=False),
            }
            choices.append(pd.DataFrame({"page": page, "criterion": name, **choice}))
        elif pa.types.is_list(given.type) and len(entry := np.flatnonzero(given.values.is_valid())):
            page = given.value_parent_indices().to_numpy()[entry]
            place = entry - given.offsets.to_numpy()[page]
            score = {
                "system": system_shown[first_shown[page] + place],
                "score": given.values.take(entry).to_numpy(),
                "position": place + 1,
            }
            scores.append(pd.DataFrame({"page": page, "criterion": name, **score}))
    return _by_page(scores[1:] or scores), _by_page(choices[1:] or choices)


def _by_page(parts: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts).sort_values("page", kind="stable", ignore_index=True)


def declared_scales(study: Study) -> dict[str, tuple[float, float]]:
    """The lowest and highest score of each criterion. An import's spec has only the range seen."""
    if "imports" in study.provenance:
        return {name: (low, high) for name, (low, high) in study.provenance["scales"].items()}
    return {c.name: c.bounds for c in study.spec.criteria if study.spec.kind == "likert"}


def export_frame(study: Study, *, actor: User | None = None) -> pd.DataFrame:
    signals.results_seen.send(Study, study=study, what="export", actor=actor)
    pages = pages_frame(study)
    pages["submitted"] = pages["submitted"].astype("str").str[:19].str.replace(" ", "T") + "Z"
    pages["stopping_rule"] = bool(study.spec.stopping or study.spec.find_best)
    pages["simulated"] = study.simulated
    pages["sequence"] = pages["sequence"].astype("Int64")
    pages["prompt_text"] = pages["prompt_id"].map(dict(study.prompts.values_list("pk", "text")))
    scores, choices = split_answers(study, pages)
    for end, column in enumerate(("scale_low", "scale_high")):
        ends = {name: scale[end] for name, scale in declared_scales(study).items()}
        scores[column] = scores["criterion"].map(ends)
    if "imports" in study.provenance:
        # An import makes these up in order to store its pages, and they must not pass for data.
        scores["position"] = None
        pages["rater"] = pages["rater"] if study.provenance["has_raters"] else ""
    choices["side"] = choices["preference"].map(SIDES)
    choices["winner"] = np.select(
        [choices["preference"] == 1, choices["preference"] == -1],
        [choices["left"], choices["right"]],
        default="tie",
    )
    choices["confidence"] = pd.to_numeric(choices["confidence"]).convert_dtypes()

    parts, answer_columns = [], []
    if len(scores) or study.spec.kind == "likert":
        parts.append(scores)
        answer_columns += ["system", "score", "position", "scale_low", "scale_high"]
    if len(choices) or study.spec.kind == "pairwise":
        parts.append(choices)
        answer_columns += ["left", "right", "winner", "confidence", "side"]
    rows = pd.concat(parts, ignore_index=True).astype({"page": int}).join(pages, on="page")
    return rows[[*_SHARED, *answer_columns, *_DETAILS, "prompt_text"]]


def export_study(study: Study, path: Path) -> int:
    """Write every answer, excluded ones too, in the format of the path's suffix."""
    rows = export_frame(study)
    write_table(rows, path)
    return len(rows)
