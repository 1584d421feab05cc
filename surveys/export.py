"""A study's judgments as a table with one row per answer."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from django.contrib.auth.models import User
from django.db import connection
from django.db.models import QuerySet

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
        study.judgments.order_by("pk"),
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
        submitted="created_at",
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
    systems = dict(study.outputs.values_list("pk", "system"))
    scores, choices = [], []
    parsed = zip(parse_json(pages["shown"]), parse_json(pages["answers"]), strict=True)
    # PostgreSQL sorts the keys of a JSON object, so the order of criteria comes from the spec.
    criteria = [criterion.name for criterion in study.spec.criteria]
    for page, (shown, answers) in enumerate(parsed):
        for criterion in criteria:
            answer = answers.get(criterion)
            if isinstance(answer, dict):
                pair = systems[shown[0]], systems[shown[1]]
                choices.append(
                    (page, criterion, *pair, answer["preference"], answer.get("confidence"))
                )
            elif answer:
                for position, score in enumerate(answer):
                    if score is not None:
                        scores.append(
                            (page, criterion, systems[shown[position]], score, position + 1)
                        )
    return (
        pd.DataFrame(scores, columns=["page", "criterion", "system", "score", "position"]),
        pd.DataFrame(
            choices, columns=["page", "criterion", "left", "right", "preference", "confidence"]
        ),
    )


def declared_scales(study: Study) -> dict[str, tuple[float, float]]:
    """The lowest and highest score of each criterion. An import's spec has only the range seen."""
    if "imports" in study.provenance:
        return {name: (low, high) for name, (low, high) in study.provenance["scales"].items()}
    return {c.name: c.bounds for c in study.spec.criteria if study.spec.kind == "likert"}


def export_frame(study: Study, *, actor: User | None = None) -> pd.DataFrame:
    signals.results_seen.send(Study, study=study, what="export", actor=actor)
    pages = pages_frame(study)
    pages["submitted"] = pd.to_datetime(pages["submitted"], utc=True).dt.strftime(
        "%Y-%m-%dT%H:%M:%SZ"
    )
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
