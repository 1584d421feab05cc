"""The home folder, which holds all state and is created and migrated on first use."""

import fcntl
import os
import secrets
import sqlite3
import tempfile
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_data_path

from evalsuite.core.errors import InputError


def home_folder() -> Path:
    home = Path(os.environ.get("EVALSUITE_HOME") or user_data_path("evalsuite"))
    home = home.expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"The home folder {home} cannot be made: {error.strerror}. "
            "Set EVALSUITE_HOME to a folder that you can write to."
        ) from error
    return home


def secret_key(home: Path) -> str:
    """The key that signs logins and raters' links, made once and readable by its owner only."""
    path = home / "secret.key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=home) as draft:
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            # A link is all or nothing, so processes that start together agree on one key.
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def set_up_django() -> None:
    import django

    # Set, not defaulted: the researcher's shell may point at a Django project of their own.
    os.environ["DJANGO_SETTINGS_MODULE"] = "evalsuite.settings"
    django.setup()


def prepare() -> None:
    """Set Django up, and bring the database to this version's schema."""
    set_up_django()
    from django.conf import settings
    from django.core.management import call_command
    from django.db import OperationalError

    try:
        if not needs_migration():
            return
    except OperationalError as error:
        raise InputError(
            f"The database cannot be opened: {error}. Check DATABASE_URL and EVALSUITE_HOME."
        ) from error
    with (settings.HOME / "migration.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if needs_migration():
            _back_up_before_upgrade(settings.HOME)
            call_command("migrate", verbosity=0, skip_checks=True)


def needs_migration(alias: str = "default") -> bool:
    from django.db import connections
    from django.db.migrations.loader import MigrationLoader

    loader = MigrationLoader(connections[alias])
    known, applied = set(loader.disk_migrations), set(loader.applied_migrations)
    if unknown := sorted(applied - known):
        raise InputError(
            f"This database was written by a newer evalsuite (it has the migration "
            f"{'.'.join(unknown[0])}). Upgrade the program, or restore an older backup."
        )
    return known != applied


def _back_up_before_upgrade(home: Path) -> None:
    from django.db import connection

    if connection.vendor != "sqlite" or not connection.introspection.table_names():
        return
    (home / "backups").mkdir(exist_ok=True)
    target = home / "backups" / f"before-upgrade-{datetime.now(UTC):%Y%m%d-%H%M%S}.sqlite3"
    with closing(sqlite3.connect(target)) as copy:
        connection.connection.backup(copy)
