"""scikit-learn-extra's k-medoids, behind the `sklearn-extra` extra."""

import os
from contextlib import suppress
from pathlib import Path
from types import ModuleType

import numpy as np
from scipy.spatial import cKDTree

from vsexplore._warnings import silenced
from vsexplore.errors import VsexploreError
from vsexplore.explain.base import WeightedRows

_CLARA_SAMPLES = 5
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def find_medoids(
    rows: WeightedRows, k: int, rng: np.random.Generator, *, clara: bool
) -> np.ndarray:
    """Indices of `k` different medoids among `rows`, of which there are more than `k`."""
    # The library takes no weights, so repeated rows are repeated again.
    owner = np.repeat(np.arange(len(rows)), rows.weights)
    _check_fits(len(owner), k, clara=clara)
    cluster = import_cluster()
    points = rows.points[owner]

    def fit(method: type, **options: object) -> np.ndarray:
        with silenced():  # repeated rows can empty a cluster, which `_topped_up` mends
            fitted = method(k, random_state=int(rng.integers(2**31)), **options).fit(points)
        return _topped_up(rows, np.unique(owner[fitted.medoid_indices_]), k)

    if not clara:
        return fit(cluster.KMedoids, init="k-medoids++")
    # Given several samples, CLARA 0.3.0 looks up the best sample's medoids in the last sample.
    tries = [fit(cluster.CLARA, n_sampling_iter=1) for _ in range(_CLARA_SAMPLES)]
    return min(tries, key=lambda medoids: _costs(rows, medoids).sum())


def _costs(rows: WeightedRows, medoids: np.ndarray) -> np.ndarray:
    return rows.weights * cKDTree(rows.points[medoids]).query(rows.points)[0]


def _topped_up(rows: WeightedRows, medoids: np.ndarray, k: int) -> np.ndarray:
    """Replace medoids that were copies of one another by the worst-served rows."""
    while len(medoids) < k:
        costs = _costs(rows, medoids)
        costs[medoids] = -1
        medoids = np.append(medoids, costs.argmax())
    return medoids


def import_cluster() -> ModuleType:
    try:
        from sklearn_extra import cluster
    except (ImportError, ValueError) as error:  # the latter, when it meets NumPy 2
        raise VsexploreError(
            "This k-medoids backend needs scikit-learn-extra, with NumPy below 2. In vsexplore's "
            'source folder, run: pip install ".[sklearn-extra]". Or use the native backend.'
        ) from error
    return cluster


def _check_fits(n_rows: int, k: int, *, clara: bool) -> None:
    # CLARA holds every row's distances to the medoids, twice over.
    needed = 8 * n_rows * (2 * k if clara else n_rows)
    memory = _memory()
    if needed > 0.8 * memory:
        raise VsexploreError(
            f"For {n_rows:,} rows, scikit-learn-extra needs a {needed / 1e9:,.1f} GB matrix of "
            f"distances, too much for this machine's {memory / 1e9:,.1f} GB. Use the native "
            "backend, which needs no such matrix."
        )


def _memory() -> int:
    """Bytes of memory, or a common amount on a system that does not say."""
    memory = 16 << 30
    with suppress(AttributeError, ValueError, OSError):
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(ValueError, OSError):
        memory = min(memory, int(_CONTAINER_LIMIT.read_text()))
    return memory
