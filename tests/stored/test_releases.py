"""What each release stored opens whole in this one."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

import evalsuite
from benchmarks._services import Evalsuite
from benchmarks._studies import scratch_home
from generation.narration.story import load_story
from surveys.studies import create_from_file

releases = pytest.mark.parametrize(
    "release",
    [path.parent for path in sorted(Path(__file__).parent.glob("*/home.zip"))],
    ids=lambda path: path.name,
)

LOAD_EVERYTHING = """
from evalsuite.home import prepare
prepare()
from django.utils.module_loading import import_string
from analysis.models import StoredReport, StoredSurrogate
from evalsuite.core.models import Job
from generation.models import Campaign, StoredEvolution
from generation.narration_loop.evolving import load_evolution
from generation.rounds import campaign_status
from surveys.recruiters.models import Recruitment

for model, load in [
    (StoredReport, lambda row: row.load().to_html()),
    (StoredSurrogate, lambda row: row.load()),
    (StoredEvolution, load_evolution),
    (Campaign, campaign_status),
    (Recruitment, lambda row: row.terms),
    (Job, lambda row: import_string(row.handler)),
]:
    assert [load(row) for row in model.objects.all()], model
"""


def means(systems):
    return {name: round(facts["mean"], 9) for name, facts in systems.items()}


@releases
def test_its_home_opens_in_place_and_its_backup_restores(release):
    expected = json.loads((release / "expected.json").read_text())

    with scratch_home() as opened, scratch_home() as restored:
        # A backup is laid out as a home is.
        zipfile.ZipFile(release / "home.zip").extractall(opened.folder / "home")
        restored.run("restore", release / "home.zip")

        for home in (opened, restored):
            assert {s["name"]: s["valid"] for s in home.ask("study", "list")} == expected["valid"]
            for table, rows in expected["rows"].items():
                assert home.query(f"SELECT count(*) FROM {table}")[0][0] >= rows, table
        subprocess.run(
            [sys.executable, "-c", LOAD_EVERYTHING], env=os.environ | opened.env, check=True
        )
        report = opened.ask("report", "stories-simulated")["criteria"]["quality"]
        assert means(report["systems"]) == means(expected["systems"])
        with Evalsuite("web", env=opened.env) as server:
            page = httpx.get(server.url + urlsplit(expected["link"]).path, timeout=60)
        assert "What you will do" in page.text


@releases
@pytest.mark.django_db
def test_its_files_are_still_read(release):
    expected = json.loads((release / "expected.json").read_text())

    report = evalsuite.analyze(release / "bundle.zip").to_dict()["criteria"]["quality"]

    assert means(report["systems"]) == means(expected["systems"])
    assert create_from_file(release / "study.yaml").items.count() == 12
    assert set(evalsuite.load_surrogate(release / "surrogate.json").criteria) == {
        "relevance",
        "quality",
    }
    assert len(load_story(release / "story.yaml").events) > 10
