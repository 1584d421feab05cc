"""Importing and exporting ratings in each format, and how long an import keeps raters waiting.

The files are shaped unlike those of `benchmarks.reading`: prompts are sentences, names are not
ASCII, each row has three criteria and some answers are missing.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.importers import read_ratings
from benchmarks.features._desk import Desk, at_sizes, expect_equal
from evalsuite.core.tables import read_table, write_table

FORMATS = ("csv", "xlsx", "jsonl", "parquet")
CRITERIA = ("Flüssigkeit", "Treue", "Stil")
SYSTEMS, JUDGES = 7, 4


def run(*, quick: bool) -> dict[str, object]:
    formats = FORMATS[:1] if quick else FORMATS
    return at_sizes(
        lambda desk, rows: _measure(desk, rows, formats),
        small=280,
        large=12_000 if quick else 25_000,
    )


def _measure(desk: Desk, rows: int, formats: tuple[str, ...]) -> None:
    frame = _ratings(rows)
    answers = int(frame[list(CRITERIA)].count().sum())
    desk.home.open_study("live", prompts=2, words=20)
    for suffix in formats:
        path = desk.home.folder / f"ratings.{suffix}"
        write_table(frame, path)
        with desk.timing(f"read_{suffix}", "python"):
            expect_equal(len(read_ratings(path).scores), answers)
        _import(desk, path, suffix)
        _export(desk, f"cli-{formats[0]}", suffix, answers)
    stored = desk.home.query(
        "SELECT count(*) FROM surveys_judgment, json_each(answers) GROUP BY study_id"
    )
    expect_equal(stored, [(answers,)] * 3 * len(formats))

    path = desk.home.folder / "ratings.csv"
    desk.command("convert", "convert", path, "--out", "tidy.parquet")
    expect_equal(len(read_table(path.with_name("tidy.parquet"))), answers)
    write_table(pd.concat([frame, frame.assign(rater="neu-" + frame["rater"])]), path)
    with _longest_wait(desk, "wait_during_import.cli"):
        said = desk.command("import_grown_file", "import", path, "--name", "cli-csv")
    expect_equal(f"Added {answers:,} answers" in said, True)


def _import(desk: Desk, path: Path, suffix: str) -> None:
    feature, file = f"import_{suffix}", (path.name, path.read_bytes())
    desk.command(feature, "import", path, "--name", f"cli-{suffix}")
    with desk.timing(feature, "panel"):
        desk.submit("/import/", data={"name": f"panel-{suffix}"}, files={"ratings": file})
        desk.finish_jobs()
    with desk.timing(feature, "api"):
        desk.api.post("imports", data={"name": f"api-{suffix}"}, files={"files": file})
        desk.finish_jobs()


def _export(desk: Desk, study: str, suffix: str, answers: int) -> None:
    feature, path = f"export_{suffix}", desk.home.folder / f"export.{suffix}"
    desk.command(feature, "study", "export", study, "--out", path)
    expect_equal(len(read_table(path)), answers)
    for interface, client, address in (
        ("panel", desk.browser, f"/studies/{study}/export.{suffix}"),
        ("api", desk.api, f"studies/{study}/export?format={suffix}"),
    ):
        with desk.timing(feature, interface):
            path.write_bytes(client.get(address).content)
        expect_equal(len(read_table(path)), answers)


@contextmanager
def _longest_wait(desk: Desk, key: str) -> Iterator[None]:
    """Ask for the write lock again and again during the block, as raters of another study do."""
    stop, waits = threading.Event(), []

    def ask() -> None:
        database = desk.home.folder / "home" / "db.sqlite3"
        with closing(sqlite3.connect(database, timeout=600, isolation_level=None)) as file:
            while not stop.wait(0.02):
                started = time.perf_counter()
                file.executescript("BEGIN IMMEDIATE; COMMIT")
                waits.append(time.perf_counter() - started)

    rater = threading.Thread(target=ask)
    rater.start()
    try:
        yield
    finally:
        stop.set()
        rater.join()
    desk.seconds[key] = max(waits)


def _ratings(rows: int) -> pd.DataFrame:
    """Simulated scores, of which one in fifty is missing."""
    rng = np.random.default_rng(0)
    output, turn = np.divmod(np.arange(rows), JUDGES)
    prompt, system = np.divmod(output, SYSTEMS)
    scores = rng.integers(1, 8, size=(rows, len(CRITERIA))).astype(float)
    scores[rng.random(scores.shape) < 0.02] = np.nan
    return pd.DataFrame(scores, columns=CRITERIA).assign(
        prompt=[f'Übersetze Satz {number}: "Guten Tag", sagte sie.' for number in prompt],
        system=[f"モデル {number}" for number in system],
        rater=[f"{number:04}" for number in (prompt * JUDGES + turn) % 300],
    )
