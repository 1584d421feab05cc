"""Forms that keep what was entered, and show an action's complaint beside it."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest

from evalsuite.core.errors import InputError

FormT = TypeVar("FormT", bound=forms.BaseForm)


def form_for(request: HttpRequest, form_class: type[FormT], **options: Any) -> FormT:
    """The form, holding what was sent if this is a POST."""
    if request.method == "POST":
        return form_class(request.POST, request.FILES, **options)
    return form_class(**options)


@contextmanager
def errors_in(form: forms.BaseForm) -> Iterator[None]:
    """Put an `InputError` from the block on the form, and carry on after the block."""
    try:
        yield
    except InputError as error:
        form.add_error(None, str(error))


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    """Any number of files. Its cleaned value is a list."""

    widget = _FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        clean_one = super().clean
        return [file for upload in data or [None] if (file := clean_one(upload))]


def save_upload(upload: UploadedFile, folder: Path) -> Path:
    """Write an upload under its own name, which readers need for the format and for messages."""
    name = PurePosixPath((upload.name or "").replace("\\", "/")).name
    if not 0 < len(name.encode()) <= 255 or name == "..":
        raise InputError(f"The file name {name[:80]!r} is empty or too long. Rename the file.")
    try:
        with (folder / name).open("xb") as copy:
            upload.seek(0)
            shutil.copyfileobj(upload, copy)
    except FileExistsError:
        raise InputError(f"Two of the files are called {name!r}. Rename one.") from None
    return folder / name


@contextmanager
def uploaded(uploads: Sequence[UploadedFile]) -> Iterator[list[Path]]:
    """The uploads as files, for the length of the block. Errors name them as the user does."""
    with TemporaryDirectory(prefix="evalsuite-upload-") as folder:
        try:
            yield [save_upload(upload, Path(folder)) for upload in uploads]
        except InputError as error:
            raise InputError(str(error).replace(f"{folder}/", "")) from error
