"""Which side each choice went to. A winner may be a side, a word for a tie, or a system's name."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.importers import patterns
from analysis.importers.answers import Answers
from analysis.importers.meanings import LEFT, RIGHT, TIE, Meanings
from evalsuite.core.errors import InputError
from evalsuite.core.tables import fold
from evalsuite.core.tables.spellings import loose
from evalsuite.core.tables.values import is_missing, is_number

_UNKNOWN = 9.0


def decide(answers: Answers, meanings: Meanings) -> None:
    """Fill in `value` for the choices, and drop those that say nothing."""
    frame = answers.frame
    if "winner" not in frame:
        return
    paired = frame["paired"].to_numpy()
    words = list(frame["winner"].cat.categories)
    said = frame["winner"].cat.codes.to_numpy()
    declared = _sides([meanings.declared_side(word) for word in words])[said]
    by_word = _sides([meanings.usual_side(word) for word in words])[said]
    if not meanings.declared_sides and not meanings.by_name:
        by_word = np.where(by_word == _UNKNOWN, _by_header(answers, words)[said], by_word)
    by_name = _by_name(frame, words, said)
    says_nothing = np.array([is_missing(word) for word in words])[said]
    sides = np.where(
        declared != _UNKNOWN, declared, np.where(by_name != _UNKNOWN, by_name, by_word)
    )
    # Our own export has the side as well, since a system may be called `tie` or `left`.
    sure = np.array([fold(one.column) == "side" for one in answers.questions])[frame["question"]]
    sides = np.where(sure & (by_word != _UNKNOWN), by_word, sides)
    if not meanings.by_name:
        undecided = paired & ~sure & ~says_nothing & (declared == _UNKNOWN)
        _refuse_two_readings(answers, undecided, by_name, by_word)
    _refuse_none(answers, paired & (sides == _UNKNOWN))
    sides[(sides == _UNKNOWN) & says_nothing] = np.nan
    if (unknown := paired & (sides == _UNKNOWN)).any():
        row = frame[unknown].iloc[0]
        raise InputError(
            f"{answers.place(unknown)}: the winner {row['winner'][:100]!r} matches neither side "
            f"({row['left']!r} and {row['right']!r}) nor a tie. Correct it, or say how winners "
            "are spelled with --choices LEFT,RIGHT[,TIE], as in --choices 1,2,0."
        )
    answers.frame = frame.assign(value=np.where(paired, sides, frame["value"]))
    if (skipped := answers.frame["value"].isna()).any():
        answers.drop(skipped, "no answer")


def _refuse_none(answers: Answers, unsettled: NDArray[np.bool_]) -> None:
    """A rater's `none` means neither, but a program's means that there was no answer."""
    winners = answers.frame["winner"]
    spellings = [word for word in winners.cat.categories if word.lower() == "none"]
    if (found := unsettled & winners.isin(spellings).to_numpy()).any():
        word = winners[found].iloc[0]
        raise InputError(
            f"{answers.place(found)}: the winner {word!r} may be a tie or no answer. For a tie, "
            f"give it after the two sides, as in --choices left,right,{word}. To skip it, give "
            f"--label {word}=."
        )


def _sides(values: list[float | None]) -> NDArray[np.float64]:
    return np.array([_UNKNOWN if value is None else value for value in values])


def _by_name(
    frame: pd.DataFrame, words: list[str], said: NDArray[np.integer]
) -> NDArray[np.float64]:
    """The side whose system the winner names. An exact name counts before a loose one."""
    systems = list(frame["left"].cat.categories)
    sides = np.full(len(frame), _UNKNOWN)
    for spell in (loose, str):
        keys = pd.factorize(np.array([spell(name) for name in (*systems, *words)], dtype=object))[0]
        named = keys[len(systems) :][said]
        for role, side in (("right", RIGHT), ("left", LEFT)):
            sides[keys[frame[role].cat.codes] == named] = side
    return sides


def _by_header(answers: Answers, words: list[str]) -> NDArray[np.float64]:
    """The side whose column the winner names, as `system_1` does."""
    sides = {
        fold(patterns.stem(column)): side
        for question in answers.questions
        if question.kind == "winner"
        for role, side in (("left", LEFT), ("right", RIGHT))
        for column in question.origins[role].columns
    }
    return _sides([None if is_number(word) else sides.get(fold(word)) for word in words])


def _refuse_two_readings(
    answers: Answers,
    rows: NDArray[np.bool_],
    by_name: NDArray[np.float64],
    by_word: NDArray[np.float64],
) -> None:
    """Systems called A and B, or 1 and 2, make a winner both a name and a side."""
    frame = answers.frame
    words = frame["winner"].cat.categories
    codes = frame["winner"].cat.codes.to_numpy()
    decided = rows & (by_word != TIE)
    numbers = [words[code] for code in np.unique(codes[decided])]
    if numbers and set(numbers) in ({"1", "2"}, {"0", "1"}):
        by_word = np.where(np.asarray(words == min(numbers))[codes], LEFT, RIGHT)
    clash = rows & (by_name != _UNKNOWN) & (by_word != _UNKNOWN) & (by_name != by_word)
    # Where some winner can only be a name, and none only a side, all but a tie are names.
    if (decided & (by_word == _UNKNOWN)).any() and not (decided & (by_name == _UNKNOWN)).any():
        clash &= by_word == TIE
    if clash.any():
        word = frame["winner"][clash].iloc[0]
        raise InputError(
            f"{answers.place(clash)}: the winner {word!r} may be the system of that name, or a "
            "side, and here they differ. Give --choices names, or the sides as in --choices A,B."
        )
