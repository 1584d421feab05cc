"""Review work, and pay for it."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from evalsuite.cli.console import JsonFlag, StudyName, note, print_json
from evalsuite.cli.crowd.hiring import Confirm, confirmed_cents, open_study, sync_and_show
from evalsuite.core.errors import InputError

app = typer.Typer()

PAYING = "Reviewing and paying"
RaterName = Annotated[str, typer.Argument(metavar="RATER", help="A pseudonym, such as r12.")]
Message = Annotated[str, typer.Option(help="What the rater is told.")]


class Resolution(StrEnum):
    PAID = "paid"
    RESEND = "resend"
    CANCEL = "cancel"


@app.command(rich_help_panel=PAYING)
def review(name: StudyName, as_json: JsonFlag = False) -> None:
    """Show doubtful work, with its evidence and the platform's rules."""
    study = open_study(name)
    from surveys.recruiters.review import queue, review_rows, rules_for

    rows, rules = review_rows(list(queue(study))), rules_for(study)
    if as_json:
        return print_json({"submissions": rows, "rules": rules})
    if not rows:
        return print("Nothing waits for review.")
    print(*map(_described, rows), "\nThe platform's rules:", *(f"  {r}" for r in rules), sep="\n")
    return print(f"\nDecide with: evalsuite crowd approve|reject|request-return {name} RATER")


def _described(row: dict[str, Any]) -> str:
    took = f" in {row['seconds'] / 60:.1f} min" if row["seconds"] else ""
    fate = "the platform pays in the end" if row["state"] == "submitted" else "it is not paid"
    if row["paid_by_default_at"]:
        fate = f"we pay at {row['paid_by_default_at']}"
    asked = "Asked to return it. " if row["return_requested"] else ""
    return (
        f"{row['rater']}: {row['doubt']}\n  Pages: {row['pages']}{took}, {row['valid_pages']} "
        f"valid. Checks failed: {row['checks_failed']} of {row['checks_seen']}. "
        f"{asked}If you do nothing, {fate}."
    )


@app.command(rich_help_panel=PAYING)
def approve(
    name: StudyName,
    raters: Annotated[list[str] | None, typer.Argument(metavar="[RATER]...")] = None,
    everyone: Annotated[
        bool, typer.Option("--all", help="Everyone who would be paid by default.")
    ] = False,
) -> None:
    """Pay for work now, or reverse a rejection. It does not bring work into the analysis."""
    if bool(raters) == everyone:
        raise InputError("Name the raters, or give --all.")
    study = open_study(name)
    from surveys.recruiters import review as reviewing

    note(f"Approvals: {reviewing.approve(study, raters or None):,}.")
    sync_and_show(study)


def _decide(name: str, rater: str, decision: str, *, message: str, category: str = "") -> None:
    study = open_study(name)
    from surveys.recruiters.review import Decision, decide, find_submissions

    [submission] = find_submissions(study, [rater])
    decide(submission, Decision(decision), message=message, category=category)
    sync_and_show(study)


@app.command(rich_help_panel=PAYING)
def reject(
    name: StudyName,
    rater: RaterName,
    message: Message,
    category: Annotated[str, typer.Option(help="Prolific's, such as FAILED_CHECK.")] = "",
) -> None:
    """Refuse to pay for work, and leave it out of the analysis."""
    _decide(name, rater, "reject", message=message, category=category)


@app.command("request-return", rich_help_panel=PAYING)
def request_return(name: StudyName, rater: RaterName, message: Message) -> None:
    """Ask a Prolific participant to return their submission, which does them no harm."""
    _decide(name, rater, "return", message=message)


