"""Edit a draft's spec, and read any study's."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import redirect, render

from evalsuite.core.documents import parse_document
from evalsuite.core.errors import InputError
from surveys.bundle import spec_yaml
from surveys.locking import study_lock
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
from surveys.panel.work import Done, at, is_large, perform
from surveys.set_aside import all_systems
from surveys.spec import StudySpec
from surveys.studies import changed_spec, changes_layout, revise_draft


def is_draft(study: Study) -> bool:
    return study.state == Study.State.DRAFT


def has_pages(study: Study) -> bool:
    """False for imported ratings."""
    return "imports" not in study.provenance


def _version(study: Study, keys: Iterable[str]) -> str:
    """Stands for these keys' values. A form carries it, which shows if they changed meanwhile."""
    values = json.dumps(study.spec.model_dump(mode="json", include=set(keys)), sort_keys=True)
    return hashlib.sha256(values.encode()).hexdigest()


def _refuse_if_stale(request: PanelRequest, form: forms.Form, version: str) -> None:
    if request.POST.get("version", version) != version:
        form.add_error(
            None,
            "These settings were changed after you opened this page, so nothing was saved. Look "
            "at them in another tab, or save again to replace them with what is shown here.",
        )


def _save(
    request: PanelRequest, study: Study, changes: dict[str, Any], *, then: str
) -> HttpResponse:
    before, spec = study.spec, changed_spec(study.spec, changes)
    if spec.format != before.format and (spec.has_media or before.has_media):
        raise InputError("`format` cannot change to or from media. Upload the outputs again.")
    check_named_studies(spec, request.user, before=before)
    more_slots = max(0, spec.judges - before.judges) * study.items.count()
    large = changes_layout(before, spec) and is_large(study, more_rows=more_slots)
    title = f"Lay out {study.name} again"
    return perform(request, revise, study, title=title, large=large, changes=changes, then=then)


def revise(actor: User, study: Study, *, changes: dict[str, Any], then: str) -> Done:
    try:
        with study_lock(study.pk):
            study.reload()
            revise_draft(study, spec=changed_spec(study.spec, changes), actor=actor)
    finally:
        study.reload()
    return at(then, study, "Saved.")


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
    version = _version(study, [*form.fields, *(parts.key for parts in lists)])
    _refuse_if_stale(request, form, version)
    if all([form.is_valid(), *(parts.formset.is_valid() for parts in lists)]):
        changes: dict[str, Any] = form.changes()
        for parts in lists:
            changes |= parts.changes()
        with errors_in(form):
            return _save(request, study, changes, then=then if "next" in request.POST else name)
    elif form.is_bound and not form.non_field_errors():
        form.add_error(None, "Nothing was saved. See the fields marked below.")
    context = {"study": study, "form": form, "version": version}
    formsets = {parts.key: parts.formset for parts in lists}
    return render(request, f"surveys/{name}.html", context | formsets)


@page("studies/<study>/design/", methods=GET_AND_POST, link=Tab("Design", "Set up", 10, is_draft))
def design(request: PanelRequest, study: Study) -> HttpResponse:
    data = request.POST or None
    form = DesignForm(data, spec=study.spec, systems=all_systems(study) if is_draft(study) else [])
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
    text, version = spec_yaml(study), _version(study, StudySpec.model_fields)
    form = form_for(request, SpecForm, initial={"text": text})
    _refuse_if_stale(request, form, version)
    if form.is_valid():
        with errors_in(form):
            typed = parse_document(form.cleaned_data["text"], StudySpec, source="study.yaml")
            changes = dict.fromkeys(StudySpec.model_fields)
            changes |= typed.model_dump(mode="json", exclude_unset=True)
            del changes["outputs"]
            return _save(request, study, changes, then="spec")
    editable = request.can_edit and is_draft(study)
    context = {"study": study, "form": form, "text": text, "version": version, "editable": editable}
    return render(request, "surveys/spec.html", context)
