"""One decorator that gives a command every option for reading files of ratings."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, get_origin

import typer

from evalsuite.core.read_options import ReadOptions, flag

__all__ = ["ReadOptions", "with_read_options"]


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's `ReadOptions` parameter by the options. Put it under `@app.command`."""
    signature = inspect.signature(command, eval_str=True)
    own = dict(signature.parameters)
    target = next(name for name, given in own.items() if given.annotation is ReadOptions)
    del own[target]
    added = [
        inspect.Parameter(
            f"read_{option.name}",
            inspect.Parameter.KEYWORD_ONLY,
            default=None if option.default == () else option.default,
            annotation=Annotated[
                list[str] | None if get_origin(option.type) is tuple else option.type,
                typer.Option(flag(option.name), rich_help_panel="Reading files", **option.metadata),
            ],
        )
        for option in fields(ReadOptions)
    ]

    @functools.wraps(command)
    def run(**arguments: object) -> None:
        chosen = {
            option.name: arguments.pop(f"read_{option.name}") for option in fields(ReadOptions)
        }
        command(**arguments, **{target: ReadOptions(**chosen)})  # type: ignore[arg-type]

    parameters = [*own.values(), *added]
    vars(run)["__signature__"] = signature.replace(parameters=parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
