"""The `evalsuite` command. Each module here only translates arguments into one action.

Command modules import their actions inside the command, so that `--help` loads nothing heavy.
"""

import atexit
import gc
import io
import sys

import typer

from evalsuite.cli import (
    accounts,
    crowd,
    generate,
    operate,
    plan,
    ratings,
    report,
    rounds,
    serve,
    story,
    study,
    surrogate,
)
from evalsuite.core.errors import InputError
from evalsuite.packages import claim_packages

app = typer.Typer(
    name="evalsuite",
    help="Human evaluation, from a file of system outputs to a report that survives review.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (
    serve,
    study,
    report,
    ratings,
    surrogate,
    plan,
    crowd,
    story,
    generate,
    rounds,
    accounts,
    operate,
):
    app.add_typer(module.app)


def main() -> None:
    # Most of a short command is importing, which makes no garbage to look for, at exit either.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    claim_packages()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A terminal may know only ASCII.
    try:
        app(prog_name="evalsuite")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception as error:
        from django.db import OperationalError

        if not isinstance(error, OperationalError):
            raise
        sys.exit(f"Error: The database failed: {error}. Run `evalsuite doctor`, then try again.")
