"""Every measure of a study's raters, items and checks, from one reading of its judgments."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from surveys.checks import check_results, checks_to_review, records
from surveys.export import pages_frame
from surveys.models import Study
from surveys.review.answers import answer_rows
from surveys.review.disagreement import item_measures
from surveys.review.flags import rater_measures

_TIMELINE_POINTS = 120
_TIME_BINS = 24


@dataclass(frozen=True)
class Review:
    #: Each is indexed by id, and has a row only for what has been judged.
    raters: pd.DataFrame
    items: pd.DataFrame
    #: `raters`, `passed`, `pass_rate` and, for those that need a look, `doubt` (1 is the worst).
    checks: pd.DataFrame
    median_seconds: float | None
    #: Counted pages by seconds taken, at the middle of each bin. The last bin holds the slow tail.
    page_times: "pd.Series[int]"
    #: Counted pages so far, by time.
    timeline: "pd.Series[int]"


def review_study(study: Study) -> Review:
    pages = pages_frame(study)
    answers = answer_rows(study, pages)
    check_records = records(pages["rater_id"].unique().tolist())
    counted = pages[~pages["excluded"]]
    seconds = counted["seconds"].astype(float).dropna()
    return Review(
        raters=rater_measures(pages, answers, check_records, ordered=study.slots.exists()),
        items=item_measures(pages, answers),
        checks=_checks(study),
        median_seconds=float(seconds.median()) if len(seconds) else None,
        page_times=_page_times(seconds),
        timeline=_timeline(counted["submitted"]),
    )


def _checks(study: Study) -> pd.DataFrame:
    results = check_results(study)
    doubt = {result.check.pk: rank for rank, result in enumerate(checks_to_review(study), start=1)}
    rows = [(r.raters, r.passed, r.pass_rate, doubt.get(r.check.pk)) for r in results]
    columns = ["raters", "passed", "pass_rate", "doubt"]
    frame = pd.DataFrame(rows, index=[r.check.pk for r in results], columns=columns)
    return frame.astype({"pass_rate": float, "doubt": float})


def _page_times(seconds: "pd.Series[float]") -> "pd.Series[int]":
    if seconds.empty or (top := float(seconds.quantile(0.97))) < 1:
        return pd.Series(dtype=int)
    counts, edges = np.histogram(seconds.clip(0, top), bins=_TIME_BINS, range=(0, top))
    return pd.Series(counts, index=(edges[1:] + edges[:-1]) / 2)


def _timeline(submitted: "pd.Series[str]") -> "pd.Series[int]":
    if submitted.empty:
        return pd.Series(dtype=int)
    picks = np.unique(np.linspace(0, len(submitted) - 1, _TIMELINE_POINTS).astype(int))
    times = pd.to_datetime(submitted.sort_values().iloc[picks], utc=True, format="ISO8601")
    return pd.Series(picks + 1, index=times.dt.strftime("%Y-%m-%d %H:%M:%S.%f"))
