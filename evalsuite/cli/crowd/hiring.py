"""Price, rehearse, publish and steer a recruitment."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalsuite.cli.console import JsonFlag, StudyName, note, open_home, print_json, progress_bar
from evalsuite.core.errors import InputError

if TYPE_CHECKING:
    from surveys.models import Study
    from surveys.spec.recruiting import Recruiting

app = typer.Typer()


class Platform(StrEnum):
    PROLIFIC = "prolific"
    MTURK = "mturk"
    CONNECT = "connect"
    SONA = "sona"
    LINK = "link"


PlatformName = Annotated[Platform | None, typer.Option(help="Where to hire.")]
Minutes = Annotated[int | None, typer.Option(min=1, help="One rater's whole visit.")]
Reward = Annotated[str | None, typer.Option(metavar="AMOUNT", help="Pay for one visit.")]
HourlyRate = Annotated[str | None, typer.Option(metavar="AMOUNT", help="The target for an hour.")]
Budget = Annotated[str | None, typer.Option(metavar="AMOUNT", help="The cap, with fees.")]
TermsFile = Annotated[
    Path | None, typer.Option("--terms", help="A YAML file with any keys of `recruiting`.")
]
Confirm = Annotated[
    str | None, typer.Option(metavar="AMOUNT", help="Agree to this amount without being asked.")
]


def open_study(name: str) -> "Study":
    open_home()
    from surveys.studies import find_study

    return find_study(name)


def _terms(study: "Study", file: Path | None, **options: str | int | None) -> "Recruiting":
    from evalsuite.core.documents import load_document
    from surveys.recruiters.publishing import terms_for
    from surveys.spec.recruiting import Recruiting

    given = load_document(file, Recruiting) if file else Recruiting()
    chosen = {key: value for key, value in options.items() if value is not None}
    return terms_for(study, given.model_dump(mode="json", exclude_unset=True) | chosen)


def aligned(rows: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"  {label:<9} {text}" for label, text in rows)


def confirmed_cents(confirm: str | None, *, question: str, cents: int) -> int:
    """The amount that the user agrees to. A script must name it: there is no blanket yes."""
    from surveys.payments.money import read_amount, to_units

    if confirm is not None:
        return read_amount(confirm)
    if not sys.stdin.isatty():
        raise InputError(f"Nothing was done. To agree, add --confirm {to_units(cents)}")
    typer.confirm(question, abort=True, err=True)
    return cents


def sync_and_show(study: "Study", *, as_json: bool = False) -> None:
    """Carry out what was just recorded, without waiting for the scheduler."""
    from surveys.recruiters.sync import sync_study

    with progress_bar("Syncing") as advance:
        problems = sync_study(study, on_progress=advance)
    shown = _show(study, as_json=as_json)["problems"]
    if problems:
        for problem in (line for line in problems if line not in shown):
            note(f"Problem: {problem}")
        note("Not everything went through. It is recorded, and each sync tries again.")
        raise typer.Exit(1)


def _show(study: "Study", *, as_json: bool) -> dict[str, Any]:
    from surveys.recruiters.status import recruiting_status, status_rows

    facts = recruiting_status(study)
    if as_json:
        print_json(facts)
        return facts
    where = f"a stand-in for {facts['platform']}" if facts["rehearsal"] else facts["platform"]
    print(f"{study.name} on {where}: {facts['state']}{', and settled' * facts['settled']}")
    print(aligned(status_rows(facts)))
    for line in [*(f"Problem: {problem}" for problem in facts["problems"]), *facts["advice"]]:
        print(line)
    return facts


@app.command()
def cost(
    name: StudyName,
    platform: PlatformName = None,
    minutes: Minutes = None,
    reward: Reward = None,
    hourly_rate: HourlyRate = None,
    terms: TermsFile = None,
    as_json: JsonFlag = False,
) -> None:
    """Estimate time, reward, fees and reruns at list prices. Calls no platform."""
    study = open_study(name)
    from surveys.payments.cost import estimate_cost

    pay = {"minutes": minutes, "reward": reward, "hourly_rate": hourly_rate}
    estimate = estimate_cost(study, _terms(study, terms, platform=platform, **pay))
    if as_json:
        return print_json(estimate.to_json())
    return print(aligned(estimate.rows()))


@app.command()
def rehearse(
    name: StudyName,
    platform: PlatformName = None,
    by_hand: Annotated[
        bool, typer.Option("--by-hand", help="Be the rater yourself. Needs `evalsuite serve`.")
    ] = False,
    failed_checks: Annotated[
        float | None,
        typer.Option(
            min=0, max=0.4, help="The share of checks failed, if not as the terms expect."
        ),
    ] = None,
    dropouts: Annotated[float, typer.Option(min=0, max=0.9, help="Share who leave.")] = 0.1,
    seed: int = 0,
    terms: TermsFile = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a copy of the study on a stand-in platform, with simulated raters and no money."""
    study = open_study(name)
    from surveys.recruiters import rehearsal
    from surveys.recruiters.status import recruiting_status

    chosen = _terms(study, terms, platform=platform)
    if chosen.platform is None:
        chosen = _terms(study, terms, platform=Platform.PROLIFIC)
    mode = study.Mode.PILOT if by_hand else study.Mode.SIMULATED
    with rehearsal.rehearsing(study, chosen, mode=mode) as run:
        if by_hand:
            note(f"Take part at {run.platform.url}/ (Ctrl-C ends the rehearsal)")
            with suppress(KeyboardInterrupt):
                rehearsal.keep_synced(run)
        else:
            fails = chosen.failed_checks if failed_checks is None else failed_checks
            crowd = rehearsal.crowd_that(fails=fails, leaves=dropouts, seed=seed)
            with progress_bar("Rehearsing") as advance:
                rehearsal.run_crowd(run, crowd, on_progress=advance)
    if as_json:
        return print_json(recruiting_status(run.study) | run.books())
    _show(run.study, as_json=False)
    return print(run)


