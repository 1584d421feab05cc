"""`evalsuite surrogate ...`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from evalsuite.cli.console import (
    JsonFlag,
    check_target,
    finish_job,
    note,
    open_home,
    print_json,
    progress_bar,
)
from evalsuite.cli.read_options import ReadOptions, with_read_options
from evalsuite.core.errors import InputError

if TYPE_CHECKING:
    from analysis.models import StoredSurrogate
    from analysis.surrogates import FitSettings, Surrogate
    from surveys.models import Study

app = typer.Typer()
surrogate_app = typer.Typer(
    no_args_is_help=True, help="Model raters' taste, and pick outputs by it."
)
app.add_typer(surrogate_app, name="surrogate")

Named = Annotated[
    str,
    typer.Argument(
        metavar="SURROGATE", help="A study (its latest fit), a number from `list`, or a JSON file."
    ),
]
Candidates = Annotated[Path, typer.Argument(help="A table with prompt, text and any features.")]
Method = Annotated[
    Literal["fused", "equal", "pooled", "shrunk", "best"] | None,
    typer.Option(help="The fit that predicts. `best` has the lowest held-out error."),
]
Criteria = Annotated[
    list[str] | None, typer.Option("--for", metavar="CRITERION", help="Only this one. Repeat.")
]
JsonOut = Annotated[Path | None, typer.Option(metavar="F.json", help="Save the surrogate here.")]
PromptColumn = Annotated[str | None, typer.Option(metavar="COL", help="The column of prompts.")]
TextColumn = Annotated[str | None, typer.Option(metavar="COL", help="The column of outputs.")]


@surrogate_app.command()
@with_read_options
def fit(
    sources: Annotated[
        list[str], typer.Argument(metavar="STUDY_OR_FILE...", help="A study, or files of ratings.")
    ],
    options: ReadOptions,
    features: Annotated[
        Path | None, typer.Option(metavar="FILE", help="System, prompt and a column per feature.")
    ] = None,
    use: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A column, or length, vocabulary_ratio, repetition or prompt_overlap. Repeat.",
        ),
    ] = None,
    min_ratings: Annotated[
        int | None,
        typer.Option(min=1, help="What a rater needs. Default: 10, and twice the coefficients."),
    ] = None,
    method: Method = None,
    criteria: Criteria = None,
    quadratic: Annotated[
        bool, typer.Option("--quadratic", help="Add each feature's square.")
    ] = False,
    taste_of: Annotated[
        list[str] | None, typer.Option(metavar="RATER", help="Model only this rater. Repeat.")
    ] = None,
    group: Annotated[
        int | None,
        typer.Option(min=1, help="Model a group of like-minded raters; 1 is the largest."),
    ] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="SYSTEM", help="Set scores against this system's.")
    ] = None,
    normalise: Annotated[
        Literal["divide", "subtract", "none"] | None,
        typer.Option(help="What to do with the reference's score. Default: divide."),
    ] = None,
    hold_out: Annotated[
        Literal["auto", "prompts", "outputs", "none"],
        typer.Option(help="What to leave out when measuring the error."),
    ] = "auto",
    seed: Annotated[int, typer.Option(min=0, help="Deals many prompts into folds.")] = 0,
    out: JsonOut = None,
    as_json: JsonFlag = False,
) -> None:
    """Fit a regression per rater and criterion, fuse them, and check them on held-out ratings."""
    from analysis.surrogates import FitSettings

    check_target(out, inputs=[*map(Path, sources), features])
    settings = FitSettings(
        features=tuple(use or ()),
        criteria=tuple(criteria or ()),
        method=method,
        min_ratings=min_ratings,
        quadratic=quadratic,
        raters=tuple(taste_of or ()),
        group=group,
        reference=reference,
        normalise=normalise,
        hold_out=hold_out,
        seed=seed,
    )
    with progress_bar("Fitting"):
        study = named_study(sources, options)
        if study is None:
            surrogate, stored = _fit_files(sources, features, options, settings), None
        else:
            from analysis.fitting import fit_study

            stored = fit_study(study, settings=settings, features=features)
            surrogate = stored.load()
    _show(surrogate, out=out, as_json=as_json)
    if stored:
        note(f"Stored as surrogate {stored.pk}. Next: evalsuite surrogate select {stored.pk} FILE")


def named_study(sources: list[str], options: ReadOptions) -> "Study | None":
    """The study that the arguments name, or None where they are files."""
    path = Path(sources[0])
    if len(sources) > 1 or path.is_file() or path.name != sources[0]:
        return None
    open_home()
    from surveys.models import Study
    from surveys.studies import find_study, with_judgments

    # A study often shares its name with the folder that holds its spec.
    if (path.suffix or path.exists()) and not Study.objects.filter(name=sources[0]).exists():
        return None
    study = with_judgments(find_study(sources[0]))
    if options != ReadOptions():
        raise InputError(f"{study.name!r} is a stored study, so it takes no options for reading.")
    return study


def _fit_files(
    sources: list[str], features: Path | None, options: ReadOptions, settings: "FitSettings"
) -> "Surrogate":
    from analysis.importers import read_ratings
    from analysis.surrogates import fit_surrogate
    from analysis.surrogates.feature_files import with_feature_table

    ratings = read_ratings(sources, options)
    if features:
        ratings = with_feature_table(ratings, features, options)
    return fit_surrogate(ratings, settings)


def _show(surrogate: "Surrogate", *, out: Path | None, as_json: bool) -> None:
    if out:
        surrogate.save(out)
    if as_json:
        _warn(surrogate)
        print_json(surrogate.to_dict())
    else:
        print(surrogate)
    if out:
        note(f"Wrote {out}.")


def _warn(surrogate: "Surrogate") -> None:
    from analysis.surrogates.display import warnings

    for warning in warnings(surrogate):
        note(warning)


def _is_file(name: str) -> bool:
    return Path(name).is_file() or name.lower().endswith((".json", ".yaml", ".yml"))


def stored_surrogate(name: str) -> "StoredSurrogate":
    """The surrogate that an argument names. A file is stored, so that a job can refer to it."""
    open_home()
    from analysis.fitting import find_surrogate, store_surrogate

    return store_surrogate(_loaded(name)) if _is_file(name) else find_surrogate(name)


def _loaded(name: str, *, raters: bool = True) -> "Surrogate":
    from analysis.surrogates import load_surrogate

    return load_surrogate(name) if _is_file(name) else stored_surrogate(name).load(raters=raters)


@surrogate_app.command("list")
def list_surrogates(as_json: JsonFlag = False) -> None:
    """List the stored surrogates, newest first."""
    open_home()
    from analysis.fitting import describe
    from analysis.models import StoredSurrogate

    found = [
        describe(stored)
        for stored in StoredSurrogate.objects.select_related("study").defer("points")
    ]
    if as_json:
        return print_json(found)
    for entry in found:
        print(f"{entry['id']}  {entry['study'] or '(from a file)'}  {entry['created_at'][:10]}")
        print(*(f"    {line}" for line in entry["summary"]), sep="\n")
    return None if found else print("No surrogates yet. Start with: evalsuite surrogate fit STUDY")


@surrogate_app.command()
def show(
    name: Named, method: Method = None, out: JsonOut = None, as_json: JsonFlag = False
) -> None:
    """Print a surrogate's verdicts, coefficients and raters, or save it as a file."""
    _show(_loaded(name).using(method), out=out, as_json=as_json)


