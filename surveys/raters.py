"""Admit raters, invite them, and erase their personal data."""

import ipaddress
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.core.signing import BadSignature, Signer
from django.db.models import Q, Value
from django.db.models.functions import Replace
from django.utils import timezone
from django.utils.crypto import salted_hmac

from evalsuite.core.audit import audit
from evalsuite.core.errors import InputError, suggestion
from evalsuite.core.models import AuditEvent
from surveys import signals, sql
from surveys.journey import Plan, Ticket, first_stage, load_plan
from surveys.locking import study_lock
from surveys.models import Rater, Study
from surveys.models.study import new_key
from surveys.studies import require_pages

MAX_INVITATIONS = 5000
_SALT = "surveys.rater"


class TooManyRaters(Exception):
    """One address has started more raters this hour than a classroom would."""


def ticket_path(ticket: Ticket) -> str:
    """A rater's own address. It is all that identifies them, so their pages need no cookie."""
    token = Signer(salt=_SALT, sep=".").sign(f"{ticket.study_key}.{ticket.rater_key}")
    return f"/r/{token}/"


def rater_path(rater: Rater) -> str:
    return ticket_path(Ticket(rater.study.key, rater.key))


def read_ticket(token: str) -> Ticket | None:
    try:
        return Ticket(*Signer(salt=_SALT, sep=".").unsign(token).split("."))
    except BadSignature:
        return None


def find_rater(study: Study, name: str) -> Rater:
    if rater := study.raters.filter(name=name).first():
        return rater
    known = study.raters.values_list("name", flat=True)
    raise InputError(f"{study.name!r} has no rater {name!r}. {suggestion(name, known)}")


def link_admits(plan: Plan, door: sql.Door) -> bool:
    """Whether anyone who has the study's link may begin, while it is open.

    Not while a platform's raters may be at work: each could read the link off their own address,
    and take the pages that others are being paid to rate.
    """
    return plan.mode != Study.Mode.SIMULATED and plan.spec.access == "link" and not door.recruiting


def takes_link_raters(study: Study) -> bool:
    door = sql.read_door(study.key)
    return door is not None and link_admits(load_plan(study.key, door.revision), door)


def admit(
    study: Study,
    *,
    source: str,
    confirmed: bool = True,
    address: str = "",
) -> Rater:
    _keep_apart(study, source=source)
    key = new_key()
    with study_lock(study.pk, shared=True):
        newcomer = sql.Newcomer(
            source, first_stage(study.spec), confirmed, address_hash=count_arrival(address)
        )
        sql.insert_rater(study.pk, key, newcomer, now=timezone.now())
        return study.raters.get(key=key)


def _keep_apart(study: Study, *, source: str) -> None:
    if study.simulated != (source == "simulated"):
        raise InputError("Simulated raters and people never share a study.")


def count_arrival(address: str) -> str:
    """The hash by which a visitor's address is remembered. Raises `TooManyRaters`."""
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return ""
    if parsed.is_loopback:
        return ""
    # One IPv6 customer holds a whole /64.
    network = parsed.packed[:8] if parsed.version == 6 and not parsed.ipv4_mapped else parsed.packed
    digest = salted_hmac(_SALT, network, algorithm="sha256").hexdigest()[:32]
    since = timezone.now() - timedelta(hours=1)
    recent = Rater.objects.filter(address_hash=digest, created_at__gte=since).count()
    if recent >= settings.NEW_RATERS_PER_ADDRESS_PER_HOUR:
        raise TooManyRaters
    return digest


def invite(study: Study, *, labels: Sequence[str], actor: User | None = None) -> list[Rater]:
    """Make a personal link for each label. Inviting a label again gives the same link."""
    wanted = list(dict.fromkeys(label.strip() for label in labels if label.strip()))
    if not 0 < len(wanted) <= MAX_INVITATIONS or max(map(len, wanted)) > 200:
        raise InputError(f"Give 1 to {MAX_INVITATIONS} names of at most 200 characters each.")
    _keep_apart(study, source="invitation")
    require_pages(study)
    invited = study.raters.filter(source="invitation")
    with study_lock(study.pk):
        known = set(invited.values_list("label", flat=True))
        for label in (label for label in wanted if label not in known):
            newcomer = sql.Newcomer("invitation", first_stage(study.spec), label=label)
            sql.insert_rater(study.pk, new_key(), newcomer, now=timezone.now())
        audit(study_id=study.pk, action="raters invited", detail=str(len(wanted)), actor=actor)
    by_label = {rater.label: rater for rater in invited}
    return [by_label[label] for label in wanted]


def erase_rater(rater: Rater, *, actor: User | None = None) -> None:
    """Remove what could identify a rater. Their scores stay, under the pseudonym."""
    with study_lock(rater.study_id):
        signals.rater_erasing.send(Rater, rater=rater)
        # An imported rater's name is whatever the file called them, such as a worker id.
        name = f"erased-{rater.pk}" if rater.source == "imported" else rater.name
        if name != rater.name:
            _rename_in_audit_trail(rater, name)
        Rater.objects.filter(pk=rater.pk).update(
            name=name,
            key=new_key(),
            label="",
            address_hash="",
            background={},
            comment="",
            erased_at=timezone.now(),
        )
        rater.judgments.update(comment="")
        audit(study_id=rater.study_id, action="rater erased", detail=name, actor=actor)
    rater.refresh_from_db()


def _rename_in_audit_trail(rater: Rater, name: str) -> None:
    """Where `exclusions` has named them: at the start of a detail, or after "by"."""
    events = AuditEvent.objects.filter(study_id=rater.study_id)
    naming = Q(detail__startswith=f"{rater.name}: ") | Q(detail__contains=f" by {rater.name}: ")
    renamed = Replace("detail", Value(f"{rater.name}: "), Value(f"{name}: "))
    events.filter(naming).update(detail=renamed)
