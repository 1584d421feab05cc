"""One criterion's answers as arrays, with the design that they show."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

import numpy as np
import pandas as pd

from analysis.ratings import Ratings
from analysis.reports.results import Scope, Summary, Unit
from analysis.stats.arrays import Codes, Floats, Mask, crossed, distinct, groups
from analysis.stats.clustered import clustered_mean
from analysis.stats.compare import sampled_raters
from evalsuite.core.errors import InputError, listing

MAX_SYSTEMS = 200
MAX_CRITERIA = 100
_SLOT = re.compile(r"(slot|position|rating|judge?ment|replicate|vote)[\W_]*\d{1,2}", re.IGNORECASE)


class Design(TypedDict):
    """The fields of `Findings` that follow from who answered what."""

    n: int
    prompts: int
    raters: int | None
    slots: int | None
    scope: Scope
    unit: Unit
    constant_raters: int
    repeats: int


@dataclass(frozen=True)
class Answers:
    """Systems are numbered in code-point order; prompts and raters as they first appear.

    For scores, `value` is the score. For choices, `system` sorts before `rival`, and `value` is
    +1 if it was preferred, -1 if the rival was, and 0 for a tie.
    """

    name: str
    rows: pd.DataFrame
    systems: list[str]
    system: Codes
    rival: Codes | None
    value: Floats
    #: Choices in which `system` was on the right.
    mirrored: Mask | None
    prompt: Codes
    prompt_names: list[str]
    rater: Codes | None
    rater_names: list[str]
    #: In place of `rater`, where the ids only number the ratings of each item.
    slot: Codes | None
    bounds: tuple[float, float]

    @cached_property
    def unit(self) -> Unit:
        if len(self.prompt_names) > 1:
            return "prompt"
        return "answer" if self.rater is None else "rater"

    @cached_property
    def block(self) -> Codes:
        """For each answer, the number of its `unit`."""
        if self.unit == "prompt":
            return self.prompt
        return np.arange(len(self.value)) if self.rater is None else self.rater

    @cached_property
    def crowd(self) -> Codes | None:
        """The raters, where they are a second sample beside the units."""
        return sampled_raters(self.rater) if self.unit == "prompt" else None

    @property
    def rater_column(self) -> Codes | None:
        """Raters or slots: what other tools would take for the raters of a two-way model."""
        return self.slot if self.rater is None else self.rater

    @property
    def scope(self) -> Scope:
        return "these raters" if sampled_raters(self.rater) is None else "raters in general"

    @cached_property
    def subject(self) -> Codes:
        """A code for the system, or for the pair of systems."""
        return self.system if self.rival is None else self.system * len(self.systems) + self.rival

    @cached_property
    def item(self) -> Codes:
        """What was judged: an output, or a pair of outputs. Numbered without gaps."""
        return pd.factorize(crossed(self.prompt, self.subject))[0]

    @cached_property
    def item_rows(self) -> Codes:
        """The first row of each item."""
        return np.unique(self.item, return_index=True)[1]

    def column(self, name: str) -> Floats | None:
        """An optional numeric column, NaN where unknown."""
        if name not in self.rows or self.rows[name].isna().all():
            return None
        return self.rows[name].to_numpy(dtype=np.float64, na_value=np.nan)

    def item_index(self, *sides: Codes) -> pd.MultiIndex:
        """Each item's prompt, and its system on each of these sides, by name."""
        levels = [self.prompt_names, *[self.systems] * len(sides)]
        return pd.MultiIndex(
            levels, [codes[self.item_rows].tolist() for codes in (self.prompt, *sides)]
        )

    def crowd_at(self, rows: Codes | Mask) -> Codes | None:
        return None if self.crowd is None else self.crowd[rows]

    def by_system(self) -> Iterator[tuple[str, Codes, Floats]]:
        """Each system with its rows, and its score or its points (1, 0.5 or 0) in each."""
        if self.rival is None:
            system, points = self.system, self.value
        else:
            system = np.concatenate([self.system, self.rival])
            points = np.concatenate([1 + self.value, 1 - self.value]) / 2
        for code, places in groups(system).items():
            yield self.systems[code], places % len(self.value), points[places]

    def summary(self, rows: Codes, values: Floats, level: float) -> Summary:
        mean = clustered_mean(values, self.block[rows], self.crowd_at(rows))
        low, high = mean.interval(level, within=self.bounds)
        return Summary(n=len(rows), value=float(values.mean()), low=low, high=high)

    def summaries(self, level: float) -> dict[str, Summary]:
        return {name: self.summary(rows, values, level) for name, rows, values in self.by_system()}

    def design(self) -> Design:
        return Design(
            n=len(self.value),
            prompts=len(self.prompt_names),
            raters=len(self.rater_names) or None,
            slots=None if self.slot is None else distinct(self.slot),
            scope=self.scope,
            unit=self.unit,
            constant_raters=self._constant_raters(),
            repeats=self._repeats(),
        )

    def _repeats(self) -> int:
        return (
            0 if self.rater is None else len(self.value) - distinct(crossed(self.item, self.rater))
        )

    def _constant_raters(self) -> int:
        if self.rater is None:
            return 0
        given = self.rows["score" if self.rival is None else "preference"].to_numpy(np.float64)
        seen = pd.Series(given).groupby(self.rater).agg(["size", "min", "max"])
        return int(((seen["size"] >= 5) & (seen["min"] == seen["max"])).sum())


