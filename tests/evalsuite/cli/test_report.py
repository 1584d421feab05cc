import json

import pytest
from typer.testing import CliRunner

from evalsuite import InputError
from evalsuite.cli import app
from tests.analysis.reports.samples import scores
from tests.factories import fill_study, make_study


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_analyze_writes_every_form_with_no_home(cli, tmp_path):
    scores().to_csv(tmp_path / "r.csv", index=False)

    done = cli(
        "analyze",
        "r.csv",
        "--json",
        "--out",
        "new/r.html",
        "--export",
        "paper",
        "--bundle",
        "b.zip",
        "--margin",
        "quality=0.3",
    )

    found = json.loads(done.stdout)["criteria"]["quality"]
    assert (found["pairs"][0]["significant"], found["margin"]) == (True, 0.3)
    assert "180 rows" in done.stderr
    assert "good is ahead on quality." in (tmp_path / "new/r.html").read_text()
    assert (tmp_path / "paper/figures/quality-gaps.svg").exists()
    assert json.loads(invoke("analyze", tmp_path / "b.zip", "--json").stdout)["criteria"] == {
        "quality": found
    }
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--out=r.json", "one of the inputs"),
        ("--export=r.json", "the name of a folder"),
        ("--bundle=b.csv", r"with \.zip"),
        ("--margin=big", "not a number"),
    ],
)
def test_slips_are_refused_and_lose_nothing(option, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.json").write_text(text := scores().to_json(orient="records"))

    with pytest.raises(InputError, match=message):
        invoke("analyze", "r.json", option)

    assert (tmp_path / "r.json").read_text() == text


@pytest.mark.django_db
def test_report_prints_the_answer_for_a_stored_study(monkeypatch):
    monkeypatch.setattr("evalsuite.cli.report.open_home", lambda: None)
    study = fill_study(make_study())

    assert study.reports.count() == 0
    assert (
        invoke("report", study.name).stdout.split()[:4] == study.reports.get().headline.split()[:4]
    )
