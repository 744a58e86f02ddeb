"""Progress bars on a terminal, and a log line for each stage anywhere."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

_log = logging.getLogger("vsexplore")


@contextmanager
def stage(title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Shows a stage while it lasts, and gives a function to call after each of `total` steps."""
    console, started = Console(stderr=True), time.perf_counter()
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        *([progress.MofNCompleteColumn()] if total else []),
        progress.TimeElapsedColumn(),
    )
    hidden = not console.is_terminal or console.is_jupyter
    with progress.Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task(title, total=total)
        yield lambda: bar.advance(task)
    _log.info("%s (%.1f s)", title, time.perf_counter() - started)
