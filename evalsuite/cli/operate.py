"""`doctor`, `backup` and `restore`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from evalsuite.cli.console import JsonFlag, open_home, print_json, progress_bar

app = typer.Typer()
PANEL = "Looking after a server"


@app.command(rich_help_panel=PANEL)
def doctor(
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for each test job.")] = 5,
    as_json: JsonFlag = False,
) -> None:
    """Check the database, broker, workers, public address and credentials."""
    open_home()
    from evalsuite.operations.doctor import examine

    findings = []
    for finding in examine(wait_seconds=wait):
        findings.append(finding)
        if not as_json:
            mark = {True: "ok", False: "FAILED", None: "unused"}[finding.ok]
            print(f"{mark:<7}{finding.part:<11}{finding.detail}", flush=True)
    healthy = all(finding.ok is not False for finding in findings)
    if as_json:
        print_json({"ok": healthy, "findings": [asdict(finding) for finding in findings]})
    raise typer.Exit(0 if healthy else 1)


@app.command(rich_help_panel=PANEL)
def backup(file: Annotated[Path, typer.Argument(help="The .zip file to write.")]) -> None:
    """Copy the whole home into one file, while raters go on working."""
    open_home()
    from evalsuite.operations.backups import back_up

    with progress_bar("Backing up") as advance:
        back_up(file, on_progress=advance)
    print(f"Wrote {file}. It holds the secret key and raters' data, so keep it private.")


@app.command(rich_help_panel=PANEL)
def restore(file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")]) -> None:
    """Fill an empty home from a backup. With DATABASE_URL set, this moves it to PostgreSQL."""
    open_home()
    from evalsuite.operations import backups

    with progress_bar("Restoring") as advance:
        taken = backups.restore(file, on_progress=advance)
    print(f"Restored the backup taken at {taken[:19]} UTC. Start, or restart, the server.")
