"""Put a rater's page to a language model, and read its reply."""

import re
from collections.abc import Sequence

from surveys.spec import Criterion, StudySpec

_NUMBER = r"-?\d+(?:\.\d+)?"
_THINKING = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL)
# A weak model copies the page or writes another text, and the label on that is no choice.
_ECHO = re.compile(r"^Text [A-Z]+:(?!\s*-?\d+(?:\.\d+)?\s*(?:$|[/(]|out of))\s*\S.*", re.M | re.S)
_MARKUP = re.compile(r"[*_`\"']")
# "4/5" and "4 out of 5" are one score, and "1 to 5" repeats the question.
_SCALE = re.compile(rf"(?:/|\bout of)\s*{_NUMBER}|{_NUMBER}\s+to\s+{_NUMBER}|\(\d+\s*-\s*\d+\)")
# What stands between a text's label and its score. A dash that touches the number is its sign.
_JOINT = r"(?:\s*(?:[:=)\N{FULLWIDTH COLON}\N{EM DASH}\N{EN DASH}]|-\s)\s*| +)"
_PREFERENCES = {"a": 1.0, "b": -1.0, "tie": 0.0}


def label(position: int) -> str:
    return chr(ord("A") + position % 26) * (position // 26 + 1)


def question(spec: StudySpec, criterion: Criterion, prompt: str, texts: Sequence[str]) -> str:
    """What people are told and shown, with no system's name."""
    shown = [f"Text {label(k)}:\n{spec.shown_text(text)}" for k, text in enumerate(texts)]
    about = [f"Criterion: {criterion.name}", criterion.question, criterion.definition]
    about += [f"{point} means: {anchor}" for point, anchor in sorted(criterion.anchors.items())]
    parts = [
        spec.instructions,
        prompt and f"Prompt:\n{prompt}",
        *shown,
        "\n".join(filter(None, about)),
        _request(spec, criterion, len(texts)),
    ]
    return "\n\n".join(filter(None, parts))


def read_choice(reply: str, *, ties: bool) -> float | None:
    """1 for the first text, -1 for the second, 0 for a tie. None unless it names exactly one."""
    text = _plain(reply)
    # "A good story" does not choose A.
    named = re.findall(r"(?i:\btie\b)|(?<=[Tt]ext )[AB]\b|\bB\b|\bA\b(?! (?!is\b)[a-z])", text)
    alone = re.match(r"(?i)(?:text )?(a|b|tie)[.:)]?\s*(?:\n|$)", text)
    found = {_PREFERENCES[name.lower()] for name in ([alone[1]] if alone else named)}
    return found.pop() if len(found) == 1 and (ties or 0 not in found) else None


def read_scores(reply: str, count: int) -> list[float | None]:
    """Each text's score, or None. A score outside the scale is kept."""
    text = _SCALE.sub("", _plain(reply).replace("\N{MINUS SIGN}", "-"))
    labelled = [re.search(rf"\b{label(k)}{_JOINT}({_NUMBER})", text) for k in range(count)]
    if any(labelled):
        return [_finite(found[1]) if found else None for found in labelled]
    numbers = re.findall(_NUMBER, text)
    return [_finite(number) for number in numbers] if len(numbers) == count else [None] * count


def _request(spec: StudySpec, criterion: Criterion, count: int) -> str:
    if spec.kind == "pairwise":
        options = "A, B or tie" if spec.ties else "A or B"
        return f"Which text is better on this criterion? Reply with only {options}."
    low, high = criterion.bounds
    scale = f"on this criterion, from {low} (lowest) to {high} (highest)"
    if count == 1:
        return f"Rate the text {scale}. Reply with only the number."
    lines = "\n".join(f"{label(k)}: <number>" for k in range(count))
    return f"Rate each text {scale}. Reply with only these lines:\n{lines}"


def _plain(reply: str) -> str:
    return _ECHO.sub("", _MARKUP.sub("", _THINKING.sub("", reply))).strip()


def _finite(number: str) -> float | None:
    """A model that runs on in digits has given no score."""
    return float(number) if len(number) <= 12 else None
