"""Ctrl-C while the command imports its libraries, which takes seconds.

The package is imported before any code of the command runs, so it imports this module first.
A program that only imports vsexplore keeps its own handling.
"""

import os
import signal
import sys
from pathlib import Path


def _stop(*_: object) -> None:
    # A library that is half imported may turn KeyboardInterrupt into any other error.
    os.write(2, b"vsexplore: Stopped.\n")
    os._exit(128 + signal.SIGINT)


def raise_on_interrupt() -> None:
    """Go back to KeyboardInterrupt, now that the command can catch it."""
    if signal.getsignal(signal.SIGINT) is _stop:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def is_the_command() -> bool:
    program = sys.orig_argv[-len(sys.argv) :][:1]  # the script, or the module after -m
    return any(Path(name).name in ("vsexplore", "vsexplore.exe") for name in program)


if is_the_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _stop)
