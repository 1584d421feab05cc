"""YAML and JSON documents read into pydantic models, with messages that name the line and key.

YAML 1.1 turns `no` into false, `001` into 1 and `1.10` into 1.1. Here a scalar becomes a number
or a truth value only if that loses nothing of what was typed. The rest stays text, and the
model converts it wherever it wants something else.
"""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evalsuite.core.errors import InputError
from evalsuite.core.text_files import MEGABYTE, decode, read_bytes

MAX_BYTES = 10 * MEGABYTE
MAX_DEPTH = 32
MAX_VALUES = 500_000
_FAULTS_SHOWN = 10

_Model = TypeVar("_Model", bound=BaseModel)
#: The keys and list positions that lead to a value.
_Trail = tuple[str | int, ...]

_NUMBER_OR_TRUTH = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?|true|false")
_SPACE_AFTER_KEY = re.compile(r"^([ -]*\w+:)\xa0", re.MULTILINE)
_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def load_document(path: Path, model: type[_Model], *, name: str | None = None) -> _Model:
    """Read a YAML or JSON file. `name` is what messages call it, where that is not its path."""
    name = name or str(path)
    text = decode(read_bytes(path, limit=MAX_BYTES, name=name))
    if path.suffix.lower() == ".json":
        return validate(parse_json(text, source=name), model, source=name)
    return parse_document(text, model, source=name)


def parse_document(text: str, model: type[_Model], *, source: str) -> _Model:
    """Read YAML text, such as a form's field."""
    if len(text) > MAX_BYTES:
        raise InputError(f"{source} is longer than the limit of {MAX_BYTES:,} characters.")
    # Text copied from a web page has no-break spaces, which YAML takes for part of the key.
    text = _SPACE_AFTER_KEY.sub(r"\1 ", text)
    # Names in tables have their accents composed, and those here must match them.
    reader = _YamlReader(unicodedata.normalize("NFC", text), source)
    return validate(reader.document(), model, source=source, lines=reader.lines)


def validate(
    data: object, model: type[_Model], *, source: str, lines: Mapping[_Trail, int] | None = None
) -> _Model:
    """Check plain data against a model, and report every fault at once."""
    if not isinstance(data, Mapping | model):
        raise InputError(f"{source} should hold `key: value` pairs, but it has none at the top.")
    if isinstance(data, Mapping):
        _check_size(data, source)
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = error.errors(include_url=False)
    # `name: 2024` is a name, since the model wants text there.
    if as_text := {_trail(data, fault) for fault in faults if _wants_text(fault)}:
        try:
            return model.model_validate(_with_text(data, as_text, ()))
        except ValidationError as error:
            faults = error.errors(include_url=False)
    raise InputError(_describe(faults, data, model, source, lines or {}))


def parse_json(text: str, *, source: str) -> object:
    """Parse one JSON value, refusing a key that occurs twice in an object."""
    try:
        return json.loads(text, object_pairs_hook=unique_keys)
    except (ValueError, RecursionError) as error:
        raise bad_json(error, source) from None


def bad_json(
    error: ValueError | RecursionError, source: str, line: int | None = None
) -> InputError:
    """The message for a failed parse. `line` is where the value began, in a file of several."""
    if isinstance(error, json.JSONDecodeError):
        return InputError(
            f"{source}, line {error.lineno}: this is not valid JSON ({error.msg}, column "
            f"{error.colno}). JSON allows no comment and no comma after the last item."
        )
    place = f"{source}, line {line}" if line else source
    return too_deep(place) if isinstance(error, RecursionError) else InputError(f"{place}: {error}")


def unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A JSON object hook. Left alone, the parser keeps the last of two values without a word."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        twice = next(key for key, other in pairwise(keys) if key == other)
        raise ValueError(f"the key {twice!r} occurs twice in one object. Keep one.")
    return mapping


def too_deep(place: str) -> InputError:
    return InputError(f"{place}: values are nested more than {MAX_DEPTH} deep. Flatten them.")


def _too_large(place: str) -> InputError:
    return InputError(
        f"{place} holds more than {MAX_VALUES:,} values or {MAX_BYTES:,} characters, counting "
        "each use of an alias. Shorten it."
    )


def _check_size(data: object, source: str) -> None:
    """Count values as the model will meet them: a few aliases can stand for billions."""
    values = characters = 0
    pending = [(data, 1)]
    while pending:
        value, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise too_deep(source)
        if isinstance(value, str):
            characters += len(value)
        elif isinstance(value, Mapping | list | tuple):
            values += len(value)
            inner = value.values() if isinstance(value, Mapping) else value
            pending.extend((item, depth + 1) for item in inner)
        if values > MAX_VALUES or characters > MAX_BYTES:
            raise _too_large(source)


