"""`evalsuite story`: from an English story to evolved narrations that people have verified."""

from pathlib import Path
from typing import Annotated

import typer

from evalsuite.cli.console import JsonFlag, note, print_json, progress_bar

app = typer.Typer()
story = typer.Typer(no_args_is_help=True)
app.add_typer(story, name="story", help="Parse a story, and evolve better ways to tell it.")

StoryFile = Annotated[Path, typer.Argument(metavar="STORY", help="A story file.")]


@story.command()
def evolve(
    path: StoryFile,
    surrogate: Annotated[Path, typer.Option(help="A file from `evalsuite surrogate fit`.")],
    population: int = 300,
    generations: int = 5_000,
    seed: int = 0,
    runs: int = 1,
    as_json: JsonFlag = False,
) -> None:
    """Evolve narrations that a surrogate predicts people will like."""
    from analysis.surrogates import load_surrogate
    from evalsuite.core.documents import validate
    from generation.narration.evolution import Search
    from generation.narration.objectives import Objectives
    from generation.narration.population import EvolutionSettings
    from generation.narration.space import Space
    from generation.narration.story import load_story

    chosen = {"population": population, "generations": generations, "seed": seed, "runs": runs}
    settings = validate(chosen, EvolutionSettings, source="The options")
    search = Search(Space(load_story(path)), Objectives(load_surrogate(surrogate)), settings)
    with progress_bar("Evolving") as advance:
        while not search.finished:
            search.step()
            advance(search.done, search.total)
    result = search.result()
    for text in result.notes():
        note(text)
    print_json(result.to_json())
