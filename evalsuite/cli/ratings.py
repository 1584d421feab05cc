"""Commands that take in ratings collected elsewhere."""

from pathlib import Path
from typing import Annotated

import typer

from evalsuite.cli.console import JsonFlag, check_target, note, open_home, print_json, progress_bar
from evalsuite.cli.read_options import ReadOptions, with_read_options

app = typer.Typer()

Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Files or folders of ratings.")
]


@app.command("import")
@with_read_options
def import_files(
    files: Files,
    name: Annotated[str, typer.Option(help="A new study, or an earlier import to add to.")],
    options: ReadOptions,
    features: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Numbers about each output, for surrogates.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Store files of ratings as a study. Importing a file again adds nothing."""
    open_home()
    from analysis.importers import read_features, read_ratings
    from analysis.imports import import_ratings

    with progress_bar("Importing") as advance:
        ratings = read_ratings(files, options)
        numbers = read_features(features, options, ratings) if features else None
        imported = import_ratings(ratings, name=name, features=numbers, progress=advance)
    note("\n".join(imported.notes))
    if as_json:
        print_json(imported.to_dict())
        return
    added, stored = imported.added, imported.already_stored
    print(f"Added {added:,} answers to {name!r}; it already had {stored:,} of these.")
    print(f"See the results with `evalsuite report {name}`.")


@app.command()
@with_read_options
def convert(
    files: Files,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .xlsx, .jsonl or .parquet.")],
    options: ReadOptions,
) -> None:
    """Write files of ratings as one tidy table, to check how they are read or to use elsewhere."""
    from analysis.importers import read_ratings, tidy_frame
    from evalsuite.core.tables import write_table

    check_target(out, inputs=[*files, options.items, options.prolific])
    with progress_bar("Converting"):
        ratings = read_ratings(files, options)
        rows = tidy_frame(ratings)
        write_table(rows, out)
    note("\n".join(ratings.source.notes))
    print(f"Wrote {len(rows):,} answers to {out}.")
