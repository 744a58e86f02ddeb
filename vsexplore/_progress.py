"""Progress bars on a terminal, and log lines anywhere, each with the time left."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Lock
from time import monotonic

from rich import progress
from rich.console import Console

_log = logging.getLogger("vsexplore")
_SECONDS_BETWEEN_LINES = 20

_lock = Lock()
_bars: progress.Progress | None = None


@contextmanager
def stage(title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Shows a stage while it lasts, and gives a function to call after each of `total` steps."""
    started = logged = monotonic()
    with _bar(title, total) as (bars, task):

        def advance() -> None:
            nonlocal logged
            bars.advance(task.id)
            is_due = bars.disable and monotonic() - logged >= _SECONDS_BETWEEN_LINES
            if is_due and (left := task.time_remaining):
                logged, wait = monotonic(), timedelta(seconds=left)
                _log.info("%s: %d of %d, about %s left", title, task.completed, total, wait)

        yield advance
    _log.info("%s (%.1f s)", title, monotonic() - started)


@contextmanager
def waiting(title: str) -> Iterator[None]:
    """Shows a wait that is part of some stage, on a terminal only."""
    with _bar(title, None):
        yield


@contextmanager
def _bar(title: str, total: int | None) -> Iterator[tuple[progress.Progress, progress.Task]]:
    """Stages that overlap share one display, whichever threads they run in."""
    global _bars
    with _lock:
        bars = _bars = _bars or _new_display()
        bars.add_task(title, total=total)
        task = bars.tasks[-1]
    try:
        yield bars, task
    finally:
        with _lock:
            bars.remove_task(task.id)
            if not bars.tasks:
                _bars = None
                bars.stop()


def _new_display() -> progress.Progress:
    console = Console(stderr=True)
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        get_time=monotonic,
        # A single step can outlast the default half minute over which speed is averaged.
        speed_estimate_period=math.inf,
        transient=True,
        disable=not console.is_terminal or console.is_jupyter,
    )
    bars.start()
    return bars
