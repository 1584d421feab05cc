"""The sections of a study's spec."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

MAX_SCALE_POINTS = 1001

Name = Annotated[str, StringConstraints(min_length=1, max_length=200)]
Text = Annotated[str, StringConstraints(max_length=50_000, pattern=r"^[^\x00]*$")]
Sentence = Annotated[Text, StringConstraints(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True
    )


class Criterion(Section):
    name: Name
    question: Text = ""
    definition: Text = ""
    scale: tuple[int, int] | None = None
    anchors: dict[int, Sentence] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_bare_name(cls, value: object) -> object:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_scale(self) -> Self:
        low, high = self.bounds
        if not 1 <= high - low < MAX_SCALE_POINTS:
            raise ValueError(
                f"scale must be [lowest, highest] with 2 to {MAX_SCALE_POINTS} points, such as "
                f"[1, 5], not [{low}, {high}]"
            )
        if outside := [point for point in self.anchors if not low <= point <= high]:
            raise ValueError(f"the anchor for {outside[0]} is outside the scale [{low}, {high}]")
        return self

    @property
    def bounds(self) -> tuple[int, int]:
        return self.scale or (1, 5)

    @property
    def points(self) -> range:
        return range(self.bounds[0], self.bounds[1] + 1)


class LineFiles(Section):
    """Outputs as one text file per system, beside a file of prompts, line by line."""

    prompts: str
    systems: dict[Name, str] = Field(min_length=1)


class CheckRule(Section):
    """When failed attention checks stop a rater."""

    min_failures: int = Field(default=2, ge=1)
    max_share: float = Field(default=0.25, ge=0, le=1)

    def too_many(self, *, failed: int, seen: int) -> bool:
        return failed >= self.min_failures and failed > self.max_share * seen


class Practice(Section):
    """A page that is rated like a real one, answered with feedback and never counted."""

    prompt: Text = ""
    outputs: list[Sentence] = Field(min_length=1, max_length=20)
    feedback: Sentence


class Question(Section):
    """A background question or, with an `answer`, a comprehension question."""

    question: Sentence
    name: Name | None = None
    options: list[Name] = Field(default_factory=list, max_length=300)
    answer: Name | None = None
    required: bool = False

    @model_validator(mode="after")
    def _check_answer(self) -> Self:
        if self.answer is not None and self.answer not in self.options:
            raise ValueError(f"the answer {self.answer!r} is not among the options")
        return self

    @property
    def key(self) -> str:
        return self.name or self.question
