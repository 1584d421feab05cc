"""Import ratings that were collected elsewhere, as a study."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import Field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args, get_origin

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse
from django.shortcuts import redirect, render
from ninja import File, Form, Status
from ninja import UploadedFile as ApiFile
from pydantic import BaseModel, ConfigDict

from evalsuite.core.documents import parse_json, validate
from evalsuite.core.errors import InputError
from evalsuite.core.models import Job
from evalsuite.core.read_options import ReadOptions, allowed_values, flag
from surveys.panel.frame import (
    GET_AND_POST,
    FilesField,
    PanelRequest,
    endpoint,
    errors_in,
    form_for,
    page,
    uploaded,
)
from surveys.panel.jobs import job_summary

if TYPE_CHECKING:
    from analysis.imports import Imported

_OPTIONS = {option.name: option for option in fields(ReadOptions)}
#: On the command line these are paths. Here they can only be uploads.
_FILE_OPTIONS = [name for name, option in _OPTIONS.items() if Path in get_args(option.type)]


def _import(
    files: Sequence[UploadedFile],
    *,
    name: str,
    options: Mapping[str, Any],
    extras: Mapping[str, UploadedFile | None],
    owner: User,
) -> "Imported | Job":
    """`extras` holds the upload of `features` and of each option that names a file."""
    from analysis.import_uploads import Upload, import_upload

    if wrong := [key for key in options if key not in _OPTIONS or key in _FILE_OPTIONS]:
        raise InputError(f"{wrong[0]!r} is not an option, or is a file that must be uploaded.")
    sent = {key: upload for key, upload in extras.items() if upload}
    with uploaded([*sent.values(), *files]) as paths:
        names = [path.name for path in paths]
        upload = Upload(names[len(sent) :], dict(zip(sent, names, strict=False)), options)
        return import_upload(upload, paths[0].parent, name=name, owner=owner)


def _field(option: "Field[Any]") -> forms.Field:
    """Labelled as on the command line, since that is how the readers' messages name it."""
    shape, about = option.metadata["metavar"], option.metadata["help"].replace("`", '"')
    common = {"label": flag(option.name), "help_text": about, "required": False}
    if option.name in _FILE_OPTIONS:
        return forms.FileField(**common)
    if option.type is bool:
        return forms.BooleanField(**common)
    if words := [word for word in allowed_values(option.type) if word != "folder"]:
        return forms.ChoiceField(choices=[("", ""), *zip(words, words, strict=True)], **common)
    if get_origin(option.type) is tuple:
        widget = forms.Textarea({"placeholder": shape, "class": "short"})
        return forms.CharField(widget=widget, **common)
    return forms.CharField(widget=forms.TextInput({"placeholder": shape}), **common)


class ImportForm(forms.Form):
    ratings = FilesField(
        label="Files of ratings",
        help_text="A long or wide table, or an export from MTurk, Qualtrics or another tool.",
    )
    name = forms.CharField(
        label="Name of the study", max_length=80, help_text="A new one, or an earlier import."
    )
    features = forms.FileField(
        required=False, help_text="Numbers about each output, by prompt and system, for surrogates."
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields |= {name: _field(option) for name, option in _OPTIONS.items()}

    def clean_name(self) -> str:
        return re.sub(r"\s+", "-", self.cleaned_data["name"])

    def options_in_play(self) -> list[str]:
        """Those that were given, and those that the complaint about the files suggests."""
        suggested = re.findall(r"--[a-z-]+", " ".join(map(str, self.non_field_errors())))
        return [
            name
            for name in _OPTIONS
            if flag(name) in suggested or name in self.errors or self[name].value()
        ]

    def options(self) -> dict[str, Any]:
        given = {name: self.cleaned_data[name] for name in _OPTIONS if name not in _FILE_OPTIONS}
        return {
            name: [line.strip() for line in value.splitlines() if line.strip()]
            if get_origin(_OPTIONS[name].type) is tuple
            else value
            for name, value in given.items()
            if value
        }


@page("import/", methods=GET_AND_POST)
def import_ratings(request: PanelRequest) -> HttpResponse:
    form = form_for(request, ImportForm, initial={"name": request.GET.get("name")})
    if form.is_valid():
        with errors_in(form):
            imported = _import(
                form.cleaned_data["ratings"],
                name=form.cleaned_data["name"],
                options=form.options(),
                extras={key: form.cleaned_data[key] for key in ("features", *_FILE_OPTIONS)},
                owner=request.user,
            )
            if isinstance(imported, Job):
                return redirect("job", imported.pk)
            had = imported.already_stored
            again = f" The study already had {had:,} of those in the files." if had else ""
            messages.success(request, f"Added {imported.added:,} answers.{again}")
            return redirect("overview", imported.study.name)
    shown = form.options_in_play()
    context = {"form": form, "shown": shown, "folded": [o for o in _OPTIONS if o not in shown]}
    return render(request, "analysis/import.html", context)


class _Options(BaseModel):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, bool | str | list[str]]


@endpoint("POST", "imports", tags=["Studies"], response={200: dict[str, Any], 202: dict[str, Any]})
def import_study(
    request: PanelRequest,
    name: Form[str],
    files: File[list[ApiFile]],
    options: Form[str] = "{}",
    features: File[ApiFile | None] = None,
    items: File[ApiFile | None] = None,
    prolific: File[ApiFile | None] = None,
) -> Status[dict[str, Any]]:
    """Store files of ratings as a study, or add them to an earlier import.

    `options` is a JSON object of the options of `evalsuite import`: `{"score": ["fluency"]}`.
    A large import answers 202 with a job, whose result is what a small one answers at once.
    """
    given = validate(parse_json(options, source="options"), _Options, source="options")
    imported = _import(
        files,
        name=name,
        options=given.model_dump(),
        extras={"features": features, "items": items, "prolific": prolific},
        owner=request.user,
    )
    if isinstance(imported, Job):
        return Status(202, job_summary(imported))
    return Status(200, imported.to_dict())
