"""From ratings to a report: its numbers, its sentences, and the forms in which it is shared."""

from analysis.reports.build import build_report
from analysis.reports.report import Report
from analysis.reports.settings import ReportSettings

__all__ = ["Report", "ReportSettings", "build_report"]
