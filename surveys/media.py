"""Image, audio and video outputs. They are stored under their content's hash, not their name."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path, PurePath

from django.core.files import File
from django.core.files.storage import default_storage

from evalsuite.core.errors import InputError, listing
from surveys.material import NewPrompt

MAX_MEDIA_BYTES = 200 * 2**20
# No SVG, which can carry a script.
CONTENT_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".avif": "image/avif",
    ".wav": "audio/wav",
    ".mp3": "audio/mpeg",
    ".m4a": "audio/mp4",
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
    ".flac": "audio/flac",
    ".mp4": "video/mp4",
    ".webm": "video/webm",
}

#: Finds the file that an output's text names, or None.
FindMedia = Callable[[str], Path | None]


def store_media(prompts: Iterable[NewPrompt], *, kind: str, find: FindMedia | None) -> None:
    """Copy each output's file into storage, and note on the output where it went."""
    suffixes = [suffix for suffix, type_ in CONTENT_TYPES.items() if type_.startswith(kind)]
    for prompt in prompts:
        for index, output in enumerate(prompt.outputs):
            if output.media:
                continue
            name = output.text.strip().replace("\\", "/")
            where = f"The {kind} {name[:200]!r} of the system {output.system!r}"
            suffix = PurePath(name).suffix.lower()
            if suffix not in suffixes:
                raise InputError(f"{where} is not a file of a known type: {listing(suffixes)}.")
            path = find(name) if find else None
            if path is None or not path.is_file():
                raise InputError(
                    f"{where} was not found. Paths start at the outputs file's folder."
                )
            if path.stat().st_size > MAX_MEDIA_BYTES:
                raise InputError(f"{where} is over the limit of {MAX_MEDIA_BYTES // 2**20} MB.")
            prompt.outputs[index] = replace(output, media=_store(path, suffix))


def _store(path: Path, suffix: str) -> str:
    with path.open("rb") as content:
        name = f"media/{hashlib.file_digest(content, 'sha256').hexdigest()}{suffix}"
        content.seek(0)
        return name if default_storage.exists(name) else default_storage.save(name, File(content))
