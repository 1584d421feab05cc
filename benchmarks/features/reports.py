"""Reports, surrogates and selection, on studies of made-up judgments.

The size is the Likert study's prompts: five systems of 250 words, two criteria and three judges
give 30 scores for each. The pairwise study has a fifth as many prompts, with 60 choices each.
"""

import io
import json
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any
from zipfile import ZipFile

import pandas as pd

import evalsuite
from benchmarks._studies import CRITERIA, SYSTEMS, Home
from benchmarks.features._desk import Desk, at_sizes, expect

# One process, since none of this is timed and each command would load the libraries again.
_SET_UP = """
import random, sys
from evalsuite.cli import app
def study(*arguments):
    app(["study", *arguments], standalone_mode=False)
for kind in ("likert", "pairwise"):
    study("create", f"{sys.argv[1]}/{kind}.yaml")
    study("open", kind)
    from django.db import transaction
    from benchmarks.panel import _fill
    from surveys.models import Study
    with transaction.atomic():
        _fill(Study.objects.get(name=kind), random.Random(0))
    study("export", kind, "--out", f"{sys.argv[1]}/{kind}-answers.csv")
"""
_FEATURES = ["length", "vocabulary_ratio", "repetition", "prompt_overlap"]
#: What shows that a report of each form is whole.
_WHOLE: dict[str, Callable[[bytes], bool]] = {
    "html": lambda data: data.rstrip().endswith(b"</html>"),
    "json": lambda data: list(json.loads(data)["criteria"]) == CRITERIA,
    "md": lambda data: b"quality: pairs of systems" in data,
    "tex": lambda data: data.endswith(b"\\end{document}\n"),
    "zip": lambda data: "figures/quality-gaps.svg" in ZipFile(io.BytesIO(data)).namelist(),
}


def run(*, quick: bool) -> dict[str, object]:
    # Most of a small run is the start-up of its commands, which a second size would only repeat.
    return at_sizes(_measure, small=20, large=None if quick else 5000)


