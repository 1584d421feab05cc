"""What a word is, wherever one is counted: in cutting texts, in pay, in reports and in surrogates.

A word starts at a letter or digit and runs to the next space or dash. A hyphen does not end it.
In a script that puts no space between words, each letter with its marks stands for one.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import chain, islice

_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
    "\u3005\u3040-\u30ff\u31f0-\u31ff\uff66-\uff9f"  # Japanese
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Chinese
)
# Dashes, an ellipsis and full-width punctuation part words with no space around them.
_BREAKS = "\\s\u200b\u2013-\u2015\u2026\u3001\u3002\u3008-\u301f\uff01-\uff0f\uff1a-\uff1f"
_WORD = re.compile(f"(?=[^\\W_])(?:[{_UNSPACED}][^\\w{_BREAKS}]*|[^{_UNSPACED}{_BREAKS}]+)")
_MOST_KEPT, _LONGEST_KEPT = 200_000, 40


class _WordsOfRuns(dict[str, tuple[str, ...]]):
    """The words in each run of text between spaces. Runs recur, and a look-up beats a search."""

    def __missing__(self, run: str) -> tuple[str, ...]:
        found = tuple(map(fold, _WORD.findall(run)))
        if len(run) <= _LONGEST_KEPT and len(self) < _MOST_KEPT:
            self[run] = found
        return found


_WORDS_OF = _WordsOfRuns()


@lru_cache(maxsize=100_000)
def fold(name: str) -> str:
    """The letters and digits of a name, so that `Worker Id` and `worker_id` compare equal."""
    # Marks stay, since they are the vowels of Hindi and Thai.
    letters = unicodedata.normalize("NFKC", name).casefold()
    return "".join(letter for letter in letters if unicodedata.category(letter)[0] in "LMN")


def words(text: str) -> list[str]:
    """The words of a text, without case or punctuation."""
    return list(chain.from_iterable(map(_WORDS_OF.__getitem__, text.split())))


def count_words(text: str) -> int:
    return sum(map(len, map(_WORDS_OF.__getitem__, text.split())))


def truncate(text: str, limit: int | None) -> str:
    """The text up to its `limit`th word, with a mark if any were cut."""
    if limit is None:
        return text
    edge = list(islice(_WORD.finditer(text), limit - 1, limit + 1))
    return text[: edge[0].end()] + " …" if len(edge) == 2 else text
