"""Steering as a job: from a stored surrogate to a draft study of steered against unsteered."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from analysis.models import StoredSurrogate
from analysis.surrogates import Surrogate
from evalsuite.core.errors import InputError
from evalsuite.core.jobs import JobRun, start_job
from evalsuite.core.models import Job
from generation.rounds import share_members
from generation.selection import check_follow_up, draft_comparison, ready_surrogate
from generation.steering.comparing import comparison_job, where_to_find
from generation.steering.notebook import QUEUE, Notebook
from generation.steering.search import STEERED, UNSTEERED, Steering, steer
from generation.stories.authors import display_name, worker_name
from generation.stories.corpus import prompts_for_study
from surveys.models import Study
from surveys.studies import free_name


def start_steering(
    stored: StoredSurrogate,
    steering: Steering,
    *,
    prompts: Sequence[str] = (),
    name: str = "",
    owner: User | None = None,
    background: bool = True,
) -> Job:
    """Queue the job that drafts the pairwise study `name`, by default on the rated prompts."""
    steering = steering.model_copy(update={"model": worker_name(steering.model)})
    surrogate = _ready(stored, steering)
    check_follow_up(stored, surrogate, name)
    prompts = prompts_for_study(prompts) if prompts else prompts_of(stored.study)
    steering.check(len(prompts), surrogate)
    return start_job(
        steering_job,
        title=f"Steer {display_name(steering.model)}",
        params={
            "surrogate_id": stored.pk,
            "steering": steering.model_dump(mode="json"),
            "prompts": prompts,
            "name": name,
        },
        study_id=stored.study_id,
        owner=owner,
        queue=QUEUE,
        background=background,
    )


def find_writing_job(number: int) -> Job:
    """One that writes a study's outputs. A round's job is resumed by advancing its rounds."""
    handlers = [f"{each.__module__}.{each.__name__}" for each in (comparison_job, steering_job)]
    jobs = Job.objects.filter(handler__in=handlers)
    if job := jobs.filter(pk=number).first():
        return job
    stopped = jobs.exclude(state=Job.State.DONE).order_by("-pk")[:5]
    known = "; ".join(f"{each.pk} ({each.title})" for each in stopped) or "none"
    raise InputError(f"Job {number} is not one that writes outputs. Unfinished ones: {known}.")


def prompts_of(study: Study | None) -> list[str]:
    texts = (
        study.prompts.exclude(text="").order_by("pk").values_list("text", flat=True)
        if study
        else ()
    )
    if not texts:
        raise InputError(
            "The rated outputs came with no prompt texts. Give the prompts to write for."
        )
    return prompts_for_study(texts)


def _ready(stored: StoredSurrogate, steering: Steering) -> Surrogate:
    return ready_surrogate(
        stored, criteria=steering.criteria, method=steering.method, force=steering.force
    )


def steering_job(
    run: JobRun, *, surrogate_id: int, steering: dict[str, object], prompts: list[str], name: str
) -> dict[str, Any]:
    if run.checkpoint:  # The study was drafted just before the worker died.
        return dict(run.checkpoint)
    stored = StoredSurrogate.objects.filter(pk=surrogate_id).first()
    if stored is None:
        raise InputError(f"Surrogate {surrogate_id} was deleted with its study. Fit another.")
    how = Steering.model_validate(steering)
    notebook = Notebook(run, total=how.texts(len(prompts)), batch_size=how.options.batch_size)
    steered = steer(notebook, how, _ready(stored, how), prompts)
    summary = steered.summary()
    rated = stored.study and (stored.study.rehearses or stored.study)
    with transaction.atomic():
        study = draft_comparison(
            steered.selection,
            stored,
            name=free_name(name or (f"{rated.name[:60]}-{STEERED}" if rated else STEERED)),
            owner=run.job.owner,
            provenance={"job": run.job.pk, "generation": summary},
            sources=steered.sources,
            systems=(STEERED, UNSTEERED),
        )
        if rated:
            share_members(rated, study)
        result = summary | where_to_find(study)
        run.save(result)
    notebook.discard()
    return result
