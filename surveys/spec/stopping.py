"""The sections that let a study end before every page is rated. They are fixed when it opens."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from evalsuite.core.errors import suggestion
from surveys.spec.parts import Name, Section

if TYPE_CHECKING:
    from surveys.spec.study import StudySpec

MAX_LOOKS = 20
#: The fewest prompts that a study with a rule can have.
MIN_PROMPTS = 10


class Stopping(Section):
    """Test at evenly spaced looks, and stop rating the pairs that are settled or futile."""

    looks: int = Field(default=5, ge=2, le=MAX_LOOKS)
    alpha: float = Field(default=0.05, ge=0.0001, le=0.2)
    #: A pair is given up when its chance of ever being settled falls below this. 0 is never.
    futility: float = Field(default=0.05, ge=0, le=0.5)
    #: With one judge, this many pages get a second, so that agreement can be measured.
    overlap: int = Field(default=20, ge=0)
    #: The comparisons that decide when to stop. By default, every criterion and every pair.
    criteria: Annotated[list[Name], Field(min_length=1)] | None = None
    pairs: Annotated[list[tuple[Name, Name]], Field(min_length=1)] | None = None


class FindBest(Section):
    """Rate the pairs that decide which system is best, until that is known."""

    confidence: float = Field(default=0.95, ge=0.8, le=0.9999)
    #: A system that would beat the one picked by less than this win rate over 0.5 is no better.
    margin: float = Field(default=0.03, ge=0.01, le=0.25)
    #: How many systems to pick.
    top: int = Field(default=1, ge=1)
    #: By default, the first.
    criterion: Name | None = None


def check_rules(spec: "StudySpec") -> None:
    """Raise ValueError if `stopping`, `find_best` or `sample` does not fit the rest of the spec."""
    stopping, find_best = spec.stopping, spec.find_best
    if stopping and find_best:
        raise ValueError("give either `stopping` or `find_best`, not both")
    if (stopping or find_best or spec.sample) and spec.has_places:
        raise ValueError(
            "with `stopping`, `find_best` or `sample` not every page is rated, so "
            "`pages_per_rater` cannot be `all`: give a number"
        )
    if find_best and (spec.kind != "pairwise" or spec.pairs != "all" or spec.baseline):
        raise ValueError(
            "`find_best` chooses the pairs itself: use `kind: pairwise`, "
            "without `pairs` or `baseline`"
        )
    if stopping and stopping.pairs:
        if spec.kind == "pairwise":
            raise ValueError(
                "a pairwise study tests the pairs that it shows: move `pairs` out of `stopping`"
            )
        if same := [a for a, b in stopping.pairs if a == b]:
            raise ValueError(f"`stopping.pairs` compares {same[0]!r} with itself")
    known = [criterion.name for criterion in spec.criteria]
    named = stopping.criteria if stopping else [find_best.criterion] if find_best else None
    for name in named or []:
        if name is not None and name not in known:
            raise ValueError(f"the study has no criterion {name!r}. {suggestion(name, known)}")
