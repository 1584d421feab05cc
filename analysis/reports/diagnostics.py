"""Checks on what else moves the answers, and on whether the results hold in parts of the data."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from analysis.reports.answers import Answers
from analysis.reports.material import Material
from analysis.reports.results import (
    Change,
    Correlations,
    Criterion,
    Effect,
    Pair,
    Summary,
    WithExcluded,
)
from analysis.stats.arrays import Codes, Floats, groups, means, ratio, totals
from analysis.stats.effects import slope, spearman

MAX_CORRELATED_FEATURES = 20

_Name = Literal["position", "length", "reading order"]
#: An effect's name and meaning, its cause and outcome by answer, and what is held fixed.
_Question = tuple[_Name, str, Floats, Floats, list[Codes]]


def effects(answers: Answers, material: Material, level: float) -> list[Effect]:
    """The effects that the ratings hold the columns for."""
    ask = _of_scores if answers.rival is None else _of_choices
    found = []
    for name, meaning, x, y, within in ask(answers, material):
        known = ~np.isnan(x)
        if not known.any() or (name != "position" and x[known].min() == x[known].max()):
            continue
        fit = slope(
            x[known],
            y[known],
            within=[codes[known] for codes in within],
            prompt=answers.block[known],
            rater=answers.crowd_at(known),
        )
        if fit is None:
            found.append(Effect(name=name, meaning=meaning, value=None))
        else:
            low, high = fit.interval(level)
            found.append(
                Effect(name=name, meaning=meaning, value=fit.value, low=low, high=high, p=fit.p)
            )
    return found


def _of_scores(answers: Answers, material: Material) -> Iterator[_Question]:
    score, held = answers.value, [answers.system, answers.block]
    position = answers.column("position")
    if position is not None and np.nanmax(position) > 1:
        yield "position", "Points for each place further down the page", position, score, held
    if (length := _log_length(answers, material, answers.system)) is not None:
        meaning = "Points for an output 10% longer, from the same system"
        yield "length", meaning, length, score, [answers.system, answers.prompt]
    if (sequence := answers.column("sequence")) is not None:
        held = [answers.system] if answers.rater is None else [answers.system, answers.rater]
        yield "reading order", "Points for each ten pages read before", sequence / 10, score, held


def _of_choices(answers: Answers, material: Material) -> Iterator[_Question]:
    if answers.rival is None or answers.mirrored is None:
        return
    points, side = (answers.value + 1) / 2, 1 - 2.0 * answers.mirrored
    yield "position", "Win rate added by being shown first", side, points, [answers.subject]
    own, other = (_log_length(answers, material, each) for each in (answers.system, answers.rival))
    if own is not None and other is not None:
        meaning = "Win rate added by being 10% longer, within a pair of systems"
        yield "length", meaning, own - other, points, [answers.subject]
    if (sequence := answers.column("sequence")) is not None:
        held = [answers.subject * 2 + answers.mirrored]
        held += [] if answers.rater is None else [answers.rater]
        meaning = "Change in the first-shown output's win rate for each ten pages read before"
        yield "reading order", meaning, sequence / 10, (answers.value * side + 1) / 2, held


def _log_length(answers: Answers, material: Material, system: Codes) -> Floats | None:
    """In steps of 10%: a doubling would reach far beyond the outputs of most studies."""
    if material.length is None:
        return None
    length = material.features_of(answers, system)[material.length]
    steps: Floats = np.log(np.where(length > 0, length, np.nan)) / np.log(1.1)
    return steps[answers.item]


def with_excluded(
    everything: Answers, findings: Criterion, pairs: list[Pair] | None, level: float
) -> WithExcluded:
    """`pairs` are those of `everything`, if there are verdicts to compare."""
    changes = None
    if pairs is not None:
        winners = {(pair.a, pair.b): pair.winner for pair in findings.pairs}
        changes = [
            Change(a=p.a, b=p.b, winner=winners.get((p.a, p.b)), winner_with_excluded=p.winner)
            for p in pairs
            if winners.get((p.a, p.b)) != p.winner
        ]
    excluded = len(everything.value) - findings.n
    return WithExcluded(excluded=excluded, systems=everything.summaries(level), changes=changes)


def breakdowns(
    answers: Answers, material: Material, level: float
) -> dict[str, dict[str, dict[str, Summary]]]:
    found = {}
    for attribute in material.attributes:
        code, values = attribute.at(answers)
        parts: dict[str, dict[str, Summary]] = {value: {} for value in values}
        for system, rows, scores in answers.by_system():
            for value, part in groups(code[rows]).items():
                if value >= 0:
                    parts[values[value]][system] = answers.summary(rows[part], scores[part], level)
        if parts:
            found[attribute.name] = parts
    return found


def correlations(
    criteria: list[Answers], material: Material, findings: Mapping[str, Criterion]
) -> Correlations | None:
    """Among criteria of one kind. Pairs are taken from the side of the better-ranked system."""
    if not criteria:
        return None
    order = list(findings[criteria[0].name].systems)
    tables = [_item_table(answers, material, order) for answers in criteria]
    own = [table.iloc[:, :1] for table in tables]
    shared = pd.concat([table.iloc[:, 1:] for table in tables])
    table = pd.concat([*own, shared[~shared.index.duplicated()]], axis="columns")
    table = table.loc[:, (table.nunique() > 1).to_numpy()]
    columns = table.to_numpy(np.float64).T
    if len(columns) < 2 or len(table) < 3:
        return None
    rho: list[list[float | None]] = [[1.0] * len(columns) for _ in columns]
    for i, j in combinations(range(len(columns)), 2):
        rho[i][j] = rho[j][i] = spearman(columns[i], columns[j])
    over: Literal["outputs", "pairs"] = "outputs" if criteria[0].rival is None else "pairs"
    return Correlations(over=over, n=len(table), names=list(table.columns), rho=rho)


def _item_table(answers: Answers, material: Material, order: list[str]) -> pd.DataFrame:
    """One row for each item: its mean answer first, then what else is known of it."""
    value, known = means(answers.item, answers.value), material.features_of(answers, answers.system)
    sides = [answers.system]
    if answers.rival is not None:
        sides.append(answers.rival)
        place = pd.Index(order).get_indexer(pd.Index(answers.systems))
        sign = np.where(place[answers.system] <= place[answers.rival], 1.0, -1.0)[answers.item_rows]
        value, rivals = value * sign, material.features_of(answers, answers.rival)
        known = {f"{name} (difference)": sign * (x - rivals[name]) for name, x in known.items()}
    known = dict(list(known.items())[-MAX_CORRELATED_FEATURES:])
    if (seconds := answers.column("seconds")) is not None:
        timed = ~np.isnan(seconds)
        counts = totals(answers.item, timed * 1.0)
        mean = ratio(totals(answers.item, np.nan_to_num(seconds)), counts)
        known["seconds on the page"] = np.where(counts > 0, mean, np.nan)
    index = answers.item_index(*sides)
    return pd.DataFrame(np.column_stack([value, *known.values()]), index, [answers.name, *known])