def _measure(desk: Desk, prompts: int) -> None:
    _make_studies(desk.home, prompts)
    for kind, answers in (("likert", 30 * prompts), ("pairwise", 60 * (prompts // 5))):
        _report(desk, kind, answers)
        _analyze(desk, kind, answers)
    _fit(desk, 30 * prompts)
    _select(desk, prompts)


def _make_studies(home: Home, prompts: int) -> None:
    home.write_study("likert", prompts=prompts)
    home.write_study("pairwise", prompts=prompts // 5, kind="pairwise")
    command = [sys.executable, "-c", _SET_UP, str(home.folder)]
    done = subprocess.run(command, env=os.environ | home.env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)


def _check_report(text: str | bytes, answers: int) -> None:
    criteria = json.loads(text)["criteria"].values()
    expect(sum(found["n"] for found in criteria) == answers, "A report")
    expect(all(found["pairs"][0]["p_holm"] for found in criteria), "A report")


def _latest(desk: Desk) -> tuple[int, int]:
    """The numbers of the last report and the last surrogate."""
    [numbers] = desk.home.query(
        "SELECT (SELECT max(id) FROM analysis_storedreport),"
        " (SELECT max(id) FROM analysis_storedsurrogate)"
    )
    return numbers


def _report(desk: Desk, kind: str, answers: int) -> None:
    """Each interface asks for another alpha, since a report that is stored is not made again."""
    feature = f"report_{kind}"
    _check_report(desk.command(feature, "report", kind, "--json", "--out", "r.html"), answers)
    with desk.timing(feature, "api"):
        made = desk.api.get(f"studies/{kind}/report", params={"alpha": 0.04})
    _check_report(made.content, answers)
    with desk.timing(feature, "panel"):
        desk.submit(f"/studies/{kind}/reports/", data={"alpha": 0.03})
        desk.finish_jobs()
        path = f"studies/{kind}/reports/{_latest(desk)[0]}"
        shown = desk.browser.get(f"/{path}/")
    expect("97% intervals" in shown.text, "The panel's report")
    for form, is_whole in _WHOLE.items():
        with desk.timing(f"{feature}_as_{form}", "panel"):
            saved = desk.browser.get(f"/{path}/report.{form}")
        with desk.timing(f"{feature}_as_{form}", "api"):
            fetched = desk.api.get(path, params={"format": form})
        expect(is_whole(saved.content) and is_whole(fetched.content), f"A report as {form}")
    with desk.timing(f"bundle_{kind}", "panel"):
        bundle = desk.browser.get(f"/studies/{kind}/reports/data.zip")
    rows = ZipFile(io.BytesIO(bundle.content)).read("ratings.csv").count(b"\n")
    expect(rows == answers + 1, "A bundle")


def _analyze(desk: Desk, kind: str, answers: int) -> None:
    feature, folder = f"analyze_{kind}", desk.home.folder
    file = folder / f"{kind}-answers.csv"
    _check_report(desk.command(feature, "analyze", file, "--json", "--out", "a.html"), answers)
    analyze = evalsuite.analyze
    with desk.timing(feature, "python"):
        report = analyze(file)
    _check_report(report.to_json(), answers)
    for form in ("html", "json", "md", "tex"):
        with desk.timing(f"{feature}_as_{form}", "python"):
            report.save(folder / f"a.{form}")
        expect(_WHOLE[form]((folder / f"a.{form}").read_bytes()), f"A report as {form}")
    with desk.timing(f"{feature}_export", "python"):
        report.export(folder / kind)
    expect((folder / kind / "figures" / "quality-gaps.svg").exists(), "An export")


def _fit(desk: Desk, scores: int) -> None:
    def check(document: dict[str, Any]) -> None:
        expect(document["origin"]["ratings"] == scores, "A fit")
        expect(document["text_features"] == _FEATURES, "A fit")

    check(json.loads(desk.command("fit", "surrogate", "fit", "likert", "--json")))
    for interface in ("panel", "api"):
        before = _latest(desk)[1]
        with desk.timing("fit", interface):
            if interface == "panel":
                form = {"features": _FEATURES, "method": "fused"}
                desk.submit("/studies/likert/surrogates/fit/", data=form)
            else:
                desk.api.post("studies/likert/surrogates", json={})
            desk.finish_jobs()
        check(desk.api.get(f"surrogates/{before + 1}").json())

    outputs = pd.read_csv(desk.home.folder / "likert.csv", usecols=["prompt", "system", "text"])
    answers = pd.read_csv(desk.home.folder / "likert-answers.csv")
    rated = answers[["prompt_text", "system", "rater", "criterion", "score"]]
    frame = rated.rename(columns={"prompt_text": "prompt"}).merge(outputs)
    fit_surrogate = evalsuite.fit_surrogate
    with desk.timing("fit", "python"):
        taste = fit_surrogate(frame)
    check(taste.to_dict())
    with desk.timing("score", "python"):
        predicted = taste.predict(outputs)
    expect(predicted.notna().all(axis=None) and len(predicted) == len(outputs), "Scoring")


def _select(desk: Desk, prompts: int) -> None:
    """Made-up scores cannot be predicted, so the jobs are forced."""
    number, file = _latest(desk)[1], desk.home.folder / "likert.csv"
    desk.command("score", "surrogate", "score", number, file, "--out", "scores.csv")
    scored = pd.read_csv(desk.home.folder / "scores.csv", usecols=["predicted"])
    expect(scored["predicted"].count() == prompts * len(SYSTEMS), "Scoring")

    desk.command("select", "surrogate", "select", number, file, "--force")
    form, files = (
        {"criteria": CRITERIA, "force": "true"},
        {"candidates": ("c.csv", file.read_bytes())},
    )
    with desk.timing("select", "panel"):
        desk.submit(f"/studies/likert/surrogates/{number}/select/", data=form, files=files)
        desk.finish_jobs()
    with desk.timing("select", "api"):
        desk.api.post(f"surrogates/{number}/selections", data=form, files=files)
        desk.finish_jobs()
    picks = desk.home.query("SELECT count(*) FROM surveys_output WHERE system = 'best'")
    expect(picks == [(3 * prompts,)], "Selection")
