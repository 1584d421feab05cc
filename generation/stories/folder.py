"""The folder that holds one story system: its data, its models and its mixture weights."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from evalsuite.core.errors import InputError
from generation.stories.notation import Example

#: Prompt to plot; prompt and plot to story; prompt straight to story.
Task = Literal["plot", "story", "direct"]
TASKS: tuple[Task, ...] = ("plot", "story", "direct")
Architecture = Literal["causal", "encoder"]


@dataclass(frozen=True)
class StoryFolder:
    path: Path

    @property
    def is_system(self) -> bool:
        """Whether this is one of our folders, and not a plain model's."""
        ours = self.data.is_dir() or self.model("plot").is_dir()
        return ours and not (self.path / "config.json").exists()

    @property
    def data(self) -> Path:
        return self.path / "data"

    @property
    def test_prompts(self) -> Path:
        return self.data / "test-prompts.txt"

    def part(self, name: str) -> Path:
        return self.data / f"{name}.jsonl"

    def model(self, task: Task) -> Path:
        return self.path / task

    def rescorer(self, architecture: Architecture) -> Path:
        return self.path / f"rescorer-{architecture}"

    def weights(self, architecture: Architecture) -> Path:
        # Beside the rescorer, so that training that again leaves no stale weights behind.
        return self.rescorer(architecture) / "weights.json"

    def checkpoint(self, name: str) -> Path:
        return self.path / "checkpoints" / f"{name}.safetensors"

    def need(self, path: Path, command: str) -> Path:
        if not path.exists():
            raise InputError(f"{path} is missing. Run `evalsuite generate {command}` first.")
        return path

    def examples(self, *parts: str, most: int | None = None) -> list[Example]:
        """The first `most` examples of each of these parts, which are stored in random order."""
        self.need(self.test_prompts, "prepare")
        examples: list[Example] = []
        for part in parts:
            with self.need(path := self.part(part), "prepare").open("rb") as file:
                lines = ((n, line) for n, line in enumerate(file, start=1) if line.strip())
                own = [_example(line, f"{path}, line {n}") for n, line in islice(lines, most)]
            if not own:
                raise InputError(f"{path} is empty. Each part needs at least one story.")
            examples += own
        return examples


def _example(line: bytes, place: str) -> Example:
    with suppress(ValueError):
        match json.loads(line):
            case {"prompt": str(prompt), "plot": str(plot), "story": str(story)}:
                return Example(prompt, plot, story)
    raise InputError(
        f"{place} is not a JSON object in UTF-8 with the texts prompt, plot and story. Correct or "
        "delete it."
    )


@contextmanager
def building(path: Path) -> Iterator[Path]:
    """A folder to fill, which takes its real name only once it is whole."""
    draft = path.with_name(f"{path.name}.part")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    yield draft
    shutil.rmtree(path, ignore_errors=True)
    draft.rename(path)


def write_json(path: Path, document: object) -> None:
    path.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
