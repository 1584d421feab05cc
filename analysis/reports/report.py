"""A finished report. It is plain data, so that every form of it can be made again from its JSON."""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from pydantic import TypeAdapter

from analysis.planning.judges import JudgeResult
from analysis.reports.results import Correlations, Criterion
from analysis.reports.settings import ReportSettings

if TYPE_CHECKING:
    from analysis.reports.tables import Table


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    title: str
    headline: str
    #: The ratings come from simulated raters, not from people.
    simulated: bool
    #: The study is still collecting. Only a declared stopping rule gives verdicts meanwhile.
    interim: bool
    #: The study's size depended on its results, in a way that no declared rule allows for.
    exploratory: bool
    #: What to know before reading on: why it is exploratory, and what a stopping rule decided.
    cautions: list[str]
    criteria: dict[str, Criterion]
    correlations: list[Correlations]
    methods: str
    #: The columns taken, and the rows read, used and left out.
    notes: list[str]
    stopping: dict[str, Any] | None = None
    model_judges: list[JudgeResult] = field(default_factory=list)
    settings: ReportSettings
    version: str

    @property
    def labels(self) -> list[str]:
        """The words that must go with any part of the report that is shown alone."""
        return [word for word in ("simulated", "interim", "exploratory") if getattr(self, word)]

    def to_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = _adapter().dump_python(self, mode="json")
        return document

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    @staticmethod
    def from_json(text: str) -> "Report":
        return _adapter().validate_json(text)

    def to_html(self) -> str:
        """One page that needs no other file and makes no request."""
        from analysis.reports.page import render_page

        return render_page(self)

    def tables(self) -> "dict[str, Table]":
        """Each table by name, with `to_frame`, `to_latex`, `to_markdown` and `to_csv`."""
        from analysis.reports.outline import tables_of

        return tables_of(self)

    def figures(self) -> dict[str, str]:
        """Each chart by name, as an SVG document."""
        from analysis.reports.outline import charts_of
        from analysis.reports.svg import draw_svg

        return {name: draw_svg(chart) for name, chart in charts_of(self).items()}

    def pairs(self) -> pd.DataFrame:
        """One row for each pair of systems on each criterion."""
        criteria = self.to_dict()["criteria"].items()
        return pd.json_normalize(
            [{"criterion": name, **pair} for name, found in criteria for pair in found["pairs"]]
        )

    def systems(self) -> pd.DataFrame:
        """One row for each system on each criterion, best first."""
        return pd.DataFrame(
            {"criterion": name, "system": system, **figures}
            for name, found in self.to_dict()["criteria"].items()
            for system, figures in found["systems"].items()
        )

    def save(self, path: Path | str) -> None:
        """Write the form that the suffix names: .html, .json, .md or .tex."""
        from analysis.reports.files import save_report

        save_report(self, Path(path))

    def export(self, folder: Path | str) -> None:
        """Write every table as LaTeX, Markdown and CSV, every chart as SVG, and the methods."""
        from analysis.reports.files import export_report

        export_report(self, Path(folder))

    def __repr__(self) -> str:
        from analysis.reports.files import summary_text

        return summary_text(self)

    def _repr_html_(self) -> str:
        from analysis.reports.page import render_summary

        return render_summary(self)


@cache
def _adapter() -> TypeAdapter[Report]:
    return TypeAdapter(Report)
