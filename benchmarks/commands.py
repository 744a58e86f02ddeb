"""Whole commands, against an earlier release and against a narrower table.

Each runs in a fresh process and an empty folder, so no result is cached. Kernels are already
compiled: a run that had to compile one does not count, and is made again.
"""

import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Clock, Comparison, Figures
from benchmarks.release import RELEASE, environment, source

ROWS, FACTORS = 10_000, 5
PATIENCE = 240  # seconds
BAD_INPUT = 2


def run(released: bool, arguments: list[str], status: int = 0) -> tuple[float, float]:
    """Wall and CPU seconds."""

    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    with tempfile.TemporaryDirectory() as folder:
        command, variables = [sys.executable, "-m", "vsexplore", *arguments], environment(released)
        wall_before, cpu_before = time.perf_counter(), cpu()
        done = subprocess.run(
            command, cwd=folder, env=variables, capture_output=True, text=True, timeout=PATIENCE
        )
        seconds = time.perf_counter() - wall_before, cpu() - cpu_before
    if done.returncode != status:
        raise RuntimeError(f"{arguments} ended with status {done.returncode}:\n{done.stderr}")
    return seconds


def kernels(released: bool) -> set[Path]:
    return set((source(released) / "vsexplore").rglob("*.nbc"))


def study(released: bool, arguments: list[str], clock: Clock) -> Figures:
    if not kernels(released):
        run(released, ["experiment=smoke"])
    compiled = None
    try:
        while compiled != (compiled := kernels(released)):
            seconds = run(released, arguments)
    except subprocess.TimeoutExpired:
        clock.record(PATIENCE, np.nan)
        return {"lower_bound": True}
    clock.record(*seconds)
    return {}


def reply(released: bool, argument: str, status: int, clock: Clock) -> None:
    clock.record(*run(released, [argument], status))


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
        return study(False, arguments, clock)


old_default = partial(study, True, [])
COMMANDS = {
    "default run": (partial(study, False, []), old_default, 1),
    "lies=table": (partial(study, False, ["lies=table"]), old_default, 0.6),
    "--help": (*(partial(reply, old, "--help", 0) for old in (False, True)), 0.2),
    "mistyped key": (*(partial(reply, old, "kapa=0.1", BAD_INPUT) for old in (False, True)), 0.2),
}
COMPARISONS = [
    Comparison(
        "command",
        RELEASE,
        ours,
        {"defaults": old},
        target=1 / most,
        variant=name,
        as_share=True,
        rounds=3,
    )
    for name, (ours, old, most) in COMMANDS.items()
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
