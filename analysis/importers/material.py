"""What files of ratings say about the outputs, prompts and raters themselves."""

import numpy as np
import pandas as pd

from analysis.importers.answers import ATTRIBUTE, Answers
from analysis.importers.layout import Layout
from analysis.importers.usual_names import is_circumstance, is_size
from evalsuite.core.errors import InputError, listing

_OUTPUT = ["prompt", "system"]


def outputs_of(answers: Answers) -> pd.DataFrame | None:
    """Each output's text, and the numbers that are the same on all its rows."""
    features = _spare_numbers(answers)
    if "system" not in answers.frame or not (features or "text" in answers.frame):
        return None
    known = answers.frame.filter([*_OUTPUT, "text"]).assign(**features)
    outputs, varying = _one_row_each(known, _OUTPUT)
    if "text" in varying:
        answers.tally.remark(
            "Some systems have several texts for one prompt. Their scores are pooled, and the "
            "texts are not used."
        )
    if kept := [name for name in features if outputs is not None and name in outputs]:
        answers.tally.remark(f"Took as features of the outputs: {listing(kept)}.")
    return outputs


def prompts_and_raters(
    answers: Answers, frame: pd.DataFrame
) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """Each prompt's text, and the attributes that have one value for a prompt or for a rater."""
    names = {
        column: column.removeprefix(ATTRIBUTE)
        for column in frame.columns
        if column.startswith(ATTRIBUTE)
    }
    names = {
        column: name for column, name in names.items() if name not in ("prompt", "rater", "text")
    }
    found: dict[str, pd.DataFrame | None] = {"prompt": None, "rater": None}
    for key in filter(frame.__contains__, list(found)):
        # A value that few share is a name or a remark, and no group.
        wanted = {
            column: name
            for column, name in names.items()
            if frame[column].nunique() * 2 <= frame[key].nunique()
        }
        if key == "prompt" and "prompt_text" in frame:
            wanted["prompt_text"] = "text"
        if (
            wanted
            and (rows := _one_row_each(frame[[key, *wanted]].rename(columns=wanted), [key])[0])
            is not None
        ):
            found[key] = rows
            names = {column: name for column, name in names.items() if name not in rows}
            if attributes := [name for name in rows.columns[1:] if name != "text"]:
                answers.tally.remark(f"Took as attributes of the {key}s: {listing(attributes)}.")
    return found["prompt"], found["rater"]


def _one_row_each(frame: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame | None, list[str]]:
    """The columns that have one value for each key, and the names of those that have more."""
    groups = frame.groupby(keys, observed=True, sort=False)
    most = groups.nunique().max()
    single, varying = list(most.index[most == 1]), list(most.index[most > 1])
    if not single:
        return None, varying
    rows = groups[single].first().reset_index()
    names = rows.select_dtypes("category").columns
    return rows.assign(**{name: rows[name].astype("str").fillna("") for name in names}), varying


def _spare_numbers(answers: Answers) -> dict[str, np.ndarray]:
    """Each spare numeric column, with a value for every answer."""
    total = answers.offsets[-1] + len(answers.layouts[-1].file.table)
    by_row: dict[str, np.ndarray] = {}
    for layout, offset in zip(answers.layouts, answers.offsets, strict=True):
        table = layout.file.table
        for column in filter(_may_be_feature, layout.spare if _one_output_a_row(layout) else []):
            try:
                values = table.numbers(column)
            except InputError as error:
                # Nobody asked for this column, so a fault in it must not stop the ratings.
                answers.tally.remark(f"A column is not used as a feature. {error}")
            else:
                by_row.setdefault(column, np.full(total, np.nan))[offset : offset + len(table)] = (
                    values
                )
    return {column: values[answers.frame["row"]] for column, values in by_row.items()}


def _may_be_feature(column: str) -> bool:
    return column not in (*_OUTPUT, "text") and (is_size(column) or not is_circumstance(column))


def _one_output_a_row(layout: Layout) -> bool:
    outputs = {(one.origins["prompt"], one.origins.get("system")) for one in layout.questions}
    return len(outputs) == 1 and layout.questions[0].kind == "score"
