"""A whole study's spec, and the rules between its keys."""

import re
from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, TypeAdapter, field_validator, model_validator

from evalsuite.core.words import truncate
from surveys.spec.parts import (
    CheckRule,
    Criterion,
    LineFiles,
    Name,
    Practice,
    Question,
    Section,
    Text,
)
from surveys.spec.recruiting import Recruiting
from surveys.spec.stopping import FindBest, Stopping, check_rules
from surveys.spec.wording import Wording

_ONLY_FOR = {
    "likert": ("per_page",),
    "pairwise": ("pairs", "baseline", "ties", "confidence"),
}


class StudySpec(Section):
    name: Annotated[str, Field(max_length=80)]
    title: Annotated[Text, Field(max_length=200)] = ""
    kind: Literal["likert", "pairwise"]
    outputs: str | LineFiles | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    systems: list[Name] | None = None
    reference: Name | None = None
    format: Literal["text", "markdown", "image", "audio", "video"] = "text"
    truncate_words: PositiveInt | None = None
    criteria: list[Criterion] = Field(min_length=1, max_length=50)

    judges: int = Field(default=3, ge=1, le=10_000)
    pages_per_rater: PositiveInt | Literal["all"] = 10
    per_page: PositiveInt | None = None
    pairs: Literal["all"] | Annotated[list[tuple[Name, Name]], Field(min_length=1)] = "all"
    baseline: Name | None = None
    ties: bool = True
    confidence: bool = True
    seed: int | None = Field(default=None, ge=0, lt=2**63)

    stopping: Stopping | None = None
    find_best: FindBest | None = None
    sample: PositiveInt | None = None

    recruiting: Recruiting = Recruiting()
    access: Literal["link", "invitation"] = "link"
    lease_minutes: float = Field(default=30, gt=0, le=525_600)
    checks: CheckRule = CheckRule()

    consent: Text = ""
    instructions: Text = ""
    practice: list[Practice] = Field(default_factory=list, max_length=50)
    comprehension: list[Question] = Field(default_factory=list, max_length=50)
    questionnaire: list[Question] = Field(default_factory=list, max_length=50)
    page_comments: bool = True
    final_comment: bool = False
    language: str = Field(default="en", pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*$")
    wording: Wording = Wording()

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise ValueError(
                "a name has only letters, digits, dots, - and _, such as my-study; "
                "put free text under `title`"
            )
        return name

    @field_validator("kind", "format", "access", "pages_per_rater", "pairs", mode="before")
    @classmethod
    def _fold_keyword(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("stopping", "find_best", mode="before")
    @classmethod
    def _true_means_the_defaults(cls, value: object) -> object:
        if isinstance(value, bool | str):
            return {} if TypeAdapter(bool).validate_python(value) else None
        return value

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        check_rules(self)
        for kind, keys in _ONLY_FOR.items():
            for key in keys:
                if kind != self.kind and getattr(self, key) != StudySpec.model_fields[key].default:
                    raise ValueError(f"`{key}` is only for {kind} studies: remove it")
        if self.kind == "pairwise" and any(c.scale or c.anchors for c in self.criteria):
            raise ValueError("pairwise criteria take no `scale` or `anchors`: remove them")
        if self.pairs != "all":
            if self.baseline:
                raise ValueError("give either `pairs` or `baseline`, not both")
            if same := [a for a, b in self.pairs if a == b]:
                raise ValueError(f"`pairs` compares {same[0]!r} with itself")
        for key in ("truncate_words", "practice"):
            if getattr(self, key) and self.has_media:
                raise ValueError(f"`{key}` is for texts, and the format is {self.format}")
        return self

    @model_validator(mode="after")
    def _check_questions(self) -> Self:
        for section, names in (
            ("criteria", [criterion.name for criterion in self.criteria]),
            ("questionnaire", [question.key for question in self.questionnaire]),
        ):
            counts = Counter(name.casefold() for name in names)
            if twice := [name for name in names if counts[name.casefold()] > 1]:
                raise ValueError(f"`{section}` has the name {twice[0]!r} twice: rename one")
        if any(question.answer is None for question in self.comprehension):
            raise ValueError("each `comprehension` question needs `options` and an `answer`")
        if self.kind == "pairwise" and any(len(page.outputs) != 2 for page in self.practice):
            raise ValueError("each `practice` page of a pairwise study needs exactly two outputs")
        return self

    @property
    def has_media(self) -> bool:
        return self.format in ("image", "audio", "video")

    @property
    def has_places(self) -> bool:
        """Whether each of `judges` raters takes a place that holds every item."""
        return self.pages_per_rater == "all"

    def shown_text(self, text: str) -> str:
        """An output as raters see it."""
        return truncate(text, self.truncate_words)
