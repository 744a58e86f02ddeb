"""Boundary certainty (Yan & Zhang, section 6): max, top5 and mean of `pi` over boundary pairs.

Pairs stream through histograms, so memory does not grow with their number. Each metric rises with
every pair's `pi`, so the metric of the pairs' simultaneous bounds is a bound on the metric.
"""

from dataclasses import dataclass

import numpy as np

from vsexplore.certainty.bounds import RISK, share_limits
from vsexplore.certainty.votes import Votes
from vsexplore.core.moves import Moves, spans

METRICS = ("max", "top5", "mean")
N_WORST = 20

_GRID = 10_000  # bounds are rounded outwards to 1 / _GRID
_PAIRS_PER_PASS = 1 << 16


def top_count(metric: str, n_pairs: int) -> int:
    """How many of the largest values a metric averages."""
    return {"max": 1, "top5": -(-n_pairs // 20), "mean": n_pairs}[metric]


@dataclass(frozen=True, eq=False)
class Certainty:
    table: np.ndarray  # (radii, metrics, 3): value, lower, upper; NaN where there is no pair
    worst: np.ndarray  # indices of the most certain pairs, worst first
    worst_table: np.ndarray  # (worst, 3): value, lower, upper
    values: np.ndarray  # the certainties that occur, ascending
    tally: np.ndarray  # (radii, values): how many pairs have each


def boundary_certainty(
    moves: Moves, votes: Votes, ess: float, risk: float = RISK, n_worst: int = N_WORST
) -> Certainty:
    """The metrics at every radius, with one-sided bounds that each fail with chance `risk`."""
    n, accepting = votes.n_draws, votes.accepting()
    scales = (n, _GRID, _GRID)

    def splits(pairs: slice | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many draws accept only the accepted end, and how many only the refused one."""
        refused, accepted = moves.refused[pairs], moves.accepted[pairs]
        both = votes.accepting_both(refused, accepted)
        return accepting.take(accepted) - both, accepting.take(refused) - both

    # Limits are slow to compute, so few moves get only those that they need.
    counts = np.arange(n + 1) if len(moves) > n else np.unique(splits(slice(None)))
    lower, upper = share_limits(counts / n, min(ess, n), len(moves), risk)
    low, high = np.zeros((2, n + 1), dtype=np.int32)
    low[counts], high[counts] = np.floor(lower * _GRID), np.ceil(upper * _GRID)

    def scores(pairs: slice | np.ndarray) -> tuple[np.ndarray, ...]:
        """Value, lower and upper bound, as whole multiples of 1 / scale."""
        gain, loss = splits(pairs)
        return gain - loss, low.take(gain) - high.take(loss), high.take(gain) - low.take(loss)

    histograms = [np.zeros((len(moves.radii), 2 * scale + 1), np.int64) for scale in scales]
    worst, worst_values = np.empty(0, np.intp), np.empty(0, np.int32)
    for radius, span in spans(moves.counts, _PAIRS_PER_PASS):
        scored = scores(span)
        for histogram, score, scale in zip(histograms, scored, scales, strict=True):
            histogram[radius] += np.bincount(score + scale, minlength=2 * scale + 1)
        floor = worst_values[-1] if len(worst) == n_worst else -n - 1
        rivals = np.flatnonzero(scored[0] > floor)
        values = np.concatenate([worst_values, scored[0][rivals]])
        order = np.argsort(-values, kind="stable")[:n_worst]
        worst, worst_values = np.concatenate([worst, rivals + span.start])[order], values[order]

    summaries = [[_metrics(row) for row in histogram.cumsum(axis=0)] for histogram in histograms]
    table = np.moveaxis(np.array(summaries), 0, -1)
    tally = histograms[0].cumsum(axis=0)
    seen, worst_table = np.flatnonzero(tally[-1]), np.column_stack(scores(worst)) / scales
    return Certainty(table, worst, worst_table, (seen - n) / n, tally[:, seen])


def _metrics(histogram: np.ndarray) -> list[float]:
    """The metrics of values counted on an even grid from -1 to 1."""
    n_pairs, scale = int(histogram.sum()), len(histogram) // 2
    if n_pairs == 0:
        return [np.nan] * len(METRICS)
    values, reached = np.arange(scale, -scale - 1, -1), histogram[::-1].cumsum()
    tops = [top_count(metric, n_pairs) for metric in METRICS]
    return [int(np.diff(reached.clip(max=top), prepend=0) @ values) / (top * scale) for top in tops]


def agreement(moves: Moves, votes: Votes) -> np.ndarray:
    """(radii, 2): how often two draws agree on a boundary point, and a draw with the model."""
    n, accepting = votes.n_draws, votes.accepting().astype(np.float64)
    split = 2 * accepting * (n - accepting) / (n * (n - 1)) if n > 1 else accepting * np.nan
    right = np.where(moves.favourable, accepting, n - accepting) / n
    table = np.full((len(moves.radii), 2), np.nan)
    for radius in np.flatnonzero(moves.counts):
        inside = moves.first_radius <= radius
        table[radius] = 1 - split[inside].mean(), right[inside].mean()
    return table
