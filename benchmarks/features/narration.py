"""Parsing, checking, sampling, evolving and verifying a story, and rounds of that.

The size is the story's number of chains; `--quick` has only the small one. `evolve_first` compiles
into an empty cache, which all later figures share.
"""

import json
import os
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks._services import wait_until
from benchmarks.evolution.problems import CONFLICTING, layered_story
from benchmarks.features._desk import Desk, at_sizes, expect
from generation.narration.story import Story

RATERS = 12
SENTENCES = (
    "{0} found a key in the garden and gave it to {1}.",
    "The next morning, {0} walked to the market with {1}.",
    '"The bridge is down," {0} told {1}.',
    "{0} had hidden the letter, but {1} read it.",
)
NAMES = ("Anna", "Peter", "Maria", "David", "Laura", "Thomas")


def run(*, quick: bool) -> dict[str, object]:
    def measure(desk: Desk, chains: int) -> None:
        story = layered_story(chains, max(chains // 4, 3), min(chains // 2, 30), seed=7)
        search = {"population": 300, "generations": 50 if quick else 500, "runs": 2}
        _parse(desk, sentences=2 * chains)
        _check_and_sample(desk, story)
        _evolve_files(desk, search, cold=chains == small)
        _rounds(desk, search)
        _evolve_and_verify(desk, search)

    small = 12
    with TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        return at_sizes(measure, small=small, large=None if quick else 400)


def _flags(search: dict[str, int]) -> list[str]:
    return [f"--{name}={value}" for name, value in search.items()]


def _job_result(desk: Desk) -> Any:
    desk.finish_jobs()
    return desk.last_job_result()


def _parse(desk: Desk, *, sentences: int) -> None:
    rng = Random(0)
    text = " ".join(rng.choice(SENTENCES).format(*rng.sample(NAMES, 2)) for _ in range(sentences))
    (desk.home.folder / "tale.txt").write_text(text)
    events = json.loads(desk.command("parse", "story", "parse", "tale.txt", "--json"))["events"]
    expect(len(events) >= sentences, "story parse")
    with desk.timing("parse", "panel"):
        desk.submit("/stories/new/", data={"text": text})
        page = desk.browser.get(_job_result(desk)["path"])
    expect(f"{len(events)} events" in page.text, "The panel's parser")


def _check_and_sample(desk: Desk, story: Story) -> None:
    source, chains = story.to_yaml(), len(story.events)
    (desk.home.folder / "tale.yaml").write_text(source)
    checked = json.loads(desk.command("check", "story", "check", "tale.yaml", "--json"))
    expect(len(checked["chains"]) == chains, "story check")
    with desk.timing("check", "panel"):
        editor = desk.submit("/stories/new/", files={"file": ("tale.yaml", source)})
    expect(editor.text.count("<rect width") == chains, "The editor")

    options = "--name", "tale", "--raters", RATERS, "--simulated"
    desk.command("sample", "story", "sample", "tale.yaml", *options)
    with desk.timing("sample", "panel"):
        form = {"name": "panel", "raters": RATERS, "seed": 0}
        desk.submit(f"{editor.url.path}sample/", data=form)
    with desk.timing("sample", "api"):
        query = f"name=api&raters={RATERS}"
        desk.api.post(f"narration/samples?{query}", json=story.model_dump(mode="json"))
    expect(desk.home.query("SELECT COUNT(*) FROM surveys_output") == [(3 * 10,)], "Sampling")


def _evolve_files(desk: Desk, search: dict[str, int], *, cold: bool) -> None:
    criteria = {name: {"coefficients": own} for name, own in CONFLICTING.items()}
    Path(desk.home.folder, "taste.json").write_text(json.dumps({"criteria": criteria}))
    command = "story", "evolve", "tale.yaml", "--surrogate", "taste.json", "--json", *_flags(search)
    for feature in ["evolve_first"] * cold + ["evolve"]:
        expect(json.loads(desk.command(feature, *command))["front"][0]["text"], "story evolve")


def _form(search: dict[str, int]) -> dict[str, object]:
    usual = {"method": "fused", "force": "on", "min_distance": 0, "seed": 0}
    return {**usual, **search, "objectives": list(CONFLICTING)}


def _rounds(desk: Desk, search: dict[str, int]) -> None:
    """The command also plays both rounds' raters. The others wait for the scheduler's next look."""
    options = "--rounds", 2, "--force", "--json", *_flags(search)
    status = json.loads(desk.command("rounds", "story", "rounds", "tale", *options))
    expect(status["rounds"][1]["finding"], "story rounds")

    for number, interface in enumerate(("panel", "api"), start=2):
        desk.home.run("study", "simulate", interface, "--careless", 0, "--dropouts", 0)
        path = f"studies/{interface}-simulated/rounds"
        with desk.timing("rounds", interface):
            if interface == "api":
                desk.api.post(path, json={"evolution": search, "force": True})
            else:
                desk.submit(f"/{path}/", data=_form(search) | {"max_rounds": 3, "explore": 2})
            _wait_for_rounds(desk, total=2 * number)


def _wait_for_rounds(desk: Desk, *, total: int) -> None:
    query = partial(desk.home.query, "SELECT 1 FROM generation_round")
    wait_until(lambda: len(query()) == total, seconds=600, what="the next round's draft")


def _evolve_and_verify(desk: Desk, search: dict[str, int]) -> None:
    desk.command("verify", "story", "verify", "tale", "--force", *_flags(search))
    with desk.timing("verify", "api"):
        body = {"taste": {"force": True}, "settings": search}
        desk.api.post("studies/tale/evolutions?verify=true", json=body)
        number = _job_result(desk)["evolution"]
    with desk.timing("verify", "panel"):
        desk.submit("/studies/tale/evolutions/", data=_form(search))
        path = _job_result(desk)["path"]
        desk.submit(f"{path}verify/")
    drafted = desk.home.query("SELECT 1 FROM surveys_study WHERE name LIKE 'tale-verification%'")
    expect(len(drafted) == 3, "Verification")

    with desk.timing("front", "panel"):
        expect("Pareto front" in desk.browser.get(path).text, "The front's page")
    with desk.timing("front", "api"):
        expect(desk.api.get(f"studies/tale/evolutions/{number}").json()["front"], "The front")

    report = json.loads(desk.command("report", "story", "report", "tale-round-2", "--json"))
    with desk.timing("report", "panel"):
        page = desk.browser.get("/studies/tale-round-2/verification/")
    with desk.timing("report", "api"):
        fetched = desk.api.get("studies/tale-round-2/verification").json()
    expect(fetched == report and report["summary"][0] in page.text, "The report")
