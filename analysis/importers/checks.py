"""Stopping where the files could mean two things, or break a scale that the user declared."""

import re
from pathlib import PurePath

import numpy as np
import pandas as pd

from analysis.importers.answers import Answers
from analysis.importers.screening import having, known_names, unit_roles
from analysis.importers.tally import counted
from analysis.importers.usual_names import is_circumstance
from evalsuite.core.errors import InputError, listing
from evalsuite.core.read_options import ReadOptions
from evalsuite.core.tables import is_id_like

_SCALE = re.compile(r"(?:(.+)=)?\s*(-?\d+(?:\.\d+)?)\s*(?:,|-|\.\.|:)\s*(-?\d+(?:\.\d+)?)\s*")
_MAX_CRITERIA = 30


def check_criteria(answers: Answers, options: ReadOptions) -> None:
    frame = answers.frame
    if frame["paired"].nunique() > 1:
        kinds = frame.groupby("criterion", observed=True)["paired"].nunique()
        for name in kinds.index[kinds > 1]:
            raise InputError(
                f"{answers.place(frame['criterion'] == name)}: the criterion {name!r} has both "
                "scores and choices. Give them different names, or read the files apart."
            )
    repeats = _repeats(frame)
    if not options.pool:
        _refuse_unnamed_criteria_in_files(answers)
        if repeats * 3 >= len(frame):
            _refuse_unnamed_criteria_in_rows(answers, repeats)
    if repeats:
        answers.tally.remark(
            f"Kept {counted(repeats, 'answer')} where a rater had already judged the same thing. "
            "--first-per drops repeats."
        )


def _repeats(frame: pd.DataFrame, *more: str) -> int:
    if "rater" not in frame:
        return 0
    used = frame[~frame["excluded"] & frame["rater"].notna()]
    return int(used.duplicated([*unit_roles(frame), "rater", *more]).sum())


def _refuse_unnamed_criteria_in_files(answers: Answers) -> None:
    """Files that rate the same outputs in a column called `score` may each hold a criterion."""
    if len(answers.layouts) == 1:
        return
    vague = np.array([question.vague for question in answers.questions])
    frame = answers.frame[vague[answers.frame["question"]]]
    units = unit_roles(frame)
    rated = frame.drop_duplicates([*units, "file"])
    shared = rated.duplicated(units, keep=False).groupby(rated["file"]).mean()
    files = [int(number) for number in shared.index[shared > 0.5]]
    if not files:
        return
    tables = [answers.layouts[number].file.table for number in shared.index[shared > 0]]
    if "rater" in frame and frame["rater"].notna().all():
        by_rater = frame.drop_duplicates([*units, "rater", "file"])
        rated_again = by_rater.duplicated([*units, "rater"]).any()
        one_rater_each = frame.groupby("file")["rater"].nunique().max() == 1
        numbered = len({re.sub(r"\d+", "", str(PurePath(table.name))) for table in tables}) == 1
    else:
        rated_again = one_rater_each = numbered = False
    # MTurk's batches carry the title of their task.
    titles = {
        tuple(table.distinct("Title")[1]) if "Title" in table.columns else () for table in tables
    }
    one_task = len(titles) == 1 and titles != {()}
    if one_task or (len(titles) == 1 and not rated_again and (one_rater_each or numbered)):
        answers.tally.remark(
            "The files are pooled as one criterion. --criterion-from file parts them."
        )
        return
    raise InputError(
        f"{listing(PurePath(table.name).name for table in tables)} rate the same outputs, and "
        "nothing in them says on what: they may be different criteria. Give --criterion-from "
        "file (or folder) if they are, or --pool if they are one."
    )


def _refuse_unnamed_criteria_in_rows(answers: Answers, repeats: int) -> None:
    """Raters seldom judge everything twice. A column that explains it may be the criterion."""
    layout = answers.layouts[0]
    table = layout.file.table
    frame = answers.frame[answers.frame["file"] == 0]
    used = set[str]().union(*(question.columns for question in layout.questions))
    for column in table.columns:
        if column in used or is_id_like(column) or is_circumstance(column) or layout.sparse:
            continue
        codes, texts = table.distinct(column)
        if not 1 < len(texts) <= min(_MAX_CRITERIA, len(table) // 4):
            continue
        if _repeats(frame.assign(rival=codes[frame["row"]]), "rival") * 10 < _repeats(frame):
            raise InputError(
                f"{table.name}: in {counted(repeats, 'answer')} a rater judges the same thing "
                f"again, with another {column!r} ({listing(texts, limit=4)}). Give --criterion "
                f"{column!r} if these are criteria, add the column to --prompt or --system if it "
                "tells those apart, or give --pool."
            )


def declared_scales(answers: Answers, options: ReadOptions) -> dict[str, tuple[float, float]]:
    """Each criterion's scale, once every person's score is known to lie on it."""
    frame = answers.frame
    scored = list(frame["criterion"][~frame["paired"]].unique()) if options.scale else []
    rules = options.scale
    if len(rules) == 2 and not any(map(_SCALE.fullmatch, rules)):
        rules = (",".join(rules),)
    scales: dict[str, tuple[float, float]] = {}
    for rule in sorted(rules, key=lambda rule: "=" in rule):
        found = _SCALE.fullmatch(rule)
        if not found or float(found[2]) >= float(found[3]):
            raise InputError(
                f"--scale {rule!r} needs the lowest and the highest score, as in --scale 1,5 or "
                "--scale fluency=1,7."
            )
        names = known_names(answers, ["criterion"], [found[1]], "--scale") if found[1] else scored
        scales |= dict.fromkeys(names, (float(found[2]), float(found[3])))
    by_model = having(
        frame, ["rater"], known_names(answers, ["rater"], options.model_rater, "--model-rater")
    )
    strays = 0
    for name, (low, high) in scales.items():
        outside = ((frame["criterion"] == name) & ~frame["value"].between(low, high)).to_numpy()
        strays += int(outside.sum())
        if (wrong := outside & ~by_model).any():
            raise InputError(
                f"{answers.place(wrong)}: the score {frame['value'][wrong].iloc[0]:g} is outside "
                f"the scale of {low:g} to {high:g}. Correct it or --scale, skip a code for no "
                "answer as in --label=-99=, or name a rater that is a model with --model-rater."
            )
    if strays:
        answers.tally.remark(f"Kept {counted(strays, 'score')} outside the scale, all by models.")
    return scales
