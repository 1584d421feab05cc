"""Image, audio and video outputs.

Tools write their model's name into the files they make, so each file is written again without its
tags, and without loss. It is stored under its content's hash, not its name.
"""

import hashlib
import tempfile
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
# Named, so that a file which is really a playlist cannot have other files read.
_CONTAINERS = "wav,mp3,mov,ogg,flac,matroska"
_PICTURES = ("PNG", "JPEG", "GIF", "WEBP", "AVIF")

#: Finds the file that an output's text names, or None.
FindMedia = Callable[[str], Path | None]


def store_media(prompts: Iterable[NewPrompt], *, kind: str, find: FindMedia | None) -> None:
    """Put each output's file into storage, and note on the output where it went."""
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
            try:
                stored = _store(path, ".webp" if kind == "image" else suffix)
            except (OSError, ValueError) as error:
                raise InputError(f"{where} cannot be read as {suffix}. Save it again.") from error
            prompt.outputs[index] = replace(output, media=stored)


def _store(path: Path, suffix: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        clean = Path(folder) / f"clean{suffix}"
        (_copy_pixels if suffix == ".webp" else _copy_streams)(path, clean)
        with clean.open("rb") as content:
            name = f"media/{hashlib.file_digest(content, 'sha256').hexdigest()}{suffix}"
            content.seek(0)
            return (
                name if default_storage.exists(name) else default_storage.save(name, File(content))
            )


def _copy_pixels(source: Path, target: Path) -> None:
    """As lossless WebP, so that the file's type does not tell systems apart either."""
    from PIL import Image, ImageOps, ImageSequence

    try:
        with Image.open(source, formats=_PICTURES) as picture:
            frames, durations = [], []
            for frame in ImageSequence.Iterator(picture):
                upright = ImageOps.exif_transpose(frame)
                # Converting 16-bit grey directly would clip it to white.
                shallow = upright.point(lambda v: v / 257) if frame.mode == "I;16" else upright
                frames.append(shallow.convert("RGBA"))
                durations.append(frame.info.get("duration", 100))
                if picture.format == "MPO":  # A photograph's further frames are previews.
                    break
            colours = picture.info.get("icc_profile", b"") if "RGB" in picture.mode else b""
    except Image.DecompressionBombError as error:
        raise ValueError(error) from error
    frames[0].info.clear()
    animation = {"save_all": True, "append_images": frames[1:], "duration": durations}
    frames[0].save(
        target, "WEBP", lossless=True, quality=0, method=1, icc_profile=colours, **animation
    )


def _copy_streams(source: Path, target: Path) -> None:
    """The same packets in a new container, which has none of the old one's tags."""
    import av

    streaming = {"movflags": "faststart"} if target.suffix in (".mp4", ".m4a") else {}
    try:
        with (
            av.open(source, options={"format_whitelist": _CONTAINERS}) as old,
            av.open(target, "w", options=streaming) as new,
        ):
            moving = old.streams.video if CONTENT_TYPES[target.suffix].startswith("video") else ()
            kept = (*moving[:1], *old.streams.audio[:1])
            copies = {stream.index: new.add_stream_from_template(stream, True) for stream in kept}
            for packet in old.demux(kept):
                if packet.size:
                    packet.stream = copies[packet.stream_index]
                    new.mux(packet)
    except av.FFmpegError as error:
        raise ValueError(error) from error
