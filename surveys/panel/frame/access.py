"""Who may see and change what. Panel pages and API routes pass through the same `Rule`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured, PermissionDenied
from django.db.models import Model, Q, QuerySet
from django.http import Http404, HttpRequest

from surveys.models import Membership, Study

Role = Membership.Role
VIEWER, EDITOR, OWNER = Role.VIEWER, Role.EDITOR, Role.OWNER
_RANKS = [VIEWER, EDITOR, OWNER]

ModelT = TypeVar("ModelT", bound=Model)
#: A model with a `study_id` or an `owner_id`, or a model and the way to such a row: `"rater"`.
Lookup = type[Model] | tuple[type[Model], str]


class PanelRequest(HttpRequest):
    """What a view receives once its rule has let the request in."""

    user: User
    role: Role
    can_edit: bool
    is_owner: bool
    #: In the API, the rows that the path named.
    admitted: dict[str, Any]


def visible_studies(user: User) -> QuerySet[Study]:
    if user.is_superuser:
        return Study.objects.all()
    theirs = user.memberships.values("study_id")
    return Study.objects.filter(Q(pk__in=theirs) | Q(rehearses_id__in=theirs))


def visible(user: User, rows: QuerySet[ModelT]) -> QuerySet[ModelT]:
    """Of rows with a `study_id` and an `owner`, those in the user's studies or theirs alone."""
    if user.is_superuser:
        return rows
    shared = Q(study_id__in=visible_studies(user).values("pk"))
    return rows.filter(shared | Q(study_id__isnull=True, owner=user))


def role_in(user: User, study: Study) -> Role | None:
    if user.is_superuser:
        return OWNER
    member = user.memberships.filter(study_id=study.rehearses_id or study.pk).first()
    return Role(member.role) if member else None


def has_role(user: User, study: Study, needed: Role) -> bool:
    held = role_in(user, study)
    return held is not None and _RANKS.index(held) >= _RANKS.index(needed)


def study_for(user: User, name: str, *, role: Role = VIEWER) -> Study:
    """The study that a form or a request body names, if the user has this role in it."""
    study = _study_called(name)
    _require(role_in(user, study), role)
    return study


def _study_called(name: str) -> Study:
    study = Study.objects.filter(name=name).first() if name.isprintable() else None
    if study is None:
        raise Http404
    return study


def _require(held: Role | None, needed: Role) -> Role:
    # To an outsider, a study that exists and one that does not look the same.
    if held is None:
        raise Http404
    if _RANKS.index(held) < _RANKS.index(needed):
        raise PermissionDenied(f"It takes the role of {needed}, and yours is {held}.")
    return held


@dataclass(frozen=True)
class Rule:
    """The roles that reading and changing take, in the study or the objects that a path names."""

    read: Role = VIEWER
    write: Role = EDITOR
    objects: Mapping[str, Lookup] = field(default_factory=dict)
    #: Parts of the path that name nothing stored, such as a file format.
    plain: tuple[str, ...] = ()
    public: bool = False
    superuser: bool = False

    def check_covers(self, path: str) -> None:
        named = set(re.findall(r"[<{](?:\w+:)?(\w+)[>}]", path))
        if loose := named - {"study", *self.objects, *self.plain}:
            raise ImproperlyConfigured(f"{path}: list {sorted(loose)} under `objects` or `plain`.")

    def admit(self, request: PanelRequest, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Check the user's role, and return the rows that the path's arguments name."""
        user, found = request.user, dict[str, Any]()
        if self.superuser and not user.is_superuser:
            raise PermissionDenied("Only an administrator can.")
        roles = []
        if "study" in arguments:
            found["study"] = _study_called(arguments["study"])
            roles.append(role_in(user, found["study"]))
        for name, lookup in self.objects.items():
            found[name], holder = _fetch(lookup, str(arguments[name]))
            if "study" not in found:
                roles.append(_role_over(user, holder))
            elif getattr(holder, "study_id", None) != found["study"].pk:
                raise Http404
        needed = self.read if request.method in ("GET", "HEAD") else self.write
        request.role = min((_require(r, needed) for r in roles), key=_RANKS.index, default=OWNER)
        request.can_edit, request.is_owner = request.role != VIEWER, request.role == OWNER
        return found


def _fetch(lookup: Lookup, pk: str) -> tuple[Model, Model]:
    """The row, and the row that says whose it is."""
    model, way = lookup if isinstance(lookup, tuple) else (lookup, "")
    row = model._default_manager.filter(pk=pk).first() if re.fullmatch(r"[0-9]{1,18}", pk) else None
    if row is None:
        raise Http404
    return row, reduce(getattr, way.split("__"), row) if way else row


def _role_over(user: User, row: Model) -> Role | None:
    if study := Study.objects.filter(pk=getattr(row, "study_id", None) or 0).first():
        return role_in(user, study)
    return OWNER if user.is_superuser or getattr(row, "owner_id", None) == user.pk else None
