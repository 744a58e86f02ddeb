"""k-medoids with no matrix of all distances.

From a k-medoids++ start, rounds of two moves, neither of which can raise the cost: each medoid
moves to the most central row of its cluster, and medoids are swapped for rows elsewhere. Swaps
are priced as in FasterPAM (Schubert & Rousseeuw 2021), but only for a sample of candidates, and
many are made from one pricing. A large table is first solved on a sample of its rows.
"""

import numpy as np
import torch

from vsexplore.explain._cloud import Assignment, Cloud, Reach
from vsexplore.explain.base import WeightedRows

_SAMPLE_ROWS = 40_000
_SAMPLE_ROWS_PER_MEDOID = 50
_MAX_ROUNDS = 30
_WORTHWHILE = 0.002  # the share of the cost that a round must save for another to follow
_MIN_CANDIDATES = 128
_MIN_SHORTLIST = 24
_BUDGET = 1 << 21  # about how many distances or prices a move may hold


def find_medoids(
    rows: WeightedRows, k: int, rng: np.random.Generator, device: torch.device
) -> np.ndarray:
    """Indices of `k` medoids among `rows`, of which there are more than `k`."""
    sample = rows.sample(max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_MEDOID * k), rng)
    precise = Cloud(sample.points, sample.weights, torch.float64, device)
    medoids = _seed(precise, k, rng)
    dtype = torch.float32 if _float32_will_do(precise, medoids) else torch.float64
    del precise
    medoids = _improve(Cloud(sample.points, sample.weights, dtype, device), medoids, rng)
    if sample is rows:
        return medoids
    medoids = np.searchsorted(rows.positions, sample.positions[medoids])
    if not 1e-10 < max(rows.points.max(), -rows.points.min()) < 1e10:
        dtype = torch.float64
    return _improve(Cloud(rows.points, rows.weights, dtype, device), medoids, rng)


def _float32_will_do(cloud: Cloud, medoids: np.ndarray) -> bool:
    """Whether its rounding is small beside the distances: not so for tight clusters far apart."""
    distance = cloud.assign(medoids).to_first
    rounded = np.sqrt(distance**2 + 4 * np.finfo(np.float32).eps * cloud.squares)
    in_range = 1e-10 < cloud.diameter < 1e10
    return in_range and _total(cloud.weights, rounded) < 1.002 * _total(cloud.weights, distance)


def _total(weights: np.ndarray, values: np.ndarray) -> float:
    # BLAS would split a dot product between threads, and its rounding with it.
    return float((weights * values).sum())


