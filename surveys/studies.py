"""Create a study, change its state, extend it and copy it."""

import os
import secrets
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils import timezone

from evalsuite.core.audit import audit
from evalsuite.core.documents import load_document, validate
from evalsuite.core.errors import InputError, suggestion
from surveys import material, quota, set_aside, signals
from surveys.journey import first_stage
from surveys.locking import study_lock
from surveys.material import NewPrompt
from surveys.media import FindMedia, store_media
from surveys.models import Membership, Rater, Study
from surveys.removal import clear_material
from surveys.spec import LineFiles, StudySpec

if TYPE_CHECKING:
    from surveys.outputs_file import Outputs

State = Study.State
PREVIEW_PROMPTS = 3
# The keys that decide which items and slots there are, or that name systems.
_LAYOUT = (
    *("kind", "format", "systems", "reference", "per_page", "pairs", "baseline", "stopping"),
    *("judges", "has_places", "seed"),
)
_MOVES: dict[str, tuple[str, ...]] = {
    State.OPEN: (State.DRAFT, State.PAUSED, State.CLOSED),
    State.PAUSED: (State.OPEN,),
    State.CLOSED: (State.OPEN, State.PAUSED),
}


def find_study(name: str) -> Study:
    try:
        return Study.objects.get(name=name)
    except Study.DoesNotExist:
        known = Study.objects.exclude(mode=Study.Mode.PREVIEW).values_list("name", flat=True)
        raise InputError(f"There is no study called {name!r}. {suggestion(name, known)}") from None


def with_judgments(study: Study) -> Study:
    """The study itself or, while it has no judgments, its simulated rehearsal."""
    if study.judgments.exists():
        return study
    return study.rehearsals.filter(mode=Study.Mode.SIMULATED).first() or study


def create_from_file(path: Path, *, owner: User | None = None, replace: bool = False) -> Study:
    """Store the draft that a study.yaml describes, with `replace` in place of one of its name."""
    from surveys.outputs_file import read_line_files, read_outputs

    spec = load_document(path, StudySpec)
    if spec.outputs is None:
        raise InputError(
            f"{path}: `outputs` is missing. Add a line such as `outputs: outputs.csv`."
        )
    if isinstance(spec.outputs, LineFiles):
        source = _beside(path, spec.outputs.prompts)
        files = {name: _beside(path, file) for name, file in spec.outputs.systems.items()}
        outputs = read_line_files(source, files)
    else:
        source = _beside(path, spec.outputs)
        outputs = read_outputs(source, columns=spec.columns)
    find_media = partial(_beside, source)
    try:
        if replace and (draft := Study.objects.filter(name=spec.name).first()):
            revise_draft(draft, spec=spec, prompts=_prepared(spec, outputs, find_media))
            draft.provenance["notes"] = list(outputs.notes)
            draft.save(update_fields=["provenance"])
            return draft
        return create_study(spec=spec, outputs=outputs, owner=owner, find_media=find_media)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _beside(path: Path, name: str) -> Path:
    # Path.expanduser would raise for a file called ~outputs.csv.
    return path.parent / os.path.expanduser(name.replace("\\", "/"))  # noqa: PTH111


def create_study(
    *,
    spec: StudySpec,
    outputs: "Outputs | Sequence[NewPrompt]",
    owner: User | None = None,
    provenance: Mapping[str, Any] | None = None,
    find_media: FindMedia | None = None,
    mode: Study.Mode = Study.Mode.REAL,
) -> Study:
    """Store a draft, all or nothing."""
    if spec.seed is None:
        spec = spec.model_copy(update={"seed": secrets.randbelow(2**31)})
    study = Study(name=spec.name, mode=mode, provenance=dict(provenance or {}))
    study.set_spec(spec)
    if not isinstance(outputs, Sequence):
        study.provenance["notes"] = list(outputs.notes)
    prompts = _prepared(spec, outputs, find_media)
    material.check_systems(spec, prompts)
    with transaction.atomic():
        _save_new(study)
        material.store(study, prompts)
        if owner:
            study.memberships.create(user=owner, role=Membership.Role.OWNER)
        audit(study_id=study.pk, action="study created", actor=owner)
    return study


def _prepared(
    spec: StudySpec, outputs: "Outputs | Sequence[NewPrompt]", find_media: FindMedia | None
) -> Sequence[NewPrompt]:
    prompts = outputs if isinstance(outputs, Sequence) else material.from_outputs(outputs)
    if spec.has_media:
        store_media(prompts, kind=spec.format, find=find_media)
    return prompts


