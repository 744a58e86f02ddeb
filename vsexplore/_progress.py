"""Progress bars on a terminal, and log lines anywhere, each with the time left."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from time import monotonic

from rich import progress
from rich.console import Console

_log = logging.getLogger("vsexplore")
_display: ContextVar[progress.Progress | None] = ContextVar("display", default=None)
_SECONDS_BETWEEN_LINES = 20


@contextmanager
def stage(title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Shows a stage while it lasts, and gives a function to call after each of `total` steps."""
    started = logged = monotonic()
    with _bars() as bars:
        task = bars.add_task(title, total=total, left="")
        (state,) = (each for each in bars.tasks if each.id == task)

        def advance() -> None:
            nonlocal logged
            bars.advance(task)
            now, done = monotonic(), state.completed
            seconds = math.ceil((now - started) * (max(total or 0, done) / done - 1))
            bars.update(task, left=(left := f"about {timedelta(seconds=seconds)} left"))
            if bars.disable and seconds > 0 and now - logged >= _SECONDS_BETWEEN_LINES:
                logged = now
                _log.info("%s: %d of %d, %s", title, done, total, left)

        try:
            yield advance
        finally:
            bars.remove_task(task)
    _log.info("%s (%.1f s)", title, monotonic() - started)


@contextmanager
def _bars() -> Iterator[progress.Progress]:
    """A stage within a stage joins its display."""
    if (outer := _display.get()) is not None:
        yield outer
        return
    console = Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[left]}"),
    )
    hidden = not console.is_terminal or console.is_jupyter
    with progress.Progress(*columns, console=console, transient=True, disable=hidden) as bars:
        token = _display.set(bars)
        try:
            yield bars
        finally:
            _display.reset(token)
