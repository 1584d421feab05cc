"""Call a function in a process of its own, for seconds of reading that no job should keep.

In the web process it would compete for Python's lock with the threads that serve raters.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

from evalsuite.core.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")

_NICENESS = 10
_CHILD = (
    "from evalsuite.home import set_up_django; set_up_django();"
    "from evalsuite.core.apart import _answer; _answer()"
)


def apart(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """The function, its arguments and its result are pickled. It sees only committed rows."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", _CHILD],
        input=pickle.dumps((function, args, kwargs)),
        stdout=subprocess.PIPE,
        check=True,
    )
    result = pickle.loads(done.stdout)
    if isinstance(result, InputError):
        raise result
    return cast(T, result)


def _answer() -> None:
    os.nice(_NICENESS)
    function, args, kwargs = pickle.load(sys.stdin.buffer)
    try:
        result = function(*args, **kwargs)
    except InputError as error:
        result = error
    pickle.dump(result, sys.stdout.buffer)
