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
    "bradley_terry",
    "dawid_skene",
    "fit_raters",
    "fit_surrogate",
    "krippendorff_alpha",
    "load_surrogate",
]

_HOMES = {
    "Report": "evalsuite.public.reports",
    "analyze": "evalsuite.public.reports",
    "bradley_terry": "evalsuite.public.statistics",
    "dawid_skene": "evalsuite.public.statistics",
    "krippendorff_alpha": "evalsuite.public.statistics",
    "Surrogate": "evalsuite.public.surrogates",
    "fit_raters": "evalsuite.public.surrogates",
    "fit_surrogate": "evalsuite.public.surrogates",
    "load_surrogate": "evalsuite.public.surrogates",
}

if TYPE_CHECKING:
    from evalsuite.public.reports import Report, analyze
    from evalsuite.public.statistics import bradley_terry, dawid_skene, krippendorff_alpha
    from evalsuite.public.surrogates import Surrogate, fit_raters, fit_surrogate, load_surrogate


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evalsuite' has no attribute {name!r}")
    claim_packages()
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]
