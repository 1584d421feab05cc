"""The ledger as rows, for the command, the API and a spreadsheet."""

from typing import TYPE_CHECKING, Any

from evalsuite.core.audit import audit
from surveys.models import Study
from surveys.payments import ledger
from surveys.recruiters.models import Payment

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = [
    "payment",
    "rater",
    "kind",
    "state",
    "amount_cents",
    "fee_cents",
    "currency",
    "reason",
    "paid_at",
]


def payment_row(payment: Payment, *, platform_ids: bool = False) -> dict[str, Any]:
    submission = payment.submission
    row = {
        "payment": payment.pk,
        "rater": submission.name,
        "kind": payment.kind,
        "state": payment.state,
        "amount_cents": payment.amount_cents,
        "fee_cents": payment.fee_cents,
        "currency": payment.currency,
        "reason": payment.reason,
        "paid_at": payment.paid_at and payment.paid_at.isoformat(timespec="seconds"),
    }
    ids = {"worker_id": submission.worker_id, "submission_id": submission.remote_id}
    return row | ids if platform_ids else row


def ledger_rows(study: Study, *, platform_ids: bool = False) -> list[dict[str, Any]]:
    """Raters have their pseudonyms, as in every export. Asking for more is audited."""
    if platform_ids:
        audit(study_id=study.pk, action="platform ids exported")
    return [payment_row(line, platform_ids=platform_ids) for line in ledger.study_payments(study)]


def ledger_frame(study: Study, *, platform_ids: bool = False) -> "pd.DataFrame":
    import pandas as pd

    rows = ledger_rows(study, platform_ids=platform_ids)
    ids = ["worker_id", "submission_id"] if platform_ids else []
    frame = pd.DataFrame(rows, columns=[*_COLUMNS, *ids])
    return frame.assign(rehearsal=study.mode != Study.Mode.REAL)
