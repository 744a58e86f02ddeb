"""300 MMD-critic prototypes of 20,000 credit rows, under the same kernel.

Both sides choose prototypes only. The peer's criticisms are not the same work: its
log-determinant term is constant, and it first finds its prototypes again by a Python loop.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist, pdist

from benchmarks.harness import Clock, Comparison, Figures, credit_rows
from vsexplore.explain.mmd_critic import MMDCritic

N_ROWS = 20_000
K = 300

Method = Callable[[np.ndarray, int, float], np.ndarray]


def side(method: Method, repeats: int, clock: Clock) -> Figures:
    rows = credit_rows()[:N_ROWS]
    gamma = 0.5 / float(np.median(pdist(rows[:1000]))) ** 2
    method(rows[:1000], 10, gamma)
    for _ in range(repeats):
        with clock:
            prototypes = method(rows, K, gamma)

    def mean_kernel(left: np.ndarray, right: np.ndarray) -> float:
        blocks = np.split(left, len(left) // 100)
        return np.mean([np.exp(-gamma * cdist(b, right, "sqeuclidean")).mean() for b in blocks])

    within = mean_kernel(rows, rows) + mean_kernel(prototypes, prototypes)
    return {"squared_mmd": within - 2 * mean_kernel(rows, prototypes)}


def native(rows: np.ndarray, k: int, gamma: float) -> np.ndarray:
    return rows[MMDCritic(k, gamma, n_criticisms=0).select(rows)]


def mmd_critic(rows: np.ndarray, k: int, gamma: float, *, dtype: type) -> np.ndarray:
    from mmd_critic import MMDCritic as Peer
    from mmd_critic.kernels import RBFKernel

    kernel = RBFKernel(sigma=(2 * gamma) ** -0.5)
    return Peer(rows.astype(dtype), kernel).select_prototypes(k)[0]


COMPARISONS = [
    Comparison(
        "mmd",
        "mmd_critic",
        partial(side, native, 3),
        {
            dtype.__name__: partial(side, partial(mmd_critic, dtype=dtype), 1)
            for dtype in (np.float32, np.float64)
        },
        target=3,
        conditions={
            "a tenth of the peer's memory": lambda ours, peer: (
                ours["work_mb"] <= peer["work_mb"] / 10
            ),
            # Greedy paths part at the first difference, and the peer may repeat a prototype.
            "MMD within 5% of the peer's": lambda ours, peer: (
                ours["squared_mmd"] <= 1.05**2 * peer["squared_mmd"]
            ),
        },
    )
]
