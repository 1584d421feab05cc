"""`evalsuite generate ...`: write outputs, measure them and steer them."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from evalsuite.cli import generate_training
from evalsuite.cli.console import (
    JsonFlag,
    StudyName,
    check_target,
    note,
    open_home,
    print_json,
    progress_bar,
)
from evalsuite.cli.generate_training import Seed, print_rows
from evalsuite.cli.option_groups import with_options
from evalsuite.cli.surrogate import Criteria, Method, Named, stored_surrogate
from evalsuite.core.errors import InputError

if TYPE_CHECKING:
    from evalsuite.core.models import Job
    from generation.steering.search import Steering
    from generation.stories.authors import WritingOptions

app = typer.Typer()
generate_app = typer.Typer(
    no_args_is_help=True, help="Write outputs with a model, and steer them by raters' taste."
)
app.add_typer(generate_app, name="generate")
generate_app.add_typer(generate_training.app)

_MODEL_HELP = "A Hugging Face model or folder, MODEL@URL for an endpoint, or a story system."
Model = Annotated[str, typer.Argument(help=_MODEL_HELP, show_default=False)]
Prompts = Annotated[
    Path | None, typer.Option(help="A table with a prompt column, or a .txt with one to a line.")
]
Background = Annotated[
    bool, typer.Option("--background", help="Leave the job to a worker of the gpu queue.")
]
_writing = partial(typer.Option, rich_help_panel="Writing")
_planning = partial(typer.Option, rich_help_panel="Story systems only")
_searching = partial(typer.Option, rich_help_panel="Search")


@dataclass(frozen=True)
class Writing:
    template: Annotated[str, _writing(help="What the model is asked; {prompt} is filled in.")] = (
        "{prompt}"
    )
    max_tokens: Annotated[
        int | None, _writing(min=1, help="The longest output. Default: 350; a story system's, 450.")
    ] = None
    temperature: Annotated[float, _writing(help="0 always takes the likeliest token.")] = 0.7
    batch_size: Annotated[
        int, _writing(min=1, help="Texts written, or requests in flight, at once.")
    ] = 16
    plot_tokens: Annotated[int, _planning(min=1, help="The longest plot.")] = 250
    rescorer: Annotated[
        Literal["causal", "encoder"], _planning(help="The fast one, or the paper's five encoders.")
    ] = "causal"
    weights: Annotated[
        list[str] | None,
        _planning(
            "--weight",
            metavar="ASPECT=W",
            help="Repeatable. Replaces the learned weights; an aspect left out has 0.",
        ),
    ] = None
    fresh_verbs: Annotated[bool, _planning("--fresh-verbs", help="No plot uses a verb twice.")] = (
        False
    )

    def options(self) -> "WritingOptions":
        from evalsuite.core.documents import validate
        from generation.stories.authors import WritingOptions

        weights = dict(pair.partition("=")[::2] for pair in self.weights or ()) or None
        return validate(asdict(self) | {"weights": weights}, WritingOptions, source="The options")


@dataclass(frozen=True)
class Search:
    candidates: Annotated[int, _searching(help="How many to write for each prompt.")] = 8
    evolve: Annotated[
        bool, _searching("--evolve", help="Evolve sampling settings and weights instead.")
    ] = False
    population: Annotated[int, _searching(help="Settings in each generation.")] = 8
    generations: Annotated[int, _searching(help="How many follow the first.")] = 4
    tuning_prompts: Annotated[int, _searching(help="How many prompts each is tried on.")] = 8
    criteria: Criteria = None
    method: Method = None
    force: Annotated[bool, typer.Option("--force", help="Run on a fit that loses to the mean.")] = (
        False
    )
    seed: Seed = 0

    def steering(self, model: str, writing: Writing) -> "Steering":
        from evalsuite.core.documents import validate
        from generation.steering.search import Steering

        given = asdict(self) | {"model": model, "options": writing.options().model_dump()}
        given["search"] = "evolve" if given.pop("evolve") else "best-of-n"
        given["criteria"] = self.criteria or []
        return validate(given, Steering, source="The options")


def _finish(job: "Job", *, background: bool = False, as_json: bool) -> dict[str, Any]:
    """Run the job here unless it is left to a worker, and print and return its result."""
    from generation.resuming import finish_here

    if background:
        print_json({"job": job.pk}) if as_json else print(f"Queued job {job.pk}.")
        return {}
    try:
        with progress_bar("Writing") as advance:
            result: dict[str, Any] | None = finish_here(job, on_progress=advance).result
        if result is None:
            raise InputError(f"Job {job.pk} was cancelled.")
    except (InputError, KeyboardInterrupt):
        note(f"What was written is kept. To go on from there: evalsuite generate resume {job.pk}")
        raise
    if as_json:
        print_json({"job": job.pk, **result})
    elif "systems" in result:
        systems = ", ".join(result["systems"])
        drafted = f"Drafted {result['study']}: {result['prompts']:,} prompts by {systems}."
        print(drafted, *result["notes"], sep="\n")
        note(f"Next: evalsuite study open {result['study']}")
    else:
        print(result["headline"], *result["notes"], sep="\n")
        if result["settings"]:
            print_rows([("evolved setting", "value"), *result["settings"].items()])
        note(f"Only raters can confirm that. To ask them: evalsuite study open {result['study']}")
    return result


@generate_app.command()
@with_options(Writing)
def study(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help=_MODEL_HELP)],
    name: Annotated[str, typer.Option(help="The new study's name.")],
    writing: Writing,
    prompts: Prompts = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Take the first prompts only.")] = None,
    also: Annotated[
        list[Path] | None, typer.Option(help="Other systems' outputs file. Repeatable.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Also write the outputs here.")] = None,
    seed: Seed = 0,
    background: Background = False,
    as_json: JsonFlag = False,
) -> None:
    """Write each system's output for each prompt, and draft a Likert study of them.

    A story system counts as three: prompt-to-story, naive-plot and aristotelian-plot.
    """
    if out and background:
        raise InputError("A background job cannot write --out. Use `generate outputs` afterwards.")
    check_target(out, inputs=[prompts, *(also or ())])
    open_home()
    from evalsuite.core.tables import write_table
    from generation.steering.comparing import outputs_table, start_comparison
    from generation.stories.corpus import read_prompts
    from generation.stories.folder import StoryFolder
    from surveys.outputs_file import read_outputs
    from surveys.studies import find_study

    source = prompts or StoryFolder(Path(models[0])).test_prompts
    if not prompts and not source.exists():
        raise InputError("Give --prompts: a table with a prompt column, or a .txt file.")
    job = start_comparison(
        models,
        read_prompts(source)[:limit],
        name=name,
        options=writing.options(),
        outside=[read_outputs(path) for path in also or ()],
        seed=seed,
        background=background,
    )
    result = _finish(job, background=background, as_json=as_json)
    if out:
        write_table(outputs_table(find_study(result["study"])), out)


@generate_app.command()
def outputs(
    name: StudyName, out: Annotated[Path, typer.Option(help="The table to write.")]
) -> None:
    """Save a study's outputs, each with its plot, model, revision, settings and seed."""
    open_home()
    from evalsuite.core.tables import write_table
    from generation.steering.comparing import outputs_table
    from surveys.studies import find_study

    write_table(outputs_table(find_study(name)), out)


