"""A study's surrogates: the list, the form that fits one, and each one's page."""

import json
from collections import Counter
from typing import TYPE_CHECKING, Any

from django.db.models import Count, Sum
from django.http import HttpResponse
from django.shortcuts import redirect, render

from analysis.models import StoredSurrogate
from analysis.panel.surrogates.forms import FitForm
from surveys.models import Study
from surveys.panel.frame import (
    EDITOR,
    GET_AND_POST,
    PanelRequest,
    Tab,
    download,
    errors_in,
    form_for,
    page,
    paged,
    searched,
    uploaded,
)

if TYPE_CHECKING:
    from analysis.surrogates import Surrogate

SURROGATE = {"surrogate": StoredSurrogate}
#: Up to this many pages a fit takes about a second, and is not worth a job.
FITTED_AT_ONCE = 2_000
_TONES = {"loses": "error", "unclear": "warning", "wins": "success", "unchecked": ""}
_BADGES = {
    "loses": ("loses to the mean", "bad"),
    "unclear": ("may be chance", "warn"),
    "wins": ("beats the mean", "good"),
    "unchecked": ("not checked", ""),
}


def _has_scores(study: Study) -> bool:
    return study.spec.kind == "likert"


@page("studies/<study>/surrogates/", link=Tab("Surrogates", "Results", order=30, when=_has_scores))
def surrogates(request: PanelRequest, study: Study) -> HttpResponse:
    rows = paged(request, study.surrogates.defer("points"), size=20)
    entries = []
    for stored in rows:
        outline = json.loads(stored.outline)
        criteria = outline["criteria"]
        entries.append(
            {
                "stored": stored,
                "ratings": (outline["origin"] or {}).get("ratings"),
                "features": [*next(iter(criteria.values()))["terms"]],
                "verdicts": [(name, *_BADGES[fit["verdict"]]) for name, fit in criteria.items()],
            }
        )
    context = {"study": study, "rows": rows, "entries": entries, "has_scores": _has_scores(study)}
    return render(request, "analysis/surrogates.html", context)


@page("studies/<study>/surrogates/fit/", methods=GET_AND_POST, read=EDITOR)
def surrogate_fit(request: PanelRequest, study: Study) -> HttpResponse:
    from analysis.fitting import fit_study, start_fit

    form = form_for(request, FitForm, study=study)
    if form.is_valid():
        upload = form.cleaned_data["file"]
        with errors_in(form), uploaded([upload] if upload else []) as paths:
            features, settings = next(iter(paths), None), form.settings()
            if study.judgments.count() > FITTED_AT_ONCE:
                job = start_fit(study, settings=settings, features=features, owner=request.user)
                return redirect("job", job.pk)
            stored = fit_study(study, settings=settings, features=features, owner=request.user)
            return redirect("surrogate", study.name, stored.pk)
    context = {
        "title": "Fit a surrogate",
        "lead": "One regression for each rater and criterion, checked on ratings it has not seen.",
        "form": form,
        "submit": "Fit",
    }
    return render(request, "analysis/surrogate_fit.html", context)


@page("studies/<study>/surrogates/<int:surrogate>/", objects=SURROGATE)
def surrogate(request: PanelRequest, study: Study, surrogate: StoredSurrogate) -> HttpResponse:
    from analysis.surrogates import display
    from analysis.surrogates.settings import METHOD_NAMES

    loaded = surrogate.load(raters=False)
    name = request.GET.get("criterion", "")
    name = name if name in loaded.criteria else next(iter(loaded.criteria))
    fit = loaded.criteria[name]
    methods = [method for method in fit.fits if method != "mean"]
    shown = next((fit.using(m) for m in methods if m == request.GET.get("method")), fit)
    points = surrogate.points.get(name)
    context = {
        "study": study,
        "stored": surrogate,
        "surrogate": loaded,
        "headlines": verdict_notices(loaded),
        "remarks": display.remarks(loaded),
        "criterion": name,
        "method": shown.method,
        "methods": [(method, METHOD_NAMES[method]) for method in methods],
        "cautions": display.cautions(fit),
        "comparison": display.comparison_grid(fit),
        "coefficients": display.coefficient_grid(shown),
        "points": points,
        "figure": points
        and shown.method
        and _predicted_against_observed(points["columns"], shown.method),
        **_raters(request, surrogate, loaded, name),
    }
    return render(request, "analysis/surrogate.html", context)


def verdict_notices(loaded: "Surrogate") -> list[tuple[str, str]]:
    """Each criterion's verdict, with the tone of its notice."""
    from analysis.surrogates.display import headlines

    return [(headline.text, _TONES[headline.verdict]) for headline in headlines(loaded)]


def _raters(
    request: PanelRequest, stored: StoredSurrogate, loaded: "Surrogate", criterion: str
) -> dict[str, Any]:
    import pandas as pd

    from analysis.surrogates import display

    everyone = stored.raters.filter(criterion=criterion)
    totals = everyone.values_list("skipped").annotate(Count("pk"), Sum("weight"))
    reasons = Counter({reason: count for reason, count, _ in totals})
    fitted = reasons.pop("", 0)
    skipped = request.GET.get("raters") == "skipped" or not fitted
    wanted = everyone.exclude(skipped="") if skipped else everyone.filter(skipped="")
    rows = paged(request, searched(request, wanted.order_by("-weight", "pk"), "name"), size=25)
    if skipped:
        caption = display.skipped_summary(reasons)
        grid = display.Grid(caption, ["Rater", "Why"], [[row.name, row.skipped] for row in rows])
    else:
        grid = display.rater_grid(
            pd.DataFrame([json.loads(row.fit) for row in rows], [row.name for row in rows]),
            total_weight=sum(weight for _, _, weight in totals),
            divided=loaded.divides,
            caption="A weight is the rater's R², stretched so that the worst is 0 and the best 1.",
        )
    counts = {"fitted": fitted, "skipped": reasons.total()}
    return {"rows": rows, "raters": grid, "counts": counts, "showing_skipped": skipped}


def _predicted_against_observed(points: dict[str, list[Any]], method: str) -> dict[str, Any]:
    predicted, observed = points[method], points["observed"]
    ends = [min(observed), max(observed)]
    dots = {
        "x": predicted,
        "y": observed,
        "text": points["system"],
        "customdata": points["n"],
        "mode": "markers",
        "marker": {"size": 7, "opacity": 0.55},
        "hovertemplate": "%{text}<br>predicted %{x:.2f}<br>"
        "mean of %{customdata} ratings %{y:.2f}<extra></extra>",
    }
    line = {"color": "#8a8f98", "dash": "dot", "width": 1}
    diagonal = {"x": ends, "y": ends, "mode": "lines", "line": line, "hoverinfo": "skip"}
    layout = {
        "height": 290,
        "showlegend": False,
        "xaxis": {"title": {"text": "Predicted, with its ratings held out"}},
        "yaxis": {"title": {"text": "Observed mean score"}},
    }
    return {"data": [dots, diagonal], "layout": layout}


@page("studies/<study>/surrogates/<int:surrogate>/surrogate.json", objects=SURROGATE)
def surrogate_file(request: PanelRequest, study: Study, surrogate: StoredSurrogate) -> HttpResponse:
    text = json.dumps(surrogate.to_dict(), indent=2, ensure_ascii=False)
    return download(text, f"{study.name}-surrogate-{surrogate.pk}.json")
