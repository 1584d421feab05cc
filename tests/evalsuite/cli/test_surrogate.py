import json
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from evalsuite.cli import app
from surveys.models import Study
from tests.analysis.surrogates.crowds import joined, make_ratings, naive_fits
from tests.analysis.surrogates.studies import candidates, rated_study

pytestmark = pytest.mark.django_db


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("evalsuite.cli.surrogate.open_home", lambda: None)
    return lambda line: CliRunner().invoke(app, ["surrogate", *line.split()])


def test_from_a_study_to_its_follow_up(run):
    rated_study()
    Path("tales").mkdir()
    candidates().to_csv("new.csv", index=False)

    fitted = run("fit tales --use length --out taste.json")
    [listed] = json.loads(run("list --json").stdout)
    scored = json.loads(run("score taste.json new.csv --json").stdout)
    selected = json.loads(run("select tales new.csv --name next --out best.csv --json").stdout)

    assert fitted.stdout.startswith("quality: the R²-weighted fusion beats the plain mean")
    assert "The raters are simulated" in fitted.stdout
    assert json.loads(run(f"show {listed['id']} --json").stdout) == json.loads(
        Path("taste.json").read_text()
    )
    assert selected["predicted_best"] == pytest.approx(max(row["predicted"] for row in scored))
    assert pd.read_csv("best.csv")["text"].tolist() == candidates()["text"][1::4].tolist()
    assert Study.objects.get(name="next").state == "draft"


def test_one_file_may_hold_the_ratings_and_the_features(run):
    rows = joined(make_ratings())
    rows.rename(columns={"x": "pace"}).to_csv("all.csv")

    document = json.loads(run("fit all.csv --json").stdout)

    coefficients = document["criteria"]["quality"]["coefficients"]
    assert [*coefficients] == ["intercept", "pace", "z"]
    assert [*coefficients.values()] == pytest.approx(naive_fits(rows)["fused"])


def test_a_group_of_like_minded_raters(run):
    ratings = make_ratings(raters=9, slopes=[(1, 0)] * 5 + [(-1, 0)] * 4, taste=0)
    ratings.scores.to_csv("ratings.csv")
    ratings.outputs.rename(columns={"x": "pace"}).to_csv("features.csv")

    document = json.loads(run("fit ratings.csv --features features.csv --group 2 --json").stdout)
    refused = run("fit ratings.csv --features features.csv --group 3")

    assert [*document["criteria"]["quality"]["raters"]] == ["r05", "r06", "r07", "r08"]
    assert "2 groups (of 5, 4 raters)" in str(refused.exception)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit missing.csv", "missing.csv: there is no such file"),
        ("fit tales", "no study called 'tales'"),
        ("fit new.csv --out new.csv", "would be lost"),
        ("score missing.json new.csv", "missing.json: there is no such file"),
        ("select 7 new.csv", "no surrogate 7"),
    ],
)
def test_mistakes_are_explained(run, line, message):
    candidates().to_csv("new.csv", index=False)

    assert message in str(run(line).exception)
