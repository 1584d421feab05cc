#!/usr/bin/env python
"""Django's commands and evalsuite's, from a checkout."""

import sys

from django.core.management import execute_from_command_line
from typer.main import get_group

from evalsuite import cli
from evalsuite.home import prepare, set_up_django

if __name__ == "__main__":
    ours = get_group(cli.app).commands
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    if command in ours:
        cli.main()
    else:
        needs_tables = command in ("createsuperuser", "changepassword", "runserver", "shell")
        (prepare if needs_tables else set_up_django)()
        if command in ("help", "--help", "-h") and len(sys.argv) <= 2:
            print("[evalsuite]", *(f"    {name}" for name in ours), sep="\n")
        execute_from_command_line()
