"""From files to `Ratings`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd

from analysis.importers import checks, direction, material, winners
from analysis.importers.answers import EXPORT_NUMBERS, Answers, gather
from analysis.importers.layout import find_layouts
from analysis.importers.meanings import Meanings
from analysis.importers.scales import declared_scales
from analysis.importers.screening import screen, take_models
from analysis.importers.sources import open_files
from analysis.importers.spellings import settle_spellings
from analysis.importers.strays import refuse_strays
from analysis.importers.tally import Tally, counted, without_folders
from analysis.ratings import Ratings, Source
from evalsuite.core.errors import InputError, listing
from evalsuite.core.read_options import ReadOptions
from evalsuite.core.tables import TableSource, read_table

_RULE_LOST = (
    "These ratings were collected under a stopping rule that this file does not carry, so the "
    "p-values and intervals here are too small. Analyse the study's bundle instead."
)


def read_ratings(
    sources: Sequence[TableSource] | TableSource, options: ReadOptions | None = None
) -> Ratings:
    """Read files, folders of files or data frames, in any layout that the manual describes.

    `Ratings.source.notes` says which columns were taken, and how many rows were read, used and
    left out. Whatever could mean two things raises `InputError`.
    """
    options = options or ReadOptions()
    if isinstance(sources, str) or not isinstance(sources, Sequence):
        sources = [sources]
    tally, meanings = Tally(), Meanings(options)
    files = open_files(sources, options, tally)
    items = read_table(options.items) if options.items else None
    answers = gather(find_layouts(files, meanings, items, tally), meanings, tally)
    names = [file.table.name for file in files] or [
        str(source) for source in sources if isinstance(source, str | PurePath)
    ]
    _require_answers(answers, names)
    settle_spellings(answers, options)
    winners.decide(answers, meanings)
    screen(answers, options)
    models = take_models(answers, options)
    _require_answers(answers, names)
    checks.check_criteria(answers, options)
    scales = declared_scales(answers, options)
    refuse_strays(answers, declared=scales)
    ranges = direction.ranges_to_reverse(answers, options, scales)
    answers.frame = direction.reverse(answers.frame, ranges)
    frame = _with_known_raters(answers)
    outputs = material.outputs_of(answers)
    prompts, raters = material.prompts_and_raters(answers, frame)
    origin = names[0] if len(names) == 1 else counted(len(names), "file")
    notes = tally.notes(origin=origin, answers_used=int((~frame["excluded"]).sum()))
    paths = [*names, *(str(path) for path in (options.items, options.prolific) if path)]
    return replace(
        _as_ratings(frame),
        models=_as_ratings(direction.reverse(models, ranges)) if len(models) else None,
        outputs=outputs,
        prompts=prompts,
        raters=raters,
        source=Source(
            title=_title([file.names for file in files]),
            notes=without_folders(notes, paths),
            simulated=_is_simulated(answers),
            scales=direction.renamed_scales(scales, ranges),
            design={"conduct": {"exploratory": [_RULE_LOST]}}
            if frame["stopping_rule"].any()
            else {},
        ),
    )


def _require_answers(answers: Answers, names: list[str]) -> None:
    if answers.frame.empty or answers.frame["excluded"].all():
        reasons = " ".join(answers.tally.reasons())
        raise InputError(
            f"{', '.join(names[:3]) or 'The data frame'}: no answers are left to use. {reasons}"
        )


def _title(names: list[dict[str, str]]) -> str:
    for place in ("file", "folder"):
        if len(found := {one.get(place) for one in names}) == 1:
            return found.pop() or "Ratings"
    return "Ratings"


def _is_simulated(answers: Answers) -> bool:
    simulated = answers.frame["simulated"]
    if simulated.any() and not simulated.all():
        raise InputError(
            f"{answers.place(simulated)}: this answer is simulated, but others are real, and the "
            "two never mix. Read them apart, or give --only simulated=false."
        )
    return bool(simulated.any())


def _with_known_raters(answers: Answers) -> pd.DataFrame:
    frame = answers.frame
    if "rater" in frame and (unknown := frame["rater"].isna()).any():
        files = [
            answers.layouts[number].file.table.name for number in frame["file"][unknown].unique()
        ]
        answers.tally.remark(
            f"No rater ids are used, because there are none in {listing(files, limit=3)}."
        )
        return frame.drop(columns="rater")
    if "rater" not in frame:
        answers.tally.remark(
            "No column of raters was recognised. If there is one, name it with --rater."
        )
    return frame


def _as_ratings(frame: pd.DataFrame) -> Ratings:
    paired = frame["paired"]
    return Ratings(scores=_scores(_rows(frame, ~paired)), choices=_choices(_rows(frame, paired)))


def _rows(frame: pd.DataFrame, wanted: "pd.Series[bool]") -> pd.DataFrame:
    return frame if wanted.all() else frame[wanted]


def _scores(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.empty:
        return Ratings().scores
    return _tidy(frame, {"system": _sorted(frame["system"]), "score": frame["value"].to_numpy()})


def _choices(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.empty:
        return Ratings().choices
    sides = _sorted(pd.concat([frame["left"], frame["right"]]))
    preference = frame["value"].to_numpy().astype(np.int64)
    return _tidy(
        frame, {"left": sides[: len(frame)], "right": sides[len(frame) :], "preference": preference}
    )


def _tidy(frame: pd.DataFrame, own: dict[str, object]) -> pd.DataFrame:
    columns = {"criterion": _sorted(frame["criterion"]), "prompt": _sorted(frame["prompt"]), **own}
    for role in ("rater", "item"):
        if role in frame and frame[role].notna().all():
            columns[role] = _sorted(frame[role])
    for name in ("confidence", *EXPORT_NUMBERS):
        if name in frame and frame[name].notna().any():
            columns[name] = frame[name].to_numpy()
    if frame["excluded"].any():
        columns["excluded"] = frame["excluded"].to_numpy()
    return pd.DataFrame(columns, copy=False)


def _sorted(names: "pd.Series[str]") -> "pd.Categorical[str]":
    """Only the names in use, in order, so that the order of the rows leaves no trace."""
    codes, known = names.cat.codes.to_numpy(), names.cat.categories
    if len(known) == 1:
        return pd.Categorical(names)
    positions = codes.astype(np.intp)
    used = np.flatnonzero(np.bincount(positions, minlength=len(known)))
    used = used[known[used].argsort()]
    recode = np.empty(len(known), dtype=codes.dtype)
    recode[used] = np.arange(len(used))
    return pd.Categorical.from_codes(recode.take(positions), known[used], validate=False)
