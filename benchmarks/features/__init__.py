"""Seconds for each feature, through each interface that offers it, on a small and a large input.

Each module here is one area, and runs alone as `python -m benchmarks features.AREA`.
"""

import pkgutil
from importlib import import_module


def run(*, quick: bool) -> dict[str, object]:
    figures: dict[str, object] = {}
    for area in pkgutil.iter_modules(__path__):
        if not area.name.startswith("_"):
            figures |= import_module(f"{__name__}.{area.name}").run(quick=quick)
    return figures
