"""Finding the columns that hold answers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import pandas as pd

from analysis.importers import patterns, qualtrics, usual_names
from analysis.importers.meanings import Meanings
from analysis.importers.patterns import Gaps
from analysis.importers.roles import Finder, listed
from analysis.importers.sources import RatingsFile
from evalsuite.core.errors import InputError, listing, suggestion
from evalsuite.core.read_options import ReadOptions
from evalsuite.core.tables import Table
from evalsuite.core.tables.columns import words
from evalsuite.core.tables.spellings import loose
from evalsuite.core.tables.values import is_missing

Kind = Literal["score", "winner"]

_PLATFORM_ANSWER = re.compile(r"answer\.|output:", re.IGNORECASE)
#: A column with no more distinct values than this may be a scale on which raters agree.
_SCALE_POINTS = 11
#: Raters who differ on other columns do not agree on one in this many further ratings of this
#: many outputs.
_MANY_REPEATS, _MANY_OUTPUTS = 20, 10


@dataclass(frozen=True)
class AnswerColumn:
    kind: Kind
    column: str
    #: The name that it shares with the other slots, such as `score{i}`, or its own.
    pattern: str
    gaps: Gaps = field(default_factory=dict)
    #: What its name says was judged, if anything.
    criterion: str = ""


def answers_named(options: ReadOptions) -> list[tuple[Kind, str]]:
    scores: list[tuple[Kind, str]] = [("score", name) for name in options.score]
    winners: list[tuple[Kind, str]] = [("winner", name) for name in options.winner]
    return scores + winners


def no_such_column(table: Table, kind: Kind, name: str) -> InputError:
    known = [*patterns.numbered(table.columns), *table.columns] if "{" in name else table.columns
    return InputError(f"{table.name} has no column {name!r} (--{kind}). {suggestion(name, known)}")


def platform_answers(table: Table) -> list[str]:
    """The columns that MTurk or Toloka marks as answers."""
    return list(filter(_PLATFORM_ANSWER.match, table.columns))


def find_answers(
    file: RatingsFile, finder: Finder, meanings: Meanings, item_columns: Iterable[str]
) -> list[AnswerColumn]:
    table, options = file.table, meanings.options
    if named := answers_named(options):
        found = [
            answer
            for kind, name in named
            for answer in named_columns(table, kind, name, meanings)
            if not (answer.gaps and answer.column in finder.claimed)
        ]
        if not found:
            raise no_such_column(table, *named[0])
    elif item_columns:
        paired = options.left or options.choices or finder.plain("left", in_items=True)
        found = [AnswerColumn("winner" if paired else "score", name, name) for name in item_columns]
    elif file.is_export:
        # `side` is sure where `winner` is not: a system may be called `tie`.
        usual: dict[Kind, list[str]] = {"score": ["score"], "winner": ["side", "winner"]}
        found = [
            AnswerColumn(kind, name, name) for kind in usual if (name := table.find(usual[kind]))
        ]
    else:
        found = _usual_answers(finder, meanings)
    if options.system_from == "column":
        found = list(map(_as_system, found))
    return list({answer.column: answer for answer in found}.values())


def named_columns(table: Table, kind: Kind, name: str, meanings: Meanings) -> list[AnswerColumn]:
    """The columns that one `--score` or `--winner` stands for, or none."""
    found: list[AnswerColumn] = []
    for part in listed(name, table):
        # A classifier's column ends in `.label`, and a radio group's columns have been joined.
        spellings = (part, f"{part}.label", re.sub(r"\.(\{\w+\}|\*)$", "", part))
        columns = next(
            filter(None, (_fitting(table, kind, one, meanings) for one in spellings)), []
        )
        if not columns:
            return []
        found += columns
    return found


def _fitting(table: Table, kind: Kind, name: str, meanings: Meanings) -> list[AnswerColumn]:
    gaps = set(patterns.GAP.findall(name))
    if not gaps or name in table.columns:
        return [_single(kind, column)] if (column := table.get(name)) else []
    return [
        _in_family(kind, column, name, filled)
        for column, filled in patterns.matches(name, table.columns).items()
        # A gap for text fits `prompt_id` as well as `gpt4_fluency`.
        if gaps <= patterns.NUMBER_GAPS
        or (
            not _is_bookkeeping(table, column)
            and (kind == "winner" or meanings.is_score(table, column))
        )
    ]


def _single(kind: Kind, column: str) -> AnswerColumn:
    return AnswerColumn(kind, column, column, criterion=patterns.stem(column))


def _in_family(kind: Kind, column: str, pattern: str, gaps: Gaps) -> AnswerColumn:
    name = patterns.stem(pattern)
    if usual_names.is_rater_word(name) and "rater" not in gaps:
        return AnswerColumn(kind, column, pattern, {**gaps, "rater": column})
    return AnswerColumn(kind, column, pattern, gaps, name)


def _as_system(answer: AnswerColumn) -> AnswerColumn:
    return replace(
        answer, gaps={**answer.gaps, "system": patterns.stem(answer.column)}, criterion=""
    )


def _is_bookkeeping(table: Table, column: str) -> bool:
    return (
        table.is_id(column)
        or usual_names.is_circumstance(column)
        or usual_names.names_raters(column)
    )


def _usual_answers(finder: Finder, meanings: Meanings) -> list[AnswerColumn]:
    table, options = finder.table, meanings.options
    by_column = options.system_from == "column"
    used = {role: finder.columns_of(role) for role in ("prompt", "rater", "criterion")}
    used |= {
        role: set() if by_column else finder.columns_of(role)
        for role in ("system", "left", "right")
    }
    has_system = bool(used["system"] or options.system or options.system_from)
    if qualtrics.is_qualtrics(table) and not has_system and not used["left"]:
        raise InputError(
            f"{table.name} is a Qualtrics export, which does not say what each column rates. "
            "Give --items with a table that has a row for each rated column (its name, system "
            "and prompt), or a pattern for the names, as in --score '{prompt}_{system}'."
        )
    taken = finder.claimed.union(*used.values())
    free = [
        column
        for column in platform_answers(table) or table.columns
        if column not in taken and not _is_bookkeeping(table, column) and table.has_values(column)
    ]
    paired = bool(used["left"] and used["right"] and not options.system)
    found = _winners(finder, meanings, free, used["left"] | used["right"]) if paired else []
    if not found and (options.left or options.right or options.choices):
        raise finder.missing(next((side for side in ("left", "right") if not used[side]), "winner"))
    score = None if by_column else table.find(usual_names.SCORE, besides=taken)
    if score in free and not platform_answers(table) and (has_system or not found):
        return [*found, _single("score", str(score))]
    if found:
        return found
    scores = _without_metrics(table, _scores(table, meanings, free), used)
    if not scores:
        advice = " (with --label for worded answers), or give --left, --right and --winner"
        raise finder.missing("winner") if paired else finder.missing("score", advice)
    if by_column or (used["criterion"] and not has_system and len(scores) > 1):
        # With the criterion in a column of its own, several columns of scores are systems.
        return [_as_system(_single("score", column)) for column in scores]
    return _in_slots(finder, "score", scores)


def _winners(
    finder: Finder, meanings: Meanings, free: list[str], sides: set[str]
) -> list[AnswerColumn]:
    """Columns of choices, where `sides` are the columns that hold the systems compared."""
    table = finder.table
    systems = {loose(text) for side in sides for text in table.distinct(side)[1]}

    def is_choice(column: str) -> bool:
        texts = [text for text in table.distinct(column)[1][:200] if not is_missing(text)]
        known = sum(
            meanings.declared_side(text) is not None
            or meanings.usual_side(text) is not None
            or loose(text) in systems
            for text in texts
        )
        return known * 2 > len(texts)

    chosen = list(filter(is_choice, free))
    if plain := table.find(usual_names.WINNER, besides=set(table.columns) - set(free)):
        # Beside `winner`, a column of sides is a criterion only if it says so: it may be the key.
        chosen = [plain, *(name for name in chosen if set(words(name)) & set(words(plain)))]
    elif not chosen and len(free) == 1 and platform_answers(table):
        chosen = free
    return _in_slots(finder, "winner", chosen)


def _scores(table: Table, meanings: Meanings, free: list[str]) -> list[str]:
    if scores := [column for column in free if meanings.is_score(table, column)]:
        return scores
    # Where nothing else can be the score, words are taken too, so as to ask for their labels.
    worded = free if platform_answers(table) else list(filter(usual_names.is_vague, free))
    return worded if len(worded) == 1 else []


def _without_metrics(table: Table, columns: list[str], used: dict[str, set[str]]) -> list[str]:
    """Where raters differ, a column on which they never do describes the output.

    It takes many values, or many outputs with several ratings, to rule out mere agreement.
    """
    if len(columns) <= 1 or len(used["system"]) != 1:
        return columns
    prompt = used["prompt"] or filter(None, [table.find(usual_names.ROLES["prompt"].last_resort)])
    keys = [table.distinct(name)[0] for name in (*prompt, *used["system"])]
    codes = pd.DataFrame({name: table.distinct(name)[0] for name in columns})
    outputs = codes.groupby(keys, sort=False)
    varies = (codes != outputs.transform("first")).any()
    if not varies.any():
        return columns
    repeats = outputs.size() - 1
    many = repeats.sum() >= _MANY_REPEATS and (repeats > 0).sum() >= _MANY_OUTPUTS
    most_values = 1 if many else _SCALE_POINTS
    return [name for name in columns if varies[name] or len(table.distinct(name)[1]) <= most_values]


def _in_slots(finder: Finder, kind: Kind, columns: list[str]) -> list[AnswerColumn]:
    """Tell numbered slots and numbered raters from criteria that merely end in a number."""
    slotted = filter(None, map(finder.family, ("left", "system", "prompt", "rater")))
    slots = finder.families[pattern].keys() if (pattern := next(slotted, None)) else None
    numbered = {
        column: (pattern, number)
        for pattern, family in finder.families.items()
        for number, column in family.items()
    }
    in_slots = []
    for column in filter(numbered.__contains__, columns):
        pattern, number = numbered[column]
        name = patterns.stem(pattern)
        # Practice items and the like have other numbers than the slots do.
        if finder.families[pattern].keys() == slots or usual_names.is_rater_word(name):
            in_slots.append(_in_family(kind, column, pattern, {"i": number}))
        elif slots is None and usual_names.is_vague(name):
            raise InputError(
                f"{finder.table.name}: {listing(finder.families[pattern].values(), limit=3)} may "
                f"be one criterion rated several times, or several criteria. Give --{kind} "
                f"{pattern!r} for the first, or --{kind} with each column for the second."
            )
    return in_slots or [_single(kind, column) for column in columns]
