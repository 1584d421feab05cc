import json
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("torch")

SCRIPT = """
import sys
for name in "django celery pandas pydantic spacy sklearn scipy numba pyarrow plotly".split():
    sys.modules[name] = None
import generation.stories.mixture, generation.stories.rescorers.learning
from benchmarks.decoding.cuda import main
sys.exit(main(["--small", "--batches", "2"]))
"""


def test_the_gpu_check_passes_with_only_torch_transformers_and_numpy():
    root = Path(__file__).parents[3]
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=root, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    assert set(json.loads(done.stdout)["checks"].values()) == {True}
