"""Human evaluation, from a file of system outputs to a report that survives review.

The names below need no database and no settings. They load on first use, so that importing the
package stays instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evalsuite.core.errors import InputError
from evalsuite.packages import claim_packages

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Report",
    "Surrogate",
    "analyze",
    "fit_raters",
    "fit_surrogate",
    "load_surrogate",
]

_HOMES = {
    "Report": "evalsuite.public.reports",
    "analyze": "evalsuite.public.reports",
    "Surrogate": "evalsuite.public.surrogates",
    "fit_raters": "evalsuite.public.surrogates",
    "fit_surrogate": "evalsuite.public.surrogates",
    "load_surrogate": "evalsuite.public.surrogates",
}

if TYPE_CHECKING:
    from evalsuite.public.reports import Report, analyze
    from evalsuite.public.surrogates import Surrogate, fit_raters, fit_surrogate, load_surrogate


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evalsuite' has no attribute {name!r}")
    claim_packages()
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]
