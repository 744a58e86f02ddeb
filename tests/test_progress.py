import io
import itertools
from functools import partial

from rich.console import Console

from vsexplore import _progress


def test_a_long_stage_logs_the_time_left_and_a_short_one_does_not(monkeypatch, caplog):
    caplog.set_level("INFO", "vsexplore")
    for seconds in (15, 1):
        monkeypatch.setattr(_progress, "monotonic", partial(next, itertools.count(0, seconds)))
        with _progress.stage("Work", 6) as advance:
            for _ in range(6):
                advance()
    assert caplog.messages == [
        "Work: 2 of 6, about 0:01:00 left",
        "Work: 4 of 6, about 0:00:30 left",
        "Work (105.0 s)",
        "Work (7.0 s)",
    ]


def test_a_terminal_shows_the_time_left_above_an_inner_stage(monkeypatch):
    screen = io.StringIO()
    terminal = Console(file=screen, force_terminal=True, width=100, _environ={})
    monkeypatch.setattr(_progress, "Console", lambda **_: terminal)
    monkeypatch.setattr(_progress, "monotonic", partial(next, itertools.count(0, 30)))
    with _progress.stage("Outer", 4) as advance:
        advance()
        with _progress.stage("Inner"):
            above, below = screen.getvalue().splitlines()[-2:]
    assert "Outer" in above and "about 0:01:30 left" in above and "Inner" in below
