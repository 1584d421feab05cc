"""The paper's automatic metrics (its section 4.2 and Table 6), for any system's outputs.

Tokens are separated by whitespace and keep their case, and ratios are percentages. A ratio of
nothing is None. Vocabulary and repetition between stories depend on how many stories there are,
so compare sets of the same size.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from generation.stories.notation import ENTITY_ID, EVENT_BREAK, VERB, untagged

Measures = dict[str, float | None]
Trigram = tuple[str, str, str]

_SENTENCE_BREAK = re.compile(r"(?<=[.!?…])\s+|(?<=[.!?…][\"'”’])\s+|\n+")
_PLOT_VERB = re.compile(rf"{VERB} ([^\s<#]+)")


def vocab_token(texts: Iterable[str]) -> float | None:
    return _distinct([token for text in texts for token in text.split()])


def intra_repetition(text: str) -> float | None:
    """Trigrams that repeat an earlier one of the same story. None spans two sentences."""
    return _repeated([gram for part in _SENTENCE_BREAK.split(text) for gram in trigrams(part)])


def inter_repetition(texts: Iterable[str]) -> float | None:
    """Trigrams that repeat an earlier one anywhere in the set."""
    return _repeated([gram for text in texts for gram in trigrams(text)])


def shared_trigrams(texts: Sequence[str]) -> list[float | None]:
    """Each text's own part in repetition between stories: its trigrams that another has too."""
    grams = [trigrams(text) for text in texts]
    holders = Counter(gram for own in grams for gram in set(own))
    return [_percent(sum(holders[gram] > 1 for gram in own), len(own)) for own in grams]


def diverse_verbs(verbs: Sequence[str]) -> float | None:
    """Uses of verbs other than the five commonest."""
    commonest = sum(count for _, count in Counter(verbs).most_common(5))
    return _percent(len(verbs) - commonest, len(verbs))


def find_verbs(texts: Iterable[str]) -> Iterator[list[str]]:
    from generation.language import load_pipeline

    docs = load_pipeline().pipe(texts, batch_size=16, disable=["parser", "ner", "lemmatizer"])
    return ([word.text for word in doc if word.pos_ == "VERB"] for doc in docs)


def incorporation(plot: str, story: str) -> Measures:
    """How much of a plot's verbs, and of its other words, the story has in the same order.

    This is one less their edit distance per plot word, where the story's own words cost nothing.
    """
    told = _bare_words(story)
    others = untagged(ENTITY_ID.sub(" ", _PLOT_VERB.sub(" ", plot))).replace(EVENT_BREAK, " ")
    planned = {"word": _bare_words(others), "verb": _bare_words(" ".join(_PLOT_VERB.findall(plot)))}
    return {
        f"{kind}_incorporation": _percent(common_subsequence(words, told), len(words))
        for kind, words in planned.items()
    }


def common_subsequence(first: Sequence[str], second: Sequence[str]) -> int:
    """The length of the longest one, with a row of the usual table held in one integer's bits."""
    places: dict[str, int] = {}
    for place, word in enumerate(first):
        places[word] = places.get(word, 0) | 1 << place
    row = everything = (1 << len(first)) - 1
    for word in second:
        matched = row & places.get(word, 0)
        row = ((row + matched) | (row - matched)) & everything
    return len(first) - row.bit_count()


def story_metrics(texts: Sequence[str], verbs: Sequence[Sequence[str]] | None) -> Measures:
    measures = {
        "tokens": mean(len(text.split()) for text in texts),
        "vocab_token": vocab_token(texts),
        "intra_repetition": mean(map(intra_repetition, texts)),
        "inter_repetition": inter_repetition(texts),
    }
    return measures if verbs is None else measures | _verb_metrics(verbs)


def plot_metrics(plots: Sequence[str]) -> Measures:
    verbs = _verb_metrics([_PLOT_VERB.findall(plot) for plot in plots])
    return {
        "plot_tokens": mean(len(plot.split()) for plot in plots),
        "plot_vocab_token": vocab_token(plots),
        "entities": mean(len(set(ENTITY_ID.findall(plot))) for plot in plots),
        **{f"plot_{name}": value for name, value in verbs.items()},
    }


def _verb_metrics(verbs: Sequence[Sequence[str]]) -> Measures:
    return {
        "unique_verbs": mean(len(set(own)) for own in verbs),
        "diverse_verbs": diverse_verbs([verb for own in verbs for verb in own]),
    }


def trigrams(text: str) -> list[Trigram]:
    tokens = text.split()
    return list(zip(tokens, tokens[1:], tokens[2:], strict=False))


def mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _bare_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _distinct(items: Sequence[object]) -> float | None:
    return _percent(len(set(items)), len(items))


def _repeated(items: Sequence[object]) -> float | None:
    return _percent(len(items) - len(set(items)), len(items))


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