def _save_new(study: Study) -> None:
    try:
        with transaction.atomic():
            study.save()
    except IntegrityError:
        raise InputError(
            f"A study called {study.name!r} already exists. Choose another `name` or, to change "
            "a draft, run `evalsuite study create` with --replace."
        ) from None


def free_name(wanted: str) -> str:
    """`wanted`, or with the first number that makes it a new study's name."""
    stem = wanted[:74]
    taken = set(Study.objects.filter(name__startswith=stem).values_list("name", flat=True))
    candidates = [stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2))]
    return next(name for name in candidates if name not in taken)


def change_state(study: Study, state: Study.State, *, actor: User | None = None) -> None:
    """Open, pause or close. A page already in a rater's hand can still be sent."""
    with study_lock(study.pk):
        study.reload()
        previous = study.state
        if previous == state:
            return
        if previous not in _MOVES.get(state, ()):
            raise InputError(f"{study.name!r} is {_described(previous)}. Open it first.")
        if state == State.OPEN:
            require_pages(study)
            study.opened_at = timezone.now()
        if previous == State.CLOSED and study.spec.has_places:
            # Those whom closing cut short have not finished: they go on, or their place does.
            cut_short = quota.holders(study.pk).filter(pages_done__lt=study.items.count())
            cut_short.update(stage=Rater.Stage.RATING)
        study.state = state
        study.save(update_fields=["state", "opened_at"])
        signals.study_state_changed.send(Study, study=study, previous=previous)
        audit(study_id=study.pk, action=f"study {state}", detail=f"was {previous}", actor=actor)


def require_pages(study: Study) -> None:
    if not study.slots.exists():
        raise InputError(f"{study.name!r} holds imported ratings, and has no pages to rate.")


def _described(state: str) -> str:
    return "a draft" if state == State.DRAFT else state


def add_judges(study: Study, *, count: int, actor: User | None = None) -> None:
    with study_lock(study.pk):
        study.reload()
        require_pages(study)
        if count < 1:
            raise InputError("Add at least one judge.")
        before = study.spec.judges
        study.set_spec(changed_spec(study.spec, {"judges": before + count}))
        _extend(study, f"{count} judges", actor)
        material.store_more_slots(study, range(before, before + count))
        signals.study_extended.send(Study, study=study)


def add_prompts(
    study: Study,
    *,
    outputs: "Outputs | Sequence[NewPrompt]",
    find_media: FindMedia | None = None,
    actor: User | None = None,
) -> None:
    require_pages(study)
    prompts = _prepared(study.spec, outputs, find_media)
    with study_lock(study.pk):
        study.reload()
        if study.spec.has_places and study.judgments.exists():
            raise InputError(
                "In this study every rater reads every item, and some have begun. "
                "Put the new prompts in a study of their own."
            )
        _check_addition(study, prompts)
        _extend(study, f"{len(prompts)} prompts", actor)
        material.store(study, prompts)
        if study.state == State.DRAFT:
            set_aside.keep_unused(study, [*set_aside.unused_prompts(study), *prompts])
        signals.study_extended.send(Study, study=study)


def add_prompts_from_file(study: Study, path: Path) -> None:
    from surveys.outputs_file import read_outputs

    outputs = read_outputs(path, columns=study.spec.columns)
    add_prompts(study, outputs=outputs, find_media=lambda name: _beside(path, name))


def _check_addition(study: Study, prompts: Sequence[NewPrompt]) -> None:
    keys = set(study.prompts.values_list("key", flat=True))
    systems = set(study.outputs.values_list("system", flat=True).distinct())
    for prompt in prompts:
        if prompt.key in keys:
            raise InputError(
                f"The study already has the prompt {prompt.key[:80]!r}, and what raters have seen "
                "cannot be edited. Give new prompts only."
            )
        for output in prompt.outputs:
            if output.system not in systems and not study.spec.systems:
                raise InputError(
                    f"The study has no system {output.system!r}. "
                    + suggestion(output.system, sorted(systems))
                )


def _extend(study: Study, what: str, actor: User | None) -> None:
    study.revision += 1
    study.save(update_fields=["stored_spec", "revision"])
    audit(study_id=study.pk, action="study extended", detail=f"added {what}", actor=actor)


