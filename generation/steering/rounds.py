"""Generation as a kind of round: refit on all ratings so far, steer, and rate the result.

Each round is a Likert study like the first, so that it both tests the steering and teaches the
next surrogate.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from django.contrib.auth.models import User
from django.db import transaction

from analysis.fitting import store_surrogate
from analysis.models import StoredSurrogate
from analysis.ratings import Ratings
from analysis.reporting import study_report
from analysis.stored import study_ratings
from analysis.surrogates import FitSettings, fit_surrogate
from analysis.surrogates.text import TEXT_FEATURES
from evalsuite.core.errors import InputError, listing, suggestion
from evalsuite.core.jobs import JobRun
from generation.models import Campaign, Round
from generation.rounds import Finding, Kind, NoGain, Proposal, start_campaign, studies_so_far
from generation.selection import draft_comparison
from generation.steering.jobs import prompts_of
from generation.steering.notebook import QUEUE, Notebook
from generation.steering.search import STEERED, UNSTEERED, Steering, steer
from generation.stories.authors import worker_name
from generation.stories.corpus import spaced
from generation.stories.settings import seed_for
from surveys.models import Study
from surveys.spec import StudySpec
from surveys.studies import free_name

#: Keys of the first study's spec that speak of its own outputs.
_NOT_INHERITED: Any = {"stopping": {"pairs"}} | dict.fromkeys(
    ("name", "outputs", "columns", "systems", "reference", "per_page", "seed"), True
)


def start_story_rounds(
    study: Study,
    steering: Steering,
    *,
    max_rounds: int = 3,
    budget_pages: int | None = None,
    owner: User | None = None,
) -> Campaign:
    if study.spec.kind != "likert" or study.spec.has_media:
        raise InputError(
            f"Rounds of steering start from a Likert study of texts; {study.name!r} is not."
        )
    criteria = [criterion.name for criterion in study.spec.criteria]
    for name in steering.criteria:
        if name not in criteria:
            raise InputError(f"The study has no criterion {name!r}. {suggestion(name, criteria)}")
    steering = steering.model_copy(update={"model": worker_name(steering.model)})
    steering.check(len(prompts_of(study)))
    return start_campaign(
        study,
        kind=f"{__name__}.STEERING",
        params=steering.model_dump(mode="json"),
        max_rounds=max_rounds,
        budget_pages=budget_pages,
        owner=owner,
    )


def _assess(current: Round) -> Finding:
    """A gain is the report's own verdict for the steered outputs, with none against them."""
    study = studies_so_far(current)[-1]
    who = "Simulated raters" if study.simulated else "Raters"
    if current.number == 1:
        return Finding(None, f"{who} scored {study.outputs.count():,} outputs.")
    verdicts: dict[str, list[str]] = {STEERED: [], UNSTEERED: []}
    for name, criterion in study_report(study).to_dict()["criteria"].items():
        if any(pair["significant"] for pair in criterion["pairs"]):
            means = {system: found["mean"] for system, found in criterion["systems"].items()}
            verdicts[max(means, key=means.__getitem__)].append(name)
    said = [f"the {side} outputs on {listing(names)}" for side, names in verdicts.items() if names]
    sentence = f"preferred {', and '.join(said)}" if said else "showed no significant preference"
    return Finding(bool(verdicts[STEERED]) and not verdicts[UNSTEERED], f"{who} {sentence}.")


def _propose(run: JobRun, current: Round) -> Proposal:
    steering = Steering.model_validate(current.campaign.params)
    steering = steering.model_copy(update={"seed": seed_for(steering.seed, current.number)})
    studies = studies_so_far(current)
    stored = _refit(run, studies, steering)
    surrogate = stored.load(raters=False)
    losing = [] if steering.force else surrogate.losing
    why = "the surrogate predicts held-out ratings no better than their plain mean"
    if len(losing) == len(surrogate.criteria):
        raise NoGain(f"{why}, so there is no taste to follow.")
    surrogate = surrogate.only([name for name in surrogate.criteria if name not in losing])
    prompts = prompts_of(studies[0])
    notebook = Notebook(
        run, total=steering.texts(len(prompts)), batch_size=steering.options.batch_size
    )
    steered = steer(notebook, steering, surrogate, prompts)
    summary = steered.summary()

    def draft() -> Study:
        transaction.on_commit(notebook.discard)
        inherited = studies[0].spec.model_dump(exclude=_NOT_INHERITED, exclude_unset=True)
        name = free_name(f"{studies[0].name[:60]}-round-{current.number + 1}")
        return draft_comparison(
            steered.selection,
            stored,
            owner=current.campaign.owner,
            provenance={"job": run.job.pk, "generation": summary},
            sources=steered.sources,
            mode=Study.Mode(studies[0].mode),
            systems=(STEERED, UNSTEERED),
            spec=StudySpec.model_validate(inherited | {"name": name}),
        )

    skipped = [f"{listing(losing)} was not pursued: there {why}."] if losing else []
    return Proposal(draft=draft, surrogate=stored, notes=[*skipped, *summary["notes"]])


def _refit(run: JobRun, studies: Sequence[Study], steering: Steering) -> StoredSurrogate:
    """Fit once for the job, so that a resumed search goes on with the same objectives."""
    if run.checkpoint:
        return StoredSurrogate.objects.get(pk=run.checkpoint["surrogate"])
    how = FitSettings(
        features=tuple(TEXT_FEATURES), criteria=steering.criteria, method=steering.method or "best"
    )
    surrogate = fit_surrogate(_pooled(studies), how)
    with transaction.atomic():
        stored = store_surrogate(surrogate, study=studies[-1], owner=run.job.owner)
        run.save({"surrogate": stored.pk})
    return stored


def _pooled(studies: Sequence[Study]) -> Ratings:
    parts = [(study, study_ratings(study)) for study in studies]
    scores = pd.concat([_renamed(part.scores, study) for study, part in parts], ignore_index=True)
    outputs = pd.concat(
        [_renamed(part.outputs, study) for study, part in parts if part.outputs is not None],
        ignore_index=True,
    )
    prompts = outputs[["prompt", "wording"]].drop_duplicates()
    notes = (f"Ratings are from {listing(studies, limit=100)}.",)
    return Ratings(
        scores=scores.drop(columns="wording"),
        outputs=outputs[["prompt", "system", "text"]],
        prompts=prompts.rename(columns={"wording": "text"}),
        source=replace(parts[-1][1].source, reference=None, notes=notes),
    )


def _renamed(frame: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Systems and raters are their round's own. A prompt goes by its text, so that it is one
    prompt in every round, and is held out of all of them at once."""
    texts = pd.Series({key: spaced(text) for key, text in study.prompts.values_list("key", "text")})
    keys = frame["prompt"].astype(str)
    own = {k: f"{study.name}/" + frame[k].astype(str) for k in ("system", "rater") if k in frame}
    # Where several ids have one text, each has an output of its own from every system.
    own["system"] += "/" + keys.map(texts.sort_index().groupby(texts).cumcount()).astype(str)
    # A short text that was its own key would be taken for an id.
    return frame.assign(prompt="#" + keys.map(texts), wording=keys.map(texts), **own)


STEERING = Kind(label="steered generation", assess=_assess, propose=_propose, queue=QUEUE)
