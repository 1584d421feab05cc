"""From a corpus to a folder of examples. Parsing is slow, so it resumes and can use many cores."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from random import Random

from evalsuite.core.errors import InputError
from generation.language import load_pipeline
from generation.stories.corpus import Story, split_stories, unseen_prompts
from generation.stories.folder import StoryFolder
from generation.stories.notation import Example
from generation.stories.plots import extract_examples
from generation.stories.settings import Progress, check_range, silent

_CHUNK = 32


def prepare(
    stories: Sequence[Story],
    folder: StoryFolder,
    *,
    seed: int = 0,
    workers: int = 1,
    progress: Progress = silent,
) -> dict[str, int]:
    """Split the stories, draw their plots and list the test prompts; return the counts."""
    check_range("workers", workers, 1, 256)
    parts = split_stories(Random(seed).sample(stories, len(stories)), seed=seed)
    load_pipeline()
    _claim(folder, stories, seed)
    done = 0
    for name, part in parts.items():
        kept = _whole_lines(folder.part(name))
        done += kept
        with folder.part(name).open("a", encoding="utf-8") as file:
            for example in _extracted(part[kept:], workers):
                file.write(json.dumps(asdict(example)) + "\n")
                progress(done := done + 1, len(stories))
    unseen = unseen_prompts(parts)
    folder.test_prompts.write_text("".join(f"{prompt}\n" for prompt in unseen), encoding="utf-8")
    overlapping = len({story.prompt for story in parts["test"]}) - len(unseen)
    counts = {name: len(part) for name, part in parts.items()}
    return counts | {"test_prompts": len(unseen), "overlapping_test_prompts": overlapping}


def _claim(folder: StoryFolder, stories: Sequence[Story], seed: int) -> None:
    """Never mix two splits in one folder: its models would have seen the new test prompts."""
    digest = sha256(str(seed).encode())
    for story in stories:
        digest.update(repr(story).encode())
    stamp = folder.data / "corpus.sha256"
    ours = stamp.exists() and stamp.read_text() == digest.hexdigest()
    if not ours and folder.data.is_dir() and any(folder.data.iterdir()):
        raise InputError(
            f"{folder.data} holds other files, or a split of other stories or by another seed. "
            "Name a new folder."
        )
    try:
        folder.data.mkdir(parents=True, exist_ok=True)
        stamp.write_text(digest.hexdigest())
    except OSError as error:
        raise InputError(f"Cannot write to {folder.path}: {error.strerror}.") from None


def _whole_lines(path: Path) -> int:
    """Count the examples of an earlier run, and drop one that was half written."""
    count = size = 0
    with path.open("a+b") as file:
        file.seek(0)
        for line in file:
            if line.endswith(b"\n"):
                count, size = count + 1, size + len(line)
        file.truncate(size)
    return count


def _extracted(stories: Sequence[Story], workers: int) -> Iterator[Example]:
    chunks = [stories[start : start + _CHUNK] for start in range(0, len(stories), _CHUNK)]
    if workers == 1:
        for chunk in chunks:
            yield from _extract(chunk)
        return
    pool = ProcessPoolExecutor(workers)
    try:
        for examples in pool.map(_extract, chunks):
            yield from examples
    finally:
        pool.shutdown(cancel_futures=True)


def _extract(stories: Sequence[Story]) -> list[Example]:
    return list(extract_examples([s.prompt for s in stories], [s.text for s in stories]))
