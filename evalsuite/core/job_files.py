"""Files that a job reads or leaves, kept where every worker can reach them."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from shutil import copyfileobj
from tempfile import TemporaryDirectory

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage


def keep(content: bytes, *, name: str) -> str:
    """Store a file, once however often it is used, and return its key. `name` gives the format."""
    key = f"jobs/{hashlib.sha256(content).hexdigest()}{PurePath(name).suffix[:9]}"
    return key if default_storage.exists(key) else default_storage.save(key, ContentFile(content))


@contextmanager
def local_copy(key: str) -> Iterator[Path]:
    """A kept file on this machine's disk, for the length of the block."""
    with TemporaryDirectory(prefix="evalsuite-job-") as folder:
        path = Path(folder, PurePath(key).name)
        with default_storage.open(key) as source, path.open("wb") as copy:
            copyfileobj(source, copy)
        yield path
