"""The REST API: the routes that apps declare with `endpoint`, behind revocable tokens."""

from typing import cast

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI, Router, Swagger
from ninja.security import HttpBearer

from evalsuite import __version__
from evalsuite.accounts.tokens import token_owner
from evalsuite.core.errors import InputError
from surveys.panel.frame.access import PanelRequest, Rule
from surveys.panel.frame.endpoints import ENDPOINTS

DESCRIPTION = (
    "Send `Authorization: Bearer TOKEN`. Make a token on your account page, or with "
    "`evalsuite token add`. A token has its owner's role in each study."
)


class Token(HttpBearer):
    """A token from the account page, or from `evalsuite token add`."""

    def __init__(self, rule: Rule) -> None:
        super().__init__()
        self.rule = rule

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        """Apply the rule here, before the request's body is read."""
        user = token_owner(token)
        if user and request.resolver_match:
            asking = cast(PanelRequest, request)
            asking.user = user
            asking.admitted = self.rule.admit(asking, request.resolver_match.kwargs)
        return user


def build_api() -> NinjaAPI:
    api = NinjaAPI(
        title="evalsuite",
        version=__version__,
        description=DESCRIPTION,
        urls_namespace="api",
        # Swagger UI would otherwise send the schema to a validator on the internet.
        docs=Swagger(settings={"validatorUrl": None}),
        docs_decorator=login_required,
    )
    router = Router()
    for route in ENDPOINTS:
        options = {"operation_id": route.view.__name__, **route.options, "auth": Token(route.rule)}
        router.add_api_operation(route.path, [route.method], route.view, **options)
    api.add_router("", router)

    def refuse(kind: type[Exception], status: int, detail: str = "") -> None:
        @api.exception_handler(kind)
        def handle(request: HttpRequest, error: Exception) -> HttpResponse:
            return api.create_response(request, {"detail": detail or str(error)}, status=status)

    refuse(InputError, 400)
    refuse(PermissionDenied, 403)
    refuse(Http404, 404, "It does not exist, or has not been shared with you.")
    return api