@app.command(rich_help_panel=PAYING)
def bonus(
    name: StudyName,
    raters: Annotated[list[str], typer.Argument(metavar="RATER...")],
    amount: Annotated[str, typer.Option(metavar="AMOUNT", help="For each, such as 1.50.")],
    reason: Message,
) -> None:
    """Pay a bonus. The same amount for the same reason is never paid twice."""
    study = open_study(name)
    from surveys.payments.bonuses import grant_bonuses
    from surveys.payments.money import read_amount
    from surveys.recruiters.review import find_submissions

    earners = find_submissions(study, raters)
    new = grant_bonuses(earners, amount_cents=read_amount(amount), reason=reason)
    note(f"New bonuses: {len(new):,}. Granted before: {len(earners) - len(new):,}.")
    sync_and_show(study)


@app.command("top-up", rich_help_panel=PAYING)
def top_up(name: StudyName, confirm: Confirm = None) -> None:
    """Bring everyone's pay up to the target hourly rate, going by the median time."""
    study = open_study(name)
    from surveys.payments import bonuses
    from surveys.payments.money import show
    from surveys.recruiters.publishing import latest

    recruitment = latest(study)
    bonuses.paying_platform(recruitment)
    plan = bonuses.plan_top_up(recruitment)
    if not plan.payments:
        return print("At the median time, everyone's pay meets the target already.")
    total = show(plan.total_cents, recruitment.currency)
    note(f"A top-up for {len(plan.payments):,} raters costs {total} with fees.")
    agreed = confirmed_cents(confirm, question="Pay it?", cents=plan.total_cents)
    bonuses.top_up(recruitment, confirmed_cents=agreed)
    return sync_and_show(study)


@app.command(rich_help_panel=PAYING)
def ledger(
    name: StudyName,
    out: Annotated[Path | None, typer.Option(help="Write it to a .csv or .xlsx file.")] = None,
    platform_ids: Annotated[
        bool, typer.Option("--platform-ids", help="Add the ids that identify people.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """List every reward and bonus, and the payments that need a person."""
    study = open_study(name)
    from surveys.payments import export
    from surveys.payments import ledger as books
    from surveys.payments.money import show

    if out:
        from evalsuite.core.tables import write_table

        frame = export.ledger_frame(study, platform_ids=platform_ids)
        write_table(frame, out)
        written = {"path": str(out), "rows": len(frame)}
        return print_json(written) if as_json else print(f"Wrote {len(frame):,} payments to {out}.")
    rows = export.ledger_rows(study, platform_ids=platform_ids)
    if as_json:
        return print_json(rows)
    for row in rows:
        amount, fee = (show(row[key], row["currency"]) for key in ("amount_cents", "fee_cents"))
        who = f"{row['rater']:<8} {row.get('worker_id', '')}".rstrip()
        print(
            f"{row['payment']:>5}  {row['kind']:<11} {amount:>9} + {fee:<7} {row['state']:<9} {who}"
        )
    print(f"Paid, with fees: {books.spent_in_words(study) or 'nothing yet'}.")
    for stuck in books.needing_a_person(books.study_payments(study)):
        fate = "refused" if stuck.state == "refused" else "never confirmed"
        print(
            f"\nPayment {stuck.pk}, {books.described(stuck)}, was {fate}. {stuck.problem}\n"
            "Look at the platform's site (--platform-ids shows whom to look for), then:\n"
            f"  evalsuite crowd resolve {name} {stuck.pk} paid|resend|cancel"
        )
    return None


@app.command(rich_help_panel=PAYING)
def resolve(
    name: StudyName,
    payment: Annotated[int, typer.Argument(min=1, max=2**62, help="Its number in the ledger.")],
    resolution: Annotated[Resolution, typer.Argument(help="`resend` only if it was not paid.")],
) -> None:
    """Settle a payment that the platform refused, or never confirmed."""
    study = open_study(name)
    from surveys.payments import payouts
    from surveys.payments.ledger import study_payments

    line = study_payments(study).filter(pk=payment).first()
    if line is None:
        raise InputError(f"{name!r} has no payment {payment}. See: evalsuite crowd ledger {name}")
    payouts.resolve(line, resolution.value)
    sync_and_show(study)
