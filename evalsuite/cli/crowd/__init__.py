"""`evalsuite crowd ...`"""

import typer

from evalsuite.cli.crowd import hiring, paying

app = typer.Typer()
crowd_app = typer.Typer(
    no_args_is_help=True, help="Hire and pay raters on Prolific, MTurk or a link-based panel."
)
crowd_app.add_typer(hiring.app)
crowd_app.add_typer(paying.app)
app.add_typer(crowd_app, name="crowd")