@generate_app.command()
def metrics(
    outputs: Annotated[Path, typer.Argument(help="Any outputs file.", show_default=False)],
    out: Annotated[
        Path | None, typer.Option(help="Write a features file for `surrogate fit --features`.")
    ] = None,
    prompt: Annotated[str | None, typer.Option(help="The column of prompts.")] = None,
    system: Annotated[str | None, typer.Option(help="The column of systems.")] = None,
    text: Annotated[str | None, typer.Option(help="The column of outputs.")] = None,
    verbs: Annotated[bool, typer.Option(help="Count verbs, which needs spaCy.")] = True,
    as_json: JsonFlag = False,
) -> None:
    """Measure vocabulary, verbs and repetition, and plots if there is a plot column."""
    from evalsuite.core.tables import write_table
    from generation.stories.measuring import measure_file

    check_target(out, inputs=[outputs])
    named = {"prompt": prompt, "system": system, "text": text}
    columns = {role: column for role, column in named.items() if column}
    with progress_bar("Measuring") as advance:
        measured = measure_file(outputs, columns=columns, verbs=verbs, progress=advance)
    note("\n".join(measured.notes))
    if out:
        write_table(measured.features, out)
        note(f"Wrote {out}.")
    if as_json:
        return print_json({"systems": measured.systems})
    systems = measured.systems
    names = dict.fromkeys(name for measures in systems.values() for name in measures)
    return print_rows(
        [("", *systems), *((n, *(m.get(n) for m in systems.values())) for n in names)]
    )


@generate_app.command()
@with_options(Writing)
@with_options(Search)
def steer(
    surrogate: Named,
    model: Model,
    search: Search,
    writing: Writing,
    prompts: Prompts = None,
    name: Annotated[str, typer.Option(help="The new study's name.")] = "",
    background: Background = False,
    as_json: JsonFlag = False,
) -> None:
    """Keep the best of N by a surrogate, and draft a pairwise study against unsteered outputs.

    Without --prompts it writes for the prompts that were rated.
    """
    open_home()
    from generation.steering.jobs import start_steering
    from generation.stories.corpus import read_prompts

    job = start_steering(
        stored_surrogate(surrogate),
        search.steering(model, writing),
        prompts=read_prompts(prompts) if prompts else (),
        name=name,
        background=background,
    )
    _finish(job, background=background, as_json=as_json)


@generate_app.command()
def resume(
    job: Annotated[int, typer.Argument(help="The job's number.", show_default=False)],
    as_json: JsonFlag = False,
) -> None:
    """Go on with a `study` or `steer` that failed or was stopped, from its last batch."""
    open_home()
    from generation.steering.jobs import find_writing_job

    _finish(find_writing_job(job), as_json=as_json)


@generate_app.command()
@with_options(Writing)
@with_options(Search)
def rounds(
    name: StudyName,
    model: Model,
    search: Search,
    writing: Writing,
    max_rounds: Annotated[int, typer.Option(help="The first study counts as one.")] = 3,
    budget_pages: Annotated[int | None, typer.Option(help="For all rounds together.")] = None,
) -> None:
    """Each time a round's study fills, refit, steer and draft the next, starting from NAME."""
    open_home()
    from generation.steering.rounds import start_story_rounds
    from surveys.studies import find_study

    start_story_rounds(
        find_study(name),
        search.steering(model, writing),
        max_rounds=max_rounds,
        budget_pages=budget_pages,
    )
    print(f"{name} is round 1. Follow it with: evalsuite rounds status {name}")
