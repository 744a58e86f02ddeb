"""k-medoids with no matrix of all distances.

From a k-medoids++ start, rounds of two moves, neither of which can raise the cost: medoids are
swapped for rows elsewhere, and each moves to the most central row of its cluster. Swaps are
priced as in FasterPAM (Schubert & Rousseeuw 2021), but only for a sample of candidates, and many
are made from one pricing. A large table starts from the medoids of a sample of its rows, and so
on down, which leaves only two rounds to run on every row.
"""

import numpy as np
import torch
from scipy.spatial.distance import cdist

from vsexplore.explain.base import WeightedRows
from vsexplore.explain.distances import Assignment, Reach, TiledDistances

_MIN_SAMPLE = 4000
_MIN_SAMPLE_PER_MEDOID = 16
_SAMPLE_RATIO = 6
_ROUNDS_FROM_SCRATCH = 30
_ROUNDS_FROM_SAMPLE = 2
_WORTHWHILE = 0.005  # the share of the cost that a round must save for another to follow
_MIN_CANDIDATES = 128
_SWAP_BUDGET = 1 << 21  # about how many distances or prices a batch of swaps may hold
_MIN_SHORTLIST = 16
_SHORTLIST_BUDGET = 1 << 16  # small tables can afford to try every row of a cluster


