"""What all commands share: the two output streams, progress bars and opening the home folder."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalsuite.core.errors import InputError

if TYPE_CHECKING:
    from evalsuite.core.models import Job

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


def finish_job(job: "Job", label: str) -> "Job":
    """Run a queued job here, under a progress bar. Its failure is the command's."""
    from evalsuite.core.jobs import run_job

    with progress_bar(label) as advance:
        run_job(job.pk, on_progress=advance)
    job.refresh_from_db()
    if job.result is None:
        raise InputError(job.error or f"Job {job.pk} is {job.state}.")
    return job


def check_target(out: Path | None, *, inputs: list[Path | None]) -> None:
    """Refuse to write over a file that the command reads."""
    if out and out.exists() and any(p and p.exists() and p.samefile(out) for p in inputs):
        raise InputError(f"{out} is one of the inputs, and would be lost. Write to another name.")


def open_home() -> None:
    """Set Django up and create or migrate the database. Call this before importing a model."""
    from evalsuite.home import prepare

    prepare()
