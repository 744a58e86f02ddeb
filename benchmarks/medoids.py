"""300 medoids of the 30,000 credit rows. The peers pay for their matrix of distances."""

import statistics
import warnings
from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from scipy.spatial import cKDTree

from benchmarks.harness import Clock, Comparison, Figures, cores, credit_rows
from vsexplore.explain.kmedoids import KMedoids

K = 300
N_SEEDS = 3
EXTRA_ROUNDS = 40
SUBSAMPLE_STEP = 500

Method = Callable[[np.ndarray, int, int], np.ndarray]


def side(method: Method, clock: Clock) -> Figures:
    rows = credit_rows()
    method(rows[:2000], 10, 0)
    costs = []
    for seed in range(N_SEEDS):
        with clock:
            medoids = method(rows, K, seed)
        costs.append(mean_distance(rows, medoids))
    return {"mean_distance": statistics.median(costs), "worst_mean_distance": max(costs)}


def side_at_our_quality(method: Method, clock: Clock) -> Figures:
    """On the smallest random subsample that gives our mean distance over the whole table.

    That size is found off the clock, so the peer is credited with knowing it.
    """
    rows = credit_rows()

    def quality(way: Method) -> float:
        return statistics.median(mean_distance(rows, way(rows, K, seed)) for seed in range(N_SEEDS))

    goal, sizes = quality(native), range(SUBSAMPLE_STEP, len(rows), SUBSAMPLE_STEP)
    place = bisect_left(sizes, True, key=lambda n: quality(partial(subsampled, method, n)) <= goal)
    size = [*sizes, len(rows)][place]
    return {**side(partial(subsampled, method, size), clock), "subsample": size}


def subsampled(method: Method, size: int, rows: np.ndarray, k: int, seed: int) -> np.ndarray:
    sample = np.random.default_rng(seed).permutation(len(rows))[:size]
    return sample[method(rows[sample], k, seed)]


def mean_distance(rows: np.ndarray, medoids: np.ndarray) -> float:
    return cKDTree(rows[medoids]).query(rows)[0].mean()


def native(rows: np.ndarray, k: int, seed: int, *, extra_rounds: int = 0) -> np.ndarray:
    return KMedoids(k, extra_rounds=extra_rounds).select(rows, seed)


def distance_matrix(rows: np.ndarray) -> np.ndarray:
    """In float32 and by blocks, which is faster than the peers' own ways to make it."""
    points = torch.from_numpy(rows).float()
    squares = points.square().sum(dim=1, keepdim=True)
    ones = torch.ones_like(squares)
    left = torch.cat([-2 * points, squares, ones], dim=1)
    right = torch.cat([points, ones, squares], dim=1).T.contiguous()
    matrix = np.empty((len(rows), len(rows)), dtype=np.float32)
    for block, out in zip(left.split(64), torch.from_numpy(matrix).split(64), strict=True):
        torch.mm(block, right, out=out).clamp_(min=0).sqrt_()
    np.fill_diagonal(matrix, 0)
    return matrix


def fasterpam(rows: np.ndarray, k: int, seed: int, *, n_cpu: int, passes: int = 100) -> np.ndarray:
    import kmedoids

    # It reads columns, and runs five times as fast when those are contiguous.
    matrix = distance_matrix(rows).T
    return kmedoids.fasterpam(matrix, k, max_iter=passes, random_state=seed, n_cpu=n_cpu).medoids


def sklearn_extra(rows: np.ndarray, k: int, seed: int, *, precomputed: bool) -> np.ndarray:
    """Alternation, its faster method, from a k-medoids++ start."""
    from sklearn_extra.cluster import KMedoids as Peer

    warnings.filterwarnings("ignore", category=FutureWarning)
    metric = "precomputed" if precomputed else "euclidean"
    peer = Peer(k, metric=metric, init="k-medoids++", random_state=seed)
    return peer.fit(
        distance_matrix(rows) if precomputed else rows.astype(np.float32)
    ).medoid_indices_


ours = partial(side, native)
full_fasterpam = {f"n_cpu={n}": partial(side, partial(fasterpam, n_cpu=n)) for n in {1, cores()}}

COMPARISONS = [
    Comparison(
        "kmedoids",
        "fasterpam",
        ours,
        full_fasterpam,
        target=20,
        conditions={
            "mean distance within 3% of the peer's": lambda ours, peer: (
                ours["worst_mean_distance"] <= 1.03 * peer["mean_distance"]
            )
        },
    ),
    Comparison(
        "kmedoids",
        "fasterpam",
        ours,
        {
            # Its first pass gains nearly all, so stopping there and taking more rows can be faster.
            f"n_cpu={n}, max_iter={passes}": partial(
                side_at_our_quality, partial(fasterpam, n_cpu=n, passes=passes)
            )
            for n in {1, cores()}
            for passes in (1, 100)
        },
        target=10,
        conditions={
            "the same mean distance, to 0.2%": lambda ours, peer: (
                abs(ours["mean_distance"] / peer["mean_distance"] - 1) <= 0.002
            )
        },
        variant="equal quality",
    ),
    Comparison(
        "kmedoids",
        "fasterpam",
        partial(side, partial(native, extra_rounds=EXTRA_ROUNDS)),
        full_fasterpam,
        target=1,
        conditions={
            "mean distance within 0.5% of the peer's": lambda ours, peer: (
                ours["worst_mean_distance"] <= 1.005 * peer["mean_distance"]
            )
        },
        variant=f"extra_rounds={EXTRA_ROUNDS}",
    ),
    Comparison(
        "kmedoids",
        "sklearn_extra",
        ours,
        {
            "float32 rows": partial(side, partial(sklearn_extra, precomputed=False)),
            "float32 matrix": partial(side, partial(sklearn_extra, precomputed=True)),
        },
        target=6,
        conditions={
            "a lower mean distance than the peer's": lambda ours, peer: (
                ours["worst_mean_distance"] < peer["mean_distance"]
            )
        },
    ),
]
