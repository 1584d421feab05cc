import os
import subprocess
import sys

import pandas as pd
import pytest

import evalsuite
from tests.analysis.reports.samples import scores


def test_analyze_works_from_a_script_called_analysis_py_without_django(tmp_path):
    scores().to_csv(tmp_path / "r.csv", index=False)
    (tmp_path / "analysis.py").write_text(
        "import sys, evalsuite, pandas\n"
        "report = evalsuite.analyze(pandas.read_csv('r.csv'))\n"
        "report.to_html()\n"
        "print(report.headline, {'django', 'scipy.stats', 'plotly'} & sys.modules.keys())\n"
    )
    env = {key: value for key, value in os.environ.items() if "DJANGO" not in key}

    printed = subprocess.check_output(
        [sys.executable, "analysis.py"], cwd=tmp_path, env=env, text=True
    )

    assert printed == "good is ahead on quality. set()\n"


def test_a_report_takes_reading_options_and_displays_in_a_notebook():
    frame = scores({"<b>": 3.8, "poor": 2.4}).rename(columns={"rater": "who"})
    before = frame.copy()

    report = evalsuite.analyze(frame, rater="who", margin={"quality": 0.2}, alpha=0.01)

    assert report.criteria["quality"].raters == 8
    assert "99% interval" in repr(report)
    assert "&lt;b&gt; is ahead" in report._repr_html_() and "<b> is" not in report._repr_html_()
    assert report.pairs()[["a", "b", "significant"]].values.tolist() == [["<b>", "poor", True]]
    assert frame.equals(before)


def test_attributes_join_on_prompts_and_faults_in_them_are_named():
    genres = pd.DataFrame({"prompt": [f"p{at}" for at in range(30)], "genre": ["a", "b", "c"] * 10})

    found = evalsuite.analyze(scores(), attributes=genres, by="Genre").criteria["quality"]

    assert [part["good"].n for part in found.breakdowns["genre"].values()] == [30, 30, 30]
    with pytest.raises(evalsuite.InputError, match="has a row already"):
        evalsuite.analyze(scores(), attributes=pd.concat([genres, genres]))
    with pytest.raises(evalsuite.InputError, match="none of these prompts"):
        evalsuite.analyze(scores(), attributes=genres.assign(prompt=range(30)))


def test_attributes_survive_a_spreadsheets_dropped_zeros_and_gaps_are_counted():
    frame = scores(prompts=12).assign(prompt=lambda f: f["prompt"].str[1:].str.zfill(2))
    genres = pd.DataFrame({"prompt": range(11), "genre": ["tale"] * 6 + ["poem"] * 5})

    report = evalsuite.analyze(frame, attributes=genres)

    parts = report.criteria["quality"].breakdowns["genre"]
    assert {genre: part["good"].n for genre, part in parts.items()} == {"poem": 15, "tale": 18}
    assert "only 11 of the 12 prompts" in report.notes[-1]
