"""Admit raters, invite them, and erase their personal data."""

import ipaddress
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.core.signing import BadSignature, Signer
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from evalsuite.core.audit import audit
from evalsuite.core.errors import InputError, suggestion
from surveys import signals
from surveys.journey import Ticket, first_stage
from surveys.locking import study_lock
from surveys.models import Rater, Study
from surveys.models.study import new_key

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


def admit(
    study: Study,
    *,
    source: str,
    key: str | None = None,
    confirmed: bool = True,
    label: str = "",
    address: str = "",
) -> Rater:
    """Add a rater, or find the one who already has this key."""
    if study.simulated != (source == "simulated"):
        raise InputError("Simulated raters and people never share a study.")
    with study_lock(study.pk, shared=True):
        rater, created = Rater.objects.get_or_create(
            study=study,
            key=key or new_key(),
            defaults={
                "source": source,
                "confirmed": confirmed,
                "label": label,
                "stage": first_stage(study.spec),
                "address_hash": _count_arrival(address),
            },
        )
        if created:
            rater.name = f"{'simulated-' if study.simulated else 'r'}{rater.pk}"
            rater.save(update_fields=["name"])
    return rater


def _count_arrival(address: str) -> str:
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


@transaction.atomic
def invite(study: Study, *, labels: Sequence[str], actor: User | None = None) -> list[Rater]:
    """Make a personal link for each label. Inviting a label again gives the same link."""
    wanted = list(dict.fromkeys(label.strip() for label in labels if label.strip()))
    if not 0 < len(wanted) <= MAX_INVITATIONS or max(map(len, wanted)) > 200:
        raise InputError(f"Give 1 to {MAX_INVITATIONS} names of at most 200 characters each.")
    known = {rater.label: rater for rater in study.raters.filter(source="invitation")}
    audit(study_id=study.pk, action="raters invited", detail=str(len(wanted)), actor=actor)
    return [known.get(name) or admit(study, source="invitation", label=name) for name in wanted]


def erase_rater(rater: Rater, *, actor: User | None = None) -> None:
    """Remove what could identify a rater. Their scores stay, under the pseudonym."""
    with study_lock(rater.study_id):
        signals.rater_erasing.send(Rater, rater=rater)
        Rater.objects.filter(pk=rater.pk).update(
            key=new_key(),
            label="",
            address_hash="",
            background={},
            comment="",
            erased_at=timezone.now(),
        )
        rater.judgments.update(comment="")
        audit(study_id=rater.study_id, action="rater erased", detail=rater.name, actor=actor)
    rater.refresh_from_db()
