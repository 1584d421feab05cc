"""The models that people may pick in the panel and the API.

They give a label, never a path or an address, so they cannot make the server read a folder or
send its key anywhere that its operator has not listed in `EVALSUITE_GENERATORS`.
"""

from django.conf import settings

from evalsuite.core.errors import InputError, suggestion
from generation.stories.authors import display_name


def offered_models() -> dict[str, str]:
    """Each label, and the model that it stands for."""
    offered: dict[str, str] = {}
    for model in filter(None, map(str.strip, settings.EVALSUITE_GENERATORS)):
        label = display_name(model)
        offered[f"{label} ({len(offered) + 1})" if label in offered else label] = model
    return offered


def offered_model(label: str) -> str:
    offered = offered_models()
    if label not in offered:
        raise InputError(
            f"This server offers no model called {label[:80]!r}. {suggestion(label, offered)} "
            "Whoever runs it can add one to EVALSUITE_GENERATORS."
        )
    return offered[label]
