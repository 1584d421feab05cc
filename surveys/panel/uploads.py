"""Uploads that wait for a job, or for their sender to choose columns. They are kept for a day."""

import json
import re
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile

from evalsuite.core.errors import InputError
from evalsuite.core.layout.forms import uploaded

KEEP_SECONDS = 24 * 3600
MAX_BYTES_ON_THE_SPOT = 5 * 2**20
EXPIRED = "That upload has been used or has expired. Send the file again."
_HELD = "held-uploads"


def hold(user: User, uploads: Sequence[UploadedFile]) -> str:
    """Keep the uploads, and return their ticket."""
    for old in _listed(_HELD)[0]:
        if int(old.partition("-")[0]) < time.time() - KEEP_SECONDS:
            _release(old)
    ticket = f"{int(time.time())}-{user.pk}-{secrets.token_hex(8)}"
    for place, upload in enumerate(uploads):
        default_storage.save(f"{_HELD}/{ticket}/{place}", upload)
    size = sum(upload.size or 0 for upload in uploads)
    note(ticket, {"names": [file.name for file in uploads], "large": size > MAX_BYTES_ON_THE_SPOT})
    return ticket


def note(ticket: str, facts: Mapping[str, Any]) -> None:
    """Keep these beside the files, in place of the last."""
    default_storage.delete(f"{_HELD}/{ticket}/facts")
    default_storage.save(f"{_HELD}/{ticket}/facts", ContentFile(json.dumps(facts).encode()))


def noted(user: User, ticket: str) -> dict[str, Any]:
    """The files' `names`, whether they are `large`, and whatever was noted since."""
    if not re.fullmatch(rf"[0-9]{{1,12}}-{user.pk}-[0-9a-f]{{16}}", ticket):
        raise InputError(EXPIRED)
    with _opened(ticket, "facts") as file:
        return dict(json.load(file))


@contextmanager
def held(user: User, ticket: str, *, last_use: bool = True) -> Iterator[list[Path]]:
    """The uploads as files under their own names. If the block fails they stay, for another try."""
    with ExitStack() as stack:
        uploads = [
            UploadedFile(stack.enter_context(_opened(ticket, str(place))), name)
            for place, name in enumerate(noted(user, ticket)["names"])
        ]
        yield stack.enter_context(uploaded(uploads))
    if last_use:
        _release(ticket)


def _opened(ticket: str, name: str) -> IO[bytes]:
    try:
        return default_storage.open(f"{_HELD}/{ticket}/{name}")
    except FileNotFoundError:
        raise InputError(EXPIRED) from None


def _release(ticket: str) -> None:
    for name in _listed(f"{_HELD}/{ticket}")[1]:
        default_storage.delete(f"{_HELD}/{ticket}/{name}")
    default_storage.delete(f"{_HELD}/{ticket}")


def _listed(folder: str) -> tuple[list[str], list[str]]:
    try:
        return default_storage.listdir(folder)
    except FileNotFoundError:
        return [], []
