import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from benchmarks._chat import ChatServer
from evalsuite.cli import app, generate, surrogate
from evalsuite.core.errors import InputError
from evalsuite.core.models import Job
from generation.stories import corpus
from surveys.simulate import Crowd, simulate
from surveys.studies import find_study


@pytest.fixture
def run(db, tmp_path, monkeypatch):
    """The command in this process, on the test's database."""
    monkeypatch.chdir(tmp_path)
    for module in (generate, surrogate):
        monkeypatch.setattr(module, "open_home", lambda: None)

    def invoke(line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout

    return invoke


def test_from_prompts_through_metrics_and_a_surrogate_to_a_steered_study(run, tmp_path):
    (tmp_path / "prompts.txt").write_text("".join(f"Prompt {n}\n" for n in range(30)))
    crowd = Crowd(opinion=lambda rater, output, criterion: (len(output.text.split()) - 20) / 3)
    with ChatServer() as server:
        models = f"{server.model} other@{server.url}"
        run(f"generate study {models} --name a --prompts prompts.txt --out a.csv")
        simulate(find_study("a"), crowd)
        measured = json.loads(run("generate metrics a.csv --no-verbs --out features.csv --json"))
        run("surrogate fit a --features features.csv --use tokens --method pooled")
        steered = json.loads(run(f"generate steer a {server.model} --candidates 4 --json"))
        evolved = run(f"generate steer a {server.model} --evolve --population 2 --generations 1")

    written = pd.read_csv("a.csv")
    assert measured["systems"]["toy"]["tokens"] == written["text"].str.split().str.len().mean()
    assert steered["predicted_gain"]["low"] > 0
    assert find_study(steered["study"]).state == "draft"
    assert "evolved setting" in evolved


def test_a_failed_run_is_resumed_without_paying_twice(run, tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "MOST_PROMPTS", 6)
    (tmp_path / "prompts.txt").write_text("".join(f"Prompt {n}\n" for n in range(9)))
    with ChatServer() as server:

        def answer(request):
            if len(server.requests) == 4:
                server.replies.append((402, {}, "Out of credit"))
            return "Hi"

        server.answer = answer
        options = "--name a --prompts prompts.txt --limit 6 --batch-size 1"
        with pytest.raises(InputError, match="Out of credit"):
            run(f"generate study {server.model} {options}")
        number = Job.objects.get().pk
        with pytest.raises(InputError, match=rf"Unfinished ones: {number} \(Write"):
            run(f"generate resume {number + 1}")

        assert "Drafted a: 6 prompts" in run(f"generate resume {number}")
    assert len(server.requests) == 7


def test_the_training_commands_build_a_system(run, tmp_path):
    pytest.importorskip("transformers")
    from generation.stories.folder import StoryFolder
    from tests.generation.toys import save_model, write_data

    write_data(StoryFolder(tmp_path / "toy"))
    for kind in ("bart", "gpt2"):
        save_model(kind, tmp_path / kind)
    brief = "--max-steps 1 --batch-size 2 --max-tokens 16"

    assert "direct" in run(f"generate train toy --model bart --held-out 2 {brief}")
    assert "all of gpt2" in run(f"generate rescorers toy --model gpt2 --fine-tune {brief}")
    assert "gold wins" in run("generate weights toy --plots 2 --max-tokens 8")
    drafted = run(
        "generate study toy --name a --limit 2 --plot-tokens 4 --max-tokens 8 --weight verb=2"
    )
    assert "2 prompts by prompt-to-story, naive-plot, aristotelian-plot" in drafted
