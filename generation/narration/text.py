"""Tell a narration in English: its order, its cast, and time and place where they change."""

import calendar
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

from generation.narration.network import Network, same_phrase
from generation.narration.space import Narration
from generation.narration.story import Participant, Story
from generation.narration.template import blanks, split_template
from generation.narration.voice import Voice, capital, name_of

#: A paragraph ends at a new time, or at a jump or a new place once it has this many events.
PARAGRAPH_EVENTS = 4
#: What warns of a step back in story time, and of each further one in a row.
STEPS_BACK = ("earlier", "before that", "still earlier", "before that")

Jump = Literal["back", "forward"] | None

_WORD = re.compile(r"[^\W\d_]+")
_TOKEN = re.compile(r"[\w{}]+")
_SENTENCE_END = re.compile(r"""[.!?…]["”’')]*$""")


class _Setting(NamedTuple):
    #: Equal for the same time, or the same place.
    key: str
    opener: str


class Teller:
    """Tells any number of one story's narrations."""

    def __init__(self, network: Network) -> None:
        self.network, self.story = network, network.story
        texts = {*network.times, *network.spaces, *(event.text for event in self.story.events)}
        self._templates = {text: split_template(text) for text in texts}
        self._settings = [
            (_setting(time, event.text), _setting(space, event.text))
            for event, time, space in zip(
                self.story.events, network.times, network.spaces, strict=True
            )
        ]
        self._proper = _proper_words(self.story)
        self._parts = cache(
            lambda *sources: [blank.participant for text in sources for blank in blanks(text)]
        )
        #: A front's thousands of narrations share most of their sentences.
        self._worded: dict[Hashable, tuple[str, list[Participant], str | None]] = {}

    def tell(self, narration: Narration) -> str:
        people = self.story.participants
        parts = zip(people, narration.cast, strict=True)
        voice = Voice(
            {slot.id: (slot, people[actor]) for slot, actor in parts}, narration.is_original
        )
        paragraphs: list[list[str]] = []
        last_time = last_space = ""
        steps_back = 0
        for event, jump in self._events(narration):
            time, space = self._settings[event]
            new_time, new_space = time.key != last_time, space.key != last_space
            last_time, last_space = time.key, space.key
            long_enough = not paragraphs or len(paragraphs[-1]) >= PARAGRAPH_EVENTS
            if not paragraphs or new_time or (long_enough and (jump or new_space)):
                paragraphs.append([])
                voice.forget()
            cue, steps_back = _cue(jump, steps_back, states_time=bool(time.key and new_time))
            openers = filter(None, (cue, time.opener * new_time, space.opener * new_space))
            paragraphs[-1].append(self._sentence(voice, *openers, self.story.events[event].text))
        return "\n\n".join(" ".join(paragraph) for paragraph in paragraphs)

    def events_alone(self, events: Sequence[int]) -> str:
        """A few events with the original cast, and no word of time or place."""
        voice = Voice({each.id: (each, each) for each in self.story.participants})
        return " ".join(self._sentence(voice, self.story.events[event].text) for event in events)

    def _events(self, narration: Narration) -> Iterator[tuple[int, Jump]]:
        """Each event to tell, with the jump that the network proves it to make in story time."""
        if narration.is_original:
            yield from ((event, None) for event in range(len(self.story.events)))
            return
        chains, told = self.network.chains, 0
        for before, chain in pairwise((narration.order[0], *narration.order)):
            jump: Jump = None
            if chains[before].ancestors >> chain & 1:
                jump = "back"
            elif chains[chain].ancestors >> before & 1 and chains[chain].ancestors & ~told:
                jump = "forward"
            told |= 1 << chain
            first, *rest = chains[chain].events
            yield first, jump
            yield from ((event, None) for event in rest)

    def _sentence(self, voice: Voice, *sources: str) -> str:
        key = sources, voice.next_event(self._parts(*sources))
        if (worded := self._worded.get(key)) is None:
            sentence = self._word(voice, sources)
            worded = self._worded[key] = sentence, voice.mentioned, voice.called_they
        voice.has_said(worded[1], worded[2])
        return worded[0]

    def _word(self, voice: Voice, sources: Sequence[str]) -> str:
        phrases: list[str] = []
        for source in sources:
            lead, *rest = self._templates.get(source) or [source]
            phrases.append(voice.say([self._lower(str(lead)) if phrases else lead, *rest]))
        sentence = ", ".join([*(phrase.rstrip(",.") for phrase in phrases[:-1]), phrases[-1]])
        return capital(sentence if _SENTENCE_END.search(sentence[-8:]) else f"{sentence}.")

    def _lower(self, text: str) -> str:
        """Take the capital from a word that only had it for coming first."""
        first = _WORD.match(text)
        if first is None or first[0] in self._proper or first[0] != first[0].capitalize():
            return text
        return text[0].lower() + text[1:]


def _setting(phrase: str, text: str) -> _Setting:
    """An event whose own words give its time or place needs no opener. One word may be chance."""
    words, own = (f" {' '.join(re.findall(_TOKEN, each.casefold()))} " for each in (phrase, text))
    return _Setting(same_phrase(phrase), "" if " " in words.strip() and words in own else phrase)


def _cue(jump: Jump, steps_back: int, *, states_time: bool) -> tuple[str, int]:
    """The words that warn of a jump, and the steps back since the time was last stated.

    A stated time is warning enough, except where a flashback begins.
    """
    if jump == "forward":
        return "" if states_time else "later", 0
    if jump is None:
        return "", steps_back
    if states_time:
        return "" if steps_back else STEPS_BACK[0], 1
    return STEPS_BACK[steps_back % len(STEPS_BACK)], steps_back + 1


def _proper_words(story: Story) -> set[str]:
    """Words that have their capital wherever they stand."""
    texts = [text for event in story.events for text in (event.text, event.time, event.space)]
    texts += [f"of {name_of(participant)}" for participant in story.participants]
    inside = re.findall(r"(?<=[\w},] )[^\W\d_]+", "\n".join(texts))
    return {"I", *calendar.day_name, *(word for word in inside if not word.islower())} - {
        "The",
        "A",
    }
