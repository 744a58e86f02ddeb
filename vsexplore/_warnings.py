"""Silencing and collecting one thread's warnings.

`warnings.catch_warnings` acts on the whole process, and two threads that use it restore each
other's settings. Here a single filter asks each warning's thread whether it is silenced.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from threading import Lock

from vsexplore.errors import collected_warnings

_is_silenced = ContextVar("is_silenced", default=False)
_lock = Lock()
_n_silenced = 0


class _WhileSilenced(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return _is_silenced.get()


class _Silenced(Warning, metaclass=_WhileSilenced):
    """Every warning is one of these in a silenced thread, and none is in any other."""


@contextmanager
def restoring_filters() -> Iterator[None]:
    """As `warnings.catch_warnings`, but a thread that was silenced meanwhile stays so."""
    try:
        with warnings.catch_warnings():
            yield
    finally:
        with _lock:
            if _n_silenced:
                warnings.simplefilter("ignore", _Silenced)


@contextmanager
def silenced() -> Iterator[list[str]]:
    """Show none of this thread's warnings. Gives the list to which vsexplore's own are added."""
    global _n_silenced
    messages: list[str] = []
    silence, collection = _is_silenced.set(True), collected_warnings.set(messages)
    with _lock:
        _n_silenced += 1
        warnings.simplefilter("ignore", _Silenced)
    try:
        yield messages
    finally:
        _is_silenced.reset(silence)
        collected_warnings.reset(collection)
        with _lock, suppress(ValueError):
            _n_silenced -= 1
            if not _n_silenced:
                warnings.filters.remove(("ignore", None, _Silenced, None, 0))  # type: ignore[attr-defined]
