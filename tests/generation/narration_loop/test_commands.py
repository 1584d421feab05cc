import json

import pytest
from typer.testing import CliRunner

from evalsuite import home
from evalsuite.cli import app
from evalsuite.core.errors import InputError
from evalsuite.packages import fixtures_folder
from generation.narration import compiled, kernels
from generation.narration_loop.simulated import demo_round, readers
from surveys.simulate import fill
from surveys.studies import change_state, find_study

pytestmark = pytest.mark.django_db

STORY = fixtures_folder() / "stories" / "lighthouse.yaml"
SHORT = "--population", 30, "--generations", 20, "--runs", 1, "--force"
WORTH_COMPILING = kernels.WORTH_COMPILING


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(home, "prepare", lambda: None)
    return lambda *words: CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False).stdout


def rate(name):
    study = find_study(name)
    change_state(study, "open")
    fill(study, readers(study.pk))


def test_sample_verify_and_report(run):
    assert "10 narrations for 6 raters" in run(
        "story", "sample", STORY, "--name", "tale", "--raters", 6, "--simulated"
    )
    rate("tale")
    drafted = json.loads(run("story", "verify", "tale", *SHORT, "--json"))["study"]
    rate(drafted)

    report = json.loads(run("story", "report", drafted, "--json"))
    assert {(each["against"], each["raters"]) for each in report["contrasts"]} == {
        ("initial", 6),
        ("original", 6),
    }
    assert report["summary"][0] in run("story", "report", drafted)


def test_real_rounds_wait_for_approval_and_simulated_ones_run(run):
    run("story", "sample", STORY, "--name", "real")
    assert "Round 1 awaits your approval" in run("story", "rounds", "real")
    assert json.loads(run("rounds", "advance", "real", "--json"))["rounds"][0]["job"] is None
    assert "Stopped. The researcher" in run("rounds", "stop", "real")

    run("story", "sample", STORY, "--name", "toy", "--raters", 3, "--simulated")
    run("story", "rounds", "toy", "--rounds", 2, *SHORT)
    status = json.loads(run("rounds", "status", "toy-round-2", "--json"))
    assert (status["simulated"], status["pages_used"]) == (True, 3 * (10 + 13))


@pytest.mark.usefixtures("english")
def test_parse_never_overwrites_and_check_lists_the_chains(run, tmp_path):
    text, out = tmp_path / "tale.txt", tmp_path / "tale.yaml"
    text.write_text("Anna found a key. She gave it to Peter.")
    run("story", "parse", text, "--out", out)
    with pytest.raises(InputError, match="may hold your corrections"):
        run("story", "parse", text, "--out", out)

    assert run("story", "check", out).splitlines() == [
        "Anna found a key. She gave it to Peter.",
        "",
        "Chain 0: events 0; layer 1",
        "Chain 1: events 1; layer 2, after 0",
    ]


def test_evolve_prints_a_table_and_the_best_text(run, tmp_path):
    taste = tmp_path / "taste.json"
    taste.write_text('{"criteria": {"fun": {"coefficients": {"DOF": 1, "CC": -1, "CP": 1}}}}')
    lines = run("story", "evolve", STORY, "--surrogate", taste, "--generations", 200).splitlines()

    assert lines[2].split() == ["narration", "DOF", "CC", "CP", "CPR", "fun"]
    assert lines[3].split() == ["original", "0.00", "1.00", "1.00", "1.00", "0.00"]
    assert lines[4].split()[1:] == ["0.89", "0.00", "1.00", "1.00", "1.89"]
    assert "At dawn, at the harbour, the old keeper sold the sea chest" in "".join(lines)


def test_the_demo_shows_a_gain_without_compiled_code(monkeypatch):
    monkeypatch.setattr(kernels, "WORTH_COMPILING", WORTH_COMPILING)
    monkeypatch.delattr(compiled, "COMPILED")
    assert demo_round().rounds.last().gain
