"""Finding the first level whose certainty is within a target (Yan & Zhang, section 6.1)."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

N_TARGETS = 10


def scan(passes: Callable[[int], bool], n_levels: int) -> int | None:
    """The first level that passes; None if there is none."""
    return next((level for level in range(n_levels) if passes(level)), None)


def bisect(passes: Callable[[int], bool], n_levels: int) -> int | None:
    """What `scan` finds if the curve is monotone, from a few levels. None if the last one fails."""
    low, high = 0, n_levels - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if passes(middle) else (middle + 1, high)
    return low if passes(low) else None


def difference_table(
    levels: Sequence[float], curve: np.ndarray, targets: Sequence[float] | None = None
) -> pd.DataFrame:
    """How far bisection overshoots the scan, as in the paper's Tables 2 to 10.

    The paper does not give its targets' formula. Its tables run from a target that only the best
    levels meet to one that level 0 just misses, so ours are the first ten of eleven even steps
    from the curve's lowest value to its highest.
    """
    if targets is None:
        targets = np.linspace(np.nanmin(curve), np.nanmax(curve), N_TARGETS + 1)[:-1].tolist()
    rows = []
    for target in targets:
        found = [search((curve <= target).item, len(curve)) for search in (bisect, scan)]
        by_bisection, optimal = (np.nan if index is None else levels[index] for index in found)
        rows.append((target, by_bisection, optimal, by_bisection - optimal))
    return pd.DataFrame(rows, columns=["target", "bisection", "optimal", "difference"])
