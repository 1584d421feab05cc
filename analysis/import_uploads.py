"""Importing uploaded files: a small import at once, and a large one as a job."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage

from analysis.importers import ReadOptions, read_features, read_ratings
from analysis.imports import Imported, import_ratings
from analysis.ratings import Ratings
from evalsuite.core.errors import InputError
from evalsuite.core.jobs import JobRun, start_job
from evalsuite.core.models import Job
from evalsuite.core.text_files import MEGABYTE

#: Files up to this size are read in the request, so that a fault is shown beside the form.
READ_AT_ONCE_BYTES = 5 * MEGABYTE
#: About a second's work.
STORED_AT_ONCE = 30_000


@dataclass(frozen=True)
class Upload:
    """What was sent. The files are named as they are in one folder."""

    files: Sequence[str]
    #: The file of `features`, and of each option that takes one.
    extras: Mapping[str, str]
    options: Mapping[str, Any]

    @property
    def names(self) -> list[str]:
        return [*self.files, *self.extras.values()]

    def read(self, folder: Path) -> tuple[Ratings, pd.DataFrame | None]:
        paths = {key: folder / name for key, name in self.extras.items()}
        features = paths.pop("features", None)
        options = ReadOptions(**{**self.options, **paths})
        if "folder" in (options.system_from, options.criterion_from):
            raise InputError("Uploads have no folders. Take the name from the file instead.")
        ratings = read_ratings([folder / name for name in self.files], options)
        return ratings, read_features(features, options, ratings) if features else None


def import_upload(upload: Upload, folder: Path, *, name: str, owner: User) -> Imported | Job:
    paths = [folder / file for file in upload.names]
    if sum(path.stat().st_size for path in paths) <= READ_AT_ONCE_BYTES:
        ratings, features = upload.read(folder)
        if len(ratings.scores) + len(ratings.choices) <= STORED_AT_ONCE:
            return import_ratings(ratings, name=name, features=features, owner=owner)
    keys = []
    for path in paths:
        with path.open("rb") as file:
            keys.append(default_storage.save(f"jobs/{secrets.token_hex(16)}", File(file)))
    params = {"sent": asdict(upload), "keys": keys, "name": name, "owner_id": owner.pk}
    return start_job(import_job, title=f"Import ratings as {name}", params=params, owner=owner)


def import_job(
    run: JobRun, *, sent: dict[str, Any], keys: list[str], name: str, owner_id: int
) -> dict[str, Any]:
    """The files may name people, so they are kept only while the job could still use them."""
    if not run.checkpoint:
        try:
            imported = _import_kept(run, Upload(**sent), keys, name=name, owner_id=owner_id)
        except InputError:
            _forget(keys)
            raise
        # Not through `save`, which a late request to cancel would refuse: the study is stored.
        run.checkpoint = imported.to_dict()
        Job.objects.filter(pk=run.job.pk).update(
            checkpoint=run.checkpoint, study_id=imported.study.pk
        )
    _forget(keys)
    return dict(run.checkpoint)


def _import_kept(
    run: JobRun, upload: Upload, keys: list[str], *, name: str, owner_id: int
) -> Imported:
    if not all(map(default_storage.exists, keys)):
        raise InputError("The files were removed when this import failed. Send them again.")
    with TemporaryDirectory(prefix="evalsuite-upload-") as folder:
        for key, file in zip(keys, upload.names, strict=True):
            with default_storage.open(key) as kept, Path(folder, file).open("wb") as copy:
                copyfileobj(kept, copy)
        try:
            ratings, features = upload.read(Path(folder))
        except InputError as error:
            raise InputError(str(error).replace(f"{folder}/", "")) from None
    owner = User.objects.get(pk=owner_id)
    return import_ratings(ratings, name=name, features=features, owner=owner, progress=run.progress)


def _forget(keys: list[str]) -> None:
    for key in keys:
        default_storage.delete(key)
