"""How plots and marked stories are written.

A plot is `<A0> ent 0 <V> opened <A1> the door # <A0> ent 0 <V> left <SENT>`: `#` parts the events
of a sentence and `<SENT>` ends each sentence, even one with no event, so that the sentences of a
plot and of its story line up. The paper ends sentences with `</s>`, which BART reads as the end.
"""

import re
from dataclasses import dataclass

VERB = "<V>"
ROLES = ("<A0>", "<A1>", "<A2>")
EVENT_BREAK = "#"
SENTENCE_END = "<SENT>"
PROMPT_END = "<EOT>"
LINE_BREAK = "<P>"
ENTITY = "ent"
TAGS = (*ROLES, VERB, SENTENCE_END, PROMPT_END, LINE_BREAK)

ENTITY_ID = re.compile(rf"\b{ENTITY} (\d+)\b")
# A model may capitalise the marker with its sentence, or stop before the number.
_MENTION_MARK = re.compile(rf"\b(?:(?i:{ENTITY}) \d+|{ENTITY})\b ?")
_TAG = re.compile("|".join(TAGS))

#: A plot taken apart: sentences of events of words.
Sentences = list[list[list[str]]]


@dataclass(frozen=True)
class Example:
    """A prompt, the plot drawn from its story, and the story with its markers."""

    prompt: str
    plot: str
    story: str


def split_plot(plot: str) -> Sentences:
    sentences = plot.split(SENTENCE_END)
    if not sentences[-1].strip():
        sentences.pop()
    return [
        [words for event in sentence.split(EVENT_BREAK) if (words := event.split())]
        for sentence in sentences
    ]


def join_plot(sentences: Sentences) -> str:
    return respace(
        "".join(
            f" {EVENT_BREAK} ".join(map(" ".join, events)) + SENTENCE_END for events in sentences
        )
    )


def respace(text: str) -> str:
    """Put one space between words and around tags, which tokenizers decode without."""
    return " ".join(_TAG.sub(r" \g<0> ", text).split())


def untagged(text: str) -> str:
    """Someone's own words, less anything in them that would be read as one of our tags."""
    return _TAG.sub(" ", text)


# Each begins with a plain character where it can, which makes it several times as fast to find.
_DETOKENIZE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"`` ?", "“"),
        (r"''", "”"),
        (r" ’ (?<=\w ’ )(?=(?i:s|t|re|ve|ll|d|m)\b)", "’"),
        (r" (?=(?i:n['’]t|['’](?:s|re|ve|ll|d|m))\b)(?<=\w )", ""),
        (r" (?=(?i:na)\b)(?<=\b(?i:gon|wan) )", ""),
        (r" (?=”|[,.;:!?%)\]](?!\w))", ""),
        (r" (?<=[(\[“$] )", ""),
    )
]


def detokenize(text: str) -> str:
    """Undo the Treebank spacing of WritingPrompts: `ca n't stop .` becomes `can't stop.`"""
    lines = (" ".join(line.split()) for line in text.replace("<newline>", "\n").split("\n"))
    text = "\n\n".join(filter(None, lines))
    for pattern, replacement in _DETOKENIZE:
        text = pattern.sub(replacement, text)
    return text


def first_words(text: str, count: int) -> str:
    """The text up to the end of its `count`th word, with its line breaks."""
    rest = text.split(maxsplit=count)[count:]
    return text.removesuffix(rest[0]).rstrip() if rest else text


def clean_story(marked: str, *, words: int = 250) -> str:
    """A story as raters see it: no markers, ordinary spacing, and the paper's 250 words at most."""
    text = untagged(respace(marked).replace(LINE_BREAK, "\n"))
    return first_words(detokenize(_MENTION_MARK.sub("", text)), words)
