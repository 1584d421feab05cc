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


def test_the_bfloat16_path_runs_and_stays_close(monkeypatch, tiny, classifier):
    """The precision that CUDA uses, on the CPU, which is all that the tests can count on."""
    import torch

    from benchmarks.decoding import cuda
    from generation.stories import training
    from generation.stories.decoder import Request
    from generation.stories.finetuning import fine_tune_writer
    from generation.stories.settings import Training
    from generation.stories.writer import Writer
    from tests.generation.toys import toy_examples

    def losses():
        settings = Training(max_steps=2, batch_size=2)
        return fine_tune_writer(Writer.load(tiny("bart")), "plot", toy_examples(4), settings)

    single = losses()
    monkeypatch.setattr(training, "best_dtype", lambda device: torch.bfloat16)

    assert single != losses() == pytest.approx(single, rel=0.02)
    writer, judge = Writer.load(tiny("bart"), dtype=torch.bfloat16), classifier("gpt2")
    judge.backbone.to(torch.bfloat16)
    assert cuda.cache_error(writer, judge, [Request("map", 0)]) < cuda.TOLERANCES[torch.bfloat16]
