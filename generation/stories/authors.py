"""The systems that can be compared and steered: a trained folder's three, or any one generator.

Nothing is loaded until an author writes, so a request can be checked in a web process.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field, RootModel

from evalsuite.core.documents import load_document
from evalsuite.core.errors import InputError
from generation.stories.extra import require_extra
from generation.stories.folder import TASKS, Architecture, StoryFolder
from generation.stories.generators import ENDPOINT, Generated, TextGenerator, open_generator
from generation.stories.generators.endpoint import completions_url
from generation.stories.settings import (
    ASPECTS,
    PLOT_SAMPLING,
    STORY_SAMPLING,
    Sampling,
    weight_vector,
)

if TYPE_CHECKING:
    from generation.stories.storyteller import Storyteller

#: Values for some of an author's genes. Those left out keep their defaults.
Genome = Mapping[str, float]
System = Literal["prompt-to-story", "naive-plot", "aristotelian-plot"]
SYSTEMS: tuple[System, ...] = ("prompt-to-story", "naive-plot", "aristotelian-plot")
PLACEHOLDER = "{prompt}"


class WritingOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    #: What a plain generator is asked. Trained story systems take the prompt as it is.
    template: str = Field(PLACEHOLDER, max_length=10_000)
    max_tokens: int | None = Field(None, ge=1, le=32_768)
    temperature: float = Field(0.7, ge=0, le=2)
    batch_size: int = Field(16, ge=1, le=4096)
    # The rest is for trained story systems only.
    plot_tokens: int = Field(PLOT_SAMPLING.max_tokens, ge=1, le=1000)
    rescorer: Architecture = "causal"
    #: In place of the learned ones.
    weights: dict[str, float] | None = None
    fresh_verbs: bool = False


@dataclass(frozen=True)
class Gene:
    """A setting that evolution may move."""

    default: float
    low: float
    high: float
    whole: bool = False


class Author(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def genes(self) -> dict[str, Gene]: ...

    @property
    def plans(self) -> bool:
        """Whether its outputs have plots."""

    def check(self, prompts: Sequence[str]) -> None:
        """Refuse a model that is not there or cannot take these, before anything is written."""

    def write(
        self, prompts: Sequence[str], seeds: Sequence[int], genome: Genome
    ) -> Iterator[Generated]: ...


def find_authors(model: str, options: WritingOptions) -> list[Author]:
    """The systems that `model` stands for. The last is the one to steer."""
    if not ENDPOINT.fullmatch(model) and (folder := StoryFolder(Path(model))).is_system:
        trained = _Trained(folder, options)
        return [_StoryAuthor(system, trained) for system in SYSTEMS]
    return [_PlainAuthor(model, options)]


def worker_name(model: str) -> str:
    """The same model, for a process that runs in another folder."""
    if remote := ENDPOINT.fullmatch(model):
        # Checked now, so that an address with a password in it is never stored with a job.
        completions_url(remote[2], has_key=False)
        return model
    return str(Path(model).resolve()) if Path(model).is_dir() else model


def display_name(model: str) -> str:
    """A model's name without its address, owner or path, none of which raters' data needs."""
    remote = ENDPOINT.fullmatch(model)
    return re.split(r"[/\\]", (remote[1] if remote else model).rstrip("/\\"))[-1]


class _PlainAuthor:
    plans = False

    def __init__(self, model: str, options: WritingOptions) -> None:
        if PLACEHOLDER not in options.template:
            raise InputError(f"The template has no {PLACEHOLDER}. Put that where the prompt goes.")
        self.model, self.options = model, options
        self.name = display_name(model)
        self.genes = {
            "temperature": Gene(options.temperature, 0.2, 1.4),
            "top_p": Gene(1.0, 0.5, 1.0),
        }
        if not ENDPOINT.fullmatch(model):
            self.genes["top_k"] = Gene(Sampling.top_k, 2, 100, whole=True)

    @cached_property
    def generator(self) -> TextGenerator:
        return open_generator(self.model, batch_size=self.options.batch_size)

    def check(self, prompts: Sequence[str]) -> None:
        self.write(prompts, [0] * len(prompts), {})  # No answer is taken, so none is written.

    def write(
        self, prompts: Sequence[str], seeds: Sequence[int], genome: Genome
    ) -> Iterator[Generated]:
        sampling = Sampling(
            temperature=genome.get("temperature", self.options.temperature),
            top_p=genome.get("top_p", Sampling.top_p),
            top_k=int(genome.get("top_k", Sampling.top_k)),
            min_tokens=1,
        )
        template = self.options.template
        asked = [template.replace(PLACEHOLDER, prompt) for prompt in prompts]
        sampling = sampling.at_most(self.options.max_tokens)
        written = self.generator.generate(asked, sampling=sampling, seeds=seeds)
        return (replace(each, settings=each.settings | {"template": template}) for each in written)


class _Trained:
    """What a folder's three systems share. A missing stage is refused here, before any work."""

    def __init__(self, folder: StoryFolder, options: WritingOptions) -> None:
        self.folder, self.options = folder, options
        for task in TASKS:
            folder.need(folder.model(task), "train")
        flag = "" if options.rescorer == "causal" else " --architecture encoder"
        folder.need(folder.rescorer(options.rescorer), f"rescorers{flag}")
        if (weights := options.weights) is None:
            path = folder.need(folder.weights(options.rescorer), f"weights{flag}")
            weights = load_document(path, RootModel[dict[str, float]]).root
        self.weights = dict(zip(ASPECTS, weight_vector(weights), strict=True))

    @cached_property
    def teller(self) -> "Storyteller":
        require_extra("torch", "transformers")
        from generation.stories.storyteller import Storyteller

        return Storyteller(self.folder, self.options.rescorer, batch_size=self.options.batch_size)


@dataclass(frozen=True)
class _StoryAuthor:
    name: System
    trained: _Trained

    @property
    def plans(self) -> bool:
        return self.name != "prompt-to-story"

    @property
    def genes(self) -> dict[str, Gene]:
        temperature = Gene(self.trained.options.temperature, 0.3, 1.3)
        return {
            **{a: Gene(w, 0, max(5.0, 2 * w)) for a, w in self.trained.weights.items()},
            "plot_temperature": temperature,
            "plot_top_k": Gene(PLOT_SAMPLING.top_k, 2, 10, whole=True),
            "temperature": temperature,
            "top_k": Gene(STORY_SAMPLING.top_k, 2, 50, whole=True),
        }

    def check(self, prompts: Sequence[str]) -> None:
        """Its folder was checked when it was found, and it cuts a long prompt as in training."""

    def write(
        self, prompts: Sequence[str], seeds: Sequence[int], genome: Genome
    ) -> Iterator[Generated]:
        options, teller = self.trained.options, self.trained.teller
        values = {name: gene.default for name, gene in self.genes.items()} | dict(genome)

        def tuned(sampling: Sampling, prefix: str, max_tokens: int | None) -> Sampling:
            temperature, top_k = values[f"{prefix}temperature"], int(values[f"{prefix}top_k"])
            return replace(sampling.at_most(max_tokens), temperature=temperature, top_k=top_k)

        story = tuned(STORY_SAMPLING, "", options.max_tokens)
        if self.name == "prompt-to-story":
            return teller.direct(prompts, seeds, story=story)
        return teller.planned(
            prompts,
            seeds,
            plot=tuned(PLOT_SAMPLING, "plot_", options.plot_tokens),
            story=story,
            weights=None if self.name == "naive-plot" else {a: values[a] for a in ASPECTS},
            fresh_verbs=options.fresh_verbs,
        )
