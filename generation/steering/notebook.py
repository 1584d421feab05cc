"""What a job has written so far, kept where any worker can read it.

Generation is seeded, so a job resumes by running again from the top: what it asks for is found
here until it reaches the place where it stopped.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from hashlib import sha256

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from evalsuite.core.jobs import JobRun
from generation.stories.authors import Author, Genome
from generation.stories.generators import Generated

QUEUE = "gpu"


class Notebook:
    def __init__(self, run: JobRun, *, total: int, batch_size: int) -> None:
        self.run, self.total, self.batch_size = run, total, batch_size
        self.done = 0
        # The time too, since another database may have had a job of this number.
        self.folder = f"generated/{run.job.pk}-{run.job.created_at.timestamp():.0f}"

    def write(
        self, author: Author, prompts: Sequence[str], seeds: Sequence[int], genome: Genome
    ) -> list[Generated]:
        written: list[Generated] = []
        for start in range(0, len(prompts), self.batch_size):
            self.run.progress(self.done, self.total)
            batch = slice(start, start + self.batch_size)
            written += self._batch(author, prompts[batch], seeds[batch], genome)
            self.done += len(prompts[batch])
        self.run.progress(self.done, self.total)
        return written

    def _batch(
        self, author: Author, prompts: Sequence[str], seeds: Sequence[int], genome: Genome
    ) -> list[Generated]:
        asked = json.dumps([author.name, prompts, seeds, genome], sort_keys=True)
        name = f"{self.folder}/{sha256(asked.encode()).hexdigest()}.json"
        if default_storage.exists(name):
            # A worker that died while saving leaves half a file.
            with suppress(ValueError), default_storage.open(name) as file:
                return [Generated(**record) for record in json.load(file)]
            default_storage.delete(name)
        written = [
            replace(each, text=_storable(each.text), plot=_storable(each.plot))
            for each in author.write(prompts, seeds, genome)
        ]
        default_storage.save(name, ContentFile(json.dumps(list(map(asdict, written))).encode()))
        # Real progress: a later crash is not one more at the same step.
        self.run.save(self.run.checkpoint)
        return written

    def discard(self) -> None:
        with suppress(FileNotFoundError):
            for name in default_storage.listdir(self.folder)[1]:
                default_storage.delete(f"{self.folder}/{name}")
            default_storage.delete(self.folder)


def _storable(text: str) -> str:
    """A model can write NUL, and a server can cut an emoji in half. No database takes both."""
    return text.encode(errors="ignore").decode().replace("\0", "").strip()


def provenance(output: Generated) -> dict[str, object]:
    """Model, revision, settings, seed and any plot."""
    return {key: value for key, value in asdict(output).items() if key != "text" and value != ""}
