"""Check requests and replies against botocore's own model of the service."""

import re
from collections.abc import Iterator
from functools import cache

from botocore.model import ListShape, ServiceModel, Shape, StructureShape
from botocore.session import Session

_TYPES: dict[str, type | tuple[type, ...]] = {
    "structure": dict,
    "list": list,
    "string": str,
    "boolean": bool,
    "integer": int,
    "long": int,
    "timestamp": (int, float),
}


@cache
def service() -> ServiceModel:
    return Session().get_service_model("mturk")


def violations(value: object, shape: Shape, path: str = "") -> Iterator[str]:
    """botocore's own validator passes over maxima, patterns and enumerations."""
    path = path or shape.name
    if not isinstance(value, _TYPES[shape.type_name]):
        yield f"{path} is not of type {shape.type_name}"
    elif isinstance(shape, StructureShape) and isinstance(value, dict):
        yield from (
            f"{path}.{key} is missing" for key in shape.required_members if key not in value
        )
        for key, member in value.items():
            if key in shape.members:
                yield from violations(member, shape.members[key], f"{path}.{key}")
            else:
                yield f"{path}.{key} is unknown"
    elif isinstance(shape, ListShape) and isinstance(value, list):
        for member in value:
            yield from violations(member, shape.member, f"{path}[]")
    elif isinstance(value, str | int):
        rules, size = shape.metadata, len(value) if isinstance(value, str) else value
        if not rules.get("min", size) <= size <= rules.get("max", size):
            yield f"{path} is out of range"
        if value not in rules.get("enum", [value]):
            yield f"{path} is not one of {rules['enum']}"
        if not re.search(rules.get("pattern", ""), str(value)):
            yield f"{path} does not match {rules['pattern']}"
