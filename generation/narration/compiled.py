"""Compile the kernels with numba, on their first call, and keep the result for later runs."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numba
from numba.extending import intrinsic, overload, register_jitable
from platformdirs import user_cache_path

from generation.narration import decoding, nsga, operators
from generation.narration.kernels import PLAIN, Kernels

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
MODULES = (decoding, nsga, operators)
#: The kernels allocate nothing, so they can do without reference counts on every array view.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_SETTINGS = vars(numba.config)


def _count_bits_instruction(_context: object, word: object) -> tuple[object, object]:
    def emit(_context: object, builder: Any, _signature: object, arguments: list[object]) -> object:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.int64), emit


def _register_helpers() -> None:
    instruction: Callable[..., object] = intrinsic(_count_bits_instruction)
    overload(decoding.count_bits, strict=False)(lambda word: lambda word: instruction(word))
    for module in MODULES:
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__ and function is not decoding.count_bits:
                register_jitable(**OPTIONS)(function)


def _cache_folder() -> Path:
    """Outside the package, which may be read-only.

    numba watches only an entry point's own file, so the folder is named after all of them.
    """
    sources = "".join(inspect.getsource(module) for module in MODULES) + repr(OPTIONS)
    base = Path(_SETTINGS["CACHE_DIR"] or user_cache_path("evalsuite"))
    return base / f"kernels-{hashlib.sha256(sources.encode()).hexdigest()[:16]}"


def _compile(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    usual, _SETTINGS["CACHE_DIR"] = _SETTINGS["CACHE_DIR"], str(_cache_folder())
    with suppress(RuntimeError):  # No folder can be written to: compile in each process.
        dispatcher.enable_caching()
    _SETTINGS["CACHE_DIR"] = usual
    compiled: Callable[Arguments, Result] = dispatcher
    return compiled


_register_helpers()
COMPILED = Kernels(_compile(PLAIN.breed), _compile(PLAIN.evaluate), _compile(PLAIN.rank))
