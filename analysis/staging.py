"""Storing many rows all or nothing, without keeping raters from SQLite's one write lock.

The rows are written in short transactions to a hidden study. One last transaction gives that
study its name, or hands its rows to the study that already has the name.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta

from django.db import DatabaseError, connection
from django.db.models import QuerySet
from django.utils import timezone

from evalsuite.core.errors import InputError
from surveys.locking import short_transaction, study_lock
from surveys.models import Item, Judgment, Output, Prompt, Rater, Study
from surveys.removal import clear_material, delete_rows

_MODELS = (Judgment, Item, Output, Rater, Prompt)
#: A hidden study's `opened_at` is its last sign of life. Silent for this long, it is given up.
_PATIENCE = timedelta(seconds=60)
#: A hidden study in this state is being deleted, and its import may no longer write.
_GIVEN_UP = Study.State.DRAFT


@dataclass(frozen=True)
class Staging:
    hidden: Study

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A short transaction, for rows of the hidden study."""
        with short_transaction():
            self._show_life()
            yield

    @contextmanager
    def publishing(self, study: Study) -> Iterator[None]:
        """The last transaction. In it `study`, saved before or not, has all the rows."""
        with study_lock(study.pk or self.hidden.pk):
            self._show_life()
            if (
                Study.objects.filter(name=study.name).values_list("pk", flat=True).first()
                != study.pk
            ):
                raise InputError(
                    f"The study {study.name!r} was made or deleted meanwhile. Try again."
                )
            if study.pk is None:
                study.pk = self.hidden.pk
                study.save()
            else:
                study.reload()
                # The work of a rater who has been excluded must not come back with a later file.
                barred = list(study.raters.exclude(barred="").values_list("pk", flat=True))
                self.hidden.judgments.filter(rater_id__in=barred).update(counted=False)
                for model in _MODELS:
                    model.objects.filter(study=self.hidden).update(study=study)
                Study.objects.filter(pk=self.hidden.pk).delete()
            yield

    def _keep_alive(self, stop: threading.Event) -> None:
        """Comparing millions of answers with those stored takes long, and writes nothing."""
        while not stop.wait(_PATIENCE.total_seconds() / 4):
            with suppress(DatabaseError, InputError):
                self._show_life()
            connection.close()

    def _show_life(self) -> None:
        own = _hidden_studies().filter(pk=self.hidden.pk).exclude(state=_GIVEN_UP)
        if not own.update(opened_at=timezone.now()):
            raise InputError("The import stood still for too long, and was given up. Try again.")


@contextmanager
def staging_for(study: Study, *, waiting: Callable[[], None]) -> Iterator[Staging]:
    """Imports under one name take turns. What the block has not published is deleted."""
    # No study's own name has a space in it.
    name = f"{study.name} (importing)"
    fields = {
        "mode": Study.Mode.PREVIEW,
        "state": Study.State.CLOSED,
        "stored_spec": study.stored_spec,
        "provenance": {"staging": True},
    }
    while True:
        discard_abandoned()
        hidden, ours = Study.objects.get_or_create(
            name=name, defaults=fields | {"opened_at": timezone.now()}
        )
        if ours:
            break
        waiting()
        time.sleep(0.5)
    staging, stop = Staging(hidden), threading.Event()
    threading.Thread(target=staging._keep_alive, args=[stop], daemon=True).start()
    try:
        yield staging
    finally:
        stop.set()
        _discard(_hidden_studies().filter(pk=hidden.pk))


def discard_abandoned() -> None:
    """Delete what imports left behind when they were killed."""
    _discard(_hidden_studies().filter(opened_at__lt=timezone.now() - _PATIENCE))


def _hidden_studies() -> QuerySet[Study]:
    return Study.objects.filter(mode=Study.Mode.PREVIEW, provenance__has_key="staging")


def _discard(hidden: QuerySet[Study]) -> None:
    for pk in hidden.values_list("pk", flat=True):
        # It may have been published, or have come back to life, since it was listed.
        if hidden.filter(pk=pk).update(state=_GIVEN_UP):
            clear_material(pk)
            delete_rows(Rater.objects.filter(study_id=pk))
            Study.objects.filter(pk=pk).delete()
