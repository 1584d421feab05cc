"""Say what to install, before a missing library can raise from deep inside."""

from importlib.util import find_spec

from evalsuite.core.errors import InputError


def require_extra(*modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise InputError(
            f"This needs {' and '.join(missing)}. Install the generation extra: "
            "pip install 'human-evalsuite[generation]'"
        )
