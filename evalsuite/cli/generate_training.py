"""`evalsuite generate ...`: the commands that build a story system in a folder."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from evalsuite.cli.console import JsonFlag, note, print_json, progress_bar
from evalsuite.cli.option_groups import with_options

if TYPE_CHECKING:
    from generation.stories.rescorers.accuracy import Share
    from generation.stories.settings import Progress, Training

app = typer.Typer()

WRITER = "facebook/bart-base"
BACKBONES = {"causal": "distilbert/distilgpt2", "encoder": "FacebookAI/roberta-base"}
PANEL = "Train a story system"


class Classifier(StrEnum):
    trees = "trees"
    cnn = "cnn"
    encoder = "encoder"
    causal = "causal"


Folder = Annotated[Path, typer.Argument(help="The story system's folder.", show_default=False)]
Seed = Annotated[int, typer.Option(min=0, max=2**31, help="The same seed gives the same result.")]
BatchSize = Annotated[int, typer.Option(min=1, help="It shrinks if memory runs out.")]
MaxTokens = Annotated[int, typer.Option(min=8, help="Longer texts are cut.")]
Again = Annotated[bool, typer.Option("--again", help="Replace what is trained already.")]
Architecture = Annotated[
    Literal["causal", "encoder"],
    typer.Option(help="One fast causal model, or the paper's five encoders."),
]
Frozen = Annotated[
    bool | None,
    typer.Option(
        "--frozen/--fine-tune",
        help="Train the heads alone, or the whole model. Default: heads on a CPU, all on a GPU.",
        show_default=False,
    ),
]


@dataclass(frozen=True)
class Fitting:
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the examples.")] = 3
    max_steps: Annotated[int | None, typer.Option(min=1, help="Stop after this many steps.")] = None
    batch_size: BatchSize = 16
    learning_rate: Annotated[float, typer.Option(help="AdamW's, at its peak.")] = 3e-5
    max_tokens: MaxTokens = 250
    seed: Seed = 0

    def training(self) -> "Training":
        from generation.stories.settings import Training

        return Training(**asdict(self))


_WHOLE_STORIES = Fitting(max_tokens=1024)


def print_rows(rows: Sequence[Sequence[object]]) -> None:
    """A plain table, whose first row is its heading."""
    cells = [
        ["-" if c is None else f"{c:.2f}" if isinstance(c, float) else str(c) for c in row]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _with_torch(label: str, *more: str) -> "AbstractContextManager[Progress]":
    """A progress bar. Import the stages under it, since torch takes seconds to load."""
    from generation.stories.extra import require_extra

    require_extra("torch", "transformers", *more)
    return progress_bar(label)


@app.command(rich_help_panel=PANEL)
def prepare(
    folder: Folder,
    corpus: Annotated[
        list[Path],
        typer.Argument(help="Tables of prompts and stories, or WritingPrompts' files or folder."),
    ],
    prompt: Annotated[str | None, typer.Option(help="A table's column of prompts.")] = None,
    story: Annotated[str | None, typer.Option(help="A table's column of stories.")] = None,
    workers: Annotated[int, typer.Option(min=1, help="Processes that parse.")] = 1,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Split a corpus by prompt and draw a plot from each story. Run it again to resume."""
    from generation.stories import preparing
    from generation.stories.corpus import read_stories
    from generation.stories.folder import StoryFolder

    with progress_bar("Reading stories") as advance:
        stories = read_stories(
            corpus, prompt_column=prompt, story_column=story, tell=note, progress=advance
        )
    with progress_bar("Drawing plots") as advance:
        counts = preparing.prepare(
            stories, StoryFolder(folder), seed=seed, workers=workers, progress=advance
        )
    if as_json:
        return print_json(counts)
    print_rows([(name.replace("_", " "), count) for name, count in counts.items()])
    return note(f"Next: evalsuite generate train {folder}")


@app.command(rich_help_panel=PANEL)
@with_options(Fitting)
def train(
    folder: Folder,
    task: Annotated[
        Literal["plot", "story", "direct"] | None,
        typer.Option(help="Default: each of the three that is not trained yet."),
    ] = None,
    model: Annotated[str, typer.Option(help="A sequence-to-sequence model or folder.")] = WRITER,
    fitting: Fitting = _WHOLE_STORIES,
    held_out: Annotated[int, typer.Option(min=1, help="Validation stories to measure on.")] = 200,
    again: Again = False,
    as_json: JsonFlag = False,
) -> None:
    """Fine-tune prompt-to-plot, plot-to-story and prompt-to-story. Run it again to resume."""
    from generation.stories.folder import TASKS, StoryFolder

    system = StoryFolder(folder)
    training = fitting.training()
    untrained = [each for each in TASKS if again or not system.model(each).exists()]
    records = {}
    for each in [task] if task else untrained or TASKS:
        with _with_torch(f"Training {each}") as advance:
            from generation.stories.stages import train_writer

            records[each] = train_writer(
                system, each, model, training, held_out=held_out, again=again, progress=advance
            )
    if as_json:
        return print_json(records)
    keys = ("steps", "validation_loss_before", "validation_loss")
    rows = [(name, *(record[key] for key in keys)) for name, record in records.items()]
    print_rows([("model", "steps", "held-out loss before", "after"), *rows])
    return note(f"Next: evalsuite generate rescorers {folder}")


