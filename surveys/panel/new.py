"""A new study: upload outputs, look at their columns, and choose a design to start from."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile, UploadedFile
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from evalsuite.core.documents import load_document, validate
from evalsuite.core.errors import InputError
from evalsuite.packages import fixtures_folder
from surveys.media import CONTENT_TYPES
from surveys.panel import intake, uploads
from surveys.panel.frame import (
    GET_AND_POST,
    POST,
    PanelRequest,
    errors_in,
    form_for,
    page,
)
from surveys.panel.spec_forms import unused_name
from surveys.panel.work import Done, at, perform
from surveys.presets import PRESETS
from surveys.spec import StudySpec
from surveys.studies import free_name

if TYPE_CHECKING:
    from evalsuite.core.tables import Table

ROLES = {
    "prompt": "Prompt",
    "system": "System",
    "text": "Output",
    "prompt_id": "Prompt id",
    "check": "Attention check",
    "check_answer": "Check’s answer",
}
_NEEDED = ("prompt", "system", "text")
_SHOWN_ROWS, _SHOWN_COLUMNS = 4, 30


class UploadForm(forms.Form):
    outputs = forms.FileField(
        label="Your systems’ outputs",
        help_text="CSV, Excel, JSON lines or Parquet, with one row for each output.",
    )
    archive = forms.FileField(
        label="Images, audio or video",
        required=False,
        help_text="A zip of the files, when the table gives each output as a file name.",
    )
    spec = forms.FileField(
        label="A study.yaml", required=False, help_text="To start from a design that you have."
    )


class ColumnsForm(forms.Form):
    name = forms.CharField(
        label="Name of the study", max_length=80, help_text="Raters never see it."
    )
    preset = forms.ChoiceField(choices=[(key, key) for key in PRESETS], initial="likert")

    def __init__(self, *args: Any, columns: list[str], **options: Any) -> None:
        super().__init__(*args, **options)
        for role, label in ROLES.items():
            choices = list(zip(columns, columns, strict=True))
            if role not in self.initial:
                choices.insert(0, ("", "Choose…" if role in _NEEDED else "–"))
            self.fields[role] = forms.ChoiceField(
                label=label, choices=choices, required=role in _NEEDED
            )

    def clean_name(self) -> str:
        return unused_name(self.cleaned_data["name"])


@page("new/", methods=GET_AND_POST)
def new_study(request: PanelRequest) -> HttpResponse:
    form = form_for(request, UploadForm)
    if form.is_valid():
        files = [file for key in ("spec", "outputs", "archive") if (file := form.cleaned_data[key])]
        with errors_in(form):
            return _start(request, from_spec if form.cleaned_data["spec"] else to_columns, files)
    return render(request, "surveys/new.html", {"form": form})


@page("new/sample/", methods=POST)
def new_sample(request: PanelRequest) -> HttpResponse:
    content = (fixtures_folder() / "outputs.csv").read_bytes()
    return _start(request, to_columns, [SimpleUploadedFile("sample-stories.csv", content)])


def _start(
    request: PanelRequest, action: Callable[..., Done], files: list[UploadedFile]
) -> HttpResponse:
    ticket = uploads.hold(request.user, files)
    large = uploads.noted(request.user, ticket)["large"]
    return perform(request, action, title=f"Read {files[0].name}", large=large, ticket=ticket)


def from_spec(actor: User, *, ticket: str) -> Done:
    with uploads.held(actor, ticket) as (spec, *paths):
        study = intake.create_from_upload(load_document(spec, StudySpec), *paths, owner=actor)
    return at("overview", study)


def to_columns(actor: User, *, ticket: str) -> Done:
    from evalsuite.core.tables import read_table

    with uploads.held(actor, ticket, last_use=False) as (path, *_):
        sight = _first_sight(read_table(path, name=path.name))
    uploads.note(ticket, uploads.noted(actor, ticket) | sight)
    return Done(reverse("new_columns", args=[ticket]))


def _first_sight(table: "Table") -> dict[str, Any]:
    """What the columns page shows, kept so that it need not read the file again."""
    from surveys.outputs_file import read_outputs

    taken: Mapping[str, str] = {}
    summary, doubt = f"{len(table):,} rows", ""
    try:
        outputs = read_outputs(table)
        taken, frame = outputs.columns, outputs.frame
        summary = (
            f"{len(frame):,} outputs of {frame['system'].nunique():,} systems, "
            f"for {frame['prompt_id'].nunique():,} prompts"
        )
    except InputError as error:
        # A missing column is put right on the page itself, not in a study.yaml.
        doubt = str(error).partition(" Call one ")[0]
        taken = _guessed(table)
    corner = table.cells.iloc[:_SHOWN_ROWS, :_SHOWN_COLUMNS]
    return {
        "columns": table.columns,
        "rows": [[cell[:200] for cell in row] for row in corner.to_numpy().tolist()],
        "taken": dict(taken),
        "summary": summary,
        "doubt": doubt,
    }


def _guessed(table: "Table") -> dict[str, str]:
    """Whichever of the needed columns can be recognised, in a table that cannot be read whole."""
    from evalsuite.core.tables import roles

    taken: dict[str, str] = {}
    usual = (roles.PROMPT_TEXT, roles.SYSTEM, roles.OUTPUT_TEXT)
    for role, names in zip(_NEEDED, usual, strict=True):
        with suppress(InputError):
            if column := table.find(names, besides=taken.values()):
                taken[role] = column
    return taken


@page("new/<ticket>/", methods=GET_AND_POST, plain=("ticket",))
def new_columns(request: PanelRequest, ticket: str) -> HttpResponse:
    sight = {}
    with suppress(InputError):
        sight = uploads.noted(request.user, ticket)
    if "columns" not in sight:
        messages.info(request, uploads.EXPIRED)
        return redirect("new_study")
    stem = re.sub(r"\W+", "-", PurePath(sight["names"][0]).stem).strip("-").lower()
    initial = sight["taken"] | {"name": free_name(stem[:60] or "study")}
    form = form_for(request, ColumnsForm, columns=sight["columns"], initial=initial)
    if form.is_valid():
        with errors_in(form):
            return perform(
                request,
                from_preset,
                title=f"Make the draft {form.cleaned_data['name']}",
                large=sight["large"],
                ticket=ticket,
                chosen=form.cleaned_data,
            )
    roles = {column: ROLES[role] for role, column in sight["taken"].items()}
    context = {
        "form": form,
        "sight": sight,
        "header": [(column, roles.get(column)) for column in sight["columns"][:_SHOWN_COLUMNS]],
        "presets": PRESETS,
    }
    return render(request, "surveys/new_columns.html", context)


def from_preset(actor: User, *, ticket: str, chosen: Mapping[str, str]) -> Done:
    columns = {role: chosen[role] for role in ROLES if chosen[role]}
    if len(set(columns.values())) < len(columns):
        raise InputError("One column is chosen twice. Give each role a column of its own.")
    keys = {**PRESETS[chosen["preset"]].spec, "name": chosen["name"]}
    keys["columns"] = {role: column for role, column in columns.items() if role != column}
    with uploads.held(actor, ticket) as (outputs, *media):
        if media:
            keys |= {"format": _media_format(outputs, columns["text"]), "truncate_words": None}
        spec = validate(keys, StudySpec, source="The study")
        return at("design", intake.create_from_upload(spec, outputs, *media, owner=actor))


def _media_format(outputs: Path, column: str) -> str:
    from evalsuite.core.tables import read_table

    first = read_table(outputs).filled(column, role="output's file").iloc[0]
    content_type = CONTENT_TYPES.get(PurePath(first).suffix.lower())
    if content_type is None:
        raise InputError(
            f"A zip of media was sent, but {first[:60]!r} in the column {column!r} is not the "
            f"name of an image, audio or video file ({', '.join(CONTENT_TYPES)})."
        )
    return content_type.partition("/")[0]
