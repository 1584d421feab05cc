"""Add model judges to a study, by a job or from files."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse
from django.shortcuts import redirect, render
from ninja import File, Form, Schema
from ninja import UploadedFile as ApiFile

from analysis.savings.models import ModelJudge
from evalsuite.core.errors import InputError, suggestion
from evalsuite.core.models import Job
from surveys.models import Study
from surveys.panel.frame import (
    GET_AND_POST,
    POST,
    FilesField,
    PanelRequest,
    Tab,
    endpoint,
    errors_in,
    form_for,
    page,
    uploaded,
)
from surveys.panel.jobs import job_summary

if TYPE_CHECKING:
    from analysis.savings.model_store import ModelImport

_JUDGE = {"judge": ModelJudge}


class ChosenModel(Schema):
    model: str


class ModelImportForm(forms.Form):
    ratings = FilesField(
        label="Files of model ratings",
        help_text="With this study’s prompts, systems and criteria. All their raters are models.",
    )
    model = forms.CharField(
        label="The model’s name",
        required=False,
        max_length=200,
        help_text="Only if no column of raters gives it.",
    )


def _start(study: Study, model: str, user: User) -> Job:
    from analysis.savings.model_judge import start_judging

    if model not in settings.EVALSUITE_GENERATORS:
        raise InputError(
            f"{model[:100]!r} is not among the models that this server offers. "
            + suggestion(model, settings.EVALSUITE_GENERATORS)
        )
    return start_judging(study, model=model, owner=user)


def _import(study: Study, files: Sequence[UploadedFile], name: str, user: User) -> "ModelImport":
    from analysis.planning.model_ratings import read_model_ratings
    from analysis.savings.model_store import import_model_ratings

    with uploaded(files) as paths:
        stored = import_model_ratings(study, read_model_ratings(paths, name=name), actor=user)
        notes = [note.replace(f"{paths[0].parent}/", "") for note in stored.notes]
    return replace(stored, notes=notes)


@page("studies/<study>/models/", methods=GET_AND_POST, link=Tab("Model judges", "Collect", 80))
def model_judges(request: PanelRequest, study: Study) -> HttpResponse:
    from analysis.savings.model_store import list_judges

    form = form_for(request, ModelImportForm)
    if form.is_valid():
        with errors_in(form):
            given = form.cleaned_data
            stored = _import(study, given["ratings"], given["model"], request.user)
            messages.success(request, " ".join([stored.summary, *stored.notes]))
            return redirect("model_judges", study.name)
    context = {"study": study, "form": form, "judges": list_judges(study)}
    return render(
        request, "savings/judges.html", context | {"models": settings.EVALSUITE_GENERATORS}
    )


@page("studies/<study>/models/run/", methods=POST)
def model_judge_run(request: PanelRequest, study: Study) -> HttpResponse:
    return redirect("job", _start(study, request.POST.get("model", ""), request.user).pk)


@page("studies/<study>/models/<int:judge>/remove/", methods=POST, objects=_JUDGE)
def model_judge_remove(request: PanelRequest, study: Study, judge: ModelJudge) -> HttpResponse:
    from analysis.savings.model_store import remove_judge

    remove_judge(study, judge.name, actor=request.user)
    return redirect("model_judges", study.name)


@endpoint("GET", "studies/{study}/model-judges", tags=["Model judges"])
def list_model_judges(request: PanelRequest, study: Study) -> dict[str, Any]:
    """The models that rated this study. Its report says how they compare with people."""
    from analysis.savings.model_store import list_judges

    return {"judges": list_judges(study)}


@endpoint("POST", "studies/{study}/model-judges", tags=["Model judges"])
def run_model_judge(request: PanelRequest, study: Study, chosen: ChosenModel) -> dict[str, Any]:
    """Start a job in which one of the server's models rates every page in both display orders."""
    return job_summary(_start(study, chosen.model, request.user))


@endpoint("POST", "studies/{study}/model-ratings", tags=["Model judges"])
def upload_model_ratings(
    request: PanelRequest, study: Study, files: File[list[ApiFile]], model: Form[str] = ""
) -> dict[str, Any]:
    """Store models' ratings from files, in place of any earlier ones by the same models."""
    return asdict(_import(study, files, model, request.user))
