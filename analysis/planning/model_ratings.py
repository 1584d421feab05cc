"""Read ratings that models gave, and fit them to people's ratings of the same outputs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from analysis.importers import ReadOptions, read_ratings
from analysis.planning.tables import names_in
from analysis.ratings import Ratings, Source
from evalsuite.core.errors import InputError, listing
from evalsuite.core.tables import TableSource

_KEPT = ("criterion", "prompt", "system", "score", "left", "right", "preference", "rater")


def read_model_ratings(
    sources: Sequence[TableSource], options: ReadOptions | None = None, *, name: str | None = None
) -> Ratings:
    """Every rater in these files is a model. `name` is for files that do not say which."""
    read = read_ratings(sources, replace(options or ReadOptions(), scale=(), model_rater=()))

    def tidy(table: pd.DataFrame) -> pd.DataFrame:
        rows = table[~table["excluded"]] if "excluded" in table else table
        if name and "rater" in rows and rows["rater"].nunique() > 1:
            raise InputError(
                f"{read.source.title} has ratings by {listing(rows['rater'].unique())}, so they "
                f"cannot all be called {name!r}. Leave the name out."
            )
        if name or "rater" not in rows:
            rows = rows.assign(rater=name or read.source.title)
        return rows[[column for column in _KEPT if column in rows]]

    return Ratings(scores=tidy(read.scores), choices=tidy(read.choices), source=read.source)


def with_model_ratings(ratings: Ratings, models: Ratings) -> Ratings:
    """People's ratings with the models' beside them, and notes on what was left out."""
    tables = (ratings.scores, ratings.choices)
    systems = [ratings.scores["system"], ratings.choices["left"], ratings.choices["right"]]
    fitted = fit_to(
        models,
        criteria=tuple(names_in(table["criterion"]) for table in tables),
        systems=names_in(*systems),
        prompts={key: key for key in names_in(*(table["prompt"] for table in tables))},
    )
    source = replace(ratings.source, notes=(*ratings.source.notes, *fitted.source.notes))
    return replace(ratings, models=fitted, source=source)


def fit_to(
    models: Ratings,
    *,
    criteria: Sequence[Collection[str]],
    systems: Collection[str],
    prompts: Mapping[str, str],
) -> Ratings:
    """Keep the models' ratings of known criteria and systems, under the names that people's use.

    `criteria` holds those of the scores, then those of the choices. `prompts` maps each name that
    a prompt may go by to its key. Other prompts are kept, since a model may rate more than people.
    """
    title, notes = models.source.title, []
    kept = []
    for table, known in zip((models.scores, models.choices), criteria, strict=True):
        wanted = {"criterion": known} | {
            c: systems for c in ("system", "left", "right") if c in table
        }
        for column, names in wanted.items():
            table, unknown = _matched(table, column, names)
            what = "criteria" if column == "criterion" else "systems"
            if unknown and table.empty:
                raise InputError(
                    f"{title}: the models rated the {what} {listing(unknown)}, and people gave "
                    f"that kind of rating for {listing(sorted(names)) or 'none'}. Use the same "
                    "names, and scores for scores or choices for choices."
                )
            if unknown:
                notes.append(f"Left out model ratings of other {what}: {listing(unknown)}.")
        keys = table["prompt"].astype(str)
        kept.append(table.assign(prompt=keys.map(prompts).fillna(keys)))
    rated = names_in(*(table["prompt"] for table in kept))
    if not (shared := len(set(rated) & set(prompts.values()))):
        raise InputError(
            f"{title}: none of its prompts, such as {listing(rated, limit=2)}, is among "
            f"people's, such as {listing(prompts, limit=2)}. Name the right column with --prompt."
        )
    count = sum(map(len, kept))
    notes.append(
        f"Took {count:,} model ratings, of {len(rated):,} prompts, of which {shared:,} are known."
    )
    scores, choices = kept
    return Ratings(scores, choices, source=Source(title, notes=tuple(dict.fromkeys(notes))))


def outside_scale(models: Ratings, scales: Mapping[str, tuple[float, float]]) -> int:
    scores = models.scores
    return sum(
        int((~scores["score"][scores["criterion"] == name].between(*scale)).sum())
        for name, scale in scales.items()
    )


def _matched(
    table: pd.DataFrame, column: str, known: Collection[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The rows whose name is known, whatever its case, and the names that are not."""
    folded = {name.casefold(): name for name in known}
    given = names_in(table[column])
    spelling = {name: name if name in known else folded.get(name.casefold()) for name in given}
    names = table[column].astype(str).map(spelling)
    unknown = sorted(name for name, found in spelling.items() if found is None)
    return table.assign(**{column: names})[names.notna()], unknown
