"""`evalsuite rounds`: follow, advance and stop rounds of any kind."""

from typing import TYPE_CHECKING, Annotated

import typer

from evalsuite.cli.console import JsonFlag, open_home, print_json, progress_bar

if TYPE_CHECKING:
    from generation.models import Campaign

app = typer.Typer()
rounds = typer.Typer(no_args_is_help=True)
app.add_typer(rounds, name="rounds", help="Follow rounds of rating and improving.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The name of any round's study.")]


@rounds.command()
def status(name: Name, as_json: JsonFlag = False) -> None:
    """Show what each round found, and what happens next."""
    open_home()
    from generation.rounds import find_campaign

    print_status(find_campaign(name), as_json=as_json)


@rounds.command()
def advance(name: Name, as_json: JsonFlag = False) -> None:
    """Learn from a full round here and now. `evalsuite serve` does this by itself."""
    open_home()
    from generation.rounds import advance_here, find_campaign

    campaign = find_campaign(name)
    with progress_bar("Learning") as on_progress:
        advance_here(campaign, on_progress=on_progress)
    print_status(campaign, as_json=as_json)


@rounds.command()
def stop(name: Name) -> None:
    """Draft no more rounds. A study that is open stays open."""
    open_home()
    from generation.rounds import find_campaign, stop_campaign

    campaign = find_campaign(name)
    stop_campaign(campaign)
    print_status(campaign, as_json=False)


def print_status(campaign: "Campaign", *, as_json: bool) -> None:
    from generation.rounds import campaign_status

    document = campaign_status(campaign)
    if as_json:
        print_json(document)
        return
    raters = ", with simulated raters" if document["simulated"] else ""
    print(
        f"{document['name']}: {document['kind']}{raters}. {document['pages_used']:,} pages rated."
    )
    for each in document["rounds"]:
        print(f"\nRound {each['number']}: {each['study'] or 'deleted'} ({each['state']})")
        for sentence in filter(None, [each["finding"], *each["notes"]]):
            print(f"  {sentence}")
    print(f"\n{'Stopped. ' if document['stopped'] else ''}{document['next']}")
