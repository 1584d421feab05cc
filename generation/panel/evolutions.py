"""A narration study's evolutions, and the verification of one."""

import json
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render

from evalsuite.core.documents import validate
from evalsuite.core.errors import InputError
from generation.models import StoredEvolution
from generation.narration.settings import EvolutionSettings, Taste
from generation.narration_loop.marks import is_narration, is_verification
from generation.panel.narration_forms import EvolveForm
from surveys.models import Study
from surveys.panel.frame import (
    GET_AND_POST,
    POST,
    PanelRequest,
    Tab,
    download,
    endpoint,
    errors_in,
    form_for,
    page,
    paged,
)
from surveys.panel.jobs import job_summary

_EVOLUTION = {"evolution": StoredEvolution}


@page(
    "studies/<study>/evolutions/",
    methods=GET_AND_POST,
    link=Tab("Evolution", "Results", 70, is_narration),
)
def evolutions(request: PanelRequest, study: Study) -> HttpResponse:
    from generation.narration.charts import draw_network
    from generation.narration_loop.evolving import start_evolution
    from generation.narration_loop.studies import space_of

    space = space_of(study)
    form = form_for(request, EvolveForm, study=study)
    if form.is_valid():
        with errors_in(form):
            taste = validate(form.chosen(*Taste.model_fields), Taste, source="The form")
            job = start_evolution(study, taste=taste, settings=form.settings(), owner=request.user)
            return redirect("job", job.pk)
    context = {
        "study": study,
        "form": form,
        "rows": paged(request, study.evolutions.defer("outcome")),
        "rated": study.judgments.exists(),
        "drawing": draw_network(space.network),
    }
    return render(request, "generation/evolutions.html", context)


@page("studies/<study>/evolutions/<int:evolution>/", objects=_EVOLUTION)
def evolution(request: PanelRequest, study: Study, evolution: StoredEvolution) -> HttpResponse:
    from generation.narration.charts import convergence_figure, front_figure
    from generation.narration.sampling import best_overall
    from generation.narration.space import METRICS
    from generation.narration.text import Teller
    from generation.narration_loop.evolving import load_evolution, verification_of

    result = load_evolution(evolution)
    front, objectives = result.front, result.objectives
    numbers = [str(number) for number in range(1, len(front) + 1)]
    asked = request.GET.get("point", "")
    selected = numbers.index(asked) if asked in numbers else best_overall(result, front)
    rows = paged(request, numbers, size=15)
    context = {
        "study": study,
        "evolution": evolution,
        "result": result,
        "verification": verification_of(evolution),
        "front_figure": front_figure(result, selected),
        "curves": [(name, convergence_figure(result, name)) for name in objectives.pursued],
        "point": numbers[selected],
        "shown": front[selected],
        "text": Teller(result.space.network).tell(front[selected]),
        "columns": [*METRICS, *objectives.criteria],
        "rows": rows,
        "points": [
            (number, [*each.metrics, *objectives.predict(each).values()])
            for number, each in zip(rows, front[rows.start_index() - 1 :], strict=False)
        ],
    }
    return render(request, "generation/evolution.html", context)


@page("studies/<study>/evolutions/<int:evolution>/front.json", objects=_EVOLUTION)
def evolution_download(
    request: PanelRequest, study: Study, evolution: StoredEvolution
) -> HttpResponse:
    document = get_evolution(request, study, evolution)
    return download(json.dumps(document, indent=2), f"{study.name}-evolution-{evolution.pk}.json")


@page("studies/<study>/evolutions/<int:evolution>/verify/", methods=POST, objects=_EVOLUTION)
def evolution_verify(
    request: PanelRequest, study: Study, evolution: StoredEvolution
) -> HttpResponse:
    from generation.narration_loop.evolving import draft_verification

    return redirect("overview", draft_verification(evolution, owner=request.user).name)


@page("studies/<study>/verification/", link=Tab("Verification", "Results", 15, is_verification))
def verification(request: PanelRequest, study: Study) -> HttpResponse:
    from generation.narration.charts import means_figure
    from generation.narration.verification import RIVALS
    from generation.narration_loop.verifying import verification_report

    try:
        report = verification_report(study, actor=request.user)
    except InputError as error:
        return render(request, "generation/verification.html", {"problem": error})
    rivals = [
        (title, [each for each in report.contrasts if each.against == rival])
        for rival, title in RIVALS.items()
    ]
    context = {"report": report, "rivals": rivals, "figure": means_figure(report)}
    return render(request, "generation/verification.html", context)


@endpoint("POST", "studies/{study}/evolutions", tags=["Narration"])
def create_evolution(
    request: PanelRequest,
    study: Study,
    taste: Taste,
    settings: EvolutionSettings,
    verify: bool = False,
) -> dict[str, Any]:
    """Fit a surrogate and start its evolution. With `verify`, the job also drafts the study."""
    from generation.narration_loop.evolving import start_evolution

    return job_summary(
        start_evolution(study, taste=taste, settings=settings, verify=verify, owner=request.user)
    )


@endpoint("GET", "studies/{study}/evolutions/{evolution}", objects=_EVOLUTION, tags=["Narration"])
def get_evolution(
    request: PanelRequest, study: Study, evolution: StoredEvolution
) -> dict[str, Any]:
    """The front with its texts, as `story evolve --json` prints it."""
    from generation.narration_loop.evolving import load_evolution

    return load_evolution(evolution).to_json()


@endpoint("GET", "studies/{study}/verification", tags=["Narration"])
def get_verification(request: PanelRequest, study: Study) -> dict[str, Any]:
    """Whether this verification study's raters preferred the evolved narrations."""
    from generation.narration_loop.verifying import verification_report

    return verification_report(study, actor=request.user).to_json()
