"""`evalsuite story`: from an English story to evolved narrations that people have verified."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from evalsuite.cli.console import (
    JsonFlag,
    StudyName,
    finish_job,
    note,
    open_home,
    print_json,
    progress_bar,
)
from evalsuite.cli.option_groups import with_options
from evalsuite.cli.rounds import print_status
from evalsuite.core.errors import InputError

if TYPE_CHECKING:
    from generation.narration.settings import EvolutionSettings

app = typer.Typer()
story = typer.Typer(no_args_is_help=True)
app.add_typer(story, name="story", help="Parse a story, and evolve better ways to tell it.")

StoryFile = Annotated[Path, typer.Argument(metavar="STORY", help="A story file.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Method = Annotated[
    Literal["fused", "equal", "pooled", "shrunk", "best"],
    typer.Option(help="The fit that predicts. `best` has the lowest held-out error."),
]
Quadratic = Annotated[
    bool, typer.Option("--quadratic", help="Model squares too, so that a middling value can win.")
]
Force = Annotated[
    bool, typer.Option("--force", help="Go on with a surrogate that is no better than the mean.")
]
_option = partial(typer.Option, rich_help_panel="Evolution")


@dataclass(frozen=True)
class Search:
    population: Annotated[int, _option(help="Narrations in each generation.")] = 300
    generations: Annotated[int, _option(help="The length of each run.")] = 5_000
    crossover: Annotated[float, _option(help="The chance for each pair.")] = 0.8
    mutation: Annotated[float, _option(help="The chance for each child.")] = 0.2
    seed: Annotated[int, _option(help="The same seed gives the same result.")] = 0
    runs: Annotated[int, _option(help="Independent runs, with seeds counting up.")] = 1
    min_distance: Annotated[
        float, _option(help="Keep this far from the original: the mean change in the metrics.")
    ] = 0
    patience: Annotated[
        int | None, _option(help="End a run after this many generations without a change.")
    ] = None
    objectives: Annotated[
        list[str] | None,
        _option("--for", metavar="CRITERION", help="An objective. Default: all but overall."),
    ] = None

    def settings(self) -> "EvolutionSettings":
        from evalsuite.core.documents import validate
        from generation.narration.settings import EvolutionSettings

        given = {key: value for key, value in asdict(self).items() if value is not None}
        return validate(given, EvolutionSettings, source="The options")


@story.command()
def parse(
    text: Annotated[Path, typer.Argument(help="An English story, as plain text.")],
    out: Annotated[Path | None, typer.Option(help="A new file. Default: stdout.")] = None,
    model: Annotated[str | None, typer.Option(help="A spaCy package or folder.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Draft a story file from English text, for you to correct."""
    from evalsuite.core.text_files import write_file
    from generation.narration.drafting import parse_file

    if out and out.exists():
        raise InputError(f"{out} exists, and may hold your corrections. Give --out another name.")
    with progress_bar("Parsing"):
        draft = parse_file(text, model=model)
    if out:
        write_file(out, draft.to_yaml().encode())
        note(f"Wrote {len(draft.story.events)} events. Next: evalsuite story check {out}")
    if as_json:
        print_json(draft.story.model_dump(mode="json"))
    elif not out:
        typer.echo(draft.to_yaml().encode(), nl=False)


@story.command()
def check(path: StoryFile, as_json: JsonFlag = False) -> None:
    """Check a story file, and show its chains and its original telling."""
    from generation.narration.space import Space
    from generation.narration.story import load_story
    from generation.narration.text import Teller

    space = Space(load_story(path))
    chains, text = space.network.chain_ids(), Teller(space.network).tell(space.original())
    if as_json:
        print_json({"chains": chains, "layers": space.layers, "text": text})
        return
    print(text, end="\n\n")
    for number, (chain, events) in enumerate(zip(space.network.chains, chains, strict=True)):
        layers = (
            f"layer {chain.low}" if chain.low == chain.high else f"layers {chain.low}-{chain.high}"
        )
        after = f", after {', '.join(map(str, chain.parents))}" if chain.parents else ""
        print(f"Chain {number}: events {', '.join(map(str, events))}; {layers}{after}")


