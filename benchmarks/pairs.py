"""Boundary pairs of the reference network on 120,000 rows, at radius 0.3.

One table is four copies of the bundled one, each with a little noise. The other is Give Me Some
Credit, where a copy is at hand: it is never downloaded.

The peer is handed distinct rows, need not order its pairs, and builds its trees in the time.
Ours looks for repeated rows and sorts the pairs by distance as well.
"""

import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

from benchmarks.harness import (
    Clock,
    Comparison,
    Figures,
    Unavailable,
    cores,
    gmsc,
    gmsc_path,
    reference_network,
    standardised,
)
from vsexplore._rows import distinct_rows
from vsexplore.certainty.pairs import boundary_pairs
from vsexplore.data.datasets import Dataset, credit_default

RADIUS = 0.3
REPEATS = 5
COPIES = 4
NOISE = 0.05  # in standard deviations

Method = Callable[[np.ndarray, np.ndarray, float], tuple[np.ndarray, np.ndarray]]


def noisy_credit() -> tuple[Dataset, pd.DataFrame]:
    dataset = credit_default()
    table = pd.concat([dataset.X.astype(float)] * COPIES, ignore_index=True)
    noise = NOISE * table.std().to_numpy() * np.random.default_rng(0).normal(size=table.shape)
    return dataset, table + noise


def local_gmsc() -> tuple[Dataset, pd.DataFrame]:
    if gmsc_path() is None:
        raise Unavailable("VSEXPLORE_GMSC names no copy of Give Me Some Credit")
    dataset = gmsc()
    return dataset, dataset.X


def side(load: Callable[[], tuple[Dataset, pd.DataFrame]], method: Method, clock: Clock) -> Figures:
    dataset, table = load()
    favourable = reference_network(dataset).margin(table) >= 0
    points = standardised(table)
    distinct = distinct_rows(points)[0]
    points, favourable = points[distinct], favourable[distinct]
    method(points[:5000], favourable[:5000], RADIUS)
    for _ in range(REPEATS):
        with clock:
            refused, accepted = method(points, favourable, RADIUS)
    checksum = (refused.astype(np.int64) * accepted % 9973).sum() % 999_983
    return {"n_pairs": len(refused), "checksum": checksum}


def ball_queries(
    points: np.ndarray, favourable: np.ndarray, radius: float, *, leafsize: int
) -> tuple[np.ndarray, np.ndarray]:
    """One tree of the accepted rows, queried in an order that keeps its leaves in the cache."""
    refused, accepted = np.flatnonzero(~favourable), np.flatnonzero(favourable)
    tree = cKDTree(points[accepted], leafsize, balanced_tree=False)
    refused = refused[cKDTree(points[refused], 64, balanced_tree=False).indices]
    found = tree.query_ball_point(points[refused], radius, workers=cores(), return_sorted=False)
    flat = np.fromiter(itertools.chain.from_iterable(found), dtype=np.intp)
    return np.repeat(refused, [len(near) for near in found]), accepted[flat]


def dual_tree(
    points: np.ndarray, favourable: np.ndarray, radius: float, *, leafsize: int
) -> tuple[np.ndarray, np.ndarray]:
    """Tree against tree, with compact blocks of the refused rows shared out between threads."""
    refused, accepted = np.flatnonzero(~favourable), np.flatnonzero(favourable)
    tree = cKDTree(points[accepted], leafsize, balanced_tree=False)
    refused = refused[cKDTree(points[refused], 64, balanced_tree=False).indices]

    def search(rows: np.ndarray) -> np.ndarray:
        own = cKDTree(points[rows], leafsize, balanced_tree=False)
        found = own.sparse_distance_matrix(tree, radius, output_type="ndarray")
        return np.stack([rows[found["i"]], accepted[found["j"]]])

    with ThreadPoolExecutor(cores()) as pool:
        return tuple(np.hstack(list(pool.map(search, np.array_split(refused, 4 * cores())))))


COMPARISONS = [
    Comparison(
        "pairs",
        "ckdtree",
        partial(side, load, boundary_pairs),
        {
            f"{method.__name__}, leafsize={size}": partial(
                side, load, partial(method, leafsize=size)
            )
            for method, sizes in [(ball_queries, (32, 64, 128)), (dual_tree, (32, 64))]
            for size in sizes
        },
        target=1.5,
        conditions={
            "the same pairs as the peer": lambda ours, peer: all(
                ours[figure] == peer[figure] for figure in ("n_pairs", "checksum")
            )
        },
        variant=name,
    )
    for name, load in [("credit", noisy_credit), ("Give Me Some Credit", local_gmsc)]
]
