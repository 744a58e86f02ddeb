"""Taking the examples to lie on the boundary, as those of people who only just made it do."""

from collections.abc import Iterator

import numpy as np

from vsexplore.game.crowd import Crowd
from vsexplore.game.knowledge import READER, Knowledge, Way
from vsexplore.game.ranking import ranked_ways

_LEAST_ROWS = 3
_RIDGE, _ITERATIONS = 1e-4, 3
_FLAT = 0.5  # of the crowd's spread. Rows that spread further from their plane show no boundary.


def ways(known: Knowledge) -> Iterator[Way]:
    background, read = known.background, known.read
    crowd, reach = background.crowd, background.reach
    parts = {"the examples": read.points}
    if known.has_both_decisions:
        parts["the accepted examples"] = read.points[read.favourable]
        parts["the refused examples"] = read.points[~read.favourable]
    signs = np.sign(background.likely_signs.direction)
    for name, rows in parts.items():
        if len(rows) < _LEAST_ROWS:
            continue
        weights = _flattest(crowd, rows, signs if signs.any() else 1.0 + np.arange(len(signs)))
        if not (rows @ weights).std() < _FLAT * (crowd.points @ weights).std():
            continue
        # Without signs, nothing says which side of the plane is the good one.
        for facing in [weights] if signs.any() else [weights, -weights]:
            level, lies = (rows @ facing).mean(), reach.along("across it", facing)
            for lie in (*lies, *known.ready_lies):
                crosses = (reach.truths @ facing < level) & (lie.points @ facing >= level)
                yield Way(READER, f"the lie crosses the plane of {name}", lie, crosses * 1.0)
            yield from ranked_ways(known, f"the plane of {name}", facing.__rmatmul__, lies)


def _flattest(crowd: Crowd, rows: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The weights of the score that varies least among the rows, for how much it varies in the
    crowd. Where few rows leave that open, inverse iteration ends in the one nearest to `start`."""
    among_rows, in_crowd = (
        np.atleast_2d(np.cov(crowd.standard(x), rowvar=False)) for x in (rows, crowd.points)
    )
    step = np.linalg.solve(among_rows + _RIDGE * np.eye(len(start)), in_crowd)
    weights = start
    for _ in range(_ITERATIONS):
        weights = step @ weights
        weights /= max(np.linalg.norm(weights), 1e-300)
    return weights * crowd.to_standard
