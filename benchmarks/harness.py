"""Timing two sides of a comparison fairly.

A benchmark module lists its `COMPARISONS`. A side is a module-level function, or a `partial` of
one, which imports its library, loads its data, warms up, and then times only the work:

    def ours(clock: Clock) -> Figures:
        rows = credit_rows()
        KMedoids(5).select(rows[:500])
        with clock:
            medoids = KMedoids(300).select(rows)
        return {"mean_distance": mean_distance(rows, medoids)}

    COMPARISONS = [Comparison("kmedoids", "fasterpam", ours, {"float32": fasterpam}, target=20)]

Each side runs in a fresh process, with the same cores. A side whose library is not installed is
left out.
"""

import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import ArrayLike

from vsexplore._cache import Cache
from vsexplore.core.protocols import Model
from vsexplore.data.datasets import Dataset, credit_default, give_me_some_credit
from vsexplore.models.reference import MLP, fit_reference

ROOT = Path(__file__).resolve().parents[1]
MAX_RHAT = 1.05

Figures = Mapping[str, float]
Side = Callable[["Clock"], Figures | None]
Condition = Callable[[Figures, Figures], bool]


class Unavailable(Exception):
    """A side cannot run here, for a reason that is no fault of the code."""


class Clock:
    """Times `with` blocks. A side that repeats its work is given the median."""

    def __init__(self) -> None:
        self._walls: list[float] = []
        self._cpus: list[float] = []
        self._resident_before = psutil.Process().memory_info().rss
        self._peak = 0

    def __enter__(self) -> None:
        if not self._walls:
            self._resident_before = psutil.Process().memory_info().rss
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    def __exit__(self, *_: object) -> None:
        self._walls.append(time.perf_counter() - self._wall)
        self._cpus.append(time.process_time() - self._cpu)
        unit = 1 if sys.platform == "darwin" else 1024
        self._peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit

    def record(self, seconds: float, cpu_seconds: float) -> None:
        """Count work that another process did and timed."""
        self._walls.append(seconds)
        self._cpus.append(cpu_seconds)

    def figures(self) -> dict[str, float]:
        """`peak_mb` is the whole process's; `work_mb` leaves out its imports and data."""
        return {
            "seconds": statistics.median(self._walls),
            "timed_seconds": statistics.median(self._walls),
            "cpu_seconds": statistics.median(self._cpus),
            "peak_mb": self._peak / 1e6,
            "work_mb": max(self._peak - self._resident_before, 0) / 1e6,
        }


@dataclass(frozen=True)
class Comparison:
    """One row of the table.

    A side that does only part of the work, such as fewer effective samples, returns the time for
    the whole as its figure `seconds`. What was really timed stays in `timed_seconds`. A side
    with chains returns their `rhat`, and gets no time if that shows that they did not mix.
    """

    case: str
    peer: str
    ours: Side
    peer_settings: Mapping[str, Side]
    """The peer at each setting that could be its best. The fastest counts."""
    _: KW_ONLY
    target: float
    """The least ratio of the peer's time to ours."""
    conditions: Mapping[str, Condition] = field(default_factory=dict)
    """What else must hold, in words, and as a test of our figures and the peer's."""
    variant: str = ""
    """Tells apart rows with the same case and peer, such as two sizes of a problem."""
    as_share: bool = False
    """State the outcome as our share of the peer's time."""
    rounds: int = 1
    """In a close race the sides take turns, as machines drift. The median round counts."""

    @property
    def name(self) -> str:
        return f"{self.case} {self.variant}".strip()


def mixes(figures: Figures) -> bool:
    return figures.get("rhat", 1) <= MAX_RHAT


def measure(side: Side, start: str = "spawn") -> dict[str, float]:
    """Run one side in a fresh process, and return its figures together with the clock's."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context(start)) as process:
        return process.submit(_run, side).result()


def _run(side: Side) -> dict[str, float]:
    clock = Clock()
    try:
        own = side(clock) or {}
    except ModuleNotFoundError as error:
        if (library := str(error.name).split(".")[0]) in ("vsexplore", "benchmarks"):
            raise
        raise Unavailable(f"{library} is not installed") from None
    return clock.figures() | {name: float(value) for name, value in own.items()}


def cores() -> int:
    """The cores that every side may use: `$OMP_NUM_THREADS`, or else all that are available."""
    available = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return int(os.environ.get("OMP_NUM_THREADS") or available or 1)


def share_cores() -> None:
    """Give every library in the processes to come the same number of threads."""
    for library in ("OMP", "MKL", "OPENBLAS", "RAYON", "NUMEXPR"):
        os.environ[f"{library}_NUM_THREADS"] = str(cores())


def standardised(table: ArrayLike) -> np.ndarray:
    rows = np.ascontiguousarray(table, dtype=np.float64)
    return (rows - rows.mean(axis=0)) / rows.std(axis=0)


def credit_rows() -> np.ndarray:
    """The 30,000 standardised rows of Credit Card Default, (rows, 11)."""
    return standardised(credit_default().X)


def reference_network(dataset: Dataset) -> Model:
    """The default MLP, trained once for all sides."""
    return fit_reference(MLP(), dataset, cache=Cache(ROOT / "build" / "benchmarks_cache"))[0]


def in_jax(job: str, **arrays: ArrayLike) -> dict[str, np.ndarray]:
    """Run a job of `jax_peers.py`, in the environment that `make bench` builds for it."""
    python = ROOT / ".venv-jax" / "bin" / "python"
    if not python.exists():
        raise Unavailable("jax is not installed")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "arrays.npz"
        np.savez(path, **arrays)
        command = [python, "-m", "benchmarks.jax_peers", job, path]
        subprocess.run(command, cwd=ROOT, check=True)
        with np.load(path) as stored:
            found = dict(stored)
    if "missing" in found:
        raise Unavailable(f"{found['missing']} is not installed")
    return found


def gmsc_path() -> str | Path | None:
    beside = ROOT.parent / "shared" / "data" / "give_me_some_credit.csv.gz"
    return os.environ.get("VSEXPLORE_GMSC") or (beside if beside.exists() else None)


def gmsc() -> Dataset:
    """Give Me Some Credit: from `$VSEXPLORE_GMSC`, a copy beside the checkout, or OpenML."""
    return give_me_some_credit(gmsc_path())
