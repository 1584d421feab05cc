"""Who may accept a HIT: MTurk's own qualifications, and two of ours for earlier raters."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from django.db.models import QuerySet

from surveys.recruiters import audience
from surveys.recruiters.calls import Refused
from surveys.recruiters.models import Recruitment, Submission
from surveys.recruiters.mturk.client import Client

if TYPE_CHECKING:
    from mypy_boto3_mturk.literals import ComparatorType
    from mypy_boto3_mturk.type_defs import QualificationRequirementTypeDef as Requirement

APPROVAL_RATE = "000000000000000000L0"
HITS_APPROVED = "00000000000000000040"
LOCALE = "00000000000000000071"
ADULT = "00000000000000000060"
MASTERS = "2F1QJWKUDD8XADTFD2Q0G6UTO95ALH"
SANDBOX_MASTERS = "2ARFPLSP75KLA8M8DH1HTEQVJT3SY6"


def requirements(recruitment: Recruitment) -> Iterator["Requirement"]:
    terms, notes = recruitment.terms, recruitment.notes
    yield _has(notes.get("taken_part_type", ""), "DoesNotExist")
    if notes["invited"]:
        yield _has(notes.get("invited_type", ""), "Exists")
    for type_id, least in (
        (APPROVAL_RATE, terms.min_approval_rate),
        (HITS_APPROVED, terms.min_approved),
    ):
        if least:
            yield {**_has(type_id, "GreaterThanOrEqualTo"), "IntegerValues": [least]}
    if countries := terms.mturk.countries:
        yield {**_has(LOCALE, "In"), "LocaleValues": [{"Country": code} for code in countries]}
    if terms.mturk.adult:
        yield {**_has(ADULT, "EqualTo"), "IntegerValues": [1]}
    if terms.mturk.masters:
        yield _has(SANDBOX_MASTERS if "sandbox" in recruitment.endpoint else MASTERS, "Exists")
    # botocore checks their shape before anything is sent.
    yield from cast("list[Requirement]", terms.mturk.qualifications)


def _has(type_id: str, comparator: "ComparatorType") -> "Requirement":
    return {
        "QualificationTypeId": type_id,
        "Comparator": comparator,
        "ActionsGuarded": "DiscoverPreviewAndAccept",
    }


def grant_all(client: Client, recruitment: Recruitment) -> None:
    """A recruitment has many HITs, so its own raters are kept out of the others as well."""
    _grant(client, recruitment, "taken_part", audience.kept_out(recruitment))
    if recruitment.notes["invited"]:
        _grant(client, recruitment, "invited", audience.invited(recruitment))


def _grant(client: Client, recruitment: Recruitment, group: str, who: QuerySet[Submission]) -> None:
    if not recruitment.notes.get(f"{group}_type"):
        name = f"{group.replace('_', ' ').capitalize()} {recruitment.key[:12]}"
        recruitment.note(**{f"{group}_type": _type_called(client, name)})
    # Kept by our own numbers, which an erasure need not touch.
    granted = set(recruitment.notes.get(f"{group}_granted", []))
    waiting = [row for row in who.values_list("pk", "worker_id") if row[0] not in granted]
    try:
        for number, worker_id in waiting:
            _associate(client, recruitment.notes[f"{group}_type"], worker_id, group == "invited")
            granted.add(number)
    finally:
        if waiting:
            recruitment.note(**{f"{group}_granted": sorted(granted)})


def _associate(client: Client, type_id: str, worker_id: str, notify: bool) -> None:
    # A closed account cannot hold a qualification, and the entry page checks everyone again.
    with suppress(Refused):
        client.read(
            lambda mturk: mturk.associate_qualification_with_worker(
                QualificationTypeId=type_id,
                WorkerId=worker_id,
                IntegerValue=1,
                SendNotification=notify,
            )
        )


def _type_called(client: Client, name: str) -> str:
    """Names are unique, so one whose creation went unheard is found and not made again."""
    known = client.read(
        lambda mturk: mturk.list_qualification_types(
            Query=name, MustBeRequestable=False, MustBeOwnedByCaller=True, MaxResults=100
        )
    )
    for found in known["QualificationTypes"]:
        if found.get("Name") == name:
            return found["QualificationTypeId"]
    made = client.write(
        lambda mturk: mturk.create_qualification_type(
            Name=name,
            Description="Lets each person take part in a study once. It is not a block.",
            QualificationTypeStatus="Active",
        )
    )
    return made["QualificationType"]["QualificationTypeId"]
