"""Pages and API routes that write outputs with a model, and steer them by a surrogate."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from analysis.models import StoredSurrogate
from analysis.panel.surrogates.forms import offer
from analysis.panel.surrogates.pages import SURROGATE, verdict_notices
from evalsuite.core.models import Job
from generation.panel.steering_forms import (
    ComparisonBody,
    ComparisonForm,
    RoundsBody,
    RoundsForm,
    SteeringBody,
    SteeringForm,
    steering_of,
    writing_options,
)
from surveys.models import Study
from surveys.panel.frame import (
    EDITOR,
    GET_AND_POST,
    Menu,
    PanelRequest,
    Tab,
    download,
    endpoint,
    errors_in,
    form_for,
    page,
    uploaded,
)
from surveys.panel.jobs import job_summary

if TYPE_CHECKING:
    from surveys.outputs_file import Outputs

PROMPTS_SHOWN = 5
_TAGS = ["Generation"]


@page("generate/", methods=GET_AND_POST, link=Menu("Generate", order=60))
def generate(request: PanelRequest) -> HttpResponse:
    from surveys.outputs_file import read_outputs

    form = form_for(request, ComparisonForm)
    if form.is_valid():
        with errors_in(form), uploaded(form.cleaned_data["outside"]) as paths:
            outside = [read_outputs(path) for path in paths]
            given = form.cleaned_data | {"prompts": form.all_prompts()}
            return redirect("job", _compare(request, given, outside).pk)
    context = {
        "title": "Write outputs for a new study",
        "lead": "Each model answers each prompt, and the results become a draft Likert study. "
        "Nothing opens until you open it.",
        "form": form,
        "submit": "Start writing",
    }
    return render(request, "generation/generate.html", context)


def _compare(
    request: PanelRequest, given: dict[str, Any], outside: Sequence["Outputs"] = ()
) -> Job:
    from generation.steering.comparing import start_comparison
    from generation.steering.offered import offered_model

    return start_comparison(
        [offered_model(label) for label in given["models"]],
        given["prompts"],
        name=given["name"],
        options=writing_options(given),
        outside=outside,
        seed=given["seed"],
        owner=request.user,
    )


@page(
    "studies/<study>/surrogates/<int:surrogate>/steer/",
    methods=GET_AND_POST,
    read=EDITOR,
    objects=SURROGATE,
)
def steering_start(request: PanelRequest, study: Study, surrogate: StoredSurrogate) -> HttpResponse:
    loaded = surrogate.load(raters=False)
    skilled = [name for name in loaded.criteria if name not in loaded.losing]
    form = form_for(request, SteeringForm, initial={"criteria": skilled or [*loaded.criteria]})
    offer(form, "criteria", [(name, name) for name in loaded.criteria])
    form.fields["prompts"].help_text = "One to a line. Leave empty for the prompts that were rated."
    if form.is_valid():
        with errors_in(form):
            given = form.cleaned_data | {"prompts": form.all_prompts()}
            return redirect("job", _steer(request, surrogate, given).pk)
    context = {
        "title": "Steer a model",
        "lead": "Writes outputs that this surrogate likes, and drafts a pairwise study of them "
        "against the same model unsteered.",
        "form": form,
        "submit": "Start",
        "losses": [text for text, tone in verdict_notices(loaded) if tone == "error"],
    }
    return render(request, "generation/steering_start.html", context)


def _steer(request: PanelRequest, surrogate: StoredSurrogate, given: dict[str, Any]) -> Job:
    from generation.steering.jobs import start_steering

    return start_steering(
        surrogate,
        steering_of(given),
        prompts=given["prompts"],
        name=given["name"],
        owner=request.user,
    )


def _can_start_rounds(study: Study) -> bool:
    of_texts = study.spec.kind == "likert" and not study.spec.has_media
    return of_texts and "narration" not in study.provenance and not hasattr(study, "round")


@page(
    "studies/<study>/steered-rounds/",
    methods=GET_AND_POST,
    read=EDITOR,
    link=Tab("Steered rounds", "Results", order=90, when=_can_start_rounds),
)
def steering_rounds(request: PanelRequest, study: Study) -> HttpResponse:
    names = [criterion.name for criterion in study.spec.criteria]
    form = form_for(request, RoundsForm, initial={"criteria": names})
    offer(form, "criteria", [(name, name) for name in names])
    if form.is_valid():
        with errors_in(form):
            _start_rounds(request, study, form.cleaned_data)
            return redirect("rounds", study.name)
    context = {
        "title": "Steer a model in rounds",
        "lead": "Each time a round fills, a surrogate is fitted to all ratings so far and steers "
        "the model. The next round is a draft until you open it.",
        "form": form,
        "submit": "Start rounds",
    }
    return render(request, "generation/steering_start.html", context)


def _start_rounds(request: PanelRequest, study: Study, given: dict[str, Any]) -> dict[str, Any]:
    from generation.rounds import campaign_status
    from generation.steering.rounds import start_story_rounds

    limits = {key: given[key] for key in ("max_rounds", "budget_pages")}
    return campaign_status(
        start_story_rounds(study, steering_of(given), owner=request.user, **limits)
    )


def _was_generated(study: Study) -> bool:
    return "generation" in study.provenance


@page("studies/<study>/generated/", link=Tab("How it was written", "Set up", 90, _was_generated))
def generated(request: PanelRequest, study: Study) -> HttpResponse:
    if not _was_generated(study):
        raise Http404
    prompts = study.prompts.order_by("pk").prefetch_related("outputs")[:PROMPTS_SHOWN]
    context = {"study": study, "made": study.provenance["generation"], "prompts": prompts}
    return render(request, "generation/generated.html", context)


@page("studies/<study>/generated.csv")
def generated_file(request: PanelRequest, study: Study) -> HttpResponse:
    from evalsuite.core.tables import table_bytes
    from generation.steering.comparing import outputs_table

    return download(table_bytes(outputs_table(study), ".csv"), f"{study.name}-outputs.csv")


@endpoint("GET", "generators", tags=_TAGS)
def list_generators(request: PanelRequest) -> dict[str, list[str]]:
    """The models that this server offers."""
    from generation.steering.offered import offered_models

    return {"models": list(offered_models())}


@endpoint("POST", "generations", tags=_TAGS)
def start_generation(request: PanelRequest, body: ComparisonBody) -> dict[str, Any]:
    """Start a job in which each model answers each prompt, and a Likert study is drafted."""
    return job_summary(_compare(request, body.dict()))


@endpoint("POST", "surrogates/{surrogate}/steerings", objects=SURROGATE, tags=_TAGS)
def steer_model(
    request: PanelRequest, surrogate: StoredSurrogate, body: SteeringBody
) -> dict[str, Any]:
    """Start a job that steers a model, and drafts a study against the same model unsteered."""
    return job_summary(_steer(request, surrogate, body.dict()))


@endpoint("POST", "studies/{study}/steered-rounds", tags=_TAGS)
def start_steered_rounds(request: PanelRequest, study: Study, body: RoundsBody) -> dict[str, Any]:
    """Make this study the first round of rating, refitting and steering."""
    return _start_rounds(request, study, body.dict())
