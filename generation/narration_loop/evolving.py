"""The job that evolves a rated story, and the verification study drafted from its result."""

import time
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.urls import reverse

from analysis.fitting import store_surrogate
from analysis.models import StoredSurrogate
from analysis.stored import study_ratings
from analysis.surrogates import FitSettings, fit_surrogate
from evalsuite.core.errors import InputError
from evalsuite.core.jobs import JobRun, start_job
from evalsuite.core.models import Job
from generation.models import StoredEvolution
from generation.narration.evolution import Checkpoint, Evolution, Search
from generation.narration.objectives import Objectives
from generation.narration.sampling import verification_sample
from generation.narration.settings import EVERYONE, EvolutionSettings, Taste
from generation.narration.space import METRICS
from generation.narration.verification import EVOLVED, INITIAL
from generation.narration_loop.studies import draft_follow_up, space_of
from surveys.models import Study
from surveys.studies import free_name

CHECKPOINT_SECONDS = 2.0


def start_evolution(
    study: Study,
    *,
    taste: Taste,
    settings: EvolutionSettings,
    verify: bool = False,
    owner: User | None = None,
    background: bool = True,
) -> Job:
    """Fit the study's surrogate and queue its evolution, which with `verify` drafts a study."""
    space_of(study)
    how = FitSettings(features=METRICS, **taste.model_dump(exclude={"force"}))
    surrogate = fit_surrogate(study_ratings(study), how)
    surrogate.only(Objectives(surrogate, settings.objectives).pursued).require_skill(
        force=taste.force
    )
    with transaction.atomic():
        params = {
            "surrogate_id": store_surrogate(surrogate, study=study, owner=owner).pk,
            "settings": settings.model_dump(mode="json"),
            "taste": str(taste),
            "verify": verify,
        }
        title = f"Evolve {study.name} for {taste}"
        return start_job(
            evolution_job,
            title=title,
            params=params,
            study_id=study.pk,
            owner=owner,
            background=background,
        )


def evolution_job(
    run: JobRun, *, surrogate_id: int, settings: dict[str, Any], taste: str, verify: bool
) -> dict[str, Any]:
    stored = StoredSurrogate.objects.filter(pk=surrogate_id).first()
    if stored is None:
        raise InputError(f"Surrogate {surrogate_id} was deleted with its study. Fit another.")
    evolution = evolve_in_job(run, stored, EvolutionSettings.model_validate(settings), taste=taste)
    result: dict[str, Any] = {
        "evolution": evolution.pk,
        "path": reverse("evolution", args=[evolution.study.name, evolution.pk]),
        "notes": load_evolution(evolution).notes(),
    }
    if verify:
        with run.saving(run.checkpoint):
            study = verification_of(evolution) or draft_verification(evolution, owner=run.job.owner)
        result |= {"study": study.name, "study_id": study.pk}
    return result


def evolve_in_job(
    run: JobRun, surrogate: StoredSurrogate, settings: EvolutionSettings, *, taste: str = EVERYONE
) -> StoredEvolution:
    """Evolve, or go on from where this job last saved under the checkpoint's key `search`."""
    if finished := StoredEvolution.objects.filter(job=run.job).first():
        return finished
    if surrogate.study is None:
        raise InputError(
            f"Surrogate {surrogate.pk} came from a file. Use `evalsuite story evolve`."
        )
    others = dict(run.checkpoint or {})
    saved = others.pop("search", None)
    search = Search(
        space_of(surrogate.study),
        Objectives(surrogate.load(raters=False), settings.objectives),
        settings,
        Checkpoint.model_validate_json(saved) if saved else None,
    )
    if saved:
        run.log(f"Resumed after {search.done:,} generations.")
    saved_at = time.monotonic()
    while not search.finished:
        search.step()
        if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
            run.save(others | {"search": search.checkpoint().model_dump_json()})
            saved_at = time.monotonic()
        run.progress(search.done, search.total)
    for note in search.result().notes():
        run.log(note)
    with run.saving(others):
        return StoredEvolution.objects.create(
            study=surrogate.study,
            surrogate=surrogate,
            job=run.job,
            taste=taste,
            settings=settings.model_dump(mode="json"),
            outcome=search.checkpoint().model_dump_json(),
        )


def load_evolution(stored: StoredEvolution) -> Evolution:
    settings = EvolutionSettings.model_validate(stored.settings)
    objectives = Objectives(stored.surrogate.load(raters=False), settings.objectives)
    last = Checkpoint.model_validate_json(stored.outcome)
    return Evolution.of(space_of(stored.study), objectives, settings, last)


def verification_of(stored: StoredEvolution) -> Study | None:
    drafted = Study.objects.filter(provenance__narration__evolution=stored.pk, rehearses=None)
    return drafted.order_by("pk").last()


def draft_verification(stored: StoredEvolution, *, owner: User | None = None) -> Study:
    """Five of the best random narrations, five evolved ones and the original.

    Fresh raters verify an ensemble's result. One evolved for particular raters goes back to them.
    """
    evolution = load_evolution(stored)
    initial, evolved = verification_sample(evolution)
    origin = evolution.objectives.surrogate.origin
    chosen = origin.settings["raters"] if origin else ()
    return draft_follow_up(
        [stored.study],
        evolution.space,
        evolution.objectives,
        {INITIAL: initial, EVOLVED: evolved},
        name=free_name(f"{stored.study.name[:60]}-verification"),
        made_by={"surrogate": stored.surrogate_id, "evolution": stored.pk},
        invited=list(stored.study.raters.filter(name__in=chosen).values_list("pk", flat=True)),
        notes=evolution.notes(),
        owner=owner,
    )