@app.command(rich_help_panel=PANEL)
@with_options(Fitting)
def rescorers(
    folder: Folder,
    fitting: Fitting,
    architecture: Architecture = "causal",
    model: Annotated[str | None, typer.Option(help="Default: distilgpt2 or roberta-base.")] = None,
    frozen: Frozen = None,
    again: Again = False,
    as_json: JsonFlag = False,
) -> None:
    """Train the relevance, entity, inter, intra and verb rescorers."""
    from generation.stories.folder import StoryFolder

    with _with_torch("Training rescorers") as advance:
        from generation.stories.stages import train_rescorers

        record = train_rescorers(
            StoryFolder(folder),
            architecture,
            model or BACKBONES[architecture],
            fitting.training(),
            frozen=frozen,
            again=again,
            progress=advance,
        )
    if as_json:
        return print_json(record)
    what = "heads on a frozen" if record["frozen"] else "all of"
    print(f"Trained {what} {record['model']}.")
    print_rows([("aspect", "pairs"), *record["pairs"].items()])
    return note(f"Next: evalsuite generate weights {folder} --architecture {architecture}")


@app.command(rich_help_panel=PANEL)
def weights(
    folder: Folder,
    architecture: Architecture = "causal",
    ablations: Annotated[
        bool, typer.Option("--ablations", help="Also try fewer rescorers.")
    ] = False,
    plots: Annotated[
        int, typer.Option(min=1, help="The most to learn from, and to test on.")
    ] = 1000,
    learning_rate: Annotated[float, typer.Option(help="Of the step at each token.")] = 0.001,
    max_tokens: MaxTokens = 250,
    batch_size: BatchSize = 16,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Learn how much each rescorer counts, and measure ranking accuracy on held-out plots."""
    from generation.stories.folder import StoryFolder
    from generation.stories.settings import ASPECTS, PLOT_SAMPLING

    with _with_torch("Tuning weights") as advance:
        from generation.stories.stages import tune_weights

        mixtures = tune_weights(
            StoryFolder(folder),
            architecture,
            sampling=PLOT_SAMPLING.at_most(max_tokens),
            ablations=ablations,
            plots=plots,
            rate=learning_rate,
            batch_size=batch_size,
            seed=seed,
            progress=advance,
        )
    if as_json:
        return print_json({mixture.name: asdict(mixture) for mixture in mixtures})
    rows = [
        (m.name, m.ranking_accuracy, m.vocab_token, m.entities, *map(m.weights.get, ASPECTS))
        for m in mixtures
    ]
    print_rows([("rescorers", "gold wins", "vocab:token", "entities", *ASPECTS), *rows])
    return note(f"Next: evalsuite generate study {folder} --name NAME --rescorer {architecture}")


@app.command(rich_help_panel=PANEL)
@with_options(Fitting)
def accuracy(
    folder: Folder,
    fitting: Fitting,
    architecture: Annotated[
        list[Classifier] | None, typer.Option(help="Repeatable. Default: all four.")
    ] = None,
    causal: Annotated[str, typer.Option(help="The causal model.")] = BACKBONES["causal"],
    encoder: Annotated[str, typer.Option(help="The encoder.")] = BACKBONES["encoder"],
    model: Annotated[
        str, typer.Option(help="Gives the tokens, and the CNN's embeddings.")
    ] = WRITER,
    all_parts: Annotated[
        bool, typer.Option("--all-parts", help="Use every story, not only the rescorers' tenth.")
    ] = False,
    folds: Annotated[int, typer.Option(min=2)] = 5,
    frozen: Frozen = None,
    as_json: JsonFlag = False,
) -> None:
    """Cross-validate each kind of rescorer by prompt, as in the paper's Table 2."""
    from generation.stories.folder import StoryFolder

    sources = {"trees": model, "cnn": model, "encoder": encoder, "causal": causal}
    with _with_torch("Cross-validating", "sklearn") as advance:
        from generation.stories.stages import measure_accuracy

        table = measure_accuracy(
            StoryFolder(folder),
            {str(name): sources[name] for name in architecture or Classifier},
            fitting.training(),
            base=model,
            frozen=frozen,
            all_parts=all_parts,
            folds=folds,
            progress=advance,
        )
    if as_json:
        return print_json([asdict(row) for row in table])
    heading = ("aspect", "architecture", "pairs", "accuracy", "ranking", "against the encoder")
    rows = [
        (
            r.aspect,
            r.architecture,
            r.pairs,
            *map(_percent, (r.accuracy, r.ranking, r.against_encoder)),
        )
        for r in table
    ]
    print_rows([heading, *rows])
    return note("In percent, with 95% intervals from resampling prompts. Chance is 50.")


def _percent(share: "Share | None") -> str | None:
    if share is None:
        return None
    return f"{100 * share.value:.1f} ({100 * share.low:.1f} to {100 * share.high:.1f})"