@story.command()
def sample(
    path: StoryFile,
    name: Annotated[str, typer.Option(help="The study's name. Default: from the title.")] = "",
    raters: Annotated[int, typer.Option(min=1, help="Each reads every narration.")] = 42,
    size: Annotated[
        int | None, typer.Option(help="Narrations besides the original: 9, or 17 if quadratic.")
    ] = None,
    quadratic: Quadratic = False,
    seed: Seed = 0,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="For simulated raters, to try rounds out.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Draft the study of narrations that spread over the four metrics, and the original."""
    open_home()
    from generation.narration.story import load_story
    from generation.narration_loop.studies import create_sample_study
    from surveys.models import Study
    from surveys.status import study_status

    mode = Study.Mode.SIMULATED if simulated else Study.Mode.REAL
    study = create_sample_study(
        load_story(path),
        name=name,
        raters=raters,
        size=size,
        quadratic=quadratic,
        seed=seed,
        mode=mode,
    )
    for sentence in study.provenance["notes"]:
        note(sentence)
    if as_json:
        print_json(study_status(study))
        return
    following = "story rounds" if simulated else "study open"
    print(f"Drafted {study.name}: {study.outputs.count()} narrations for {raters} raters.")
    print(f"Next: evalsuite {following} {study.name}")


@story.command()
@with_options(Search)
def evolve(
    path: StoryFile,
    surrogate: Annotated[Path, typer.Option(help="A file from `evalsuite surrogate fit`.")],
    search: Search = Search(),
    as_json: JsonFlag = False,
) -> None:
    """Evolve narrations that a surrogate predicts people will like."""
    from analysis.surrogates import load_surrogate
    from generation.narration import display, evolution
    from generation.narration.objectives import Objectives
    from generation.narration.space import Space
    from generation.narration.story import load_story

    settings = search.settings()
    space, taste = Space(load_story(path)), load_surrogate(surrogate)
    try:
        pursued = Objectives(taste, settings.objectives)
    except InputError as error:
        raise InputError(f"{surrogate}: {error}") from error
    with progress_bar("Evolving") as on_progress:
        result = evolution.evolve(space, pursued, settings, on_progress=on_progress)
    for sentence in result.notes():
        note(sentence)
    if as_json:
        print_json(result.to_json())
    else:
        print(display.evolution_text(result))


@story.command()
@with_options(Search)
def verify(
    name: StudyName,
    taste_of: Annotated[
        list[str] | None, typer.Option(metavar="RATER", help="Evolve for this rater. Repeat.")
    ] = None,
    group: Annotated[
        int | None,
        typer.Option(min=1, help="Evolve for like-minded raters; 1 is the largest group."),
    ] = None,
    method: Method = "fused",
    quadratic: Quadratic = False,
    force: Force = False,
    search: Search = Search(runs=20),
    background: Annotated[
        bool, typer.Option("--background", help="Leave the job to `evalsuite serve`.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Fit a rated sample's surrogate, evolve as a job, and draft the verification study."""
    open_home()
    from generation.narration.settings import Taste
    from generation.narration_loop.evolving import start_evolution
    from surveys.studies import find_study, with_judgments

    taste = Taste(
        raters=tuple(taste_of or ()), group=group, method=method, quadratic=quadratic, force=force
    )
    study = with_judgments(find_study(name))
    job = start_evolution(
        study, taste=taste, settings=search.settings(), verify=True, background=background
    )
    if not background:
        job = finish_job(job, "Evolving")
    result = job.result or {}
    for sentence in result.get("notes", ()):
        note(sentence)
    if as_json:
        print_json({"job": job.pk, "state": job.state, **result})
    elif result:
        print(f"Drafted {result['study']}. Next: evalsuite study open {result['study']}")
    else:
        print(f"Job {job.pk} is {job.state}.")


@story.command()
def report(name: StudyName, as_json: JsonFlag = False) -> None:
    """Say whether the raters of a verification study preferred the evolved narrations."""
    open_home()
    from generation.narration.display import verification_text
    from generation.narration_loop.verifying import verification_report
    from surveys.studies import find_study, with_judgments

    verification = verification_report(with_judgments(find_study(name)))
    if as_json:
        print_json(verification.to_json())
    else:
        print(verification_text(verification))


@story.command("rounds")
@with_options(Search)
def start_rounds(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A study from `story sample`.")],
    rounds: Annotated[int, typer.Option(help="The most studies, the first included.")] = 3,
    budget_pages: Annotated[
        int | None, typer.Option(help="The most pages to have rated, in all rounds.")
    ] = None,
    budget: Annotated[
        str | None, typer.Option(metavar="AMOUNT", help="The most to spend, such as 1500.00.")
    ] = None,
    explore: Annotated[
        int, typer.Option(min=0, max=20, help="Uncertain narrations to add to each round.")
    ] = 2,
    method: Method = "best",
    quadratic: Quadratic = False,
    force: Force = False,
    search: Search = Search(runs=5),
    as_json: JsonFlag = False,
) -> None:
    """Refit, evolve and draft the next study each time one fills. Simulated rounds run at once."""
    open_home()
    from generation.narration.settings import RoundSettings
    from generation.narration_loop.rounds import start_narration_rounds
    from generation.narration_loop.simulated import simulate_rounds
    from surveys.payments.money import read_amount
    from surveys.studies import find_study

    settings = RoundSettings(
        evolution=search.settings(),
        method=method,
        quadratic=quadratic,
        explore=explore,
        force=force,
    )
    study = find_study(name)
    campaign = start_narration_rounds(
        study,
        settings,
        max_rounds=rounds,
        budget_pages=budget_pages,
        budget_cents=None if budget is None else read_amount(budget),
    )
    if study.simulated:
        with progress_bar("Simulating") as on_progress:
            simulate_rounds(campaign, seed=search.seed, on_progress=on_progress)
    print_status(campaign, as_json=as_json)
