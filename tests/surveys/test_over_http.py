"""Whole studies, filled through a real server by fifty simulated raters at once."""

import asyncio
import json
import os
import subprocess
import sys
from random import Random

import pandas as pd
import psycopg
import pytest
import yaml

from benchmarks._crowd import Tally, take_part
from benchmarks._services import Evalsuite
from evalsuite.packages import ROOT

LEASE_SECONDS = 3


class SimulatedRater:
    """Knows each text's planted quality and each statement's truth, unless careless."""

    def __init__(self, number, quality, truth):
        self.rng, self.quality, self.truth = Random(number), quality, truth
        self.careless = number % 20 in (3, 9, 16)
        self.pages_left = self.rng.randrange(5) if number % 10 == 7 else float("inf")

    def __call__(self, page):
        self.pages_left -= 1
        if self.pages_left < 0:
            return None
        if self.careless:
            return {name: self.rng.choice(values) for name, values in page.options.items()}
        felt = [self.quality[text] + self.rng.gauss(0, 0.6) for text in page.texts[1:]]
        answers = {"check": str(self.truth[page.check]).lower()}
        if "choice-0" in page.options:
            return answers | {
                "choice-0": "left" if felt[0] > felt[1] else "right",
                "confidence-0": "4",
            }
        return answers | {f"score-{k}-0": str(min(5, max(1, round(v)))) for k, v in enumerate(felt)}


async def send_crowd(port, entry_path, quality, truth):
    """Keep fifty raters at work, in waves, until the study says that nothing is left."""
    tally, numbers = Tally([], []), iter(range(10_000))

    async def one_seat():
        while await take_part(
            port, entry_path, SimulatedRater(next(numbers), quality, truth), tally
        ):
            pass

    await asyncio.gather(*(one_seat() for _ in range(50)))
    return tally


@pytest.fixture
def stories(reference_data, tmp_path):
    frame = pd.read_csv(reference_data / "hanna" / "hanna_llm_stories.csv")
    number = frame["Prompt"].factorize()[0]
    frame["check"] = [f"This prompt has the number {k}." for k in number]
    frame["check_answer"] = number % 3 == 0
    frame.to_csv(tmp_path / "stories.csv", index=False)
    return frame


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_both_kinds_fill_exactly_and_the_report_finds_the_planted_ranking(
    stories, database, cli, tmp_path, request
):
    env = {"EVALSUITE_HOME": str(tmp_path / "home")}
    if database == "postgresql":
        env["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    planted = list(stories["Model"].unique())
    texts = stories["Story"].str.replace("\r\n", "\n").str.strip()
    quality = dict(zip(texts, 4.5 - 0.6 * stories["Model"].map(planted.index), strict=True))
    truth = dict(zip(stories["check"], stories["check_answer"], strict=True))

    def ask(*args):
        return json.loads(cli(*args, "--json", env=env).stdout)

    with Evalsuite("web", env=env) as server:
        for kind, items in {"likert": 96, "pairwise": 96 * 15}.items():
            spec = {"name": kind, "kind": kind, "outputs": "stories.csv", "criteria": ["quality"]}
            spec["lease_minutes"] = LEASE_SECONDS / 60
            (tmp_path / "study.yaml").write_text(yaml.safe_dump(spec))
            ask("study", "create", "study.yaml")
            status, acknowledged = ask("study", "open", kind), 0
            for _ in range(30):
                tally = asyncio.run(send_crowd(server.port, status["entry_path"], quality, truth))
                acknowledged += len(tally.saved)
                status = ask("study", "status", kind)
                for doubt in status["checks_to_review"]:
                    if doubt["held"]:  # By chance, five guessers met one check.
                        cli("study", "check", kind, doubt["id"], "confirm", env=env)
                if status["full"]:
                    break

            cli("study", "export", kind, "--out", "out.csv", env=env)
            pages = pd.read_csv(tmp_path / "out.csv").drop_duplicates(["item", "rater"])
            assert pages.query("not excluded").groupby("item").size().tolist() == [3] * items
            assert len(pages) == acknowledged == status["valid"] + status["excluded"]
            assert status["excluded"] > 0 < status["raters_excluded"]
            report = ask("report", kind)["criteria"]["quality"]
            assert sorted(planted, key=lambda name: -report["systems"][name]["strength"]) == planted
            assert all(pair["significant"] for pair in report["pairs"])


def test_the_rules_of_collection_hold_on_postgresql(postgres):
    files = ["leasing", "checks", "exclusions", "export", "studies"]
    paths = [f"tests/surveys/test_{name}.py" for name in files]
    paths.append("tests/analysis/savings/test_races.py")
    # Named here, since a command run earlier in this process leaves its own in the environment.
    options = ["-q", "--ds=tests.settings", "--reuse-db", "-k", "not the_commands"]
    url = postgres.new_database()

    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *paths],
        cwd=ROOT,
        env=os.environ | {"TEST_DATABASE_URL": url},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stdout
    with psycopg.connect(postgres.url("test_" + url.rpartition("/")[2])) as used:
        assert used.execute("SELECT count(*) FROM django_migrations").fetchone()[0] > 0
