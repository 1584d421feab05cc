"""The names that columns of ratings usually have."""

from dataclasses import dataclass

from evalsuite.core.tables import fold, is_id_like, roles
from evalsuite.core.tables.columns import bare, words


@dataclass(frozen=True)
class Names:
    #: The first of these that is present is taken.
    sure: tuple[str, ...]
    #: Failing that, one of these, provided that all those present group the rows alike.
    likely: tuple[str, ...] = ()
    #: Failing that, the first of these.
    last_resort: tuple[str, ...] = ()

    @property
    def usual(self) -> tuple[str, ...]:
        return self.sure + self.likely


def _side(letter: str, number: str, word: str, axis: str) -> Names:
    things = ("system", "model", "sys", "method")
    marked = [f"{thing}_{mark}" for mark in (letter, word, number, axis) for thing in things]
    return Names((word, *(f"{word}_{thing}" for thing in things), *marked))


_PEOPLE = (
    *("rater", "worker", "annotator", "judge", "evaluator", "coder", "reviewer", "participant"),
    *("respondent", "turker", "assessor", "labeler", "labeller", "grader", "crowdworker"),
    *("contributor", "listener"),
)
_ID_ENDINGS = ("_id", "_name", "_no", "_nr", "_num", "_number", "_code", "_idx", "_index")

ROLES = {
    "system": Names(roles.SYSTEM[:2], roles.SYSTEM[2:]),
    "left": _side("a", "1", "left", "x"),
    "right": _side("b", "2", "right", "y"),
    "prompt": Names(
        ("prompt_id", "prompt"),
        (*roles.PROMPT_ID[1:], *roles.PROMPT_TEXT[1:], "item", "item_id", "sentence_id"),
        ("story_id", "text_id", "sample_id", "pair_id", "task_id", "hit_id", "id"),
    ),
    "rater": Names(
        ("rater", "rater_id", "worker_id", "prolific_pid"),
        (
            *(person + ending for person in _PEOPLE for ending in ("", *_ID_ENDINGS)),
            *("prolific_id", "subject_id", "user_id", "username", "expert_id", "expert_name"),
            *("rated_by", "annotated_by", "labeled_by", "labelled_by", "judged_by"),
        ),
    ),
    "criterion": Names(("criterion", "criteria"), ("aspect", "dimension", "metric", "attribute")),
    "confidence": Names(("confidence",)),
    "text": Names(roles.OUTPUT_TEXT),
}
SCORE = ("score", "rating", "value")
WINNER = ("winner", "choice", "preference", "preferred", "chosen", "selected", "better", "vote")
#: The columns by which our own export is known.
EXPORT = ("item", "prompt", "criterion", "excluded")
SCALE_COLUMNS = ("scale_low", "scale_high")

_VAGUE = frozenset(
    {*SCORE, *WINNER, "label", "answer", "response", "category", "result", "judgment"}
    | {"judgement", "grade", "likert", "scale", "output", "annotation", "scores", "ratings"}
)
_RATER_COLUMNS = frozenset(map(fold, ROLES["rater"].usual))
_RATER_WORDS = _RATER_COLUMNS | {"expert"}
#: Last words of columns that measure an output, though no person judged it.
_SIZES = frozenset({"length", "len", "chars", "characters", "words", "tokens", "count"})
#: Last words of the columns that Qualtrics and MTurk add.
_PLATFORM_FACTS = frozenset(
    {"status", "progress", "finished", "seconds", "latitude", "longitude", "click", "submit"}
    | {"assignments", "reward", "excluded", "simulated"}
)
#: Last words of columns that say how a rating came about.
_CIRCUMSTANCES = frozenset(
    {"age", "batch", "block", "confidence", "date", "duration", "epoch", "fold", "group", "latency"}
    | {"list", "minutes", "ms", "order", "page", "position", "rank", "round", "rt", "run", "secs"}
    | {"sequence", "session", "slot", "step", "temperature", "time", "timestamp", "trial"}
    | {"version", "year"}
)
_NO_GROUPS = frozenset({"distributionchannel", "ipaddress", "comment", "comments", "feedback"})


def is_vague(name: str) -> bool:
    """Whether a column's name, such as `score`, leaves open what was judged."""
    return all(word in _VAGUE for word in _words(name))


def is_rater_word(name: str) -> bool:
    return fold(name) in _RATER_WORDS


def names_raters(column: str) -> bool:
    """Whether a column says who rated, so that its numbers are no scores."""
    return fold(bare(column)) in _RATER_COLUMNS


def is_size(column: str) -> bool:
    parts = _words(column)
    return parts[-1] in _SIZES or parts[0] in ("n", "num")


def is_circumstance(column: str) -> bool:
    """Whether a column of numbers is, by its name, something other than a judgment."""
    parts = _words(column)
    return is_size(column) or parts[-1] in _CIRCUMSTANCES | _PLATFORM_FACTS or parts[0] == "time"


def may_be_attribute(column: str) -> bool:
    """Whether results could be broken down by a column, as by genre or by native language."""
    about_people = _words(column)[-1] in ("age", "group")
    return about_people or not (
        is_circumstance(column) or is_id_like(column) or fold(column) in _NO_GROUPS
    )


def may_be_criterion(column: str) -> bool:
    """Whether to mention that a column was passed over: `word_order` may be a judgment."""
    return _words(column)[-1] not in _PLATFORM_FACTS


def _words(column: str) -> list[str]:
    return [word for word in words(bare(column)) if not word.isdigit()] or [""]
