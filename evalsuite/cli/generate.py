"""`evalsuite generate ...`: write outputs, measure them and steer them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalsuite.cli import generate_training
from evalsuite.cli.console import (
    JsonFlag,
    StudyName,
    check_target,
    finish_job,
    note,
    open_home,
    print_json,
)
from evalsuite.cli.generate_training import Architecture, BatchSize, Seed, print_rows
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
Template = Annotated[str, typer.Option(help="What the model is asked; {prompt} is filled in.")]
MaxTokens = Annotated[int | None, typer.Option(min=1, help="The longest output.")]
PlotTokens = Annotated[int, typer.Option(min=1, help="The longest plot.")]
Weights = Annotated[
    list[str] | None,
    typer.Option(
        "--weight",
        metavar="ASPECT=W",
        help="Repeatable. Replaces the learned weights; an aspect left out has 0.",
    ),
]
FreshVerbs = Annotated[bool, typer.Option("--fresh-verbs", help="No plot uses a verb twice.")]
Background = Annotated[
    bool, typer.Option("--background", help="Leave the job to a worker of the gpu queue.")
]
Candidates = Annotated[int, typer.Option(help="How many to write for each prompt.")]
Evolve = Annotated[
    bool, typer.Option("--evolve", help="Evolve sampling settings and weights instead.")
]
TuningPrompts = Annotated[int, typer.Option(help="The prompts that evolution tries settings on.")]
Force = Annotated[bool, typer.Option("--force", help="Run on a fit that loses to the mean.")]

_WRITING = ("template", "max_tokens", "temperature", "batch_size", "plot_tokens", "rescorer")
_STEERING = ("model", "candidates", "population", "generations", "tuning_prompts", "method")


def _options(given: dict[str, Any]) -> "WritingOptions":
    from evalsuite.core.documents import validate
    from generation.stories.authors import WritingOptions

    options = {key: given[key] for key in (*_WRITING, "fresh_verbs")}
    if given["weight"]:
        options["weights"] = dict(pair.partition("=")[::2] for pair in given["weight"])
    return validate(options, WritingOptions, source="The options")


def _steering(given: dict[str, Any]) -> "Steering":
    from evalsuite.core.documents import validate
    from generation.steering.search import Steering

    steering = {key: given[key] for key in (*_STEERING, "force", "seed")} | {
        "options": _options(given).model_dump(),
        "search": "evolve" if given["evolve"] else "best-of-n",
        "criteria": list(given["criteria"] or ()),
    }
    return validate(steering, Steering, source="The options")


def _queued(job: "Job", as_json: bool) -> None:
    print_json({"job": job.pk}) if as_json else print(f"Queued job {job.pk}.")


@generate_app.command()
def study(
    context: typer.Context,
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help=_MODEL_HELP)],
    name: Annotated[str, typer.Option(help="The new study's name.")],
    prompts: Prompts = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Take the first prompts only.")] = None,
    also: Annotated[
        list[Path] | None, typer.Option(help="Other systems' outputs file. Repeatable.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Also write the outputs here.")] = None,
    template: Template = "{prompt}",
    max_tokens: MaxTokens = None,
    temperature: float = 0.7,
    plot_tokens: PlotTokens = 250,
    rescorer: Architecture = "causal",
    weight: Weights = None,
    fresh_verbs: FreshVerbs = False,
    batch_size: BatchSize = 16,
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
        options=_options(context.params),
        outside=[read_outputs(path) for path in also or ()],
        seed=seed,
        background=background,
    )
    if background:
        return _queued(job, as_json)
    result = finish_job(job, "Writing").result
    if as_json:
        print_json({"job": job.pk, **result})
    else:
        systems = ", ".join(result["systems"])
        drafted = f"Drafted {result['study']}: {result['prompts']:,} prompts by {systems}."
        print(drafted, *result["notes"], sep="\n")
        note(f"Next: evalsuite study open {result['study']}")
    return write_table(outputs_table(find_study(result["study"])), out) if out else None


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
    measured = measure_file(outputs, columns={k: v for k, v in named.items() if v}, verbs=verbs)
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
def steer(
    context: typer.Context,
    surrogate: Named,
    model: Model,
    prompts: Prompts = None,
    name: Annotated[str, typer.Option(help="The new study's name.")] = "",
    candidates: Candidates = 8,
    evolve: Evolve = False,
    population: int = 8,
    generations: int = 4,
    tuning_prompts: TuningPrompts = 8,
    criteria: Criteria = None,
    method: Method = None,
    force: Force = False,
    template: Template = "{prompt}",
    max_tokens: MaxTokens = None,
    temperature: float = 0.7,
    plot_tokens: PlotTokens = 250,
    rescorer: Architecture = "causal",
    weight: Weights = None,
    fresh_verbs: FreshVerbs = False,
    batch_size: BatchSize = 16,
    seed: Seed = 0,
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
        _steering(context.params),
        prompts=read_prompts(prompts) if prompts else (),
        name=name,
        background=background,
    )
    if background:
        return _queued(job, as_json)
    result = finish_job(job, "Steering").result
    if as_json:
        return print_json({"job": job.pk, **result})
    print(result["headline"], *result["notes"], sep="\n")
    if result["settings"]:
        print_rows([("evolved setting", "value"), *result["settings"].items()])
    return note(
        f"Only raters can confirm that. To ask them: evalsuite study open {result['study']}"
    )


@generate_app.command()
def rounds(
    context: typer.Context,
    name: StudyName,
    model: Model,
    max_rounds: Annotated[int, typer.Option(help="The first study counts as one.")] = 3,
    budget_pages: Annotated[int | None, typer.Option(help="For all rounds together.")] = None,
    candidates: Candidates = 8,
    evolve: Evolve = False,
    population: int = 8,
    generations: int = 4,
    tuning_prompts: TuningPrompts = 8,
    criteria: Criteria = None,
    method: Method = None,
    force: Force = False,
    template: Template = "{prompt}",
    max_tokens: MaxTokens = None,
    temperature: float = 0.7,
    plot_tokens: PlotTokens = 250,
    rescorer: Architecture = "causal",
    weight: Weights = None,
    fresh_verbs: FreshVerbs = False,
    batch_size: BatchSize = 16,
    seed: Seed = 0,
) -> None:
    """Each time a round's study fills, refit, steer and draft the next, starting from NAME."""
    open_home()
    from generation.steering.rounds import start_story_rounds
    from surveys.studies import find_study

    start_story_rounds(
        find_study(name),
        _steering(context.params),
        max_rounds=max_rounds,
        budget_pages=budget_pages,
    )
    print(f"{name} is round 1. Follow it with: evalsuite rounds status {name}")
