"""Delete a study's rows in bulk. Django's own `delete` would load every one of them first."""

from typing import Any

from django.db import connection
from django.db.models import QuerySet

from surveys.locking import batch_rows, short_transaction
from surveys.models import Check, Exclusion, Item, Judgment, Output, Prompt, Slot


def clear_material(study_id: int) -> None:
    """Delete the prompts and all that hangs on them. Raters stay."""
    delete_rows(Exclusion.objects.filter(judgment__study_id=study_id))
    for model in (Judgment, Slot, Item, Check, Output, Prompt):
        delete_rows(model.objects.filter(study_id=study_id))


def delete_rows(rows: QuerySet[Any]) -> None:
    """Nothing may refer to these rows. Outside a transaction, raters get turns in between."""
    some, params = rows.values("pk")[: batch_rows()].query.sql_with_params()
    while rows.exists():
        with short_transaction(), connection.cursor() as cursor:
            cursor.execute(f"DELETE FROM {rows.model._meta.db_table} WHERE id IN ({some})", params)
