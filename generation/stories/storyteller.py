"""A trained story system at work: prompt to plot to story to clean text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property

from generation.stories.decoder import Request, decode
from generation.stories.folder import Architecture, StoryFolder, Task
from generation.stories.generators import Generated
from generation.stories.notation import clean_story
from generation.stories.pretrained import folder_digest
from generation.stories.rescorers.base import Rescorer
from generation.stories.rescorers.files import load_rescorer
from generation.stories.runtime import Batcher
from generation.stories.settings import Sampling, seed_for
from generation.stories.writer import Writer


class Storyteller:
    """Models are loaded when first used."""

    def __init__(
        self, folder: StoryFolder, architecture: Architecture = "causal", *, batch_size: int = 16
    ) -> None:
        self.folder, self.architecture = folder, architecture
        self.batcher = Batcher(batch_size)
        self._writers: dict[Task, Writer] = {}
        self._digests: dict[str, str] = {}

    def writer(self, task: Task) -> Writer:
        if task not in self._writers:
            path = self.folder.need(self.folder.model(task), "train")
            self._writers[task] = Writer.for_decoding(path)
        return self._writers[task]

    @cached_property
    def rescorer(self) -> Rescorer:
        return load_rescorer(
            self.folder.rescorer(self.architecture), self.writer("plot").vocabulary
        )

    def direct(
        self, prompts: Sequence[str], seeds: Sequence[int], *, story: Sampling
    ) -> Iterator[Generated]:
        """The baseline without a plot."""
        revision = self._revision("direct")
        texts = self._stories("direct", prompts, [None] * len(prompts), seeds, story)
        for text, seed in zip(texts, seeds, strict=True):
            yield Generated(text, self.folder.path.name, revision, {"story": asdict(story)}, seed)

    def planned(
        self,
        prompts: Sequence[str],
        seeds: Sequence[int],
        *,
        plot: Sampling,
        story: Sampling,
        weights: Mapping[str, float] | None,
        fresh_verbs: bool = False,
    ) -> Iterator[Generated]:
        """Stories from plots, which are naive if `weights` is None. Stories are never rescored."""
        writer = self.writer("plot")
        written = decode(
            writer,
            [Request(prompt, seed) for prompt, seed in zip(prompts, seeds, strict=True)],
            plot,
            rescorer=None if weights is None else self.rescorer,
            weights=weights,
            fresh_verbs=fresh_verbs,
            batcher=self.batcher,
        )
        plots = [writer.vocabulary.decode(tokens) for tokens in written]
        settings: dict[str, object] = {"plot": asdict(plot), "story": asdict(story)}
        settings["fresh_verbs"] = fresh_verbs
        used = ["plot", "story"]
        if weights is not None:
            settings |= {"rescorer": self.architecture, "weights": dict(weights)}
            used.append(self.folder.rescorer(self.architecture).name)
        revision = self._revision(*used)
        texts = self._stories("story", prompts, plots, seeds, story)
        for text, seed, planned in zip(texts, seeds, plots, strict=True):
            yield Generated(text, self.folder.path.name, revision, settings, seed, planned)

    def _stories(
        self,
        task: Task,
        prompts: Sequence[str],
        plots: Sequence[str | None],
        seeds: Sequence[int],
        sampling: Sampling,
    ) -> Iterator[str]:
        writer = self.writer(task)
        requests = [
            Request(prompt, seed_for(seed, "story"), plot)
            for prompt, seed, plot in zip(prompts, seeds, plots, strict=True)
        ]
        for tokens in decode(writer, requests, sampling, batcher=self.batcher):
            yield clean_story(writer.vocabulary.decode(tokens))

    def _revision(self, *names: str) -> str:
        for name in names:
            if name not in self._digests:
                self._digests[name] = folder_digest(self.folder.path / name)
        return " ".join(f"{name}={self._digests[name]}" for name in names)
