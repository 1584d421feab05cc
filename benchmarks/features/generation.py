"""Writing, measuring and steering outputs, rounds of that, and training a story system.

The models cost next to nothing (a loopback endpoint, and networks 64 wide), so the figures are our
overhead. The size is the number of prompts, and the corpus has two stories for each. What is
mostly waiting, for the scheduler or for torch to be imported, is timed only at the large size,
which `--quick` leaves out.
"""

import csv
import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import Any

from benchmarks._chat import ChatServer, Request
from benchmarks._services import wait_until
from benchmarks.features._desk import Desk, by_size, expect, open_desk

SMALL = 20
CANDIDATES = 4
SENTENCES = (
    "{0} found a {2} in the garden and gave it to {1}.",
    "{0} ran to the market, and {1} sold the {2}.",
    "{1} opened the door and saw {0}.",
    "{0} hid the {2}, but {1} took it and smiled.",
)
NAMES = ("Anna", "Peter", "Maria", "David", "Laura", "Thomas")
THINGS = ("key", "letter", "lamp", "map", "coin", "ring")
WRITING = {"template": "{prompt}", "temperature": 0.7, "seed": 0}
SEARCH = {"model": "toy", "search": "best-of-n", "candidates": CANDIDATES, "force": True}
SEARCH |= {"population": 8, "generations": 4, "criteria": ["overall"], **WRITING}
SEARCH_FLAGS = ("--candidates", CANDIDATES, "--force", "--for", "overall")


def run(*, quick: bool) -> dict[str, object]:
    def measure(size: int) -> Desk:
        with (
            ChatServer(_answer) as server,
            open_desk(EVALSUITE_GENERATORS=server.model, EVALSUITE_MODEL_KEY="") as desk,
        ):
            prompts = [f"Tale {n} of the {THINGS[n % len(THINGS)]}" for n in range(size)]
            (desk.home.folder / "prompts.txt").write_text("\n".join(prompts))
            _write(desk, server, prompts)
            _measure(desk, size)
            _steer(desk, server, size)
            _rounds(desk, server, ["cli", "panel", "api"] if size > SMALL else ["cli"])
            _write_corpus(desk.home.folder, prompts)
            _train_in_python(desk, size)
            if size > SMALL:
                _train(desk, size)
        return desk

    return by_size(measure, small=SMALL, large=None if quick else 300)


def _story(seed: int, *, sentences: int) -> str:
    rng = Random(seed)
    cast = *rng.sample(NAMES, 2), rng.choice(THINGS)
    return " ".join(rng.choice(SENTENCES).format(*cast) for _ in range(sentences))


def _answer(request: Request) -> str:
    return _story(request["seed"], sentences=10 + request["seed"] % 15)


def _ask(desk: Desk, feature: str, *arguments: object) -> Any:
    return json.loads(desk.command(feature, "generate", *arguments, "--json"))


def _job(desk: Desk, feature: str, interface: str, start: Callable[[], object]) -> Any:
    with desk.timing(feature, interface):
        start()
        desk.finish_jobs()
    return desk.last_job_result()


def _write(desk: Desk, server: ChatServer, prompts: list[str]) -> None:
    """Each interface drafts a study that has its name."""
    form = {"name": "panel", "models": ["toy"], "prompts": "\n".join(prompts), **WRITING}
    body = {"name": "api", "models": ["toy"], "prompts": prompts}
    results = [
        _ask(desk, "study", "study", server.model, "--name", "cli", "--prompts", "prompts.txt"),
        _job(desk, "study", "panel", partial(desk.submit, "/generate/", data=form)),
        _job(desk, "study", "api", partial(desk.api.post, "generations", json=body)),
    ]
    expect(all(result["prompts"] == len(prompts) for result in results), "Writing")

    desk.command("outputs", "generate", "outputs", "cli", "--out", "outputs.csv")
    with desk.timing("outputs", "panel"):
        table = desk.browser.get("/studies/panel/generated.csv").content
    expect(table == (desk.home.folder / "outputs.csv").read_bytes(), "The outputs file")


def _measure(desk: Desk, size: int) -> None:
    for feature, flag in (("metrics", "--verbs"), ("metrics_no_verbs", "--no-verbs")):
        found = _ask(desk, feature, "metrics", "outputs.csv", flag)["systems"]["toy"]
        expect(found["outputs"] == size and found["tokens"] > 50, "generate metrics")


def _steer(desk: Desk, server: ChatServer, size: int) -> None:
    desk.home.run("study", "simulate", "cli", "--careless", 0, "--dropouts", 0)
    desk.home.run("surrogate", "fit", "cli-simulated", "--method", "pooled")
    [(number,)] = desk.home.query("SELECT id FROM analysis_storedsurrogate")
    page, route = (
        f"/studies/cli-simulated/surrogates/{number}/steer/",
        f"surrogates/{number}/steerings",
    )
    command = "steer", number, server.model, *SEARCH_FLAGS
    results = [
        _ask(desk, "steer", *command),
        _job(desk, "steer", "panel", partial(desk.submit, page, data=SEARCH)),
        _job(desk, "steer", "api", partial(desk.api.post, route, json=SEARCH)),
    ]
    gains = {result["predicted_gain"]["value"] for result in results}
    expect(len(gains) == 1 and min(gains) > 0 and results[0]["prompts"] > size / 2, "Steering")
    expect(_ask(desk, "evolve", *command, "--evolve")["front"], "generate steer --evolve")


