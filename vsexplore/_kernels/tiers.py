"""Who tries and who wins in each way of playing, for `LANES` weightings of the players at once.

Players try in the order of their tiers. Among the informed, the log-odds of winning are a line in
the tier's score, which Newton's method fits to the real outcomes.
"""

from typing import Any, NamedTuple

import numpy as np

from vsexplore._kernels.activations import sigmoid
from vsexplore._kernels.decorators import kernel, routine
from vsexplore._kernels.lanes import LANES, aligned_zeros, if_less, load, spread, store
from vsexplore._runtime import in_parallel

N_TIERS, TIER_WIDTH = 56, 0.1  # in the normal scores of the ranks
_RIDGE = 1e-3  # in players. It keeps the curve finite where the ranks part winners from losers.


class Ways(NamedTuple):
    tiers: np.ndarray  # (ways, players) int8: -1 for those who have no lie to tell
    won: np.ndarray  # (ways, players) bool
    is_ranked: np.ndarray  # (ways,) bool
    curves: np.ndarray  # (ways, 2): the level and the slope from which Newton's method starts
    log_odds: np.ndarray  # (cautions,)


class _Tallies(NamedTuple):
    """For one block of weightings. The last axis of each is `LANES` long."""

    by_tier: np.ndarray  # (2 * N_TIERS,): room for one way's tries, and then its wins
    curves: np.ndarray  # (ways, 2)
    counts: np.ndarray  # (ways, 3, cautions): the tiers that try, the tries and the wins


@routine
def _clipped(x: Any, low: float, high: float) -> Any:
    return if_less(x, low, low, if_less(high, x, high, x))


@routine
def _size(x: Any) -> Any:
    return if_less(x, 0, 0 - x, x)


@routine
def _sum_by_tier(
    tiers: np.ndarray, won: np.ndarray, n_tiers: int, weights: np.ndarray, sums: np.ndarray
) -> None:
    for cell in range(len(sums)):
        store(sums, cell, 0, spread(0))
    for player in range(len(tiers)):
        if 0 <= tiers[player] < n_tiers:
            cell = tiers[player] + N_TIERS * won[player]
            store(sums, cell, 0, load(sums, cell, 0) + load(weights, player, 0))
    for tier in range(n_tiers):
        store(sums, tier, 0, load(sums, tier, 0) + load(sums, N_TIERS + tier, 0))


@routine
def _newton_step(by_tier: np.ndarray, level: Any, slope: Any) -> tuple[Any, Any]:
    """The curve's next level at the median rank, and its next slope."""
    by_level, by_slope = level * -_RIDGE, slope * -_RIDGE
    a, b, c = spread(_RIDGE), spread(0), spread(_RIDGE)  # The curvature is [[a, b], [b, c]].
    for tier in range(N_TIERS):
        score = (tier + 0.5 - N_TIERS / 2) * TIER_WIDTH
        chance = sigmoid(level + slope * score)
        expected = load(by_tier, tier, 0) * chance
        surprise, variance = load(by_tier, N_TIERS + tier, 0) - expected, expected * (1 - chance)
        by_level, by_slope = by_level + surprise, by_slope + surprise * score
        a, b, c = a + variance, b + variance * score, c + variance * score**2
    determinant = _clipped(a * c - b * b, _RIDGE**2, np.inf)
    level_step = (c * by_level - b * by_slope) / determinant
    slope_step = (a * by_slope - b * by_level) / determinant
    # Far from the optimum a full step can overshoot.
    longest = if_less(_size(level_step), _size(slope_step), _size(slope_step), _size(level_step))
    excess = _clipped(longest / (1 + _size(slope) / 2), 1, np.inf)
    return level + level_step / excess, slope + slope_step / excess


@kernel
def _tally(ways: Ways, weights: np.ndarray, n_steps: int, out: _Tallies) -> None:
    """Fills `out` for `weights` (players, LANES)."""
    by_tier, n_cautions = out.by_tier, len(ways.log_odds)
    for way in range(len(ways.tiers)):
        n_tiers, counts = N_TIERS if ways.is_ranked[way] else n_cautions, out.counts[way]
        _sum_by_tier(ways.tiers[way], ways.won[way], n_tiers, weights, by_tier)
        level, slope = spread(ways.curves[way, 0]), spread(ways.curves[way, 1])
        for _ in range(n_steps if ways.is_ranked[way] else 0):
            level, slope = _newton_step(by_tier, level, slope)
        store(out.curves[way], 0, 0, level)
        store(out.curves[way], 1, 0, slope)
        for caution in range(n_cautions):
            n_tried = spread(n_cautions - caution)
            if ways.is_ranked[way]:
                # A ranking that is no better than chance leaves everyone with the same odds.
                crossing = (ways.log_odds[caution] - level) / _clipped(slope, -np.inf, -1e-6)
                n_tried = _clipped(crossing / TIER_WIDTH + N_TIERS / 2, 0, N_TIERS)
            tries = wins = spread(0)
            for tier in range(n_tiers):
                share = _clipped(n_tried - tier, 0, 1)
                tries = tries + share * load(by_tier, tier, 0)
                wins = wins + share * load(by_tier, N_TIERS + tier, 0)
            store(counts[0], caution, 0, n_tried)
            store(counts[1], caution, 0, tries)
            store(counts[2], caution, 0, wins)


def tallies(ways: Ways, weights: np.ndarray, n_steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The curves (ways, 2, weightings) after so many steps, for `weights` (players, weightings).
    Then the tiers that try, the tries and the wins (3, ways, cautions, weightings)."""
    n_ways, n_cautions, (n_players, size) = len(ways.tiers), len(ways.log_odds), weights.shape
    curves, counts = np.empty((n_ways, 2, size)), np.empty((3, n_ways, n_cautions, size))

    def fill(first: int) -> None:
        shapes = (n_players,), (2 * N_TIERS,), (n_ways, 2), (n_ways, 3, n_cautions)
        block, *room = (aligned_zeros(*shape, LANES) for shape in shapes)
        out = _Tallies(*room)
        some, width = slice(first, first + LANES), min(LANES, size - first)
        block[:, :width] = weights[:, some]
        _tally(ways, block, n_steps, out)
        curves[..., some] = out.curves[..., :width]
        counts[..., some] = out.counts[..., :width].swapaxes(0, 1)

    in_parallel(fill, range(0, size, LANES))
    return curves.astype(np.float32), counts
