"""The platform accounts are the server's, so owning a study is not enough to spend from them."""

from collections.abc import Mapping

from django.core.exceptions import PermissionDenied
from pydantic import JsonValue

from evalsuite.core.errors import InputError
from surveys.models import Study
from surveys.panel.frame import PanelRequest, visible_studies
from surveys.panel.frame.access import Lookup
from surveys.recruiters import publishing
from surveys.recruiters.base import Platform, recruiter_class
from surveys.recruiters.models import Payment, Submission

SUBMISSION: dict[str, Lookup] = {"submission": (Submission, "recruitment")}
PAYMENT: dict[str, Lookup] = {"payment": (Payment, "submission__recruitment")}


def may_spend(request: PanelRequest) -> bool:
    return request.is_owner and request.user.has_perm("recruiters.spend_money")


def require_spender(request: PanelRequest) -> None:
    if not may_spend(request):
        raise PermissionDenied(
            "Spending takes the permission “Can spend from the platform accounts”, which an "
            "administrator can give you."
        )


def quote_for(
    request: PanelRequest, study: Study, changes: Mapping[str, JsonValue]
) -> publishing.Quote:
    terms = publishing.terms_for(study, changes)
    if terms.platform and issubclass(recruiter_class(terms.platform), Platform):
        require_spender(request)
    for name in [*terms.exclude_raters_of, *terms.only_raters_of]:
        if not visible_studies(request.user).filter(name=name).exists():
            raise InputError(f"You have no study called {name!r}.")
    return publishing.quote(study, terms)
