"""Run a benchmark: a module or package here with `run(*, quick: bool)` that returns flat JSON."""

import argparse
import json
import pkgutil
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path


def _modules(folder: Path) -> list[str]:
    return [m.name for m in pkgutil.iter_modules([str(folder)]) if not m.name.startswith("_")]


NAMES = _modules(Path(__file__).parent)
AREAS = [f"features.{name}" for name in _modules(Path(__file__).parent / "features")]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("name", choices=[*NAMES, *AREAS, "all"])
    parser.add_argument("--quick", action="store_true", help="smaller runs, a few minutes at most")
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    options = parser.parse_args()

    figures: dict[str, object] = {}
    for name in NAMES if options.name == "all" else [options.name]:
        prefix = f"{name}." if options.name == "all" else ""
        with redirect_stdout(sys.stderr):
            measured = import_module(f"benchmarks.{name}").run(quick=options.quick)
        figures |= {prefix + key: value for key, value in measured.items()}

    if options.json:
        print(json.dumps(figures, indent=2, allow_nan=False))
        return
    width = max(map(len, figures))
    for key, value in figures.items():
        print(f"{key:<{width}}  {f'{value:.4g}' if isinstance(value, float) else value}")


if __name__ == "__main__":
    main()
