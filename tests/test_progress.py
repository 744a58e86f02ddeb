import io
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from rich.console import Console

from vsexplore import _progress


def stopped_clock(monkeypatch):
    """A function that moves the progress module's clock on by some seconds."""
    passed = []
    monkeypatch.setattr(_progress, "monotonic", lambda: sum(passed))
    return passed.append


def logged(monkeypatch, caplog, seconds):
    """The lines of a stage whose steps take these times."""
    caplog.set_level("INFO", "vsexplore")
    wait = stopped_clock(monkeypatch)
    with _progress.stage("Work", len(seconds)) as advance:
        for step in seconds:
            wait(step)
            advance()
    return caplog.messages


def test_a_long_stage_logs_the_time_left(monkeypatch, caplog):
    assert logged(monkeypatch, caplog, [15] * 6) == [
        "Work: 2 of 6, about 0:01:00 left",
        "Work: 4 of 6, about 0:00:30 left",
        "Work (90.0 s)",
    ]


def test_a_short_stage_does_not(monkeypatch, caplog):
    assert logged(monkeypatch, caplog, [1] * 6) == ["Work (6.0 s)"]


@pytest.mark.parametrize(("slow", "most_seconds"), [(0, 180), (1, 719)])
def test_a_slow_start_gives_no_wild_estimate(monkeypatch, caplog, slow, most_seconds):
    """Going by the slow step, three minutes of work would seem to be hours."""
    seconds = [1 / 8] * 1440
    seconds[slow] = 25 - 10 * slow
    first = logged(monkeypatch, caplog, seconds)[0]
    minutes, rest = map(int, re.search(r"about 0:(\d\d):(\d\d)", first).groups())
    assert 120 <= 60 * minutes + rest <= most_seconds


def test_a_terminal_shows_the_time_left_above_a_stage_of_another_thread(monkeypatch):
    screen = io.StringIO()
    terminal = Console(file=screen, force_terminal=True, width=100, _environ={})
    monkeypatch.setattr(_progress, "Console", lambda **_: terminal)
    wait = stopped_clock(monkeypatch)

    def inner():
        with _progress.stage("Inner"):
            return screen.getvalue().splitlines()[-2:]

    with _progress.stage("Outer", 5) as advance, ThreadPoolExecutor(1) as pool:
        for _ in range(2):
            wait(30)
            advance()
        above, below = pool.submit(inner).result()
    assert "Outer" in above and "0:01:30" in above and "Inner" in below


PROGRAM = """
import logging
import numpy as np
from vsexplore._kernels.decorators import kernel

logging.basicConfig(level="INFO")

@kernel
def double(values):
    values[0] *= 2

double(np.ones(1))
double(np.ones(1, np.float32))
"""


@pytest.mark.slow
def test_only_the_first_run_says_that_it_is_compiling(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [
        subprocess.run(
            [sys.executable, tmp_path / "program.py"],
            env=settings,
            capture_output=True,
            text=True,
            check=True,
        )
        for _ in range(2)
    ]
    assert [run.stderr.count("Compiling for this machine") for run in runs] == [1, 0]
