"""Designs to start a study from. Each is part of a spec, and can be changed in the draft."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Preset:
    label: str
    summary: str
    spec: Mapping[str, Any]


_RELEVANCE = "A relevant story is about what the prompt describes, and stays on it."
_QUALITY = "Weigh how coherent, interesting and relevant the story is."
_STORY_PROTOCOL = {"judges": 3, "truncate_words": 250, "title": "Short stories"}


def _scored(name: str, question: str, definition: str, **ends: str) -> dict[str, Any]:
    anchors = {1: ends["low"], 5: ends["high"]}
    return _asked(name, question, definition) | {"scale": [1, 5], "anchors": anchors}


def _out_of_ten(name: str, question: str, definition: str) -> dict[str, Any]:
    anchors = {0: "Extremely poor", 10: "Great"}
    return _asked(name, question, definition) | {"scale": [0, 10], "anchors": anchors}


def _asked(name: str, question: str, definition: str) -> dict[str, Any]:
    return {"name": name, "question": question, "definition": definition}


PRESETS = {
    "likert": Preset(
        "Rate on a scale",
        "Raters score every output of a prompt from 1 to 5, on one page.",
        {
            "kind": "likert",
            "criteria": [
                _scored(
                    "quality", "How good is this overall?", "", low="Very poor", high="Excellent"
                )
            ],
        },
    ),
    "pairwise": Preset(
        "Compare in pairs",
        "Raters choose the better of two outputs. Best for systems that are close.",
        {"kind": "pairwise", "criteria": [_asked("quality", "Which is better overall?", "")]},
    ),
    "stories-likert": Preset(
        "Stories, on a scale",
        "Goldfarb-Tarrant et al. (2020): relevance and overall quality from 1 to 5, all systems "
        "on a page, 250 words, 3 judges.",
        {
            **_STORY_PROTOCOL,
            "kind": "likert",
            "criteria": [
                _scored(
                    "relevance",
                    "How relevant is the story to the prompt?",
                    _RELEVANCE,
                    low="Unrelated",
                    high="Fits exactly",
                ),
                _scored(
                    "overall quality",
                    "How good is the story overall?",
                    _QUALITY,
                    low="Very poor",
                    high="Excellent",
                ),
            ],
        },
    ),
    "stories-pairwise": Preset(
        "Stories, in pairs",
        "Goldfarb-Tarrant et al. (2020): the same criteria as a forced choice, with confidence, "
        "250 words, 3 judges.",
        {
            **_STORY_PROTOCOL,
            "kind": "pairwise",
            "ties": False,
            "criteria": [
                _asked("relevance", "Which story is more relevant to the prompt?", _RELEVANCE),
                _asked("overall quality", "Which story is better overall?", _QUALITY),
            ],
        },
    ),
    "narrations": Preset(
        "Narrations, in the lab",
        "Wang et al. (2018): each of 42 raters reads every text, one at a time, and scores four "
        "criteria from 0 to 10.",
        {
            "kind": "likert",
            "title": "Ways to tell a story",
            "judges": 42,
            "pages_per_rater": "all",
            "per_page": 1,
            "criteria": [
                _out_of_ten(
                    "coherence",
                    "How coherent is the story?",
                    "It hangs together: you can tell what happened when, and what caused what.",
                ),
                _out_of_ten(
                    "novelty",
                    "How novel is the telling?",
                    "Its characters, times, places and causes are arranged in a way that you did "
                    "not expect.",
                ),
                _out_of_ten(
                    "interestingness",
                    "How interesting is the story?",
                    "It amuses you, or stirs your curiosity, suspense or imagination.",
                ),
                _out_of_ten(
                    "overall quality",
                    "How good is the story overall?",
                    "Your impression of it as a whole.",
                ),
            ],
            "questionnaire": [
                {
                    "name": "english",
                    "question": "What is English to you?",
                    "options": ["My first language", "An official language", "A foreign language"],
                },
                {
                    "name": "discipline",
                    "question": "Which field is closest to yours?",
                    "options": ["Natural science", "Engineering", "Social science", "Another"],
                },
                {
                    "name": "sleep",
                    "question": "How long did you sleep last night?",
                    "options": ["Under 6 hours", "6 to 9 hours", "Over 9 hours"],
                },
            ],
        },
    ),
}
