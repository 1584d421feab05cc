"""Read a rater's form. Fields are named by position alone, so a page gives no system away."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from surveys.spec import Question, StudySpec

MAX_COMMENT_CHARACTERS = 5000
PREFERENCES = {"left": 1, "tie": 0, "right": -1}
CONFIDENCE_POINTS = range(1, 6)

Form = Mapping[str, str]


class Incomplete(Exception):
    """Some fields are missing, or hold a value that the page did not offer."""

    def __init__(self, fields: Sequence[str]) -> None:
        self.fields = fields


@dataclass(frozen=True, slots=True)
class Answers:
    by_criterion: dict[str, list[int] | dict[str, int]]
    check: bool | None
    comment: str


def score_field(output: int, criterion: int) -> str:
    return f"score-{output}-{criterion}"


def choice_field(criterion: int) -> str:
    return f"choice-{criterion}"


def confidence_field(criterion: int) -> str:
    return f"confidence-{criterion}"


def question_field(question: int) -> str:
    return f"question-{question}"


def _offered(spec: StudySpec, outputs: int, has_check: bool) -> Iterator[tuple[str, set[str]]]:
    for index, criterion in enumerate(spec.criteria):
        if spec.kind == "likert":
            points = set(map(str, criterion.points))
            yield from ((score_field(output, index), points) for output in range(outputs))
        else:
            yield choice_field(index), set(PREFERENCES) if spec.ties else {"left", "right"}
            if spec.confidence:
                yield confidence_field(index), set(map(str, CONFIDENCE_POINTS))
    if has_check:
        yield "check", {"true", "false"}


def read_answers(spec: StudySpec, form: Form, *, outputs: int, has_check: bool) -> Answers:
    offered = _offered(spec, outputs, has_check)
    if wrong := [field for field, values in offered if form.get(field) not in values]:
        raise Incomplete(wrong)
    by_criterion: dict[str, list[int] | dict[str, int]] = {}
    for index, criterion in enumerate(spec.criteria):
        if spec.kind == "likert":
            by_criterion[criterion.name] = [
                int(form[score_field(k, index)]) for k in range(outputs)
            ]
        else:
            choice = {"preference": PREFERENCES[form[choice_field(index)]]}
            if spec.confidence:
                choice["confidence"] = int(form[confidence_field(index)])
            by_criterion[criterion.name] = choice
    check = form["check"] == "true" if has_check else None
    return Answers(by_criterion, check, read_text(form, "comment") if spec.page_comments else "")


def read_questions(questions: Sequence[Question], form: Form) -> dict[int, str]:
    """The replies by each question's index. An optional question may be left out."""
    replies, wrong = {}, []
    for index, question in enumerate(questions):
        reply = read_text(form, question_field(index))
        if question.options:
            reply = {str(k): option for k, option in enumerate(question.options)}.get(reply, "")
        if reply:
            replies[index] = reply
        elif question.required or question.answer is not None:
            wrong.append(question_field(index))
    if wrong:
        raise Incomplete(wrong)
    return replies


def read_text(form: Form, field: str) -> str:
    text = form.get(field, "").replace("\x00", "").replace("\r\n", "\n")
    return text.strip()[:MAX_COMMENT_CHARACTERS]