@app.command()
def publish(
    name: StudyName,
    platform: PlatformName = None,
    minutes: Minutes = None,
    reward: Reward = None,
    hourly_rate: HourlyRate = None,
    budget: Budget = None,
    terms: TermsFile = None,
    confirm: Confirm = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the cost and, once you confirm it, open the study and hire raters."""
    study = open_study(name)
    from surveys.payments.money import show
    from surveys.recruiters import publishing

    pay = {"minutes": minutes, "reward": reward, "hourly_rate": hourly_rate, "budget": budget}
    offer = publishing.quote(study, _terms(study, terms, platform=platform, **pay))
    note("\n".join([aligned(offer.rows()), *offer.notices]))
    question = f"Publish, for up to {show(offer.budget_cents, offer.cost.currency)}?"
    agreed = confirmed_cents(confirm, question=question, cents=offer.budget_cents)
    publishing.publish(offer, confirmed_cents=agreed)
    note("Keep `evalsuite serve` running: it serves the raters, and syncs each minute.")
    sync_and_show(study, as_json=as_json)


@app.command()
def status(name: StudyName, as_json: JsonFlag = False) -> None:
    """Show raters, spending and what waits for you, as of the last sync."""
    _show(open_study(name), as_json=as_json)


@app.command()
def sync(name: StudyName, as_json: JsonFlag = False) -> None:
    """Read the platform, pay what is due and add places, now."""
    sync_and_show(open_study(name), as_json=as_json)


def _change(name: str, state: str, *, as_json: bool) -> None:
    study = open_study(name)
    from surveys.recruiters import publishing

    publishing.change_recruiting(publishing.latest(study), publishing.State(state))
    sync_and_show(study, as_json=as_json)


@app.command()
def pause(name: StudyName, as_json: JsonFlag = False) -> None:
    """Take no new raters for now. Those at work finish, and are paid."""
    _change(name, "paused", as_json=as_json)


@app.command()
def resume(name: StudyName, as_json: JsonFlag = False) -> None:
    """Take new raters again."""
    _change(name, "live", as_json=as_json)


@app.command()
def stop(name: StudyName, as_json: JsonFlag = False) -> None:
    """Take no more raters. Those at work finish, and are paid."""
    _change(name, "stopped", as_json=as_json)


@app.command("delete-hits")
def delete_hits(name: StudyName, as_json: JsonFlag = False) -> None:
    """Stop, and delete the HITs once their work is decided. Rejections then become final."""
    study = open_study(name)
    from surveys.recruiters import publishing

    publishing.remove_listings(publishing.latest(study))
    sync_and_show(study, as_json=as_json)


@app.command("budget")
def set_budget(name: StudyName, amount: str, as_json: JsonFlag = False) -> None:
    """Change the cap on rewards, bonuses and fees."""
    study = open_study(name)
    from surveys.payments.money import read_amount
    from surveys.recruiters import publishing

    publishing.set_budget(publishing.latest(study), read_amount(amount))
    sync_and_show(study, as_json=as_json)


@app.command("confirm")
def confirm_ids(
    name: StudyName,
    file: Annotated[Path, typer.Argument(help="The panel's export of who took part.")],
    column: Annotated[str | None, typer.Option(help="The column of ids.")] = None,
    drop_others: Annotated[
        bool, typer.Option("--drop-others", help="Reopen unlisted raters' pages now.")
    ] = False,
) -> None:
    """Count the work of the raters whom a link-based panel lists."""
    study = open_study(name)
    from surveys.recruiters import roster

    print(roster.confirm_ids(study, file, column=column, drop_others=drop_others))
    _show(study, as_json=False)