class _YamlReader:
    """Builds plain data from the parser's events, and notes the line of each value."""

    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self.lines: dict[_Trail, int] = {}
        self._events: Iterator[yaml.Event] = yaml.parse(text, Loader=_PARSER)
        self._anchors: dict[str | None, object] = {}
        self._values = 0

    def document(self) -> object:
        try:
            found = [
                self._value(next(self._events), ())
                for event in self._events
                if isinstance(event, yaml.DocumentStartEvent)
            ]
        except yaml.MarkedYAMLError as error:
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            if "nesting" in (error.problem or ""):
                raise too_deep(f"{self.source}{line}") from None
            raise InputError(
                f"{self.source}{line}: this is not valid YAML ({error.problem}). Indent with "
                'spaces, not tabs, and put "quotes" around text that holds a colon or starts '
                "with a sign such as { or *."
            ) from None
        except (yaml.YAMLError, UnicodeError):
            raise InputError(
                f"{self.source} holds control characters. Save it as plain UTF-8 text."
            ) from None
        documents = [document for document in found if document is not None]
        if len(documents) > 1:
            raise InputError(f"{self.source} holds several documents. Remove the `---` between.")
        return documents[0] if documents else None

    def _value(self, event: yaml.Event, trail: _Trail) -> object:
        self.lines.setdefault(trail, _line(event))
        self._count(1)
        if len(trail) >= MAX_DEPTH:
            raise too_deep(self._place(event))
        value: object
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise InputError(
                    f"{self._place(event)}: *{event.anchor} refers to no earlier "
                    f'&{event.anchor}. If it is text, put "quotes" around it.'
                )
            return self._anchors[event.anchor]
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else _plain_scalar(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            items = enumerate(self._until(yaml.SequenceEndEvent))
            value = [self._value(item, (*trail, index)) for index, item in items]
        else:
            value = self._mapping(trail)
        self._anchors[getattr(event, "anchor", None)] = value
        return value

    def _mapping(self, trail: _Trail) -> dict[str, object]:
        own: dict[str, object] = {}
        for event in self._until(yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise InputError(f'{self._place(event)}: a key must be text. Put it in "quotes".')
            inner = (*trail, event.value)
            if event.value in own:
                raise InputError(
                    f"{self._place(event)}: the key {event.value!r} is already on line "
                    f"{self.lines[inner]}. Keep one."
                )
            self.lines[inner] = _line(event)
            own[event.value] = self._value(next(self._events), inner)
        return self._merged(own, trail) if "<<" in own else own

    def _merged(self, own: dict[str, object], trail: _Trail) -> dict[str, object]:
        """Apply `<<: *defaults`, where a mapping's own keys win, and then the earlier default."""
        defaults = own.pop("<<")
        for default in defaults if isinstance(defaults, list) else [defaults]:
            if not isinstance(default, dict):
                line = self.lines[(*trail, "<<")]
                raise InputError(f"{self.source}, line {line}: `<<` takes `key: value` pairs.")
            self._count(len(default) + len(own))
            own = default | own
        return own

    def _until(self, end: type[yaml.Event]) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), end):
            yield event

    def _count(self, values: int) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            raise _too_large(self.source)

    def _place(self, event: yaml.Event) -> str:
        return f"{self.source}, line {_line(event)}"


def _line(event: yaml.Event) -> int:
    return int(event.start_mark.line) + 1 if event.start_mark else 1


def _plain_scalar(text: str) -> object:
    if text in ("", "~", "null"):
        return None
    if _NUMBER_OR_TRUTH.fullmatch(text) and json.dumps(value := json.loads(text)) == text:
        return value
    return text


def _wants_text(fault: ErrorDetails) -> bool:
    return fault["type"] == "string_type" and isinstance(fault["input"], int | float)


def _with_text(value: object, trails: set[_Trail], trail: _Trail) -> object:
    if isinstance(value, Mapping):
        return {key: _with_text(item, trails, (*trail, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_text(item, trails, (*trail, index)) for index, item in enumerate(value)]
    return json.dumps(value) if trail in trails and isinstance(value, int | float) else value


def _trail(data: object, fault: ErrorDetails) -> _Trail:
    """Where in the data a fault lies. Pydantic's location also names the branches of unions."""
    trail: list[str | int] = []
    for step in fault["loc"]:
        if isinstance(data, Mapping) and step in data:
            trail.append(step)
            data = data[step]
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            data = data[step]
            trail.append(step)
    return tuple(trail)


def _describe(
    faults: Sequence[ErrorDetails],
    data: object,
    model: type[BaseModel],
    source: str,
    lines: Mapping[_Trail, int],
) -> str:
    causes: dict[_Trail, dict[str, None]] = {}
    for fault in faults[:200]:
        causes.setdefault(_trail(data, fault), {})[_cause(fault, model)] = None
    messages = []
    for trail, found in list(causes.items())[:_FAULTS_SHOWN]:
        line = f", line {lines[trail]}" if trail and trail in lines else ""
        key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in trail)
        messages.append(f"{source}{line}{', ' + key[1:] if key else ''}: {' '.join(found)}")
    if len(causes) > _FAULTS_SHOWN:
        messages.append("There are more faults after these.")
    return "\n".join(messages)


def _cause(fault: ErrorDetails, model: type[BaseModel]) -> str:
    given = fault["input"]
    if fault["type"] == "missing":
        step = fault["loc"][-1]
        return f"Add the key {step!r}." if isinstance(step, str) else "Add the missing value."
    if fault["type"] == "extra_forbidden":
        close = get_close_matches(str(fault["loc"][-1]).lower(), _known_keys(model), n=1)
        return "This key is not known. " + (
            f"Did you mean {close[0]!r}?" if close else "Remove it."
        )
    message = fault["msg"].removeprefix("Value error, ").rstrip(".")
    if fault["type"] == "value_error":
        return message if message.endswith("?") else f"{message}."
    if given is None:
        return "The value is empty. Fill it in, or remove the key."
    message = message.replace("Input should", "The value should")
    shown = f", but it is {given!r:.60}" if isinstance(given, str | int | float) else ""
    return f"{message}{shown}."


def _known_keys(model: type[BaseModel]) -> list[str]:
    """The keys of the model and of every model inside it."""
    schema = model.model_json_schema()
    parts = [schema, *schema.get("$defs", {}).values()]
    return [key for part in parts for key in part.get("properties", {})]
