"""The automatic metrics of an outputs file: by system for a table, by output for a surrogate."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from evalsuite.core.tables import TableSource, read_table
from generation.stories import metrics
from generation.stories.metrics import Measures
from generation.stories.settings import Progress, silent
from surveys.outputs_file import read_outputs

TEXT_METRICS = ("tokens", "vocab_token", "intra_repetition", "inter_repetition")
VERB_METRICS = ("unique_verbs", "diverse_verbs")
PLOT_METRICS = (*metrics.plot_metrics([]), *metrics.incorporation("", ""))


@dataclass(frozen=True)
class Measured:
    systems: dict[str, Measures]
    #: A features file: `prompt_id` or `prompt`, `system`, and a column for each metric.
    features: pd.DataFrame
    notes: tuple[str, ...]


def measure_file(
    source: TableSource,
    *,
    columns: Mapping[str, str] | None = None,
    verbs: bool = True,
    progress: Progress = silent,
) -> Measured:
    """Measure any outputs file. A `plot` column adds the metrics of plots."""
    table = read_table(source)
    outputs = read_outputs(table, columns=columns, candidates=True)
    frame = outputs.frame
    plot_column = table.find(["plot"], besides=outputs.columns.values())
    # Rows with no text are not among the outputs, so their plots must go too.
    written = table.only(~table.holds(outputs.columns["text"], [""]))
    plots = written.names(plot_column).tolist() if plot_column else [""] * len(frame)
    texts = frame["text"].tolist()
    systems = {}
    rows: dict[int, Measures] = {}
    for system, group in frame.groupby("system", sort=False):
        own = group.index.tolist()
        own_texts, own_plots = [texts[row] for row in own], [plots[row] for row in own]
        own_verbs: list[list[str]] | None = None
        if verbs:
            own_verbs = []
            for found in metrics.find_verbs(own_texts):
                progress(len(rows) + len(own_verbs), len(frame))
                own_verbs.append(found)
        each = measure_each(own_texts, own_plots, own_verbs)
        rows |= dict(zip(own, each, strict=True))
        systems[str(system)] = _measure_set(own_texts, own_plots, own_verbs, each)
        progress(len(rows), len(frame))
    keys = [key for key in ("prompt_id", "prompt") if key in outputs.columns]
    features = frame[[*keys, "system"]].join(pd.DataFrame([*rows.values()], [*rows], dtype=float))
    unused = ("Features", "Prompt attributes", "Columns not")
    notes = [note for note in outputs.notes if not note.startswith(unused)]
    notes += [f"Plots from {plot_column!r}."] if plot_column else []
    return Measured(systems, features, tuple(notes))


def _measure_set(
    texts: Sequence[str],
    plots: Sequence[str],
    verbs: Sequence[Sequence[str]] | None,
    each: Sequence[Measures],
) -> Measures:
    measures = {"outputs": len(texts), **metrics.story_metrics(texts, verbs)}
    if any(plots):
        measures |= metrics.plot_metrics([plot for plot in plots if plot])
        for name in metrics.incorporation("", ""):
            measures[name] = metrics.mean(row.get(name) for row in each)
    return measures


def measure_each(
    texts: Sequence[str], plots: Sequence[str], verbs: Sequence[Sequence[str]] | None
) -> list[Measures]:
    """The metrics of each of one system's outputs. A text too short to have a ratio gets 0."""
    rows = []
    for index, shared in enumerate(metrics.shared_trigrams(texts)):
        row = metrics.story_metrics([texts[index]], None if verbs is None else [verbs[index]])
        row["inter_repetition"] = shared
        row = {name: value or 0.0 for name, value in row.items()}
        if plot := plots[index]:
            row |= metrics.plot_metrics([plot]) | metrics.incorporation(plot, texts[index])
        rows.append(row)
    return rows


def wanted_features(
    texts: Sequence[str], plots: Sequence[str], names: Collection[str]
) -> pd.DataFrame:
    """Those of `names` that are our metrics, for one system's outputs."""
    wanted = [name for name in (*TEXT_METRICS, *VERB_METRICS, *PLOT_METRICS) if name in names]
    if not wanted:
        return pd.DataFrame(index=range(len(texts)))
    verbs = list(metrics.find_verbs(texts)) if set(wanted) & set(VERB_METRICS) else None
    return pd.DataFrame(measure_each(texts, plots, verbs), dtype=float).reindex(columns=wanted)
