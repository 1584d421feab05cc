"""Opening and saving a user's file: the size limit, the usual mistakes, and bytes to text."""

import os
from pathlib import Path

from evalsuite.core.errors import InputError

MEGABYTE = 1_000_000


def read_bytes(path: Path, *, limit: int, name: str | None = None) -> bytes:
    """The file's contents. `name` is what messages call it, where that is not its path."""
    name = name or str(path)
    try:
        too_large = path.stat().st_size > limit
        with path.open("rb") as file:
            # A pipe has no size to ask for, so the read is bounded too.
            data = b"" if too_large else file.read(limit + 1)
    except FileNotFoundError:
        raise InputError(f"{name}: there is no such file. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder. Name a file inside it.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None
    if too_large or len(data) > limit:
        raise InputError(
            f"{name} is larger than the limit of {limit // MEGABYTE:,} MB. "
            "Split it, or remove what is not needed."
        )
    if not data or data.isspace():
        raise InputError(f"{name} is empty. Save or export it again.")
    return data


def write_file(path: Path, data: bytes) -> None:
    """Make the folder if need be. A failure leaves any earlier file as it was."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(data)
        draft.replace(path)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def decode(data: bytes) -> str:
    return decode_with_encoding(data)[0]


def decode_with_encoding(data: bytes) -> tuple[str, str]:
    """Text with `\\n` line ends, from UTF-8, UTF-16 with its byte-order mark, or Windows-1252.

    The library tries these in a fixed order. Statistical detectors were passed over: they take
    a Western file with a few accents for some other code page.
    """
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text, (decoded.original_encoding or "utf-8").lower()
