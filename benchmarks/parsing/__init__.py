"""The story parser against three model-labelled networks.

The stories here were written and labelled after the parser's rules were frozen, and no rule may
be tuned on them. `[7<5,6]said` marks the main verb of event 7, which depends on events 5 and 6.
"""

import re
from collections import Counter
from pathlib import Path

from generation.narration.drafting import draft_story
from generation.narration.network import build_network, direct_parents
from generation.narration.story import Story

MARK = re.compile(r"\[(\d+)(?:<([\d,]+))?\]")
#: Events are known by where their main verb begins, and dependencies by two of those.
Found = dict[str, set[tuple[int, ...]]]


def run(*, quick: bool) -> dict[str, object]:
    counts: Counter[tuple[str, str]] = Counter()
    valid = 0
    for path in sorted(Path(__file__).parent.glob("*.txt")):
        marked = path.read_text(encoding="utf-8")
        draft = draft_story(MARK.sub("", marked))
        valid += build_network(draft.story).layers > 1
        ours, labelled = _found(draft.story, list(draft.verbs)), _labelled(marked)
        for kind in ours:
            counts[kind, "ours"] += len(ours[kind])
            counts[kind, "labelled"] += len(labelled[kind])
            counts[kind, "both"] += len(ours[kind] & labelled[kind])
    figures: dict[str, object] = {"valid_networks": valid}
    for kind in ("event", "dependency", "precedence"):
        figures[f"{kind}_labelled"] = counts[kind, "labelled"]
        figures[f"{kind}_precision"] = counts[kind, "both"] / counts[kind, "ours"]
        figures[f"{kind}_recall"] = counts[kind, "both"] / counts[kind, "labelled"]
    return figures


def _labelled(marked: str) -> Found:
    # The parser drops the title and joins wrapped lines, so offsets are counted in the same way.
    body = "\n\n".join(" ".join(paragraph.split()) for paragraph in marked.split("\n\n")[1:])
    marks = list(MARK.finditer(body))
    events = [{"id": mark[1], "text": "-", "parents": mark[2]} for mark in marks]
    verbs = [len(MARK.sub("", body[: mark.start()])) for mark in marks]
    return _found(Story.model_validate({"events": events}), verbs)


def _found(story: Story, verbs: list[int]) -> Found:
    """Direct dependencies, and all the precedences that they imply."""
    parents = direct_parents(story)
    earlier: dict[int, set[int]] = {}
    for event in story.causal_order():
        earlier[event] = set(parents[event]).union(*(earlier[each] for each in parents[event]))
    return {
        "event": {(verb,) for verb in verbs},
        "dependency": {(verbs[p], verbs[e]) for e, own in enumerate(parents) for p in own},
        "precedence": {(verbs[p], verbs[e]) for e, own in earlier.items() for p in own},
    }
