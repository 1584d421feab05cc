"""Leaving answers out: repeats, control items, and the raters who fell for one."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.importers.answers import Answers
from analysis.importers.meanings import LEFT, RIGHT
from analysis.importers.tally import counted
from evalsuite.core.errors import InputError, listing, suggestion
from evalsuite.core.read_options import ReadOptions
from evalsuite.core.tables.spellings import loose

SYSTEM_ROLES = ("system", "left", "right")


def screen(answers: Answers, options: ReadOptions) -> None:
    if (flagged := answers.frame["excluded"].to_numpy()).any():
        answers.frame = answers.frame.assign(excluded=False)
        answers.exclude(flagged, "marked as excluded in the file")
    _drop_downloaded_twice(answers)
    if options.first_per:
        frame = answers.frame
        first = frame["row"].groupby(frame["first_per"], observed=True).transform("min")
        reason = f"repeats (--first-per {','.join(options.first_per)})"
        answers.drop(frame["first_per"].notna() & (frame["row"] != first), reason)
    planted = known_names(answers, SYSTEM_ROLES, options.fail_if_chosen, "--fail-if-chosen")
    dropped = known_names(answers, SYSTEM_ROLES, options.drop_system, "--drop-system")
    if planted:
        _exclude_failed_raters(answers, planted)
    for names, option in ((dropped, "--drop-system"), (planted, "--fail-if-chosen")):
        if names and (option == "--drop-system" or not set(names) <= set(dropped)):
            shown = having(answers.frame, SYSTEM_ROLES, names)
            answers.drop(shown, f"about {listing(names)} ({option})")
    if "left" in answers.frame and (same := answers.frame["left"] == answers.frame["right"]).any():
        answers.drop(same, "a system compared with itself")


def take_models(answers: Answers, options: ReadOptions) -> pd.DataFrame:
    """Remove the answers of raters that are models, which never count as people's."""
    names = known_names(answers, ["rater"], options.model_rater, "--model-rater")
    by_model = having(answers.frame, ["rater"], names)
    models = answers.frame[by_model]
    if names:
        answers.drop(by_model, f"by {listing(names)}, kept apart as model judges (--model-rater)")
    return models


def having(frame: pd.DataFrame, roles: Iterable[str], names: list[str]) -> NDArray[np.bool_]:
    found = np.zeros(len(frame), dtype=bool)
    for role in roles:
        if names and role in frame:
            found |= frame[role].isin(names).to_numpy()
    return found


def known_names(
    answers: Answers, roles: Iterable[str], given: Iterable[str], option: str
) -> list[str]:
    """The names that an option means. A mistyped one would otherwise do nothing, unseen."""
    role = next((role for role in roles if role in answers.frame), None)
    known = list(answers.frame[role].cat.categories) if role and given else []
    found = []
    for text in given:
        for name in [text] if loose(text) in map(loose, known) else text.split(","):
            meant = [name] if name in known else [one for one in known if loose(one) == loose(name)]
            if not meant:
                raise InputError(
                    f"{option}: the ratings have no {name!r}. {suggestion(name, known)}"
                )
            found += meant
    return found


def unit_roles(frame: pd.DataFrame) -> list[str]:
    """The columns that together say what an answer is about."""
    return [role for role in ("criterion", "prompt", *SYSTEM_ROLES) if role in frame]


def _drop_downloaded_twice(answers: Answers) -> None:
    """Overlapping downloads of one batch or survey hold the same submissions."""
    frame = answers.frame
    if "submission" not in frame or len(answers.layouts) == 1:
        return
    keys = [*unit_roles(frame), "submission", "value", *(["rater"] if "rater" in frame else [])]
    first = frame.groupby(keys, observed=True, dropna=False, sort=False)["file"].transform("min")
    if (again := frame["submission"].notna() & (frame["file"] != first)).any():
        answers.drop(again, "the same submission is in an earlier file")


def _exclude_failed_raters(answers: Answers, planted: list[str]) -> None:
    frame = answers.frame
    if "left" not in frame:
        raise InputError(
            "--fail-if-chosen is for choices between two systems, but these are scores. Use "
            "--drop-system."
        )
    if "rater" not in frame or frame["rater"].isna().any():
        raise InputError("--fail-if-chosen needs to know who chose. Name the column with --rater.")
    left, right = (frame[side].isin(planted) for side in ("left", "right"))
    # Between two planted outputs there was no good choice to make.
    fell = (left != right) & (frame["value"] == np.where(left, LEFT, RIGHT))
    failed = sorted(frame["rater"][fell].unique())
    reason = f"{counted(len(failed), 'rater')} chose {listing(planted)} (--fail-if-chosen)"
    answers.exclude(frame["rater"].isin(failed), reason)
