"""Confirm a link-based panel's raters against the list of ids that the panel exports."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from django.contrib.auth.models import User

from evalsuite.core.audit import audit
from evalsuite.core.errors import InputError, listing
from evalsuite.core.tables import read_table
from surveys.locking import study_lock
from surveys.models import Study
from surveys.recruiters import submissions
from surveys.recruiters.models import Submission


@dataclass(frozen=True)
class Confirmation:
    column: str
    confirmed: int
    #: Raters whose id is not in the list, and whether they were left out at once.
    unlisted: int
    dropped: bool

    def __str__(self) -> str:
        fate = "are left out" if self.dropped else "do not count"
        return (
            f"Confirmed {self.confirmed:,} raters from the column {self.column!r}. "
            f"{self.unlisted:,} others are not in it, and {fate}."
        )


def confirm_ids(
    study: Study,
    path: Path,
    *,
    column: str | None = None,
    drop_others: bool = False,
    actor: User | None = None,
) -> Confirmation:
    """Count the work of everyone in the file. Without `column`, the one with our ids is taken."""
    visits = Submission.objects.filter(recruitment__study=study, recruitment__endpoint="")
    visits = visits.exclude(worker_id="").select_related("recruitment")
    ours = set(visits.values_list("worker_id", flat=True))
    if not ours:
        raise InputError(f"Nobody has come to {study.name!r} from a link-based panel.")
    taken, listed = _listed_ids(path, ours, column=column)
    with study_lock(study.pk):
        newcomers = [visit for visit in visits.filter(verified=False) if visit.worker_id in listed]
        submissions.confirm_visits(study, newcomers)
        others = list(visits.filter(verified=False))
        for visit in others if drop_others else []:
            submissions.lapse(visit)
        audit(study_id=study.pk, action="raters confirmed", detail=str(len(newcomers)), actor=actor)
    return Confirmation(taken, len(newcomers), len(others), drop_others)


def _listed_ids(path: Path, ours: set[str], *, column: str | None) -> tuple[str, set[str]]:
    """The column that holds our raters' ids, and those of them that are in it."""
    table = read_table(path)
    columns = [table.column(column, given_as="--column")] if column else table.columns
    found = {key: ours & _spellings(table.distinct(key)[1]) for key in columns}
    # A bare list of ids has no header, so its first id is read as one.
    if len(table.columns) == 1:
        found[columns[0]] |= ours & _spellings(columns)
    matching = [key for key in columns if found[key]]
    if not matching:
        raise InputError(
            f"{path}: no column holds the id of anyone who came. Export this study's "
            "participants from the panel."
        )
    if any(found[key] != found[matching[0]] for key in matching):
        raise InputError(
            f"{path}: the columns {listing(matching)} all hold raters' ids. Name the "
            "right one with --column."
        )
    return matching[0], found[matching[0]]


def _spellings(cells: Iterable[str]) -> set[str]:
    """SONA's codes are numbers, which pandas saves as 20411.0 if their column has a gap."""
    ids = {cell.strip().casefold() for cell in cells}
    return ids | {given.removesuffix(".0") for given in ids}
