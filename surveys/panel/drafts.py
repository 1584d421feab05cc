"""Edit a draft's spec, and read any study's."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from evalsuite.core.documents import parse_document
from evalsuite.core.errors import InputError
from surveys.bundle import spec_yaml
from surveys.models import Study
from surveys.panel import spec_forms
from surveys.panel.frame import (
    GET_AND_POST,
    PanelRequest,
    Tab,
    errors_in,
    form_for,
    page,
)
from surveys.panel.intake import check_named_studies
from surveys.panel.spec_forms import DesignForm, Parts, RaterPagesForm
from surveys.spec import StudySpec
from surveys.studies import changed_spec, revise_draft


def is_draft(study: Study) -> bool:
    return study.state == Study.State.DRAFT


def has_pages(study: Study) -> bool:
    """False for imported ratings."""
    return "imports" not in study.provenance


def _systems(study: Study) -> list[str]:
    return sorted(study.outputs.values_list("system", flat=True).distinct())


def _revise(request: PanelRequest, study: Study, spec: StudySpec) -> None:
    if spec.format != study.spec.format and (spec.has_media or study.spec.has_media):
        raise InputError("`format` cannot change to or from media. Upload the outputs again.")
    check_named_studies(spec, request.user, before=study.spec)
    try:
        revise_draft(study, spec=spec, actor=request.user)
    finally:
        study.reload()


def _edit(
    request: PanelRequest,
    study: Study,
    form: DesignForm | RaterPagesForm,
    lists: Sequence[Parts],
    *,
    name: str,
    then: str,
) -> HttpResponse:
    """Save the forms and go on, or show them with what was entered."""
    if not is_draft(study):
        messages.info(request, "What raters have seen cannot be edited. Clone the study instead.")
        return redirect("spec", study.name)
    if all([form.is_valid(), *(parts.formset.is_valid() for parts in lists)]):
        changes: dict[str, Any] = form.changes()
        for parts in lists:
            changes |= parts.changes()
        with errors_in(form):
            _revise(request, study, changed_spec(study.spec, changes))
            messages.success(request, "Saved.")
            return redirect(then if "next" in request.POST else name, study.name)
    elif form.is_bound:
        form.add_error(None, "Nothing was saved. See the fields marked below.")
    context = {"study": study, "form": form} | {parts.key: parts.formset for parts in lists}
    return render(request, f"surveys/{name}.html", context)


@page("studies/<study>/design/", methods=GET_AND_POST, link=Tab("Design", "Set up", 10, is_draft))
def design(request: PanelRequest, study: Study) -> HttpResponse:
    data = request.POST or None
    form = DesignForm(data, spec=study.spec, systems=_systems(study) if is_draft(study) else [])
    criteria = Parts(data, "criteria", spec_forms.CriterionForm, study.spec)
    return _edit(request, study, form, [criteria], name="design", then="instructions")


@page(
    "studies/<study>/instructions/",
    methods=GET_AND_POST,
    link=Tab("Instructions", "Set up", 20, is_draft),
)
def instructions(request: PanelRequest, study: Study) -> HttpResponse:
    data = request.POST or None
    lists = [
        Parts(data, "comprehension", spec_forms.ComprehensionForm, study.spec),
        Parts(data, "questionnaire", spec_forms.BackgroundForm, study.spec),
    ]
    if not study.spec.has_media:
        lists.append(Parts(data, "practice", spec_forms.PracticeForm, study.spec))
    form = RaterPagesForm(data, spec=study.spec)
    return _edit(request, study, form, lists, name="instructions", then="write_checks")


class SpecForm(forms.Form):
    text = spec_forms.LinesField(
        label="study.yaml",
        strip=False,
        widget=forms.Textarea({"class": "code", "spellcheck": "false"}),
    )


@page(
    "studies/<study>/spec/", methods=GET_AND_POST, link=Tab("study.yaml", "Set up", 90, has_pages)
)
def spec(request: PanelRequest, study: Study) -> HttpResponse:
    text = spec_yaml(study)
    form = form_for(request, SpecForm, initial={"text": text})
    if form.is_valid():
        with errors_in(form):
            typed = parse_document(form.cleaned_data["text"], StudySpec, source="study.yaml")
            _revise(request, study, typed.model_copy(update={"outputs": study.spec.outputs}))
            messages.success(request, "Saved.")
            return redirect("spec", study.name)
    editable = request.can_edit and is_draft(study)
    context = {"study": study, "form": form, "text": text, "editable": editable}
    return render(request, "surveys/spec.html", context)
