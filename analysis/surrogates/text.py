"""Built-in features of a text, defined for every script and for texts of any length."""

from functools import cache

import pandas as pd

from evalsuite.core.words import count_words, words

TEXT_FEATURES = {
    "length": "number of words",
    "vocabulary_ratio": "distinct words over all words",
    "repetition": "share of word trigrams that repeat an earlier one",
    "prompt_overlap": "share of the prompt's distinct words that the text uses",
}
#: In words: "story prompt 12" is an id.
_LONGEST_ID = 3


def is_wording(text: object, *, key: str) -> bool:
    """Whether a prompt's text is what it says: imported prompts may have only an id for a text."""
    if not isinstance(text, str) or not text.strip():
        return False
    return text != key or count_words(text) > _LONGEST_ID


def text_features(frame: pd.DataFrame) -> pd.DataFrame:
    """Measure each row's `text`. `prompt_overlap` is given where `prompt` holds the prompt's text.

    A text too short to repeat anything has a vocabulary ratio of 1 and a repetition of 0.
    """
    prompt_words = cache(lambda prompt: frozenset(words(prompt)))
    has_prompts = "prompt" in frame
    prompts = frame["prompt"].tolist() if has_prompts else [""] * len(frame)
    rows = [
        _measure(text, prompt_words(prompt) if isinstance(prompt, str) else None)
        for text, prompt in zip(frame["text"].tolist(), prompts, strict=True)
    ]
    measured = pd.DataFrame(rows, index=frame.index, columns=[*TEXT_FEATURES], dtype=float)
    return measured if has_prompts else measured.drop(columns="prompt_overlap")


def _measure(text: object, prompt: frozenset[str] | None) -> tuple[float | None, ...]:
    if not isinstance(text, str):
        return (None,) * len(TEXT_FEATURES)
    tokens = words(text)
    distinct = set(tokens)
    trigrams = set(zip(tokens, tokens[1:], tokens[2:], strict=False))
    return (
        len(tokens),
        len(distinct) / len(tokens) if tokens else 1.0,
        1 - len(trigrams) / (len(tokens) - 2) if trigrams else 0.0,
        None if prompt is None else len(prompt & distinct) / max(len(prompt), 1),
    )
