"""Time and memory for reading ratings and importing them, from 100,000 to 1,000,000 rows.

Every measurement has a process of its own, so that its peak memory is its own. The peer is the
script that a researcher would write in pandas, which checks nothing.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.importers import read_ratings
from evalsuite.core.tables import write_table

SYSTEMS, JUDGES, RATERS = 10, 3, 2_000
_NAMES = ["prompt", "system", "rater"]
_AS_TEXT = dict.fromkeys(_NAMES, "str")
_PANDAS_READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    ".csv": lambda path: pd.read_csv(path, dtype=_AS_TEXT),
    ".jsonl": lambda path: pd.read_json(path, lines=True, dtype=_AS_TEXT),
    ".parquet": pd.read_parquet,
    ".xlsx": lambda path: pd.read_excel(path, dtype=_AS_TEXT, engine="calamine"),
}


def run(*, quick: bool) -> dict[str, float]:
    small, large = (20_000, 200_000) if quick else (100_000, 1_000_000)
    figures: dict[str, float] = {"small_rows": small, "large_rows": large}
    with tempfile.TemporaryDirectory() as folder:
        for suffix in _PANDAS_READERS:
            # Workbooks are slow to write, and are seldom so large.
            path = _write(Path(folder), small if suffix == ".xlsx" else large, suffix)
            ours, peer = _read("ours", path), _read("pandas", path)
            figures[f"read_{suffix[1:]}_seconds"] = ours["seconds"]
            figures[f"read_{suffix[1:]}_vs_pandas"] = peer["seconds"] / ours["seconds"]
        files = [_write(Path(folder), rows, ".csv") for rows in (small, large)]
        for action, measure in (("read", lambda path: _read("ours", path)), ("import", _import)):
            less, more = map(measure, files)
            for unit in more:
                figures[f"{action}_small_{unit}"] = less[unit]
                figures[f"{action}_large_{unit}"] = more[unit]
                figures[f"{action}_{unit}_growth"] = more[unit] / less[unit]
    return figures


def _write(folder: Path, rows: int, suffix: str) -> Path:
    """Simulated scores on one criterion, so that every row becomes a judgment of its own."""
    rng = np.random.default_rng(0)
    row = rng.permutation(rows)
    output = row // JUDGES
    first_rater = rng.integers(RATERS, size=rows)[output]
    frame = pd.DataFrame(
        {
            "prompt": np.char.add("p", (output // SYSTEMS).astype(str)),
            "system": np.char.add("system-", (output % SYSTEMS).astype(str)),
            "rater": np.char.add("rater-", ((first_rater + row % JUDGES) % RATERS).astype(str)),
            "fluency": rng.integers(1, 6, size=rows),
        }
    )
    path = folder / f"ratings-{rows}{suffix}"
    write_table(frame, path)
    return path


def _read(reader: str, path: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.reading", reader, str(path)]
    output, usage = _finish(command, {})
    return {"seconds": float(output), "megabytes": usage["megabytes"]}


def _import(path: Path) -> dict[str, float]:
    """The whole command, in a home folder that has been set up."""
    home = {"EVALSUITE_HOME": str(path.with_suffix(".home"))}
    _finish([sys.executable, "-c", "from evalsuite.home import prepare; prepare()"], home)
    started = time.perf_counter()
    command = [sys.executable, "-m", "evalsuite", "import", str(path), "--name", path.stem]
    _, usage = _finish(command, home)
    return {"seconds": time.perf_counter() - started, **usage}


def _finish(command: list[str], settings: dict[str, str]) -> tuple[str, dict[str, float]]:
    """A command's output, and its processor time and peak memory."""
    env = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"} | settings
    # A child's peak starts at its parent's, so a small process in between does the measuring.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
        "print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    done = subprocess.run(
        [sys.executable, "-c", measure, *command],
        env=env,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    *output, usage = done.stdout.splitlines()
    seconds, peak = map(float, usage.split())
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    return "\n".join(output), {"cpu_seconds": seconds, "megabytes": megabytes}


def _with_pandas(path: Path) -> pd.DataFrame:
    long = _PANDAS_READERS[path.suffix](path).melt(_NAMES, var_name="criterion", value_name="score")
    return long.dropna().astype(dict.fromkeys([*_NAMES, "criterion"], "category"))


def _time_reading(reader: str, path: Path) -> float:
    """The better of two runs, so that neither side pays for importing its libraries."""
    read: Callable[[Path], object] = read_ratings if reader == "ours" else _with_pandas
    times = []
    for _ in range(2):
        started = time.perf_counter()
        read(path)
        times.append(time.perf_counter() - started)
    return min(times)


if __name__ == "__main__":
    print(_time_reading(sys.argv[1], Path(sys.argv[2])))