def criterion_rows(ratings: Ratings) -> dict[str, pd.DataFrame]:
    """Each criterion's rows, excluded ones too, in the order in which criteria first appear."""
    tables = [table for table in (ratings.scores, ratings.choices) if len(table)]
    names = [name for table in tables for name in table["criterion"].unique()]
    if len(names) > MAX_CRITERIA:
        raise InputError(
            f"{ratings.source.title} has {len(names):,} criteria ({listing(names, limit=3)}), and "
            f"a report takes at most {MAX_CRITERIA}. Name the columns with --score or --criterion."
        )
    return {
        str(name): rows
        for table in tables
        for name, rows in table.groupby("criterion", observed=True, sort=False)
    }


def counted_rows(rows: pd.DataFrame) -> pd.DataFrame:
    if "excluded" not in rows or not rows["excluded"].any():
        return rows
    return rows[~rows["excluded"].to_numpy(dtype=bool)]


def code_answers(name: str, rows: pd.DataFrame, scale: tuple[float, float] | None) -> Answers:
    """`rows` must not be empty. `scale` is the declared one, if any."""
    sides = [_coded(rows[side]) for side in (["system"] if "score" in rows else ["left", "right"])]
    systems = sorted({system for _, names in sides for system in names})
    if len(systems) > MAX_SYSTEMS:
        raise InputError(
            f"{name!r} has {len(systems):,} systems ({listing(systems, limit=3)}), and a report "
            f"takes at most {MAX_SYSTEMS}. If those are not systems, name the right column with "
            "--system, or --left and --right."
        )
    first, *second = (
        pd.Index(systems).get_indexer(pd.Index(names))[codes] for codes, names in sides
    )
    rival = mirrored = None
    if second:
        mirrored = first > second[0]
        first, rival = np.minimum(first, second[0]), np.maximum(first, second[0])
        preference = rows["preference"].to_numpy(dtype=np.float64)
        value, bounds = np.where(mirrored, 0 - preference, preference), (0.0, 1.0)
    else:
        value, bounds = rows["score"].to_numpy(dtype=np.float64), scale or (-np.inf, np.inf)
    prompt, prompt_names = _coded(rows["prompt"])
    rater, rater_names = _coded(rows["rater"]) if "rater" in rows else (None, [])
    slot = None
    if are_slots(rater_names):
        slot, rater, rater_names = rater, None, []
    return Answers(
        name=name,
        rows=rows,
        systems=systems,
        system=first,
        rival=rival,
        value=value,
        mirrored=mirrored,
        prompt=prompt,
        prompt_names=prompt_names,
        rater=rater,
        rater_names=rater_names,
        slot=slot,
        bounds=bounds,
    )


def are_slots(rater_names: Iterable[str]) -> bool:
    """Whether these are ids such as `slot1` to `slot3`, behind which there may be any people."""
    return all(map(_SLOT.fullmatch, rater_names))


def _coded(column: "pd.Series[str]") -> tuple[Codes, list[str]]:
    codes, names = pd.factorize(column, use_na_sentinel=False)
    return codes, [str(name) for name in names.tolist()]
