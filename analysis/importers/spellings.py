"""Names that differ only in how they were typed. `GPT-2` and `gpt-2` may be one system, or two."""

import re

import numpy as np
import pandas as pd

from analysis.importers.answers import Answers
from analysis.importers.screening import SYSTEM_ROLES, having
from evalsuite.core.errors import InputError, listing
from evalsuite.core.read_options import ReadOptions
from evalsuite.core.tables.spellings import lookalikes

_ID = re.compile(r"\S{0,30}\d\S{0,30}")


def settle_spellings(answers: Answers, options: ReadOptions) -> None:
    if options.similar_names == "keep":
        return
    groups = [SYSTEM_ROLES, ("criterion",)]
    # A study makes its own ids, so those in its export are not slips of the hand.
    if not all(layout.file.is_export for layout in answers.layouts):
        groups += [("rater",), ("prompt",)]
    for group in groups:
        roles = [role for role in group if role in answers.frame]
        if not roles or not (usual := _usual_spellings(answers.frame, roles)):
            continue
        if options.similar_names == "merge":
            _merge(answers.frame, roles, usual)
            answers.tally.remark(f"Merged into a commoner spelling: {listing(usual)}.")
        elif group == ("prompt",) and not any(map(_ID.fullmatch, usual.values())):
            # Prompts given as text are not names: `No.` and `no` may well both be sources.
            answers.tally.remark(
                "Kept apart from other prompts that differ only in letter case or spacing: "
                f"{listing(usual, limit=3)}. --similar-names merge joins them."
            )
        else:
            odd = next(iter(usual))
            role = next(role for role in roles if having(answers.frame, [role], [odd]).any())
            raise InputError(
                f"{answers.place(having(answers.frame, [role], [odd]), role)}: the {group[0]} "
                f"{odd[:100]!r} differs from {usual[odd][:100]!r} only in letter case, spacing or "
                "a full stop. Correct it, or give --similar-names merge or --similar-names keep."
            )


def _usual_spellings(frame: pd.DataFrame, roles: list[str]) -> dict[str, str]:
    """For each rarer spelling of a name, the commonest."""
    groups = lookalikes(frame[roles[0]].cat.categories.tolist())
    if not groups:
        return {}
    counts = pd.concat([frame[role] for role in roles]).value_counts().to_dict()
    ranked = (sorted(filter(counts.get, group), key=lambda name: -counts[name]) for group in groups)
    return {name: spellings[0] for spellings in ranked for name in spellings[1:]}


def _merge(frame: pd.DataFrame, roles: list[str], usual: dict[str, str]) -> None:
    names = frame[roles[0]].cat.categories
    # The code of a blank is -1, which picks the entry appended here.
    recode = np.append(names.get_indexer(pd.Index([usual.get(name, name) for name in names])), -1)
    for role in roles:
        frame[role] = pd.Categorical.from_codes(recode[frame[role].cat.codes], names)
