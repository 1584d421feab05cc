"""Narration as a kind of round: refit on all ratings so far, evolve, and test the result."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
from django.contrib.auth.models import User
from django.db import transaction

from analysis.fitting import store_surrogate
from analysis.models import StoredSurrogate
from analysis.ratings import Ratings
from analysis.stored import study_ratings
from analysis.surrogates import FitSettings, Surrogate, fit_surrogate
from evalsuite.core.errors import InputError, listing, suggestion
from evalsuite.core.jobs import JobRun
from generation.models import Campaign, Round
from generation.narration.evolution import Evolution
from generation.narration.objectives import Objectives
from generation.narration.sampling import (
    best_evolved,
    candidates,
    improves_on,
    most_uncertain,
    verification_sample,
)
from generation.narration.settings import RoundSettings
from generation.narration.space import METRICS, Narration, metrics_of
from generation.narration.verification import EVOLVED, INITIAL, ORIGINAL, PREVIOUS, UNCERTAIN
from generation.narration_loop.evolving import evolve_in_job, load_evolution
from generation.narration_loop.marks import is_verification
from generation.narration_loop.studies import (
    draft_follow_up,
    narrations_of,
    space_of,
)
from generation.narration_loop.verifying import verification_report
from generation.rounds import Finding, Kind, NoGain, Proposal, start_campaign, studies_so_far
from surveys.models import Study
from surveys.studies import free_name


def start_narration_rounds(
    study: Study,
    settings: RoundSettings,
    *,
    max_rounds: int = 3,
    budget_pages: int | None = None,
    budget_cents: int | None = None,
    owner: User | None = None,
) -> Campaign:
    space_of(study)
    criteria = [criterion.name for criterion in study.spec.criteria]
    for name in settings.evolution.objectives:
        if name not in criteria:
            raise InputError(f"The study has no criterion {name!r}. {suggestion(name, criteria)}")
    return start_campaign(
        study,
        kind=f"{__name__}.NARRATION",
        params=settings.model_dump(mode="json"),
        max_rounds=max_rounds,
        budget_pages=budget_pages,
        budget_cents=budget_cents,
        owner=owner,
    )


def pooled_ratings(studies: Sequence[Study]) -> Ratings:
    """All rounds as one study of one story, in which only the original recurs."""
    parts = [study_ratings(study) for study in studies]

    def joined(frames: Sequence[pd.DataFrame | None]) -> pd.DataFrame:
        renamed = []
        for study, frame in zip(studies, frames, strict=True):
            if frame is not None and len(frame):
                system = frame["system"].astype(str)
                renamed.append(
                    frame.assign(system=system.where(system == ORIGINAL, f"{study.name}/" + system))
                )
        return pd.concat(renamed, ignore_index=True) if renamed else Ratings().scores

    return Ratings(
        scores=joined([part.scores for part in parts]),
        outputs=joined([part.outputs for part in parts]).drop_duplicates("system"),
        source=replace(
            parts[-1].source, notes=(f"Ratings are from {listing(studies, limit=100)}.",)
        ),
    )


def _assess(current: Round) -> Finding:
    study = studies_so_far(current)[-1]
    if not is_verification(study):
        raters = study.judgments.valid().values("rater").distinct().count()
        who = "simulated raters" if study.simulated else "raters"
        return Finding(None, f"{raters} {who} scored {study.outputs.count()} narrations.")
    report = verification_report(study)
    return Finding(report.gain, " ".join(report.headlines()))


def _propose(run: JobRun, current: Round) -> Proposal:
    settings = RoundSettings.model_validate(current.campaign.params)
    studies = studies_so_far(current)
    stored = _refit(run, studies, settings)
    pursued, notes = _worth_pursuing(stored.load(raters=False), settings)
    seed = settings.evolution.seed + (current.number - 1) * settings.evolution.runs
    this_round = settings.evolution.model_copy(update={"objectives": pursued, "seed": seed})
    result = evolve_in_job(run, stored, this_round)
    evolution = load_evolution(result)
    groups = _choose(evolution, studies, settings)
    notes += evolution.notes()
    return Proposal(
        draft=lambda: draft_follow_up(
            studies,
            evolution.space,
            evolution.objectives,
            groups,
            name=free_name(f"{studies[0].name[:60]}-round-{current.number + 1}"),
            made_by={"surrogate": stored.pk, "evolution": result.pk},
            notes=notes,
            owner=current.campaign.owner,
        ),
        surrogate=stored,
        notes=notes,
    )


def _refit(run: JobRun, studies: Sequence[Study], settings: RoundSettings) -> StoredSurrogate:
    """Fit once for the job, so that a resumed search goes on with the same objectives."""
    if run.checkpoint:
        return StoredSurrogate.objects.get(pk=run.checkpoint["surrogate"])
    how = FitSettings(features=METRICS, method=settings.method, quadratic=settings.quadratic)
    surrogate = fit_surrogate(pooled_ratings(studies), how)
    with transaction.atomic():
        stored = store_surrogate(surrogate, study=studies[-1], owner=run.job.owner)
        run.save({"surrogate": stored.pk})
    return stored


def _worth_pursuing(
    surrogate: Surrogate, settings: RoundSettings
) -> tuple[tuple[str, ...], list[str]]:
    wanted = Objectives(surrogate, settings.evolution.objectives).pursued
    losing = [] if settings.force else [name for name in wanted if name in surrogate.losing]
    why = "the surrogate predicts held-out ratings no better than their plain mean"
    if len(losing) == len(wanted):
        raise NoGain(f"{why}, so there is no taste to follow.")
    notes = [f"{listing(losing)} was not pursued: there {why}."] if losing else []
    return tuple(name for name in wanted if name not in losing), notes


def _choose(
    evolution: Evolution, studies: Sequence[Study], settings: RoundSettings
) -> dict[str, list[Narration]]:
    """The promising narrations, those that they must beat, and the most uncertain of the rest."""
    space = evolution.space
    previous = narrations_of(studies[-1], space, EVOLVED)
    if previous:
        evolved = best_evolved(evolution, besides=previous)
        if not evolved or not improves_on(evolution, previous):
            raise NoGain("the refitted surrogate leads to nothing better than the last round's.")
        groups = {PREVIOUS: previous, EVOLVED: evolved}
    else:
        try:
            groups = dict(zip((INITIAL, EVOLVED), verification_sample(evolution), strict=True))
        except InputError as error:
            raise NoGain("evolution found nothing that random narrations had not.") from error
    shown = [each for study in studies for each in narrations_of(study, space)]
    shown += [each for group in groups.values() for each in group]
    pool = [*evolution.front, *candidates(space, evolution.settings.seed)]
    unseen = [each for each in dict.fromkeys(pool) if each not in shown and not each.is_original]
    uncertain = most_uncertain(
        unseen, metrics_of(shown), settings.explore, quadratic=settings.quadratic
    )
    return groups | {UNCERTAIN: uncertain}


NARRATION = Kind(label="evolved narrations", assess=_assess, propose=_propose)
