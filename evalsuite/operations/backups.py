"""Back a home up into one file, and restore it into an empty home on either database.

A backup is a zip of `backup.json`, the secret key, the stored files, and the database as a SQLite
file, whichever database it came from. An old backup is migrated like any old database.
"""

import json
import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connections, transaction
from django.db.models import JSONField, Model
from django.utils import timezone

import evalsuite
from evalsuite.core.bulk import insert_rows, to_json
from evalsuite.core.errors import InputError
from evalsuite.core.signals import home_restored
from evalsuite.home import needs_migration
from surveys.models import Study

FORMAT = 1
MANIFEST, DATABASE, SECRET, FILES = "backup.json", "db.sqlite3", "secret.key", "files/"

Progress = Callable[[int, int], None]


def back_up(target: Path, *, on_progress: Progress | None = None) -> None:
    """Write one consistent moment of the home. Raters can go on working meanwhile."""
    if target.exists():
        raise InputError(f"{target} already exists. Choose another name.")
    try:
        with tempfile.TemporaryDirectory(dir=target.resolve().parent) as scratch:
            database, draft = Path(scratch) / DATABASE, Path(scratch) / "backup.zip"
            _snapshot(database, on_progress)
            draft.touch(mode=0o600)  # It holds the secret key and raters' data.
            _pack(database, draft)
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.rename(target)
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror or error}.") from error


def _snapshot(database: Path, on_progress: Progress | None) -> None:
    live = connections["default"]
    if live.vendor == "sqlite":
        live.ensure_connection()
        with closing(sqlite3.connect(database)) as copy:
            live.connection.backup(copy)
        return
    with _attached(database) as archive, transaction.atomic(using=archive), transaction.atomic():
        with live.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        _copy_rows("default", archive, on_progress)


def _pack(database: Path, draft: Path) -> None:
    manifest = {"format": FORMAT, "version": evalsuite.__version__, "taken": str(timezone.now())}
    with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANIFEST, json.dumps(manifest))
        archive.writestr(SECRET, settings.SECRET_KEY)
        archive.write(database, DATABASE)
        for name in _stored_files(""):
            # A job may remove its scratch files while we read.
            with (
                suppress(FileNotFoundError),
                default_storage.open(name) as stored,
                archive.open(FILES + name, "w", force_zip64=True) as packed,
            ):
                shutil.copyfileobj(stored, packed)


def _stored_files(folder: str) -> Iterator[str]:
    with suppress(FileNotFoundError):
        folders, files = default_storage.listdir(folder)
        yield from (folder + name for name in files)
        for name in folders:
            yield from _stored_files(f"{folder}{name}/")


def restore(source: Path, *, on_progress: Progress | None = None) -> str:
    """Fill this home from a backup, and return the time at which that was taken."""
    if Study.objects.exists() or User.objects.exists():
        raise InputError(
            "This home already has studies or accounts, and a restore never overwrites them. "
            "Set EVALSUITE_HOME (and DATABASE_URL, if you use it) to an empty one."
        )
    try:
        with (
            zipfile.ZipFile(source) as archive,
            tempfile.TemporaryDirectory(dir=settings.HOME) as scratch,
        ):
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT:
                raise InputError(f"{source} was written by a newer evalsuite. Upgrade the program.")
            with _attached(Path(archive.extract(DATABASE, scratch))) as old:
                _unpack_files(archive)
                # Raters' links are signed with the key, so it comes along.
                (settings.HOME / SECRET).touch(mode=0o600)
                (settings.HOME / SECRET).write_bytes(archive.read(SECRET))
                with transaction.atomic():
                    _copy_rows(old, "default", on_progress)
                    home_restored.send(None)
    except OSError as error:
        raise InputError(f"{source} cannot be restored: {error.strerror or error}.") from error
    except (zipfile.BadZipFile, zlib.error, KeyError, json.JSONDecodeError) as error:
        raise InputError(f"{source} is not a whole evalsuite backup: {error}.") from error
    return str(manifest["taken"])


def _unpack_files(archive: zipfile.ZipFile) -> None:
    for entry in archive.infolist():
        name = entry.filename.removeprefix(FILES)
        if name == entry.filename or entry.is_dir():
            continue
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise InputError(f"The backup names a file outside the home: {entry.filename!r}.")
        if not default_storage.exists(name):
            with archive.open(entry) as packed:
                default_storage.save(name, File(packed))


@contextmanager
def _attached(database: Path) -> Iterator[str]:
    """Make a SQLite file a second Django database, at this version's schema. Yields its alias."""
    alias = "backup"
    scratch = {"init_command": "PRAGMA journal_mode=DELETE; PRAGMA synchronous=OFF"}
    definition = {"ENGINE": "django.db.backends.sqlite3", "NAME": database, "OPTIONS": scratch}
    connections.settings[alias] = connections.settings["default"] | definition
    try:
        if needs_migration(alias):
            call_command("migrate", database=alias, verbosity=0, skip_checks=True)
        yield alias
    finally:
        connections[alias].close()
        del connections[alias], connections.settings[alias]


def _copy_rows(source: str, target: str, on_progress: Progress | None) -> None:
    """Replace every row of `target`, in the caller's transaction, which defers foreign keys."""
    models = [m for m in apps.get_models(include_auto_created=True) if not m._meta.proxy]
    database = connections[target]
    tables = [model._meta.db_table for model in models]
    with database.cursor() as cursor:
        for statement in database.ops.sql_flush(no_style(), tables):
            cursor.execute(statement)
        for done, model in enumerate(models, start=1):
            columns = [str(field.column) for field in model._meta.concrete_fields]
            insert_rows(model, columns, _rows(model, source, target), using=target)
            if on_progress:
                on_progress(done, len(models))
        for statement in database.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _rows(model: type[Model], source: str, target: str) -> Iterator[list[object]]:
    fields, database = model._meta.concrete_fields, connections[target]
    rows = (
        model._base_manager.using(source).order_by("pk").values_list(*(f.attname for f in fields))
    )
    converters = [
        to_json
        if isinstance(field, JSONField)
        else partial(field.get_db_prep_save, connection=database)
        for field in fields
    ]
    for row in rows.iterator():
        yield [
            None if value is None else convert(value)
            for convert, value in zip(converters, row, strict=True)
        ]