@surrogate_app.command()
def score(
    name: Named,
    outputs: Candidates,
    method: Method = None,
    criteria: Criteria = None,
    prompt: PromptColumn = None,
    text: TextColumn = None,
    out: Annotated[
        Path | None, typer.Option(help="The table to write. Default: CSV on stdout.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Predict the raters' scores for each output in a file."""
    from analysis.surrogates.candidates import score_outputs
    from evalsuite.core.tables import table_bytes, write_table
    from surveys.outputs_file import read_outputs

    _check_table_target(out, inputs=[outputs, Path(name)])
    surrogate = _loaded(name, raters=False).only(criteria or ()).using(method)
    _warn(surrogate)
    with progress_bar("Scoring") as advance:
        read = read_outputs(outputs, columns=_columns(prompt, text), candidates=True)
        table = score_outputs(read, surrogate, name=str(outputs), on_progress=advance).table()
        if out:
            write_table(table, out)
    note("\n".join(read.notes))
    if out:
        note(f"Wrote {out}.")
    if as_json:
        print_json(table.astype(object).where(table.notna(), None).to_dict("records"))
    elif not out:
        typer.echo(table_bytes(table, ".csv"), nl=False)


@surrogate_app.command()
def select(
    name: Named,
    candidates: Candidates,
    method: Method = None,
    criteria: Criteria = None,
    force: Annotated[
        bool, typer.Option("--force", help="Run on a fit that loses to the mean.")
    ] = False,
    study_name: Annotated[str, typer.Option("--name", help="The new study's name.")] = "",
    prompt: PromptColumn = None,
    text: TextColumn = None,
    seed: Annotated[int, typer.Option(min=0, help="Draws the random picks.")] = 0,
    out: Annotated[
        Path | None, typer.Option(help="Write each prompt's best candidate here.")
    ] = None,
    background: Annotated[
        bool, typer.Option("--background", help="Leave the job to the worker of `evalsuite serve`.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Keep each prompt's best candidate, and draft a pairwise study against random picks."""
    if out and background:
        raise InputError("A background job cannot write --out. Download its picks in the panel.")
    _check_table_target(out, inputs=[candidates, Path(name)])
    open_home()
    from django.db import transaction

    from evalsuite.core.tables import write_table
    from generation.selection import best_picks, start_selection

    with transaction.atomic():
        job = start_selection(
            stored_surrogate(name),
            candidates,
            columns=_columns(prompt, text),
            criteria=criteria or (),
            method=method,
            force=force,
            name=study_name,
            seed=seed,
            background=background,
        )
    result = {} if background else finish_job(job, "Scoring").result or {}
    if as_json:
        print_json({"job": job.pk, **result})
    elif background:
        print(f"Queued job {job.pk}.")
    else:
        _print_selection(result)
    if out:
        write_table(best_picks(job), out)


def _check_table_target(out: Path | None, *, inputs: list[Path | None]) -> None:
    from evalsuite.core.tables import WRITE_SUFFIXES

    check_target(out, inputs=inputs)
    if out and out.suffix.lower() not in WRITE_SUFFIXES:
        raise InputError(f"{out}: end the file's name with one of {', '.join(WRITE_SUFFIXES)}.")


def _print_selection(result: dict[str, Any]) -> None:
    note("\n".join([*result["cautions"], *result["notes"]]))
    print(
        f"Kept the best of {result['candidates']:,} candidates for {result['prompts']:,} prompts. "
        f"Predicted: {result['predicted_best']:.2f}, against {result['predicted_random']:.2f} for "
        "random picks.\nOnly raters can confirm that. To ask them: "
        f"evalsuite study open {result['study']}"
    )


def _columns(prompt: str | None, text: str | None) -> dict[str, str]:
    return {role: column for role, column in {"prompt": prompt, "text": text}.items() if column}
