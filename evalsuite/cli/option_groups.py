"""Options that several commands share, declared once as the fields of a dataclass."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from inspect import Parameter
from typing import Any

Command = Callable[..., None]


def _as_declared(option: Field[Any], default: object) -> Parameter:
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=default, annotation=option.type)


def with_options(
    group: type[Any], parameter_for: Callable[[Field[Any], Any], Parameter] = _as_declared
) -> Callable[[Command], Command]:
    """Replace a command's parameter of type `group` by an option for each of its fields.

    Put it under `@app.command`. Fields are annotated as Typer parameters are, and all have
    defaults; a default of the command's own, as in `search: Search = Search(runs=20)`, replaces
    them. The command is called with an instance of `group`.
    """

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command, eval_str=True)
        own = dict(signature.parameters)
        target = own.pop(next(name for name, given in own.items() if given.annotation is group))
        defaults = group if target.default is Parameter.empty else target.default
        added = {f.name: parameter_for(f, getattr(defaults, f.name)) for f in fields(group)}

        @functools.wraps(command)
        def run(**arguments: object) -> None:
            chosen = {name: arguments.pop(option.name) for name, option in added.items()}
            command(**arguments, **{target.name: group(**chosen)})

        parameters = [*own.values(), *added.values()]
        vars(run)["__signature__"] = signature.replace(parameters=parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
