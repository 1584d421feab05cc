"""Surrogates over the REST API."""

from typing import Any

from ninja import Body

from analysis.models import StoredSurrogate
from surveys.models import Study
from surveys.panel.frame import PanelRequest, endpoint, paged
from surveys.panel.jobs import job_summary

_TAGS = ["Surrogates"]


@endpoint("GET", "studies/{study}/surrogates", tags=_TAGS)
def list_surrogates(request: PanelRequest, study: Study, page: int = 1) -> dict[str, Any]:
    """The study's surrogates and their verdicts, newest first, 50 to a page."""
    from analysis.fitting import describe

    rows = paged(request, study.surrogates.defer("points"))
    return {"count": rows.paginator.count, "surrogates": [describe(stored) for stored in rows]}


@endpoint("POST", "studies/{study}/surrogates", tags=_TAGS)
def fit_surrogate(
    request: PanelRequest, study: Study, settings: Body[dict[str, Any]]
) -> dict[str, Any]:
    """Start a job that fits a surrogate. Its result has the surrogate's id.

    The body may be `{}`, or hold any of `features`, `criteria`, `method`, `min_ratings`,
    `quadratic`, `raters`, `group`, `reference`, `normalise`, `hold_out` and `seed`.
    """
    from analysis.fitting import start_fit
    from analysis.surrogates.settings import settings_from_json

    return job_summary(start_fit(study, settings=settings_from_json(settings), owner=request.user))


@endpoint("GET", "surrogates/{surrogate}", objects={"surrogate": StoredSurrogate}, tags=_TAGS)
def get_surrogate(request: PanelRequest, surrogate: StoredSurrogate) -> dict[str, Any]:
    """The surrogate's JSON: coefficients, raters, those skipped, and held-out errors."""
    return surrogate.to_dict()
