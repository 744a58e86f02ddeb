"""Whole commands, against an earlier release and against a narrower table.

Each runs in a fresh process and an empty folder, so no result is cached. Kernels are already
compiled: a run that had to compile one does not count, and is made again.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Clock, Comparison, Figures
from benchmarks.release import PAIRS_ONLY, WITH_DESIGNS, WITH_LIES, environment, source

ROWS, FACTORS = 10_000, 5
PATIENCE = 240  # seconds
BAD_INPUT = 2


def run(release: str | None, arguments: list[str], status: int = 0) -> tuple[float, float]:
    """Wall and CPU seconds."""

    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    with tempfile.TemporaryDirectory() as folder:
        command, variables = [sys.executable, "-m", "vsexplore", *arguments], environment(release)
        wall_before, cpu_before = time.perf_counter(), cpu()
        done = subprocess.run(
            command, cwd=folder, env=variables, capture_output=True, text=True, timeout=PATIENCE
        )
        seconds = time.perf_counter() - wall_before, cpu() - cpu_before
    if done.returncode != status:
        raise RuntimeError(f"{arguments} ended with status {done.returncode}:\n{done.stderr}")
    return seconds


def kernels(release: str | None) -> set[Path]:
    return set((source(release) / "vsexplore").rglob("*.nbc"))


def study(release: str | None, arguments: list[str], clock: Clock) -> Figures:
    if not kernels(release):
        run(release, ["experiment=smoke"])
    compiled = None
    try:
        while compiled != (compiled := kernels(release)):
            seconds = run(release, arguments)
    except subprocess.TimeoutExpired:
        clock.record(PATIENCE, np.nan)
        return {"lower_bound": True}
    clock.record(*seconds)
    return {}


def reply(release: str | None, case: tuple[str, int], clock: Clock) -> None:
    argument, status = case
    clock.record(*run(release, [argument], status))


def applicants(n_features: int) -> pd.DataFrame:
    """Correlated amounts, which all bear on whether about a quarter of the loans default."""
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(ROWS, FACTORS)) @ rng.normal(size=(FACTORS, n_features))
    values = shared / FACTORS**0.5 + rng.normal(size=shared.shape)
    risk = values @ rng.normal(size=n_features)
    defaults = 2 * risk / risk.std() + rng.logistic(size=ROWS) > 1.8
    return pd.DataFrame(values.round(3)).add_prefix("x").assign(default=defaults.astype(int))


def logistic_study(n_features: int, clock: Clock) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        applicants(n_features).to_csv(path := Path(folder) / "applicants.csv", index=False)
        arguments = ["model=logistic", "data=file", f"data.path={path}", "data.outcome=default"]
        return study(None, arguments, clock)


def against(
    release: str, name: str, side: Callable[..., Any], ours: Any, theirs: Any, most: float
) -> Comparison:
    """`most` is the largest share of the release's time that ours may take."""
    return Comparison(
        "command",
        release,
        partial(side, None, ours),
        {"defaults": partial(side, release, theirs)},
        target=1 / most,
        variant=name,
        as_share=True,
        rounds=3,
    )


COMPARISONS = [
    against(WITH_LIES, "default run", study, [], [], 1),
    against(PAIRS_ONLY, "lies=table", study, ["lies=table"], [], 0.6),
    against(PAIRS_ONLY, "--help", reply, *[("--help", 0)] * 2, 0.2),
    against(PAIRS_ONLY, "mistyped key", reply, *[("kapa=0.1", BAD_INPUT)] * 2, 0.2),
    replace(against(WITH_DESIGNS, "", study, [], [], 0.8), case="default_run"),
]
COMPARISONS.append(
    Comparison(
        "features",
        "20 features",
        partial(logistic_study, 200),
        {"defaults": partial(logistic_study, 20)},
        target=1 / 3,
        variant="200",
        as_share=True,
    )
)
