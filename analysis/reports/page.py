"""A report as one HTML page, and as a short display for a notebook."""

from base64 import b64encode
from dataclasses import replace
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from analysis.importers.tally import counted
from analysis.reports import charts, tabulate
from analysis.reports.charts import Grid
from analysis.reports.figures import plotly_figure
from analysis.reports.outline import outline
from analysis.reports.report import Report
from analysis.reports.svg import draw_svg
from analysis.reports.tables import Table
from evalsuite.core.layout.charts import inert, plotly_source

_TEMPLATES = Path(__file__).parent / "templates"
#: A longer table starts folded.
OPEN_ROWS = 20
#: A page shows no more of a table. The JSON and the exported tables are whole.
MAX_ROWS = 2000


def render_page(report: Report) -> str:
    return (
        _environment()
        .get_template("report.html")
        .render(
            report=report,
            sections=outline(report),
            plotly=Markup(plotly_source()),
        )
    )


def render_summary(report: Report) -> str:
    """Without scripts, which many notebook viewers do not run."""
    level = report.settings.level
    shown = {
        name: (charts.standings(name, found, level), tabulate.systems(name, found, level))
        for name, found in report.criteria.items()
    }
    return _environment().get_template("summary.html").render(report=report, shown=shown)


def _data_url(text: str, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(text.encode()).decode()}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {"OPEN_ROWS": OPEN_ROWS, "MAX_ROWS": MAX_ROWS}
    environment.tests |= {
        "table": lambda block: isinstance(block, Table),
        "grid": lambda block: isinstance(block, Grid),
    }
    environment.filters |= {
        "counted": counted,
        "data_url": _data_url,
        "figure": lambda chart: inert(plotly_figure(chart)),
        "head": lambda table: replace(table, rows=table.rows[:MAX_ROWS]),
        "shade": charts.shade,
        "svg": draw_svg,
    }
    return environment