def changed_spec(spec: StudySpec, changes: Mapping[str, Any]) -> StudySpec:
    """The spec with some keys replaced. A value of None puts a key back to its default."""
    merged = spec.model_dump(mode="json", exclude_unset=True) | dict(changes)
    kept = {key: value for key, value in merged.items() if value is not None}
    return validate(kept, StudySpec, source=spec.name)


def changes_layout(before: StudySpec, after: StudySpec) -> bool:
    return any(getattr(before, key) != getattr(after, key) for key in _LAYOUT)


def revise_draft(
    study: Study,
    *,
    spec: StudySpec,
    prompts: Sequence[NewPrompt] | None = None,
    actor: User | None = None,
) -> None:
    """Give a draft a new spec, and new material if there is any."""
    with study_lock(study.pk):
        study.reload()
        if study.state != State.DRAFT:
            raise InputError("What raters have seen cannot be edited. Clone the study instead.")
        before = study.spec
        spec = spec if spec.seed is not None else changed_spec(spec, {"seed": before.seed})
        if prompts is None and changes_layout(before, spec):
            prompts = set_aside.all_prompts(study)
        study.name = spec.name
        study.set_spec(spec)
        study.revision += 1
        _save_new(study)
        if prompts is not None:
            material.check_systems(spec, _prepared(spec, prompts, None))
            clear_material(study.pk)
            material.store(study, prompts)
            set_aside.keep_unused(study, prompts)
        study.raters.update(stage=first_stage(spec))
        audit(study_id=study.pk, action="draft revised", actor=actor)


def clone_study(
    study: Study, *, name: str, changes: Mapping[str, Any] | None = None, owner: User | None = None
) -> Study:
    """A new draft with the same material, and none of the raters."""
    require_pages(study)
    return create_study(
        spec=changed_spec(study.spec, {"name": name, "seed": None, **(changes or {})}),
        outputs=material.from_study(study),
        owner=owner,
        provenance={"cloned_from": study.name},
    )


def draft_pairwise(study: Study, *, systems: Sequence[str], owner: User | None = None) -> Study:
    """Follow a Likert study with a pairwise one of some of its systems, on the same criteria."""
    criteria = [
        {"name": criterion.name, "definition": criterion.definition}
        for criterion in study.spec.criteria
    ]
    changes = {"kind": "pairwise", "systems": list(systems), "criteria": criteria}
    likert_only = dict.fromkeys(
        ["per_page", "reference", "stopping", "practice", "instructions", "comprehension"]
    )
    name = free_name(f"{(study.rehearses or study).name}-pairwise")
    return clone_study(study, name=name, changes=changes | likert_only, owner=owner)


def rehearse(study: Study, *, mode: Study.Mode, actor: User | None = None) -> Study:
    """Open a separate copy for a simulation, a pilot or a preview.

    A new simulation or preview replaces the last. A pilot holds people's work, so it is kept.
    """
    study = study.rehearses or study
    limit = PREVIEW_PROMPTS if mode == Study.Mode.PREVIEW else None
    require_pages(study)
    if mode != Study.Mode.PILOT:
        for earlier in study.rehearsals.filter(mode=mode):
            clear_material(earlier.pk)
            earlier.delete()
    with transaction.atomic():
        name = free_name(f"{study.name[:60]}-{mode}")
        copy = Study(name=name, mode=mode, rehearses=study, provenance=study.provenance)
        copy.set_spec(changed_spec(study.spec, {"name": name, "access": None}))
        _save_new(copy)
        material.store(copy, material.from_study(study, limit=limit))
        change_state(copy, State.OPEN, actor=actor)
    return copy


def delete_study(study: Study, *, actor: User | None = None) -> None:
    """Delete a study in which nobody has worked, with its simulation and preview."""
    with study_lock(study.pk):
        disposable = (Study.Mode.SIMULATED, Study.Mode.PREVIEW)
        family = [study, *study.rehearsals.all()]
        for member in family:
            if member.mode not in disposable and member.judgments.exists():
                raise InputError(
                    f"{member.name!r} holds people's judgments, which are never deleted. "
                    "Close the study instead or, to change a draft, use `study create --replace`."
                )
        if study.mode == Study.Mode.REAL and study.state in (State.OPEN, State.PAUSED):
            raise InputError(f"{study.name!r} may have raters at work. Close it first.")
        audit(study_id=study.pk, action="study deleted", detail=study.name, actor=actor)
        for member in family:
            clear_material(member.pk)
        study.delete()
