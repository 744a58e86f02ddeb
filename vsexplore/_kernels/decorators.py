"""Compilation by numba, with a cache that may fail."""

import logging
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from threading import RLock
from typing import Any

import numba
import numpy as np
from numba import extending
from numba.core import event, types

from vsexplore._progress import waiting

# Kernels allocate nothing, so they can do without numba's atomic reference counts.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_INLINED: dict[str, Any] = {"no_cpython_wrapper": True, "forceinline": True}
_lock = RLock()
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


@contextmanager
def _compiling() -> Iterator[None]:
    """Lets in one thread at a time, with the compiler on. NUMBA_DISABLE_JIT turns it off for users'
    own code, but without it a study would take hours."""
    config = vars(numba.config)
    with _lock:
        was_disabled, config["DISABLE_JIT"] = config["DISABLE_JIT"], False
        try:
            yield
        finally:
            config["DISABLE_JIT"] = was_disabled


def intrinsic(definition: Callable[..., Any]) -> Any:
    """Numba's `intrinsic`. Callers leave out the first argument, which no annotation can say."""
    return extending.intrinsic(definition)


def routine(function: Callable[..., Any]) -> Any:
    """Marks a function that only kernels call."""
    with _compiling():
        return numba.njit(**_OPTIONS, **_INLINED)(function)


class _Notice(event.Listener):
    """Tells the user of the wait. Numba calls it only for what the disk cache does not hold."""

    def __init__(self, shown: ExitStack) -> None:
        self._shown, self._has_begun = shown, False

    def on_start(self, _: event.Event) -> None:
        if not self._has_begun:
            self._has_begun = True
            _log_once()
            self._shown.enter_context(waiting("Compiling for this machine"))

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def _log_once() -> None:
    logging.getLogger("vsexplore").info(
        "Compiling for this machine, which can take a minute. Later runs will not wait for it."
    )


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Compile on first use, through the disk cache unless that is unwritable or damaged."""
    # Numba watches only a kernel's own file, and files its cache under this name.
    function.__qualname__ += f"_{_SOURCES:x}"

    @cache
    def compiled(signature: tuple[types.Type, ...]) -> Callable[..., None]:
        with ExitStack() as shown, event.install_listener("numba:compile", _Notice(shown)):
            try:
                return numba.njit([signature], cache=True, **_OPTIONS)(function)
            except Exception:  # A fault that is not the cache's is raised again here.
                return numba.njit([signature], **_OPTIONS)(function)

    by_kind: dict[object, Callable[..., None]] = {}

    def run(*arguments: Any) -> None:
        if (kind := _kind_of(arguments)) not in by_kind:
            with _compiling():
                by_kind[kind] = compiled(tuple(map(numba.typeof, arguments)))
        by_kind[kind](*arguments)

    return run


def _kind_of(argument: Any) -> object:
    """All that its numba type depends on. That type takes longer to find than a small call runs."""
    if isinstance(argument, np.ndarray):
        return argument.dtype, argument.ndim, argument.flags.num
    if isinstance(argument, tuple):
        return type(argument), *map(_kind_of, argument)
    return type(argument)
