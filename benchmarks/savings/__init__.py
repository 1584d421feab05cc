"""Judgments saved by stopping rules, the best-system search and model judges, and at what risk.

Every figure comes from the functions that live studies and reports use. The replays need the
public data sets, in the folder that REFERENCE_DATA names.
"""

import os
from pathlib import Path

from benchmarks.savings import judges, plans, replays, search, stopping


def run(*, quick: bool) -> dict[str, object]:
    figures: dict[str, object] = {}
    for part in (stopping, plans, search):
        print(f"Running {part.__name__}")
        figures |= part.measure(quick=quick)
    folder = os.environ.get("REFERENCE_DATA")
    if not folder:
        return figures | {"replays": "not run: REFERENCE_DATA is not set"}
    for with_data in (replays, judges):
        print(f"Running {with_data.__name__}")
        figures |= with_data.measure(Path(folder), quick=quick)
    return figures
