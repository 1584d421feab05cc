"""Keep each prompt's best candidate by a surrogate, and draft the study that tests the choice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from django.contrib.auth.models import User
from django.db import transaction

from analysis.models import StoredSurrogate
from analysis.surrogates import Surrogate
from analysis.surrogates.candidates import Scored, score_outputs
from analysis.surrogates.display import warnings
from analysis.surrogates.settings import MethodChoice
from evalsuite.core.documents import validate
from evalsuite.core.errors import InputError
from evalsuite.core.job_files import keep, local_copy
from evalsuite.core.jobs import JobRun, start_job
from evalsuite.core.models import Job
from evalsuite.core.tables import limits
from evalsuite.core.text_files import read_bytes
from surveys import material
from surveys.material import NewPrompt
from surveys.models import Check, Study
from surveys.outputs_file import Outputs, read_outputs
from surveys.spec import StudySpec
from surveys.studies import create_study, free_name

BEST, RANDOM = "best", "random"
#: What the follow-up keeps of the rated study. Its instructions were about a scale.
_INHERITED = {"format", "truncate_words", "consent", "language", "wording", "access", "checks"}


@dataclass(frozen=True)
class Selection:
    surrogate: Surrogate
    scored: Scored
    #: The row of each prompt's best candidate, by `prompt_id`.
    best: "pd.Series[int]"
    #: The row of a random candidate with another text, for the prompts that have one.
    random: "pd.Series[int]"
    seed: int

    def table(self) -> pd.DataFrame:
        """Every candidate with its scores, and `pick`: best, random or blank."""
        table = self.scored.table().assign(pick="")
        table.loc[self.best.tolist(), "pick"] = BEST
        table.loc[self.random.tolist(), "pick"] = RANDOM
        return table

    def summary(self) -> dict[str, Any]:
        overall, compared = self.scored.overall, self.best[self.random.index]
        return {
            "candidates": len(overall),
            "prompts": len(self.best),
            "compared": len(compared),
            "predicted_best": float(overall[compared].mean()) if len(compared) else None,
            "predicted_random": float(overall[self.random].mean()) if len(compared) else None,
            "cautions": self._cautions(),
            "notes": [*self.scored.outputs.notes],
        }

    def _cautions(self) -> list[str]:
        counts = {
            "Candidates left out because a feature is blank": self.scored.overall.isna().sum(),
            "Prompts left out of the study because they have only one distinct candidate": (
                len(self.best) - len(self.random)
            ),
            "Best picks with a feature beyond the range that raters saw, where the surrogate "
            "is guessing": self.scored.extrapolated[self.best].sum(),
        }
        cautions = [f"{what}: {count:,}." for what, count in counts.items() if count]
        return [*warnings(self.surrogate), *cautions]


def select_best(
    outputs: Outputs,
    surrogate: Surrogate,
    *,
    seed: int = 0,
    name: str = "The candidates",
    on_progress: Callable[[int, int], None] | None = None,
) -> Selection:
    """Pick each prompt's highest overall score, and a rival at random.

    The rival has another text, since nobody should be paid to compare a text with itself.
    """
    scored = score_outputs(outputs, surrogate, name=name, on_progress=on_progress)
    usable = outputs.frame[["prompt_id", "text"]].assign(score=scored.overall).dropna()
    prompts = usable["prompt_id"].unique()
    rng = np.random.default_rng(seed)
    # Shuffled, so that a tie does not go to whichever system the file lists first.
    best = usable.sample(frac=1, random_state=rng).groupby("prompt_id")["score"].idxmax()
    shown = usable["text"].map(surrogate.as_shown).str.strip()
    rivals = usable[shown != shown[usable["prompt_id"].map(best)].to_numpy()]
    drawn = rivals.sample(frac=1, random_state=rng).drop_duplicates("prompt_id").sort_index()
    random = pd.Series(drawn.index, index=drawn["prompt_id"])
    return Selection(surrogate, scored, best[prompts].astype(int), random, seed)


def draft_comparison(
    selection: Selection,
    stored: StoredSurrogate,
    *,
    name: str = "",
    owner: User | None = None,
    provenance: Mapping[str, Any] | None = None,
    sources: Sequence[Mapping[str, Any]] | None = None,
    systems: tuple[str, str] = (BEST, RANDOM),
    spec: StudySpec | None = None,
    mode: Study.Mode = Study.Mode.REAL,
) -> Study:
    """Draft a pairwise study of the best picks against the random ones.

    `provenance` is recorded with the study, and `sources[row]` with that candidate. `systems`
    names the two sides, and a `spec` replaces the pairwise one.
    """
    if selection.random.empty:
        raise InputError(
            "No prompt has two different candidates, so there is nothing to choose among. "
            "Give several rows for each prompt."
        )
    origin = selection.surrogate.origin
    made_by = {
        "surrogate": stored.pk,
        "methods": {name: fit.method for name, fit in selection.surrogate.criteria.items()},
        "loses_to_mean": selection.surrogate.losing,
        "simulated_raters": bool(origin and origin.simulated),
        "seed": selection.seed,
    }
    return create_study(
        spec=spec or _follow_up_spec(stored, selection.surrogate, name),
        outputs=_pairs(selection, stored.study, sources, systems),
        owner=owner,
        provenance={"selection": made_by, **(provenance or {})},
        mode=mode,
    )


def _follow_up_spec(stored: StoredSurrogate, surrogate: Surrogate, name: str) -> StudySpec:
    study = stored.study and (stored.study.rehearses or stored.study)
    definitions = {c.name: c.definition for c in study.spec.criteria} if study else {}
    inherited = study.spec.model_dump(include=_INHERITED, exclude_unset=True) if study else {}
    spec = {
        "name": name or free_name(f"{study.name[:60]}-picks" if study else "picks"),
        "kind": "pairwise",
        "criteria": [{"name": c, "definition": definitions.get(c, "")} for c in surrogate.criteria],
        "truncate_words": surrogate.truncate_words,
    }
    return validate(spec | inherited, StudySpec, source="The follow-up study")


def _pairs(
    selection: Selection,
    rated: Study | None,
    sources: Sequence[Mapping[str, Any]] | None,
    systems: tuple[str, str],
) -> list[NewPrompt]:
    scored, best = selection.scored, selection.best[selection.random.index]
    rows = np.column_stack([best, selection.random]).ravel()
    outputs = scored.outputs
    prompts = material.from_outputs(
        replace(
            outputs,
            frame=outputs.frame.loc[rows],
            features=outputs.features.loc[rows],
            attributes=outputs.attributes.loc[rows],
        )
    )
    checks = _checks(rated)
    predicted = scored.predicted.loc[rows].to_dict("index")
    for prompt, pair in zip(prompts, rows.reshape(-1, 2).tolist(), strict=True):
        prompt.check = prompt.check or checks.get(prompt.text.strip())
        for side, (pick, row) in enumerate(zip(systems, pair, strict=True)):
            output = prompt.outputs[side]
            record = {"system": output.system, "predicted": predicted[row]}
            record |= sources[row] if sources else {}
            prompt.outputs[side] = replace(output, system=pick, provenance=record)
    return prompts


def _checks(study: Study | None) -> dict[str, tuple[str, bool]]:
    """The rated study's attention checks by prompt, which serve again where a prompt recurs."""
    if study is None:
        return {}
    sound = study.checks.filter(state__in=[Check.State.ACTIVE, Check.State.CONFIRMED])
    rows = sound.exclude(prompt__text="").values_list("prompt__text", "statement", "answer")
    return {text.strip(): (statement, answer) for text, statement, answer in rows}


