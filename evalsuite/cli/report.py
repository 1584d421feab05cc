"""`evalsuite report` and `evalsuite analyze`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalsuite.cli.console import JsonFlag, StudyName, check_target, note, open_home, progress_bar
from evalsuite.cli.read_options import ReadOptions, with_read_options
from evalsuite.core.errors import InputError

if TYPE_CHECKING:
    from analysis.reports import Report, ReportSettings

app = typer.Typer()

Out = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write the report: .html, .json, .md or .tex.")
]
Export = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Write tables, SVG charts and the methods for a paper."),
]
Bundle = Annotated[
    Path | None,
    typer.Option(metavar="FILE.zip", help="Write the pseudonymised judgments and spec, to share."),
]
Alpha = Annotated[
    float | None,
    typer.Option(help="The significance level within a criterion.", show_default="0.05"),
]
Margin = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[CRITERION=]SIZE",
        help="Test equivalence within this many points or, for pairs, this much win rate.",
    ),
]
By = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Break down by this attribute or background answer. Repeat."),
]
Seed = Annotated[int | None, typer.Option(help="Samples the mixed model of a very large study.")]


@app.command()
def report(
    name: StudyName,
    out: Out = None,
    as_json: JsonFlag = False,
    export: Export = None,
    bundle: Bundle = None,
    alpha: Alpha = None,
    margin: Margin = None,
    by: By = None,
    seed: Seed = None,
) -> None:
    """Report on a stored study: which system is ahead, by how much, and how surely."""
    _check_targets(out, export, bundle, inputs=[])
    open_home()
    from analysis.reporting import report_with_bundle
    from analysis.reports import ReportSettings
    from surveys.studies import find_study

    study, settings = find_study(name), _changed(ReportSettings(), alpha, margin, by, seed)
    with progress_bar("Analysing") as advance:
        made, pack = report_with_bundle(study, settings, progress=advance)
    _deliver(made, pack, out, export, bundle, as_json=as_json)


@app.command()
@with_read_options
def analyze(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Files or folders of ratings, or a bundle."),
    ],
    options: ReadOptions,
    out: Out = None,
    as_json: JsonFlag = False,
    export: Export = None,
    bundle: Bundle = None,
    alpha: Alpha = None,
    margin: Margin = None,
    by: By = None,
    features: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Numbers for each system and prompt.")
    ] = None,
    attributes: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A row for each prompt, or for each rater. Repeat."),
    ] = None,
    model_ratings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Ratings by model judges, to set beside.")
    ] = None,
    seed: Seed = None,
) -> None:
    """Report on files of ratings. It needs no set-up and stores nothing."""
    others = [features, model_ratings, options.items, options.prolific, *(attributes or [])]
    _check_targets(out, export, bundle, inputs=[*files, *others])
    from analysis.reports import build_report
    from analysis.reports.bundle import bundle_bytes
    from analysis.reports.inputs import read_inputs

    with progress_bar("Analysing") as advance:
        ratings, usual = read_inputs(
            files,
            options,
            features=features,
            attributes=attributes or [],
            model_ratings=model_ratings,
        )
        settings = _changed(usual, alpha, margin, by, seed)
        made = build_report(ratings, settings, progress=advance)
    _deliver(made, lambda: bundle_bytes(ratings, settings), out, export, bundle, as_json=as_json)


def _changed(
    settings: "ReportSettings",
    alpha: float | None,
    margin: list[str] | None,
    by: list[str] | None,
    seed: int | None,
) -> "ReportSettings":
    from analysis.reports.settings import parse_margins

    everywhere, by_name = parse_margins(margin or [])
    return settings.changed(alpha=alpha, margin=everywhere, margins=by_name, by=by or [], seed=seed)


def _check_targets(
    out: Path | None, export: Path | None, bundle: Path | None, *, inputs: list[Path | None]
) -> None:
    """Before the work, so that a slip costs neither time nor the ratings themselves."""
    from analysis.reports.files import form_of

    if out:
        form_of(out)
    if bundle and bundle.suffix.lower() != ".zip":
        raise InputError(f"{bundle}: end a bundle's name with .zip.")
    if export and export.is_file():
        raise InputError(f"{export} is a file. Give --export the name of a folder.")
    for target in (out, bundle):
        check_target(target, inputs=inputs)


def _deliver(
    made: "Report",
    pack: Callable[[], bytes],
    out: Path | None,
    export: Path | None,
    bundle: Path | None,
    *,
    as_json: bool,
) -> None:
    from analysis.reports.files import summary_text
    from evalsuite.core.text_files import write_file

    for line in made.notes:
        note(line)
    with progress_bar("Writing"):
        if out:
            made.save(out)
        if export:
            made.export(export)
        if bundle:
            write_file(bundle, pack())
    print(made.to_json() if as_json else f"\n{summary_text(made)}\n")
    if written := [str(path) for path in (out, export, bundle) if path]:
        note(f"Wrote {', '.join(written)}.")
    elif not as_json:
        note("For the charts and tables, add --out report.html.")
