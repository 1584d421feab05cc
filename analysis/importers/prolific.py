"""Prolific's export of participants, which says whose submission stands."""

import numpy as np
from numpy.typing import NDArray

from analysis.importers.tally import Tally, counted
from evalsuite.core.errors import InputError
from evalsuite.core.tables import Table, fold

_OWN_COLUMNS = ("Time taken", "Completion code", "Entered code", "Total approvals", "Reviewed at")
_WITHDRAWN = frozenset({"returned", "rejected", "timedout", "screenedout"})


def is_prolific_export(table: Table) -> bool:
    return table.has("Participant id", "Status") and any(map(table.has, _OWN_COLUMNS))


def standing(exports: list[Table]) -> dict[str, bool]:
    """For each participant, whether any of their submissions stands."""
    stands: dict[str, bool] = {}
    for export in exports:
        ids = export.names(export.column("Participant id", given_as="--prolific"))
        statuses = export.names(export.column("Status", given_as="--prolific"))
        for participant, status in zip(map(_plain_id, ids), statuses, strict=True):
            stands[participant] = stands.get(participant, False) or fold(status) not in _WITHDRAWN
    stands.pop("", None)
    return stands


def withdrawn_rows(table: Table, stands: dict[str, bool], tally: Tally) -> NDArray[np.bool_]:
    """Join on whichever column holds the participants' ids, whatever the survey called it."""

    def known(column: str) -> int:
        return sum(_plain_id(text) in stands for text in table.distinct(column)[1])

    column = max(table.columns, key=known)
    if not known(column):
        raise InputError(
            f"{table.name} has no column with the participant ids of the Prolific export. "
            "Check that the export is of this study."
        )
    codes, texts = table.distinct(column)
    ids = [_plain_id(text) for text in texts]
    tally.remark(f"Joined the Prolific export on {column!r}.")
    if strangers := set(ids) - stands.keys():
        tally.remark(f"{table.name}: kept {counted(len(strangers), 'id')} that the export lacks.")
    return np.array([not stands.get(participant, True) for participant in ids])[codes]


def _plain_id(text: str) -> str:
    # Participants often paste their Prolific mail address, which is the id at a domain.
    return text.strip().lower().partition("@")[0]
