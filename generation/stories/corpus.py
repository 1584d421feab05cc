"""Read prompts and stories, and split them as the paper does (appendix A.2)."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path

from evalsuite.core.errors import InputError, listing
from evalsuite.core.tables import Table, TableSource, limits, read_table, roles
from evalsuite.core.tables.columns import tidy
from evalsuite.core.text_files import decode, read_bytes
from generation.stories.notation import detokenize, first_words
from generation.stories.settings import Progress, seed_for, silent

#: Each part's percentage of the prompts.
PARTS = {"train": 65, "validation": 10, "test": 10, "rescorer": 10, "mixture": 5}
STORY_WORDS = 1000
MOST_PROMPTS = 20_000

_FORUM_TAG = re.compile(r"^(\[ ?[a-z]{2} ?\] ?)+|( ?\[ ?[a-z]{2} ?\])+$", re.IGNORECASE)
_PARTNERS = {".wp_source": ".wp_target", ".source": ".target"}
_SOURCES = {target: source for source, target in _PARTNERS.items()}


@dataclass(frozen=True)
class Story:
    prompt: str
    text: str


def read_stories(
    paths: Iterable[Path],
    *,
    prompt_column: str | None = None,
    story_column: str | None = None,
    tell: Callable[[str], None] = lambda note: None,
    progress: Progress = silent,
) -> list[Story]:
    """Read tables, WritingPrompts' source and target files, or folders of the latter.

    Prompts that differ only in case, spacing, punctuation or a forum tag become one prompt, and a
    story that is given twice is kept once.
    """
    pairs: list[tuple[str, str]] = []
    for path in dict.fromkeys(file for given in paths for file in _files(given)):
        if path.suffix in _PARTNERS:
            pairs += _line_pairs(path, path.with_suffix(_PARTNERS[path.suffix]))
        else:
            pairs += _table_pairs(read_table(path), prompt_column, story_column, tell)
    spellings: dict[str, str] = {}
    stories: dict[Story, None] = {}
    for done, (written, text) in enumerate(pairs):
        progress(done, len(pairs))
        prompt = _plain_prompt(written)
        prompt = spellings.setdefault("".join(_words(prompt)) or prompt, prompt)
        stories[Story(prompt, first_words(detokenize(text), STORY_WORDS))] = None
    return list(stories)


def _plain_prompt(written: str) -> str:
    return spaced(detokenize(_FORUM_TAG.sub("", spaced(written)) or written))


def _files(path: Path) -> list[Path]:
    if path.suffix in _SOURCES:
        return [path.with_suffix(_SOURCES[path.suffix])]
    if not path.is_dir():
        return [path]
    if sources := sorted(file for file in path.iterdir() if file.suffix in _PARTNERS):
        return sources
    raise InputError(f"{path} holds no .wp_source or .source file. Name the table inside it.")


def _line_pairs(source: Path, target: Path) -> Iterator[tuple[str, str]]:
    prompts, stories = _lines(source), _lines(target)
    if len(prompts) != len(stories):
        raise InputError(
            f"{source} has {len(prompts):,} lines, but {target} has {len(stories):,}. Each prompt "
            "needs its story on the same line, with <newline> for line breaks."
        )
    for number, (prompt, story) in enumerate(zip(prompts, stories, strict=True), start=1):
        if prompt and story:
            yield prompt, story
        elif prompt or story:
            raise InputError(
                f"{target if prompt else source}, line {number} is empty. Fill it in, or delete "
                "that line from both files."
            )


def _lines(path: Path, name: str | None = None) -> list[str]:
    text = decode(read_bytes(path, limit=limits.MAX_BYTES, name=name))
    return [tidy(line) for line in text.rstrip().split("\n")]


def _table_pairs(
    table: Table, prompt: str | None, story: str | None, tell: Callable[[str], None]
) -> Iterator[tuple[str, str]]:
    prompt = _column(table, "prompt", prompt, (*roles.PROMPT_TEXT, "title"))
    story = _column(table, "story", story, ("story", *roles.OUTPUT_TEXT, "target"))
    tell(
        " ".join([*table.notes, f"{table.name}: prompts from {prompt!r}, stories from {story!r}."])
    )
    return zip(table.filled(prompt, role="prompt"), table.filled(story, role="story"), strict=True)


def _column(table: Table, role: str, given: str | None, usual: Sequence[str]) -> str:
    column = table.column(given, given_as=f"the {role} column") if given else table.find(usual)
    if column is None:
        raise InputError(
            f"{table.name} has no {role} column with values in it. It has "
            f"{listing(table.columns, limit=20)}. Call one {role!r}."
        )
    return column


def read_prompts(source: TableSource, *, name: str | None = None) -> list[str]:
    """The distinct prompts of a table with a prompt column, or of a .txt with one to a line."""
    if isinstance(source, Path) and source.suffix.lower() in (".txt", *_PARTNERS):
        lines = _lines(source, name)
        prompts = list(map(_plain_prompt, lines)) if source.suffix in _PARTNERS else lines
    else:
        table = read_table(source, name=name)
        prompts = table.names(_column(table, "prompt", None, roles.PROMPT_TEXT)).tolist()
    return distinct_prompts(prompts)


def distinct_prompts(prompts: Iterable[str]) -> list[str]:
    distinct: dict[str, str] = {}
    for given in prompts:
        prompt = given.replace("\0", "")  # PostgreSQL cannot store it.
        if key := spaced(prompt):
            distinct.setdefault(key, prompt.strip())
    if not distinct:
        raise InputError("There are no prompts. Give at least one.")
    return list(distinct.values())


def prompts_for_study(prompts: Iterable[str]) -> list[str]:
    if len(distinct := distinct_prompts(prompts)) > MOST_PROMPTS:
        raise InputError(f"There are {len(distinct):,} prompts. Give at most {MOST_PROMPTS:,}.")
    return distinct


def spaced(text: str) -> str:
    return " ".join(tidy(text).split())


def split_stories(stories: Sequence[Story], *, seed: int = 0) -> dict[str, list[Story]]:
    """Deal whole prompts into the parts, so that no prompt is in two."""
    prompts = sorted({story.prompt for story in stories}, key=partial(seed_for, seed))
    if len(prompts) < 20:
        raise InputError(
            f"There are {len(prompts)} distinct prompts, and the five parts need at least 20."
        )
    ends = [round(len(prompts) * percent / 100) for percent in accumulate(PARTS.values())]
    part_of = {
        prompt: part
        for part, start, end in zip(PARTS, [0, *ends], ends, strict=False)
        for prompt in prompts[start:end]
    }
    return {part: [story for story in stories if part_of[story.prompt] == part] for part in PARTS}


def unseen_prompts(parts: dict[str, list[Story]]) -> list[str]:
    """The test prompts, less those with the same content words as a prompt of another part."""
    from spacy.lang.en.stop_words import STOP_WORDS

    def gist(prompt: str) -> frozenset[str]:
        return frozenset(_words(prompt)) - STOP_WORDS - {"s", "t"}

    seen = {gist(story.prompt) for part in PARTS if part != "test" for story in parts[part]}
    return [p for p in dict.fromkeys(s.prompt for s in parts["test"]) if gist(p) not in seen]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
