"""The story file: participants, and events with the events that they depend on."""

from collections import Counter
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    model_validator,
)

from evalsuite.core.documents import load_document
from evalsuite.core.errors import InputError, listing, suggestion
from generation.narration.template import blanks

MAX_EVENTS = 5_000
MAX_PARTICIPANTS = 500
MAX_DEPENDENCIES = 25_000


def _event_id(value: object) -> int | str:
    """Kept as it is written, since results name it. Ids are matched as text: 3 is "3"."""
    if not isinstance(value, int | float | str) or not str(value).strip():
        raise ValueError("an event id is a number or a word")
    return value if type(value) is int else str(value).strip()


def _as_list(value: object) -> object:
    """People write `parents: 3, 4` without brackets, and leave `parents:` empty."""
    if isinstance(value, int | float | str):
        return [item.strip() for item in str(value).split(",") if item.strip()]
    return [] if value is None else value


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Split = Annotated[Literal["time", "space", "participants"], BeforeValidator(_lower)]
EventId = Annotated[int | str, BeforeValidator(_event_id)]
Phrase = Annotated[
    str,
    BeforeValidator(lambda value: "" if value is None else value),
    Field(max_length=500),
]
Phrases = Annotated[list[Phrase], BeforeValidator(_as_list)]


class _Part(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True
    )


class Participant(_Part):
    id: str = Field(min_length=1, max_length=100)
    #: As it reads in mid-sentence: "Mara", "the old keeper".
    name: str = Field(min_length=1, max_length=200)
    kind: Annotated[Literal["character", "object"], BeforeValidator(_lower)] = "character"
    #: What CPR compares. Participants without one share their kind as a role.
    role: Phrase = ""
    pronoun: Annotated[Literal["he", "she", "it", "they"] | None, BeforeValidator(_lower)] = None
    plural: bool = False


class Event(_Part):
    id: EventId
    text: str = Field(min_length=1, max_length=5_000)
    #: Left blank, these continue from the event before.
    time: Phrase = ""
    space: Phrase = ""
    parents: Annotated[list[EventId], BeforeValidator(_as_list)] = []
    #: Participants that the text names, but that take no part in the event.
    described: Phrases = []
    descriptions: Phrases = []
    topics: Phrases = []

    @model_validator(mode="wrap")
    @classmethod
    def _name_the_event(cls, data: object, handler: ValidatorFunctionWrapHandler) -> Self:
        try:
            event: Self = handler(data)
        except ValidationError as error:
            if not isinstance(data, dict) or "id" not in data:
                raise
            raise InputError(f"event {data['id']}: {_explain(error)}") from error
        return event

    @property
    def taking_part(self) -> frozenset[str]:
        return frozenset(blank.participant for blank in blanks(self.text)) - set(self.described)


def _explain(error: ValidationError) -> str:
    problems = error.errors()
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    key = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden" and problem["input"] is None:
        return f"a comma cut off {key!r}. Put text that has a comma in double quotes."
    if problem["type"] == "extra_forbidden":
        return f"{key!r} is not a key of an event. {suggestion(key, Event.model_fields)}"
    if problem["type"] == "missing" or problem["input"] in (None, ""):
        return f"it has no {key}. Add one."
    if isinstance(problem["input"], dict):
        return f"its {key} starts with a brace, so put it in double quotes."
    if problem["type"] in ("too_long", "string_too_long"):
        return f"its {key} is over {problem['ctx']['max_length']:,} characters. Shorten it."
    return f"{key}: {problem['msg'].removeprefix('Value error, ')}."


class Story(_Part):
    title: Phrase = ""
    #: Who may take whose part: anyone (the paper), those of one kind, or no one.
    recast: Annotated[Literal["any", "kind", "none"], BeforeValidator(_lower)] = "any"
    #: What ends a chain besides a branch or a meeting: the paper's rules G8, G9 and G10.
    split_on: Annotated[list[Split], BeforeValidator(_as_list)] = ["time", "space", "participants"]
    participants: Annotated[list[Participant], BeforeValidator(_as_list)] = Field(
        default=[], max_length=MAX_PARTICIPANTS
    )
    #: In the original telling order.
    events: list[Event] = Field(min_length=1, max_length=MAX_EVENTS)

    @model_validator(mode="after")
    def _check(self) -> Self:
        cast = [participant.id for participant in self.participants]
        ids = [str(event.id) for event in self.events]
        for kind, names in (("participant", cast), ("event", ids)):
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                raise InputError(f"{kind} {twice[0]} is listed twice. Give each its own id.")
        if sum(len(event.parents) for event in self.events) > MAX_DEPENDENCIES:
            raise InputError(
                f"the events have over {MAX_DEPENDENCIES:,} parents. List only the nearest ones."
            )
        known_cast, known_events = set(cast), set(ids)
        for event in self.events:
            try:
                _check_event(event, known_cast, known_events)
            except InputError as error:
                raise InputError(f"event {event.id}: {error}") from error
        self.causal_order()
        return self

    def parent_positions(self) -> list[list[int]]:
        position = {str(event.id): index for index, event in enumerate(self.events)}
        return [sorted({position[str(name)] for name in event.parents}) for event in self.events]

    def causal_order(self) -> list[int]:
        """The events' positions, each after those that it depends on."""
        try:
            return list(TopologicalSorter(dict(enumerate(self.parent_positions()))).static_order())
        except CycleError as error:
            cycle = [self.events[position].id for position in error.args[1][:-1]]
            raise InputError(
                f"event {cycle[0]}: events {listing(cycle)} depend on one another in a cycle. "
                "Remove one of those parents."
            ) from error

    def to_yaml(self) -> str:
        """The file as a person would keep it: short lists on one line, defaults left out."""
        document = self.model_dump(exclude_defaults=True)
        for participant, written in zip(
            self.participants, document.get("participants", []), strict=True
        ):
            written["kind"] = participant.kind
        for event, written in zip(self.events, document["events"], strict=True):
            written["parents"] = list(event.parents)
        return yaml.safe_dump(
            document, sort_keys=False, default_flow_style=None, allow_unicode=True, width=1_000
        )


def _check_event(event: Event, cast: set[str], events: set[str]) -> None:
    used = [b.participant for text in (event.text, event.time, event.space) for b in blanks(text)]
    for name in (*used, *event.described):
        if name not in cast:
            raise InputError(f"{name!r} is not a participant. {suggestion(name, sorted(cast))}")
    for parent in map(str, event.parents):
        if parent == str(event.id):
            raise InputError("it is its own parent, which is a cycle. Remove that parent.")
        if parent not in events:
            raise InputError(f"its parent {parent} is not an event. Correct or remove it.")


def load_story(path: Path) -> Story:
    return load_document(path, Story)