def find_medoids(
    rows: WeightedRows, k: int, rng: np.random.Generator, device: torch.device
) -> np.ndarray:
    """Indices of `k` medoids among `rows`, of which there are more than `k`."""
    enough = max(_MIN_SAMPLE, _MIN_SAMPLE_PER_MEDOID * k)
    if len(rows) <= 1.5 * enough:
        medoids = _seed(TiledDistances(rows, torch.float64, device), k, rng)
        return _improve(_tiled_for(rows, medoids, device), medoids, _ROUNDS_FROM_SCRATCH, rng)
    # Outlying rows are few but cost much, so the sample favours them.
    radii = np.sqrt(rows.squares)
    importance = radii + radii.mean() / 2 + 1e-200
    sample = rows.sample(max(enough, len(rows) // _SAMPLE_RATIO), rng, importance)
    positions = sample.positions[find_medoids(sample, k, rng, device)]
    medoids = np.searchsorted(rows.positions, positions)
    return _improve(_tiled_for(rows, medoids, device), medoids, _ROUNDS_FROM_SAMPLE, rng)


def refine(
    rows: WeightedRows,
    medoids: np.ndarray,
    rounds: int,
    rng: np.random.Generator,
    device: torch.device,
) -> np.ndarray:
    """Further rounds on every row. Each tries new candidates, so an idle one does not end them."""
    tiled = _tiled_for(rows, medoids, device)
    for _ in range(rounds):
        medoids = _recentre(tiled, *_swap(tiled, medoids, tiled.assign(medoids), rng))
    return medoids


def _tiled_for(rows: WeightedRows, medoids: np.ndarray, device: torch.device) -> TiledDistances:
    """In float32 where its rounding is small beside the distances to the medoids.

    That is not so for tight clusters that lie far apart.
    """
    probes = rows.points[:: max(1, len(rows) // 64)]
    typical = np.median(cdist(probes, rows.points[medoids]).min(axis=1))
    rounded = np.sqrt(typical**2 + 4 * np.finfo(np.float32).eps * rows.squares)
    in_range = 1e-20 < rows.squares.max() < 1e20
    coarse = in_range and np.average(rounded, weights=rows.weights) < 1.002 * typical
    return TiledDistances(rows, torch.float32 if coarse else torch.float64, device)


def _total(weights: np.ndarray, values: np.ndarray) -> float:
    # BLAS would split a dot product between threads, and its rounding with it.
    return float((weights * values).sum())


def _draw(odds: np.ndarray, taken: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` different rows that are not `taken`, each in proportion to its odds."""
    arrival = rng.standard_exponential(len(odds)) / (odds + 1e-200)
    arrival[taken] = np.inf
    count = min(count, len(odds) - len(taken))
    return np.sort(np.argpartition(arrival, count - 1)[:count])


def _seed(tiled: TiledDistances, k: int, rng: np.random.Generator) -> np.ndarray:
    """k-medoids++, in batches that double."""
    medoids = _draw(tiled.weights, np.empty(0, dtype=np.intp), 1, rng)
    while len(medoids) < k:
        odds = tiled.weights * tiled.assign(medoids).to_first
        medoids = np.append(medoids, _draw(odds, medoids, min(len(medoids), k - len(medoids)), rng))
    return medoids


def _improve(
    tiled: TiledDistances, medoids: np.ndarray, rounds: int, rng: np.random.Generator
) -> np.ndarray:
    cost = np.inf
    for _ in range(rounds):
        now = tiled.assign(medoids)
        before, cost = cost, _total(tiled.weights, now.to_first)
        if cost >= (1 - _WORTHWHILE) * before:
            break
        medoids = _recentre(tiled, *_swap(tiled, medoids, now, rng))
    return medoids


def _recentre(
    tiled: TiledDistances, medoids: np.ndarray, owner: np.ndarray, distance: np.ndarray
) -> np.ndarray:
    """Move each medoid to the best of the rows nearest its cluster's geometric median."""
    # One Weiszfeld step from the medoid is a close enough estimate of that median.
    pull = np.divide(tiled.weights, distance, out=np.zeros(len(tiled)), where=distance > 0)
    total_pull = np.bincount(owner, pull).clip(min=1e-200)
    off_centre = np.zeros(len(tiled))
    for column in tiled.points.T:
        centres = np.bincount(owner, pull * column) / total_pull
        off_centre += np.square(column - centres[owner])

    # Order by cluster, and within it by centrality, with the present medoid ahead of all.
    rank = off_centre / (2 * off_centre.max() + 1e-200)
    rank[medoids] = -0.25
    sizes = np.bincount(owner)
    length = min(max(_MIN_SHORTLIST, _SHORTLIST_BUDGET // len(tiled)), sizes.max())
    return tiled.most_central(np.argsort(owner + rank), sizes, int(length))


def _swap(
    tiled: TiledDistances, medoids: np.ndarray, now: Assignment, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Swap medoids for candidates, the most profitable first, while they still pay.

    Returns the medoids and, for each row, a near one of them and the distance to it.
    """
    if len(medoids) == 1:
        return medoids, now.first, now.to_first
    affordable = _SWAP_BUDGET // max(len(medoids), np.bincount(now.first).max())
    count = max(1, min(max(len(medoids), _MIN_CANDIDATES), affordable))
    candidates = _draw(tiled.weights * now.to_first, medoids, count, rng)
    reach = tiled.reach(candidates, now.to_second)
    profit = _profits(tiled.weights, now, reach, len(candidates), len(medoids))
    bounds = np.searchsorted(reach.candidate, np.arange(len(candidates) + 1))

    medoids, owner, distance = medoids.copy(), now.first.copy(), now.to_first.copy()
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
        saved = _total(tiled.weights[rows], (distance[rows] - offer).clip(min=0))
        if saved <= _total(tiled.weights[orphans], distance[orphans] - now.to_first[orphans]):
            distance[orphans] = now.to_first[orphans]
            continue
        medoids[medoid] = candidates[candidate]
        owner[orphans] = now.second[orphans]
        owner[rows[offer < distance[rows]]] = medoid
        distance[rows] = np.minimum(distance[rows], offer)
        # A medoid stays put if these orphans now rely on it, or if its own relied on this one.
        profit[:, medoid] = 0
        profit[:, _distinct(now.second[orphans])] = 0
        profit[:, _distinct(now.first[now.second == medoid])] = 0
    owner[medoids], distance[medoids] = np.arange(len(medoids)), 0
    return medoids, owner, distance


def _distinct(labels: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.bincount(labels))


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
