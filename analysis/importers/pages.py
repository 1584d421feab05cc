"""Regrouping imported answers into the pages that a study stores, and finding which are new."""

import hashlib
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analysis.ratings import Ratings
from evalsuite.core.errors import InputError
from evalsuite.core.tables.spellings import lookalikes

#: What a page is about. `right` is blank on a page of scores, whose system is `left`.
PAGE = ["prompt", "left", "right", "rater"]
_ANSWER = [*PAGE, "criterion"]
_OPTIONAL: dict[str, str | float] = {
    "rater": "",
    "excluded": False,
    "confidence": np.nan,
    "sequence": np.nan,
    "seconds": np.nan,
}


def answer_rows(ratings: Ratings) -> pd.DataFrame:
    """Scores and choices in one frame, with every optional column present."""
    parts = [
        ratings.scores.rename(columns={"system": "left", "score": "value"}).assign(right=""),
        ratings.choices.rename(columns={"preference": "value"}),
    ]
    types = dict.fromkeys(_ANSWER, "str") | {"value": "float64", "excluded": "bool"}
    full = [
        part.assign(**{name: blank for name, blank in _OPTIONAL.items() if name not in part})
        for part in parts
    ]
    rows = [part[[*_ANSWER, "value", *list(_OPTIONAL)[1:]]].astype(types) for part in full]
    return pd.concat([part for part in rows if len(part)] or rows, ignore_index=True)


def fingerprint(answers: pd.DataFrame) -> str:
    """The same for the same answers, in any order and from any format."""
    hashes = pd.util.hash_pandas_object(answers[[*_ANSWER, "value", "excluded"]], index=False)
    return hashlib.sha256(np.sort(hashes.to_numpy()).tobytes()).hexdigest()


def check_fit(answers: pd.DataFrame, stored: pd.DataFrame) -> None:
    """Refuse answers that would split a stored name in two, or change a criterion's kind."""
    for columns in (["left", "right"], ["criterion"], ["rater"], ["prompt"]):
        old, new = (
            {name: None for column in columns for name in rows[column].unique()}
            for rows in (stored, answers)
        )
        for first, *others in lookalikes(old | new):
            if first in old and (strangers := [name for name in others if name not in old]):
                raise InputError(
                    f"{strangers[0][:100]!r} differs from the study's {first[:100]!r} only in "
                    "letter case, spacing or a full stop. Spell them alike, or choose another "
                    "name for the study."
                )
    both = pd.concat([stored, answers], ignore_index=True)
    kinds = (both["right"] != "").groupby(both["criterion"]).nunique()
    for name in kinds.index[kinds > 1]:
        raise InputError(
            f"The criterion {name!r} would have both scores and choices. Rename it with "
            "--criterion-name, or choose another name for the study."
        )


def not_yet_stored(answers: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """The answers beyond those stored. An answer given twice needs two stored to be known."""
    both = pd.concat([stored, answers], ignore_index=True)
    incoming = pd.Series(np.arange(len(both)) >= len(stored))
    question = both.groupby(_ANSWER, sort=False).ngroup()
    same = both.groupby([question, both["value"]], sort=False).ngroup()
    # Of equal answers, the excluded ones are matched with each other.
    ordered = same[both["excluded"].sort_values(kind="stable").index]
    turn = ordered.groupby([ordered, incoming[ordered.index]], sort=False).cumcount().sort_index()
    unmatched = ~pd.DataFrame({"same": same, "turn": turn}).duplicated(keep=False)
    new = unmatched & incoming
    if (changed := new & question.isin(question[unmatched & ~incoming])).any():
        row = both[changed].iloc[0]
        raise InputError(
            f"The study already has another answer by {row['rater']!r} on {row['criterion']!r} of "
            f"{row['left']!r} for the prompt {row['prompt'][:60]!r}. Stored answers are never "
            "changed. Import a corrected file under a new name or, if the rater answered twice, "
            "give the earlier files along with this one."
        )
    counted = (~both["excluded"] & ~incoming).groupby([same, turn]).transform("any")
    if (still_counted := incoming & both["excluded"] & counted).any():
        row = both[still_counted].iloc[0]
        raise InputError(
            f"These files exclude answers by {row['rater']!r} that the study already counts. "
            "Exclude the rater in the study, or import the files under a new name."
        )
    return both[new].reset_index(drop=True)


def pages_of(answers: pd.DataFrame) -> pd.DataFrame:
    """One row for each rater and output or pair, with `answers` as a judgment's JSON.

    A rater who answered the same question again gets a second page.
    """
    about = answers.groupby([*PAGE, "excluded"], sort=False).ngroup()
    turn = about.groupby([about, answers["criterion"]], sort=False).cumcount()
    page = about.groupby([about, turn], sort=False).ngroup().to_numpy()
    order = np.argsort(page, kind="stable")
    starts = np.flatnonzero(np.diff(page[order], prepend=-1))
    entries = _entries(answers).take(order)
    grouped = pa.LargeListArray.from_arrays(np.append(starts, len(order)), entries)
    joined = pd.Series(pd.array(pc.binary_join(grouped, pa.scalar(",", entries.type)), dtype="str"))
    first = order[starts]
    pages = answers[[*PAGE, "excluded", "sequence", "seconds"]].take(first).reset_index(drop=True)
    if (pages["rater"] == "").all():
        # Nobody knows who they were, but the answers to one page came from different people.
        pages["rater"] = "unknown-" + pd.Series(turn.to_numpy()[first] + 1).astype("str")
    return pages.assign(answers="{" + joined + "}")


def _entries(answers: pd.DataFrame) -> pa.Array:
    """Each answer as a JSON key and value. There are few distinct ones, so each is written once."""
    parts = answers[["criterion", "value", "confidence"]].assign(paired=answers["right"] != "")
    codes = parts.groupby(list(parts), sort=False, dropna=False).ngroup().to_numpy()
    texts = []
    for criterion, value, confidence, paired in parts.drop_duplicates().to_numpy().tolist():
        choice = {"preference": _plain(value), "confidence": _plain(confidence)}
        texts.append(json.dumps({criterion: choice if paired else [_plain(value)]})[1:-1])
    return pa.array(texts, pa.large_string()).take(codes)


def _plain(value: float) -> float | None:
    return None if np.isnan(value) else int(value) if value.is_integer() else value
