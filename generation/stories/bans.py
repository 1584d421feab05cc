"""Tokens that a text may not take next, because they would repeat it."""

from collections import defaultdict

from generation.stories.vocabulary import Vocabulary


class Repeats:
    """Bans a repeated trigram of words and, if asked, a verb that the plot has used.

    Tags and entity ids are exempt: under a plain ban, `<A0> ent 0` could act only once.
    """

    def __init__(self, vocabulary: Vocabulary, *, fresh_verbs: bool) -> None:
        self.vocabulary = vocabulary
        self.fresh_verbs = fresh_verbs
        self.previous: int | None = None
        #: The last two words, or fewer just after a marker.
        self.words: tuple[int, ...] = ()
        self.followers: defaultdict[tuple[int, ...], set[int]] = defaultdict(set)
        self.verbs: set[int] = set()

    def banned(self) -> set[int]:
        if self.fresh_verbs and self.previous == self.vocabulary.verb_tag:
            return self.verbs
        return self.followers.get(self.words, set())

    def add(self, token: int) -> None:
        if self.previous == self.vocabulary.verb_tag:
            self.verbs.add(token)
        if token in self.vocabulary.markers or self.previous == self.vocabulary.entity:
            self.words = ()
        else:
            if len(self.words) == 2:
                self.followers[self.words].add(token)
            self.words = (*self.words[-1:], token)
        self.previous = token