def ready_surrogate(
    stored: StoredSurrogate,
    *,
    criteria: Sequence[str] = (),
    method: MethodChoice | None = None,
    force: bool = False,
) -> Surrogate:
    """The surrogate as a job will use it. One that loses to the mean is refused unless forced."""
    surrogate = stored.load(raters=False).only(criteria).using(method)
    surrogate.require_skill(force=force)
    return surrogate


def check_follow_up(stored: StoredSurrogate, surrogate: Surrogate, name: str) -> None:
    """Refuse, before any long work, a follow-up study that could not be drafted."""
    if _follow_up_spec(stored, surrogate, name).has_media:
        raise InputError(
            "A follow-up of images, audio or video needs their files. Rank them with `evalsuite "
            "surrogate score`, and create the study from the best."
        )
    if name and Study.objects.filter(name=name).exists():
        raise InputError(f"A study called {name!r} already exists. Choose another name.")


def start_selection(
    stored: StoredSurrogate,
    candidates: Path,
    *,
    columns: Mapping[str, str] | None = None,
    criteria: Sequence[str] = (),
    method: MethodChoice | None = None,
    force: bool = False,
    name: str = "",
    seed: int = 0,
    owner: User | None = None,
    background: bool = True,
) -> Job:
    """Queue the job that scores `candidates`, keeps the best and drafts the study `name`."""
    surrogate = ready_surrogate(stored, criteria=criteria, method=method, force=force)
    check_follow_up(stored, surrogate, name)
    content = read_bytes(candidates, limit=limits.MAX_BYTES)
    params = {
        "surrogate_id": stored.pk,
        "candidates": keep(content, name=candidates.name),
        "file_name": candidates.name,
        "columns": dict(columns or {}),
        "criteria": list(criteria),
        "method": method,
        "force": force,
        "name": name,
        "seed": seed,
    }
    return start_job(
        selection_job,
        title=f"Pick the best of {candidates.name}",
        params=params,
        study_id=stored.study_id,
        owner=owner,
        background=background,
    )


def selection_job(
    run: JobRun,
    *,
    surrogate_id: int,
    candidates: str,
    file_name: str,
    columns: dict[str, str],
    criteria: list[str],
    method: MethodChoice | None,
    force: bool,
    name: str,
    seed: int,
) -> dict[str, Any]:
    if run.checkpoint:  # The study was drafted just before the worker died.
        return dict(run.checkpoint["result"])
    stored = StoredSurrogate.objects.filter(pk=surrogate_id).first()
    if stored is None:
        raise InputError(f"Surrogate {surrogate_id} was deleted with its study. Fit another.")
    surrogate = ready_surrogate(stored, criteria=criteria, method=method, force=force)
    with local_copy(candidates) as path:
        outputs = read_outputs(path, columns=columns, candidates=True, name=file_name)
    selection = select_best(outputs, surrogate, seed=seed, name=file_name, on_progress=run.progress)
    result = selection.summary()
    scores = keep(selection.table().to_parquet(), name="scores.parquet")
    with transaction.atomic():
        study = draft_comparison(
            selection,
            stored,
            name=name,
            owner=run.job.owner,
            provenance={"job": run.job.pk, "candidates": file_name},
        )
        result |= {"study": study.name, "path": f"/selections/{run.job.pk}/"}
        run.save({"result": result, "scores": scores})
    return result


def scored_candidates(job: Job) -> pd.DataFrame:
    """A finished selection job's `Selection.table`."""
    with local_copy((job.checkpoint or {})["scores"]) as path:
        return pd.read_parquet(path)


def best_picks(job: Job) -> pd.DataFrame:
    scored = scored_candidates(job)
    return scored[scored["pick"] == BEST].drop(columns="pick")