def _draw(odds: np.ndarray, taken: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` different rows that are not `taken`, each in proportion to its odds."""
    arrival = rng.standard_exponential(len(odds)) / (odds + 1e-200)
    arrival[taken] = np.inf
    count = min(count, len(odds) - len(taken))
    return np.sort(np.argpartition(arrival, count - 1)[:count])


def _seed(cloud: Cloud, k: int, rng: np.random.Generator) -> np.ndarray:
    """k-medoids++, in batches that double."""
    medoids = _draw(cloud.weights, np.empty(0, dtype=np.intp), 1, rng)
    while len(medoids) < k:
        odds = cloud.weights * cloud.assign(medoids).to_first
        medoids = np.append(medoids, _draw(odds, medoids, min(len(medoids), k - len(medoids)), rng))
    return medoids


def _improve(cloud: Cloud, medoids: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    now = cloud.assign(medoids)
    for _ in range(_MAX_ROUNDS):
        cost = _total(cloud.weights, now.to_first)
        medoids = _recentre(cloud, medoids, now)
        if len(medoids) > 1:
            medoids = _swap(cloud, medoids, cloud.assign(medoids), rng)
        now = cloud.assign(medoids)
        if _total(cloud.weights, now.to_first) >= (1 - _WORTHWHILE) * cost:
            break
    return _recentre(cloud, medoids, now)


def _recentre(cloud: Cloud, medoids: np.ndarray, now: Assignment) -> np.ndarray:
    """Move each medoid to the best of the rows nearest its cluster's geometric median."""
    # One Weiszfeld step from the medoid is a close enough estimate of that median.
    pull = np.divide(cloud.weights, now.to_first, out=np.zeros(len(cloud)), where=now.to_first > 0)
    total_pull = np.bincount(now.first, pull).clip(min=1e-200)
    off_centre = np.zeros(len(cloud))
    for column in cloud.points.T:
        centres = np.bincount(now.first, pull * column) / total_pull
        off_centre += np.square(column - centres[now.first])

    # Order by cluster, and within it by centrality, with the present medoid ahead of all.
    rank = off_centre / (2 * off_centre.max() + 1e-200)
    rank[medoids] = -0.25
    clusters = np.split(np.argsort(now.first + rank), np.cumsum(np.bincount(now.first))[:-1])
    length = max(_MIN_SHORTLIST, _BUDGET // (2 * len(cloud)))
    return cloud.most_central([cluster[:length] for cluster in clusters], clusters)


def _swap(
    cloud: Cloud, medoids: np.ndarray, now: Assignment, rng: np.random.Generator
) -> np.ndarray:
    """Swap medoids for candidates, the most profitable first, while they still pay."""
    affordable = _BUDGET // max(len(medoids), np.bincount(now.first).max())
    count = max(1, min(max(2 * len(medoids), _MIN_CANDIDATES), affordable))
    candidates = _draw(cloud.weights * now.to_first, medoids, count, rng)
    reach = cloud.reach(candidates, now.to_second)
    profit = _profits(cloud.weights, now, reach, len(candidates), len(medoids))
    bounds = np.searchsorted(reach.candidate, np.arange(len(candidates) + 1))

    medoids = medoids.copy()
    # Each row's medoid (-1 for a new one) and the distance to it, as the swaps go by.
    owner, distance = now.first.astype(np.int32), now.to_first.copy()
    best = profit.max(axis=1)
    for candidate in np.argsort(-best, kind="stable")[: np.count_nonzero(best > 0)]:
        medoid = profit[candidate].argmax()
        if profit[candidate, medoid] <= 0:
            continue
        # Earlier swaps may have taken some of the profit, so it is counted again.
        orphans = np.flatnonzero(owner == medoid)
        distance[orphans] = now.to_second[orphans]
        entries = slice(bounds[candidate], bounds[candidate + 1])
        rows, offer = reach.row[entries], reach.distance[entries]
        saved = _total(cloud.weights[rows], (distance[rows] - offer).clip(min=0))
        if saved <= _total(cloud.weights[orphans], distance[orphans] - now.to_first[orphans]):
            distance[orphans] = now.to_first[orphans]
            continue
        medoids[medoid] = candidates[candidate]
        owner[rows[offer < distance[rows]]] = -1
        distance[rows] = np.minimum(distance[rows], offer)
        # A medoid stays put if these orphans now rely on it, or if its own relied on this one.
        profit[:, medoid] = 0
        profit[:, np.unique(now.second[orphans])] = 0
        profit[:, np.unique(now.first[now.second == medoid])] = 0
    return medoids


def _profits(
    weights: np.ndarray, now: Assignment, reach: Reach, n_candidates: int, k: int
) -> np.ndarray:
    """(candidates, k): how much the cost falls if a candidate replaces a medoid."""
    weight, to_first = weights[reach.row], now.to_first[reach.row]
    gain = np.bincount(
        reach.candidate, weight * (to_first - reach.distance).clip(min=0), n_candidates
    )
    loss = np.bincount(now.first, weights * (now.to_second - now.to_first), k)
    # Of a medoid's loss, this much is spared because its rows can turn to the candidate.
    spared = np.bincount(
        reach.candidate * k + now.first[reach.row],
        weight * (now.to_second[reach.row] - np.maximum(to_first, reach.distance)),
        n_candidates * k,
    )
    return spared.reshape(n_candidates, k) + gain[:, None] - loss
