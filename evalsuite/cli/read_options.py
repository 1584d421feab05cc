"""One decorator that gives a command every option for reading files of ratings."""

from dataclasses import Field
from inspect import Parameter
from typing import Annotated, Any, get_origin

import typer

from evalsuite.cli.option_groups import with_options
from evalsuite.core.read_options import ReadOptions, flag

__all__ = ["ReadOptions", "with_read_options"]


def _parameter_for(option: Field[Any], default: object) -> Parameter:
    return Parameter(
        f"read_{option.name}",
        Parameter.KEYWORD_ONLY,
        default=None if default == () else default,
        annotation=Annotated[
            list[str] | None if get_origin(option.type) is tuple else option.type,
            typer.Option(flag(option.name), rich_help_panel="Reading files", **option.metadata),
        ],
    )


with_read_options = with_options(ReadOptions, _parameter_for)
