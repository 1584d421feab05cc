import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public rating data sets, which is not part of the repository."""
    folder = os.environ.get("REFERENCE_DATA")
    if not folder:
        pytest.skip("set REFERENCE_DATA to the folder of public rating data sets")
    return Path(folder).resolve()


@pytest.fixture
def cli(tmp_path):
    """Run the real command in a new process, with `tmp_path` as its folder and a new home."""

    def run(*args, expect=0, env=None):
        done = subprocess.run(
            [sys.executable, "-P", "-m", "evalsuite", *map(str, args)],
            cwd=tmp_path,
            env={**os.environ, "EVALSUITE_HOME": str(tmp_path / "home"), **(env or {})},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == expect, done.stderr
        return done

    return run
