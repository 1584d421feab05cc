"""Scratch homes with a study of any size, made through the command as a researcher would."""

import csv
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, LiteralString

import psycopg

from benchmarks._crowd import Page
from evalsuite.packages import fixtures_folder

SYSTEMS = [f"system-{k}" for k in range(5)]
CRITERIA = ["relevance", "quality"]


def stories(prompts: int, *, words: int = 250) -> Iterator[tuple[str, dict[str, str]]]:
    """Each prompt with a text from each system, of words drawn from the sample stories."""
    rng = Random(0)
    with (fixtures_folder() / "outputs.csv").open(encoding="utf-8") as file:
        vocabulary = [word for row in csv.DictReader(file) for word in row["text"].split()]
    for number in range(prompts):
        texts = {system: " ".join(rng.choices(vocabulary, k=words)) for system in SYSTEMS}
        yield f"Prompt {number}: {' '.join(rng.choices(vocabulary, k=15))}", texts


def careful(page: Page) -> dict[str, str]:
    """Passes the check, which is always true here, and varies the scores."""
    rng = Random(len(page.source))
    return {name: rng.choice(values) for name, values in page.options.items()} | {"check": "true"}


@dataclass(frozen=True)
class Home:
    folder: Path
    env: dict[str, str]

    def run(self, *arguments: object) -> str:
        command = [sys.executable, "-P", "-m", "evalsuite", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.folder, env=os.environ | self.env, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{arguments} failed:\n{done.stderr}")
        return done.stdout

    def ask(self, *arguments: object) -> Any:
        return json.loads(self.run(*arguments, "--json"))

    def query(self, statement: LiteralString) -> list[tuple[Any, ...]]:
        """Read the database directly, so that a check does not rest on the code that it checks."""
        if url := self.env["DATABASE_URL"]:
            with psycopg.connect(url) as server:
                return server.execute(statement).fetchall()
        with closing(sqlite3.connect(self.folder / "home" / "db.sqlite3", timeout=60)) as file:
            return file.execute(statement).fetchall()

    def rate_story(self) -> None:
        """Have simulated readers rate narrations of a sample story, as the study `story`."""
        story = fixtures_folder() / "stories" / "flood.yaml"
        self.run("story", "sample", story, "--name", "story", "--raters", 12)
        self.run("study", "simulate", "story", "--careless", 0, "--dropouts", 0)

    def start_evolution(self, *, runs: int) -> int:
        """Queue runs of the paper's size on that story. Returns the job's number."""
        options = ["--method", "pooled", "--force", "--runs", runs, "--min-distance", 0.1]
        return int(self.ask("story", "verify", "story", *options, "--background")["job"])

    def write_study(self, name: str, *, prompts: int, words: int = 250, **spec: object) -> str:
        """Write a Likert study of five systems on two criteria, with checks. Returns its file."""
        with (self.folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(["prompt", "system", "text", "check", "check_answer"])
            for prompt, texts in stories(prompts, words=words):
                rows.writerows(
                    [prompt, *output, "It is a prompt.", "true"] for output in texts.items()
                )
        keys = {"name": name, "kind": "likert", "outputs": f"{name}.csv", "criteria": CRITERIA}
        (self.folder / f"{name}.yaml").write_text(json.dumps(keys | spec))
        return f"{name}.yaml"

    def open_study(self, name: str, *, prompts: int, words: int = 250, **spec: object) -> str:
        """Create and open such a study. Returns the path of its link."""
        self.run("study", "create", self.write_study(name, prompts=prompts, words=words, **spec))
        return str(self.ask("study", "open", name)["entry_path"])


@contextmanager
def scratch_home(**env: str) -> Iterator[Home]:
    """On the default set-up, whatever the environment says, unless `env` says otherwise."""
    with tempfile.TemporaryDirectory(prefix="evalsuite-benchmark-") as folder:
        unset = ["DATABASE_URL", "CELERY_BROKER_URL", "EVALSUITE_PUBLIC_URL", "EVALSUITE_S3_BUCKET"]
        home = {"EVALSUITE_HOME": str(Path(folder) / "home")}
        yield Home(Path(folder), dict.fromkeys(unset, "") | home | env)
