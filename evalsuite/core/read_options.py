"""How to read files of ratings. Each field is an option of the commands that take such files.

This module is light, so that `--help` can describe the options without loading a reader.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal, get_args, get_origin

from evalsuite.core.errors import InputError, suggestion


def _about(metavar: str | None, text: str) -> dict[str, str | None]:
    return {"metavar": metavar, "help": text}


@dataclass(frozen=True)
class ReadOptions:
    """Usual column names need no option. `{i}` in a name stands for each numbered column."""

    prompt: tuple[str, ...] = field(
        default=(), metadata=_about("COLS", "The column that identifies the prompt, or several.")
    )
    rater: str | None = field(default=None, metadata=_about("COL", "The column of rater ids."))
    system: str | None = field(default=None, metadata=_about("COL", "The column of systems."))
    score: tuple[str, ...] = field(
        default=(), metadata=_about("COL", "A column of scores. Repeat for each criterion.")
    )
    criterion: str | None = field(
        default=None, metadata=_about("COL", "In a long file, the column of criteria.")
    )
    left: str | None = field(default=None, metadata=_about("COL", "The first system of a pair."))
    right: str | None = field(default=None, metadata=_about("COL", "The second system of a pair."))
    winner: tuple[str, ...] = field(
        default=(), metadata=_about("COL", "A column of choices. Repeat for each criterion.")
    )
    confidence: str | None = field(
        default=None, metadata=_about("COL", "The confidence in a choice, from 1 to 5.")
    )
    choices: tuple[str, ...] = field(
        default=(),
        metadata=_about("LEFT,RIGHT[,TIE]", "How winners are spelled, or `names` for systems."),
    )
    label: tuple[str, ...] = field(
        default=(),
        metadata=_about("TEXT=SCORE", "What a worded answer counts as; `TEXT=` skips it. Repeat."),
    )
    items: Path | None = field(
        default=None, metadata=_about("FILE", "A table of what each column, or each id, rates.")
    )
    system_from: Literal["file", "folder", "column"] | None = field(
        default=None, metadata=_about(None, "Take the system from this name.")
    )
    criterion_from: Literal["file", "folder"] | None = field(
        default=None, metadata=_about(None, "Take the criterion from this name.")
    )
    criterion_name: str | None = field(
        default=None, metadata=_about("NAME", "What to call the only criterion.")
    )
    text: str | None = field(
        default=None, metadata=_about("COL", "The column of the texts that were scored.")
    )
    first_per: tuple[str, ...] = field(
        default=(), metadata=_about("COLS", "Of rows that agree in these columns, keep the first.")
    )
    only: tuple[str, ...] = field(
        default=(), metadata=_about("COL=VALUE", "Keep only the rows with this value. Repeat.")
    )
    drop_system: tuple[str, ...] = field(
        default=(), metadata=_about("NAME", "Leave out this system, such as a control. Repeat.")
    )
    fail_if_chosen: tuple[str, ...] = field(
        default=(), metadata=_about("NAME", "Leave out raters who chose this control. Repeat.")
    )
    prolific: Path | None = field(
        default=None,
        metadata=_about("FILE", "Prolific's export: leave out the returned and the rejected."),
    )
    keep_unfinished: bool = field(
        default=False, metadata=_about(None, "Use unfinished Qualtrics responses too.")
    )
    scale: tuple[str, ...] = field(
        default=(), metadata=_about("[CRITERION=]LOW,HIGH", "Refuse scores outside this scale.")
    )
    lower_is_better: tuple[str, ...] = field(
        default=(), metadata=_about("CRITERION", "Reverse these scores, such as ranks. Repeat.")
    )
    higher_is_better: tuple[str, ...] = field(
        default=(), metadata=_about("CRITERION", "Take these ranks as they are. Repeat.")
    )
    model_rater: tuple[str, ...] = field(
        default=(), metadata=_about("NAME", "A rater that is a model, to keep apart. Repeat.")
    )
    similar_names: Literal["merge", "keep"] | None = field(
        default=None, metadata=_about(None, "For names that differ only in case or spacing.")
    )
    pool: bool = field(
        default=False,
        metadata=_about(None, "Files or rows that look like several criteria are one."),
    )
    sheet: str | None = field(default=None, metadata=_about("NAME", "The workbook's sheet."))
    decimal: Literal["point", "comma"] | None = field(
        default=None, metadata=_about(None, "The decimal mark, where 1,234 could be either.")
    )

    def __post_init__(self) -> None:
        """Take what is natural in Python: `score="a"`, `label={"Good": 3}`, `scale=(1, 5)`."""
        for option in fields(self):
            value = getattr(self, option.name)
            if get_origin(option.type) is tuple:
                value = _texts(value)
            elif value is not None and Path in get_args(option.type):
                value = Path(value)
            elif value is not None and (allowed := allowed_values(option.type)):
                value = str(value).lower()
                if value not in allowed:
                    hint = suggestion(value, allowed)
                    raise InputError(f"{flag(option.name)} cannot be {value!r}. {hint}")
            object.__setattr__(self, option.name, value)


def flag(name: str) -> str:
    """A field's name as it is typed on the command line."""
    return "--" + name.replace("_", "-")


def allowed_values(annotation: object) -> tuple[str, ...]:
    """The words that a field may be, or nothing if it takes any text."""
    literals = [part for part in get_args(annotation) if get_origin(part) is Literal]
    return get_args(literals[0]) if literals else ()


def _texts(value: object) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        return tuple(f"{key}={','.join(_texts(item))}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(str, value))
    return () if value is None else (str(value),)