def _rounds(desk: Desk, server: ChatServer, interfaces: list[str]) -> None:
    """From a full first round to the second's draft. Only the command can skip the scheduler."""

    def drafted(name: str) -> bool:
        return len(desk.api.get(f"studies/{name}/rounds").json()["rounds"]) == 2

    limits = SEARCH | {"max_rounds": 2}
    for interface in interfaces:
        name = f"{interface}-simulated"
        if interface != "cli":
            desk.home.run("study", "simulate", interface, "--careless", 0, "--dropouts", 0)
        with desk.timing("rounds", interface):
            if interface == "cli":
                desk.home.run("generate", "rounds", name, server.model, *SEARCH_FLAGS)
                desk.home.run("rounds", "advance", name)
            elif interface == "panel":
                desk.submit(f"/studies/{name}/steered-rounds/", data=limits)
            else:
                desk.api.post(f"studies/{name}/steered-rounds", json=limits)
            wait_until(partial(drafted, name), seconds=600, what="the next round's draft")


@cache
def _tiny_models() -> dict[str, tuple[Any, Any]]:
    import torch
    import transformers

    from benchmarks.decoding import models

    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    words = " ".join(_story(seed, sentences=9) for seed in range(50)).split()
    vocabulary = models.make_vocabulary(1000, words=[*sorted(set(words)), *"0123456789"])
    cpu = torch.device("cpu")
    made = {
        "bart": models.make_writer("tiny", vocabulary, cpu).model,
        "gpt2": models.make_classifier("tiny", vocabulary, cpu, causal=True).backbone,
    }
    return {name: (model, vocabulary.tokenizer) for name, model in made.items()}


def _write_corpus(folder: Path, prompts: list[str]) -> None:
    with (folder / "corpus.csv").open("w", newline="") as file:
        stories = [(p, _story(n, sentences=6)) for n, p in enumerate(prompts * 2)]
        csv.writer(file).writerows([("prompt", "story"), *stories])
    for name, parts in _tiny_models().items():
        for part in parts:
            part.save_pretrained(folder / name)


def _train(desk: Desk, size: int) -> None:
    counts = _ask(desk, "prepare", "prepare", "tales", "corpus.csv")
    expect(counts["train"] == 1.3 * size, "generate prepare")
    options = "--model", "bart", "--epochs", 1, "--learning-rate", 0.003
    records = _ask(desk, "train", "train", "tales", *options).values()
    expect(all(r["validation_loss"] < r["validation_loss_before"] for r in records), "Training")
    pairs = _ask(desk, "rescorers", "rescorers", "tales", "--model", "gpt2", "--frozen")["pairs"]
    expect(all(pairs.values()), "generate rescorers")
    mixture = _ask(desk, "weights", "weights", "tales", "--max-tokens", 60)["all"]
    expect(len(mixture["weights"]) == 5, "generate weights")
    chosen = "--model", "bart", "--causal", "gpt2", "--architecture", "causal"
    table = _ask(desk, "accuracy", "accuracy", "tales", *chosen, "--all-parts", "--folds", 2)
    expect(len(table) == 5, "generate accuracy")
    common = "--prompts", "prompts.txt", "--max-tokens", 60, "--plot-tokens", 60
    for feature, model, systems in (("study_system", "tales", 3), ("study_local", "gpt2", 1)):
        result = _ask(desk, feature, "study", model, "--name", model, *common)
        expect(len(result["systems"]) == systems, "generate study")


def _train_in_python(desk: Desk, size: int) -> None:
    from generation.stories import stages
    from generation.stories.corpus import read_stories
    from generation.stories.folder import StoryFolder
    from generation.stories.preparing import prepare
    from generation.stories.settings import PLOT_SAMPLING, Training

    here = desk.home.folder
    folder, training = StoryFolder(here / "python"), Training(epochs=1, learning_rate=0.003)
    with desk.timing("prepare", "python"):
        counts = prepare(read_stories([here / "corpus.csv"]), folder)
    with desk.timing("train_plot", "python"):
        record = stages.train_writer(folder, "plot", str(here / "bart"), training)
    with desk.timing("rescorers", "python"):
        stages.train_rescorers(folder, "causal", str(here / "gpt2"), training, frozen=True)
    with desk.timing("weights", "python"):
        [mixture] = stages.tune_weights(folder, sampling=PLOT_SAMPLING.at_most(60))
    expect(counts["train"] == 1.3 * size and record["steps"] and mixture.weights, "Training")
