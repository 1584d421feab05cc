"""Turn narrations into studies: the first sample, and the follow-ups that verify evolution."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils.text import slugify

from evalsuite.core.documents import validate
from evalsuite.core.errors import InputError
from generation.narration.objectives import Objectives
from generation.narration.sampling import spread_sample
from generation.narration.space import Narration, Space
from generation.narration.story import Story
from generation.narration.text import Teller
from generation.narration.verification import ORIGINAL
from generation.narration_loop.marks import is_narration
from generation.rounds import share_members
from surveys.material import NewOutput, NewPrompt
from surveys.models import Study
from surveys.spec import StudySpec
from surveys.studies import create_study, free_name

#: The paper's panel.
RATERS = 42
#: With the original, these give each rater twice as many ratings as coefficients.
SAMPLE_SIZE, QUADRATIC_SAMPLE_SIZE = 9, 17
MAX_SAMPLE_SIZE = 100

CRITERIA = {
    "coherence": (
        "How coherent is this telling?",
        "It holds together: you can follow what happened, when, and why.",
    ),
    "novelty": (
        "How novel is this telling?",
        "It arranges its characters, times, places and causes in a new or unexpected way.",
    ),
    "interestingness": (
        "How interesting is this telling?",
        "It amuses you, or stirs your curiosity, suspense or imagination.",
    ),
    "overall": ("How good is this telling overall?", "Your impression of its quality as a whole."),
}
PROTOCOL = {
    "kind": "likert",
    "title": "Ways to tell a story",
    "instructions": (
        "You will read one story told in several ways. The order of events, and who does what, "
        "may change from one telling to the next. Read each to the end, and score it for itself."
    ),
    "criteria": [
        {
            "name": name,
            "question": question,
            "definition": definition,
            "scale": [0, 10],
            "anchors": {0: "Very poor", 10: "Excellent"},
        }
        for name, (question, definition) in CRITERIA.items()
    ],
    "per_page": 1,
    "pages_per_rater": "all",
    "reference": ORIGINAL,
}


def create_sample_study(
    story: Story,
    *,
    name: str = "",
    raters: int = RATERS,
    size: int | None = None,
    quadratic: bool = False,
    seed: int = 0,
    owner: User | None = None,
    mode: Study.Mode = Study.Mode.REAL,
) -> Study:
    """Draft a study of the original and `size` narrations that spread over the four metrics."""
    if size is None:
        size = QUADRATIC_SAMPLE_SIZE if quadratic else SAMPLE_SIZE
    if not 1 <= size <= MAX_SAMPLE_SIZE:
        raise InputError(f"Ask for a sample of 1 to {MAX_SAMPLE_SIZE} narrations, not {size}.")
    name = name or free_name(slugify(story.title)[:50].strip("-") or "story")
    settings = {**PROTOCOL, "name": name, "judges": raters, "seed": seed}
    spec = validate(settings, StudySpec, source="The sample study")
    space = Space(story)
    sample = spread_sample(space, size=size, seed=seed, quadratic=quadratic)
    notes = []
    if sample.empty_cells:
        notes.append(f"No narration was found with: {'; '.join(sample.empty_cells)}.")
    if len(sample.narrations) < size:
        notes.append(f"Only {len(sample.narrations)} narrations differ from the original.")
    return create_study(
        spec=spec,
        outputs=[_prompt(space, {"sample": sample.narrations})],
        owner=owner,
        provenance={"narration": {"story": _document(story)}, "notes": notes},
        mode=mode,
    )


@transaction.atomic
def draft_follow_up(
    earlier: Sequence[Study],
    space: Space,
    objectives: Objectives,
    groups: Mapping[str, Sequence[Narration]],
    *,
    name: str,
    made_by: Mapping[str, Any],
    invited: Sequence[int] = (),
    notes: Sequence[str] = (),
    owner: User | None = None,
) -> Study:
    """Draft a study of these groups and the original, set up like the last of `earlier`.

    It is for fresh raters, unless some of the earlier ones are `invited`.
    """
    last = earlier[-1]
    inherited = last.spec.model_dump(mode="json", exclude_unset=True, exclude={"systems"})
    changes = {
        "name": name,
        "seed": (last.spec.seed or 0) + 1,
        "judges": len(invited) or last.spec.judges,
    }
    reference = objectives.surrogate.reference
    facts = {
        "story": _document(space.story),
        "normalise": reference.normalise if reference else "none",
        **made_by,
    }
    studies = [each.pk for each in earlier]
    audience = (
        {"invite_back": studies, "invite_raters": [*invited]} if invited else {"keep_out": studies}
    )
    study = create_study(
        spec=validate(inherited | changes, StudySpec, source="The verification study"),
        outputs=[_prompt(space, groups, objectives)],
        owner=owner,
        provenance={"narration": facts, "notes": list(notes), **audience},
        mode=Study.Mode.SIMULATED if last.simulated else Study.Mode.REAL,
    )
    share_members(last, study)
    return study


def space_of(study: Study) -> Space:
    """The story exactly as it was when its narrations were drawn."""
    if not is_narration(study):
        raise InputError(
            f"{study.name!r} is not a study of narrations. Make one with `evalsuite story sample`."
        )
    return Space(Story.model_validate(study.provenance["narration"]["story"]))


def narrations_of(study: Study, space: Space, group: str | None = None) -> list[Narration]:
    records = study.outputs.order_by("pk").values_list("provenance", flat=True)
    return [space.recall(record) for record in records if group in (None, record["group"])]


def _document(story: Story) -> dict[str, Any]:
    return story.model_dump(mode="json", exclude_defaults=True)


def _prompt(
    space: Space, groups: Mapping[str, Sequence[Narration]], objectives: Objectives | None = None
) -> NewPrompt:
    teller, outputs = Teller(space.network), []
    for group, narrations in {ORIGINAL: [space.original()], **groups}.items():
        for number, narration in enumerate(narrations, start=1):
            record = {"group": group, **space.describe(narration)}
            if objectives:
                record["predicted"] = objectives.predict(narration)
            system = ORIGINAL if group == ORIGINAL else f"{group}-{number}"
            text = teller.tell(narration)
            outputs.append(NewOutput(system, text, features=record["metrics"], provenance=record))
    return NewPrompt(key="story", text="", outputs=outputs)
