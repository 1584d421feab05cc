"""What all commands share: the two output streams, progress bars and opening the home folder."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
StudyName = Annotated[str, typer.Argument(metavar="NAME", help="The study's name.")]


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def note(text: str) -> None:
    """Tell the user something on stderr, which leaves stdout to the result."""
    print(text, file=sys.stderr)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `advance(done, total)`, which draws a bar on stderr when that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def open_home() -> None:
    """Set Django up and create or migrate the database. Call this before importing a model."""
    from evalsuite.home import prepare

    prepare()
