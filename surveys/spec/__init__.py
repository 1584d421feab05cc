"""What a study.yaml can say. docs/study-spec.md is its reference."""

from surveys.spec.parts import CheckRule, Criterion, LineFiles, Practice, Question
from surveys.spec.study import StudySpec
from surveys.spec.wording import Wording

__all__ = [
    "CheckRule",
    "Criterion",
    "LineFiles",
    "Practice",
    "Question",
    "StudySpec",
    "Wording",
]
