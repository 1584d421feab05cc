"""What a stopping rule did, in words for a report's reader."""

from collections import Counter
from typing import TYPE_CHECKING

from surveys.spec.stopping import Stopping

if TYPE_CHECKING:
    from analysis.planning.review import BestResult, Review

_OUTCOMES = {
    "settled": "settled",
    "futile": "stopped as futile",
    "unsettled": "unsettled at the last look",
    "open": "waiting for a further look",
}


def describe(review: "Review") -> list[str]:
    if review.best:
        return _search(review.best)
    rule = review.spec.stopping or Stopping()
    said = [
        f"The study declared {rule.looks} evenly spaced looks before it opened, with Wang-Tsiatis "
        f"boundaries (shape 0.25) at a level of {rule.alpha:g}. Each pair has a sequential "
        "p-value, with Holm's correction, and a repeated confidence interval. Both hold at "
        "whichever look rating stopped.",
        tally(review),
    ]
    if any(result.status == "futile" for result in review.declared):
        said.append(
            "A futile pair was unlikely to be settled by the last look. That does not show that "
            "its systems are equal: its interval says what is ruled out."
        )
    settled = [result for result in review.declared if result.significant]
    if any(result.look != rule.looks for result in settled):
        said.append("A difference that stops a study early tends to be overestimated.")
    if any(not result.rater_aware for result in settled):
        said.append("A verdict that rests on fewer than five raters is about those raters only.")
    if len(review.declared) < len(review.pairs):
        said.append("Comparisons that the rule does not name are exploratory.")
    return said


def tally(review: "Review") -> str:
    counts: Counter[str] = Counter(result.status for result in review.declared)
    outcomes = [f"{counts[key]:,} {words}" for key, words in _OUTCOMES.items() if counts[key]]
    return f"Declared comparisons: {', '.join(outcomes)}."


def conclusion(result: "BestResult") -> str:
    names, one = ", ".join(result.systems), len(result.systems) == 1
    if not result.systems:
        return "The search has not finished its first round."
    if not result.found:
        return (
            f"After {result.judgments:,} judgments, {names} {'leads' if one else 'lead'} on "
            f"{result.criterion}, but not at {result.confidence * 100:g}% confidence. "
            "This is no conclusion."
        )
    return (
        f"{names} {'is' if one else 'are'} best on {result.criterion}, after "
        f"{result.judgments:,} judgments: with {result.confidence * 100:g}% confidence, no other "
        f"system has a win rate above {0.5 + result.margin:g} against "
        f"{'it' if one else 'any of them'}"
        f"{'' if result.rater_aware else ', among these raters'}."
    )


def _search(result: "BestResult") -> list[str]:
    return [
        conclusion(result),
        "Pairs were chosen by how much they would tell about the best system under the "
        "Bradley-Terry model. So no pair has a test of its own, and systems met opponents of "
        "unequal strength: compare their strengths, not their counts of wins.",
    ]
