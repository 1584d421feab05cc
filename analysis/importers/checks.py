"""Stopping where files or rows may hold different criteria under one name."""

import math
import re
from pathlib import PurePath

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.importers.answer_columns import platform_answers
from analysis.importers.answers import Answers
from analysis.importers.one_prompt import ONE_PROMPT
from analysis.importers.screening import unit_roles
from analysis.importers.sources import RatingsFile
from analysis.importers.tally import counted
from analysis.importers.usual_names import is_circumstance
from evalsuite.core.errors import InputError, listing
from evalsuite.core.read_options import ReadOptions
from evalsuite.core.tables import is_id_like

_MAX_CRITERIA = 30
#: The share of a file's outputs that other files rate too, above which that is no accident.
_SHARED_OUTPUTS = 0.1


def check_criteria(answers: Answers, options: ReadOptions) -> None:
    frame = answers.frame
    if frame["paired"].any() and not frame["paired"].all():
        kinds = frame.groupby("criterion", observed=True)["paired"].nunique()
        for name in kinds.index[kinds > 1]:
            raise InputError(
                f"{answers.place(frame['criterion'] == name)}: the criterion {name!r} has both "
                "scores and choices. Give them different names, or read the files apart."
            )
    repeats = _repeats(frame)
    if not options.pool:
        _refuse_unnamed_criteria_in_files(answers, options)
        if repeats * 3 >= len(frame):
            _refuse_unnamed_criteria_in_rows(answers, repeats)
    if repeats and any(question.origins["prompt"] == ONE_PROMPT for question in answers.questions):
        raise InputError(
            f"{answers.layouts[0].file.table.name}: no column is recognised as the prompt, and "
            "raters score a system more than once. Name the column with --prompt, or give "
            "--prompt '{file}' if each file is about one prompt."
        )
    if repeats:
        answers.tally.remark(
            f"Kept {counted(repeats, 'answer')} where a rater had already judged the same thing. "
            "--first-per drops repeats."
        )


def _repeats(frame: pd.DataFrame, *more: str) -> int:
    if "rater" not in frame:
        return 0
    # One number for each combination, since sorting those is far quicker than hashing rows.
    roles = [frame[role].cat for role in (*unit_roles(frame), "rater", *more)]
    sizes = [len(role.categories) + 1 for role in roles]
    narrow = math.prod(sizes) < 2**31
    keys: NDArray[np.signedinteger] = np.zeros(len(frame), np.int32 if narrow else np.int64)
    for role, size in zip(roles, sizes, strict=True):
        if int(keys.max(initial=0)) * size > 2**62:
            keys = pd.factorize(keys)[0]
        keys *= size
        keys += role.codes.to_numpy()
        keys += 1
    if not (counts := ~frame["excluded"] & frame["rater"].notna()).all():
        keys = keys[counts]
    keys.sort()
    return int(np.count_nonzero(keys[1:] == keys[:-1]))


def _refuse_unnamed_criteria_in_files(answers: Answers, options: ReadOptions) -> None:
    """Files that rate the same outputs in a column called `score` may each hold a criterion."""
    if len(answers.layouts) == 1:
        return
    vague = np.array([question.vague for question in answers.questions])
    frame = answers.frame[vague[answers.frame["question"]]]
    units = unit_roles(frame)
    rated = frame.drop_duplicates([*units, "file"])
    shared = rated.duplicated(units, keep=False).groupby(rated["file"]).mean()
    files = [answers.layouts[number].file for number in shared.index[shared > 0]]
    if shared.max() > _SHARED_OUTPUTS and not _look_like_batches(files, frame, options):
        raise InputError(
            f"{listing(PurePath(file.table.name).name for file in files)} rate the same outputs, "
            "and nothing in them says on what: they may be different criteria. Give "
            "--criterion-from file (or folder) if they are, or --pool if they are one."
        )
    if len(shared) > 1:
        answers.tally.remark("The files are pooled as one criterion. --criterion-from parts them.")


def _look_like_batches(files: list[RatingsFile], frame: pd.DataFrame, options: ReadOptions) -> bool:
    """Whether the files are numbered parts of one task, or one rater's work each."""
    titles = {
        tuple(file.table.distinct("Title")[1]) for file in files if "Title" in file.table.columns
    }
    if len(titles) > 1:
        return False
    places = [place for place in ("folder", "file") if place != options.system_from]
    names = {re.sub(r"\d+", "", str([file.names.get(place) for place in places])) for file in files}
    # A task that is posted again may well reach a worker who has done it before.
    if len(names) == 1 and all(platform_answers(file.table) for file in files):
        return True
    if "rater" not in frame or frame["rater"].isna().any():
        return False
    keys = [*unit_roles(frame), "rater"]
    if frame.drop_duplicates([*keys, "file"]).duplicated(keys).any():
        return False
    return len(names) == 1 or bool(frame.groupby("file")["rater"].nunique().max() == 1)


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
        left = _repeats(frame.assign(rival=pd.Categorical(codes[frame["row"]])), "rival")
        if left * 10 < _repeats(frame):
            raise InputError(
                f"{table.name}: in {counted(repeats, 'answer')} a rater judges the same thing "
                f"again, with another {column!r} ({listing(texts, limit=4)}). Give --criterion "
                f"{column!r} if these are criteria, add the column to --prompt or --system if it "
                "tells those apart, or give --pool."
            )
