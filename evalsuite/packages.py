"""Keep a researcher's own `analysis.py` from standing in for our `analysis` package."""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ("surveys", "analysis", "generation")


def claim_packages() -> None:
    """Load our top-level packages from beside this one, whatever comes first on `sys.path`."""
    for name in PACKAGES:
        if name in sys.modules:
            origin = getattr(sys.modules[name], "__file__", None)
            if origin is None or Path(origin).resolve().parent != ROOT / name:
                raise ImportError(
                    f"evalsuite needs the module name {name!r}, but this program has already "
                    f"imported {origin or sys.modules[name]} under it. Rename that file, for "
                    f"example to my_{name}.py."
                )
            continue
        spec = PathFinder.find_spec(name, [str(ROOT)])
        if spec is None or spec.loader is None:
            raise ImportError(f"{ROOT / name} is missing. Install human-evalsuite again.")
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])


def fixtures_folder() -> Path:
    """The sample studies and stories: inside the package in a wheel, beside it in a checkout."""
    packaged = ROOT / "evalsuite" / "fixtures"
    return packaged if packaged.is_dir() else ROOT / "fixtures"
