"""The page, the tables and the charts: right figures, and names that stay text."""

import io
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from analysis.reports.files import to_latex
from evalsuite import InputError
from evalsuite.core.tables import read_table
from tests.analysis.reports.samples import choices, report_of, scores
from tests.axe import assert_accessible

NAMES = ["<b>bold</b></script>", r"\input{x} 50%_&#$~^", "=1+1|*a*", "[1]", "2024-05"]


@pytest.fixture(scope="module")
def report():
    frame = scores(dict(zip(NAMES, [4.4, 3.6, 3, 2.4, 1.6], strict=True)), criterion="<i>Fit</i>/é")
    return report_of(frame)


def test_the_page_draws_offline_in_a_sandbox_with_names_as_text(report, page):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    headers = {"Content-Security-Policy": "sandbox allow-scripts allow-downloads"}
    html = report.to_html()
    page.route("**/*", lambda r: r.fulfill(body=html, headers=headers, content_type="text/html"))

    page.goto("http://report.test/")
    page.locator(".chart").last.locator(".ytick").first.wait_for()

    assert page.locator("h1").inner_text() == report.headline
    assert page.locator(".chart").first.locator(".ytick").all_text_contents() == NAMES
    assert page.locator(".js-plotly-plot").count() == len(report.figures()) == 5
    with page.expect_download() as saved:
        page.get_by_role("link", name="SVG").first.click()
    assert saved.value.path().read_text() == report.figures()["i_fit_i_e-standings"]
    assert (requests, errors) == (["http://report.test/"], [])


def test_the_page_is_accessible_and_fits_a_phone(page):
    page.set_viewport_size({"width": 380, "height": 700})
    page.set_content(report_of(choices().assign(confidence=2)).to_html())
    page.locator(".chart").last.locator(".ytick").first.wait_for()

    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_each_svg_is_well_formed_and_names_the_systems(report):
    for name, svg in report.figures().items():
        texts = " ".join(ElementTree.fromstring(svg).itertext())
        assert "gaps" in name or all(system in texts for system in NAMES), name


def test_a_forest_plot_places_marks_in_proportion(report):
    svg = ElementTree.fromstring(report.figures()["i_fit_i_e-standings"])
    marks = [float(circle.get("cx")) for circle in svg.findall(".//{*}circle")]
    ticks = {text.text: float(text.get("x")) for text in svg.findall(".//{*}text")}

    read = [2 + (mark - ticks["2"]) / (ticks["3"] - ticks["2"]) for mark in marks]

    assert read == pytest.approx(report.systems()["mean"].tolist(), abs=0.01)


def test_markdown_and_csv_keep_names_as_text(report, tmp_path):
    table = report.tables()["i_fit_i_e-systems"]
    (tmp_path / "t.csv").write_text(table.to_csv())

    page = MarkdownIt().enable("table").render(table.to_markdown())

    rows = ElementTree.fromstring(f"<div>{page}</div>").findall(".//tbody/tr")
    assert [row[0].text for row in rows] == NAMES
    assert "'=1+1" in table.to_csv()
    assert read_table(tmp_path / "t.csv").names("System").tolist() == NAMES
    assert pd.read_csv(io.StringIO(table.to_csv()))["Mean"].tolist() == pytest.approx(
        report.systems()["mean"].tolist()
    )


def test_the_table_of_pairs_is_from_the_better_systems_side():
    report = report_of(scores({"a": 2.4, "b": 3.8}))
    pair = report.criteria["quality"].pairs[0]

    row = report.tables()["quality-pairs"].to_frame().iloc[0]

    assert row[["System", "Against", "Verdict"]].tolist() == ["b", "a", "ahead"]
    assert row[["Gap", "95% interval low", "W", "r"]].tolist() == [
        -pair.difference,
        -pair.high,
        pair.w_minus,
        -pair.rank_biserial,
    ]


def test_latex_has_booktabs_rules_and_escaped_names(report):
    latex = report.tables()["i_fit_i_e-systems"].to_latex()

    assert r"\toprule" in latex and r"\bottomrule" in latex
    assert r"\textbackslash{}input\{x\} 50\%\_\&\#\$" in latex
    assert "\n{[}1{]} & " in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles_with_long_tables(tmp_path):
    means = dict.fromkeys([*NAMES, "β≤1", "Łódź ą", "模型", "a--b", "*"], 3)
    (tmp_path / "report.tex").write_text(to_latex(report_of(scores(means, prompts=8))))

    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "report.tex"], cwd=tmp_path, capture_output=True
    )

    assert done.returncode == 0, done.stdout[-1500:]
    assert b"too wide) in alignment" not in done.stdout


def test_criteria_with_clashing_names_export_to_distinct_files_inside_the_folder(tmp_path):
    names = ["../x", "X", "自然", "methods"]
    report = report_of(pd.concat(scores(criterion=name, prompts=6) for name in names))

    report.export(tmp_path / "out")

    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    found = {path.name for path in (tmp_path / "out/tables").glob("*-systems.tex")}
    assert found == {f"{name}-systems.tex" for name in ("x", "x_2", "自然", "methods_4")}


def test_long_names_are_cut_in_charts_only_while_they_stay_distinct():
    small, large = (
        f"meta-llama/Meta-Llama-3.1-{size}-Instruct-Turbo-FP8" for size in ("8B", "70B")
    )

    def labels(*names):
        svg = report_of(scores(dict(zip(names, (4, 2), strict=True)))).figures()["quality-gaps"]
        return list(ElementTree.fromstring(svg).itertext())

    assert f"{large} vs {small}" in labels(large, small)
    assert "meta-llama/Meta-L…struct-Turbo-FP8 vs base" in labels(large, "base")


def test_a_grid_with_no_verdict_to_show_is_left_out():
    report = report_of(scores({"a": 4, "b": 3, "c": 2}, prompts=4))

    assert {"quality-verdicts", "quality-win-matrix"} & report.figures().keys() == {
        "quality-win-matrix"
    }


def test_an_unknown_form_is_refused(report, tmp_path):
    with pytest.raises(InputError, match=r"one of \.html, \.json"):
        report.save(tmp_path / "report.pdf")
