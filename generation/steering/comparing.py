"""From prompts to each system's outputs and a draft Likert study of them."""

import gc
import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd
from django.contrib.auth.models import User
from django.db import transaction
from pydantic import BaseModel, ConfigDict

from evalsuite.core.documents import validate
from evalsuite.core.errors import InputError, listing
from evalsuite.core.jobs import JobRun, start_job
from evalsuite.core.models import Job
from generation.steering.notebook import QUEUE, Notebook, provenance
from generation.stories.authors import Author, WritingOptions, find_authors, worker_name
from generation.stories.corpus import prompts_for_study, spaced
from generation.stories.settings import seed_for
from surveys.material import NewOutput, NewPrompt
from surveys.models import Study
from surveys.outputs_file import Outputs
from surveys.spec import StudySpec
from surveys.studies import create_study, free_name

#: The paper's human evaluation: two criteria, three judges, and the first 250 words.
PAPER_SPEC = {
    "kind": "likert",
    "criteria": [
        {"name": "relevance", "question": "How well does the story fit the prompt?"},
        {"name": "overall", "question": "How good is the story overall?"},
    ],
    "instructions": "Disregard spelling and punctuation. A story may be cut off before its end.",
    "truncate_words": 250,
}


class _Comparison(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    models: list[str]
    prompts: list[str]
    #: For each prompt, the text of each outside system.
    outside: list[dict[str, str]]
    options: WritingOptions
    seed: int


def start_comparison(
    models: Sequence[str],
    prompts: Sequence[str],
    *,
    name: str,
    options: WritingOptions | None = None,
    outside: Sequence[Outputs] = (),
    seed: int = 0,
    owner: User | None = None,
    background: bool = True,
) -> Job:
    """Queue the job that drafts the study `name`. A trained folder counts as three systems.

    `outside` holds other systems' outputs for the same prompts, to be rated beside ours.
    """
    _spec(name)
    if Study.objects.filter(name=name).exists():
        raise InputError(f"A study called {name!r} already exists. Choose another name.")
    prompts = prompts_for_study(prompts)
    request = _Comparison(
        name=name,
        models=[worker_name(model) for model in models],
        prompts=prompts,
        outside=_outside_texts(outside, prompts),
        options=options or WritingOptions(),
        seed=seed,
    )
    systems = Counter([*(author.name for author in _authors(request)), *request.outside[0]])
    if twice := [system for system, count in systems.items() if count > 1]:
        raise InputError(
            f"Two systems would be called {listing(twice)}. Leave one out or rename it."
        )
    return start_job(
        comparison_job,
        title=f"Write the outputs of {name}",
        params=request.model_dump(mode="json"),
        owner=owner,
        queue=QUEUE,
        background=background,
    )


def _spec(name: str) -> StudySpec:
    return validate({"name": name, **PAPER_SPEC}, StudySpec, source="The new study")


def _authors(request: _Comparison) -> list[Author]:
    return [author for model in request.models for author in find_authors(model, request.options)]


def _outside_texts(files: Sequence[Outputs], prompts: Sequence[str]) -> list[dict[str, str]]:
    systems: dict[str, dict[str, str]] = {}
    for outputs in files:
        for system, rows in outputs.frame.groupby("system", sort=False):
            if system in systems:
                raise InputError(f"Two files have a system called {system!r}. Rename one.")
            texts = dict(zip(map(spaced, rows["prompt"]), rows["text"], strict=True))
            if missing := [prompt for prompt in prompts if spaced(prompt) not in texts]:
                raise InputError(
                    f"The system {system!r} has no output for {len(missing):,} of the prompts, "
                    f"such as {missing[0][:80]!r}. Add them, or leave those prompts out."
                )
            systems[str(system)] = texts
    return [{system: texts[spaced(p)] for system, texts in systems.items()} for p in prompts]


def comparison_job(run: JobRun, **params: object) -> dict[str, Any]:
    if run.checkpoint:  # The study was drafted just before the worker died.
        return dict(run.checkpoint)
    request = _Comparison.model_validate(params)
    authors = _authors(request)
    total = len(authors) * len(request.prompts)
    notebook = Notebook(run, total=total, batch_size=request.options.batch_size)
    # The systems share seeds, so the naive and the rescored plot differ by rescoring alone.
    seeds = [seed_for(request.seed, prompt) for prompt in request.prompts]
    prompts = [
        NewPrompt(prompt, prompt, [NewOutput(system, text) for system, text in outside.items()])
        for prompt, outside in zip(request.prompts, request.outside, strict=True)
    ]
    for author in authors:
        author.check(request.prompts)
    while authors:
        # Each is let go before the next is loaded: they may not fit in memory together.
        author = authors.pop(0)
        gc.collect()
        written = notebook.write(author, request.prompts, seeds, {})
        for prompt, output in zip(prompts, written, strict=True):
            prompt.outputs.append(
                NewOutput(author.name, output.text, provenance=provenance(output))
            )
    whole = [prompt for prompt in prompts if all(output.text for output in prompt.outputs)]
    if not whole:
        raise InputError("For every prompt, some system wrote nothing. Allow it more tokens.")
    empty = len(prompts) - len(whole)
    notes = [f"Prompts left out because a system wrote nothing: {empty:,}."] if empty else []
    with transaction.atomic():
        study = create_study(
            spec=_spec(free_name(request.name)),
            outputs=whole,
            owner=run.job.owner,
            provenance={"job": run.job.pk, "generation": {"notes": notes}},
        )
        result = where_to_find(study) | {"prompts": len(whole), "notes": notes}
        result["systems"] = [output.system for output in whole[0].outputs]
        run.save(result)
    notebook.discard()
    return result


def where_to_find(study: Study) -> dict[str, Any]:
    """The keys of a job's result that lead to the study it drafted."""
    path = f"/studies/{study.name}/generated/"
    return {"study": study.name, "study_id": study.pk, "path": path}


def outputs_table(study: Study) -> pd.DataFrame:
    """A study's outputs as an outputs file, each with what made it."""
    fields = ("prompt__key", "prompt__text", "system", "text", "provenance")
    table = pd.DataFrame(
        {
            "prompt_id": key,
            "prompt": prompt,
            "system": system,
            "text": text,
            "plot": made.get("plot", ""),
            "model": made.get("model", ""),
            "revision": made.get("revision", ""),
            "settings": json.dumps(made["settings"]) if "settings" in made else "",
            "seed": str(made.get("seed", "")),
        }
        for key, prompt, system, text, made in study.outputs.order_by("pk").values_list(*fields)
    )
    if table.empty:
        raise InputError(f"{study.name!r} holds no outputs.")
    has_ids = (table["prompt_id"] != table["prompt"]).any()
    return table if has_ids else table.drop(columns="prompt_id")
