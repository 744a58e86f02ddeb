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
# The time left is estimated only from this much of a stage.
_LEAST_SECONDS, _LEAST_SHARE = 3, 0.02

_lock = Lock()
_bars: progress.Progress | None = None


@contextmanager
def stage(title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Shows a stage while it lasts, and gives a function to call after each of `total` steps."""
    started = logged = first_step = monotonic()
    done = 0
    with _bar(title, total) as (bars, task):

        def advance() -> None:
            nonlocal logged, first_step, done
            with _lock:
                now, done = monotonic(), done + 1
                first_step = now if done == 1 else first_step
                left = _time_left(now - first_step, done, total or 0)
                bars.update(task, completed=done, left=left)
                if bars.disable and left and now - logged >= _SECONDS_BETWEEN_LINES:
                    logged = now
                    _log.info("%s: %d of %d, %s", title, done, total, left)

        yield advance
    _log.info("%s (%.1f s)", title, monotonic() - started)


@contextmanager
def waiting(title: str) -> Iterator[None]:
    """Shows a wait that is part of some stage, on a terminal only."""
    with _bar(title, None):
        yield


def _time_left(seconds: float, done: int, total: int) -> str:
    """`seconds` have passed since the first step, which does not count: it also sets things up."""
    if seconds < _LEAST_SECONDS or not _LEAST_SHARE * total <= done - 1 < total - 1:
        return ""
    return f"about {timedelta(seconds=math.ceil(seconds * (total - done) / (done - 1)))} left"


@contextmanager
def _bar(title: str, total: int | None) -> Iterator[tuple[progress.Progress, progress.TaskID]]:
    """Stages that overlap share one display, whichever threads they run in."""
    global _bars
    with _lock:
        bars = _bars = _bars or _new_display()
        task = bars.add_task(title, total=total, left="")
    try:
        yield bars, task
    finally:
        with _lock:
            bars.remove_task(task)
            if not bars.tasks:
                _bars = None
                bars.stop()


def _new_display() -> progress.Progress:
    console = Console(stderr=True)
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[left]}"),
        console=console,
        transient=True,
        disable=not console.is_terminal or console.is_jupyter,
    )
    bars.start()
    return bars
