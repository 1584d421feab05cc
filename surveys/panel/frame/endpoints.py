"""Declare an API route together with its rule. evalsuite.api serves it, and applies the rule."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar

from surveys.panel.frame.access import EDITOR, VIEWER, Lookup, PanelRequest, Role, Rule

ViewT = TypeVar("ViewT", bound=Callable[..., object])


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    view: Callable[..., object]
    rule: Rule
    #: For django-ninja: `response`, `tags` and the like.
    options: Mapping[str, Any]


ENDPOINTS: list[Endpoint] = []


def endpoint(
    method: str,
    path: str,
    *,
    role: Role | None = None,
    objects: Mapping[str, Lookup] | None = None,
    plain: tuple[str, ...] = (),
    superuser: bool = False,
    **options: Any,
) -> Callable[[ViewT], ViewT]:
    """A django-ninja operation under /api/. By default a viewer may GET, and an editor the rest."""
    rule = Rule(role or VIEWER, role or EDITOR, objects or {}, plain, superuser=superuser)
    rule.check_covers(path)

    def declare(view: ViewT) -> ViewT:
        @wraps(view)
        def with_rows(request: PanelRequest, **arguments: Any) -> object:
            return view(request, **(arguments | request.admitted))

        # The view takes rows, but what django-ninja must read from the path is a name or an id.
        in_path = {"study": str} | dict.fromkeys(rule.objects, int)
        signature = inspect.signature(view)
        vars(with_rows)["__signature__"] = signature.replace(
            parameters=[
                parameter.replace(annotation=in_path.get(name, parameter.annotation))
                for name, parameter in signature.parameters.items()
            ]
        )
        ENDPOINTS.append(Endpoint(method, path, with_rows, rule, options))
        return view

    return declare
