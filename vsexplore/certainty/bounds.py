"""Confidence bounds on the certainty of many pairs at once.

A pair's certainty is `pi = gain - loss`: the share of models that accept its accepted row alone,
less the share that accept its refused row alone. Clopper-Pearson limits on both shares, with the
risk divided among all of them (Bonferroni), bound every `pi` together. Pairing the votes matters:
separate limits on the two rows' `rho` would stay wide even where no model splits the pair.
"""

import numpy as np
from scipy.special import betaincinv

RISK = 0.05
"""The chance that a verdict's bound is wrong."""


def share_limits(
    shares: np.ndarray, ess: np.ndarray | float, n_pairs: int, risk: float
) -> tuple[np.ndarray, np.ndarray]:
    """Lower and upper limits on observed shares, each as if seen in `ess` independent draws."""
    tail = risk / (2 * n_pairs)
    hits, misses = shares * ess, (1 - shares) * ess
    lower = np.where(hits > 0, betaincinv(hits, misses + 1, tail), 0.0)
    upper = np.where(misses > 0, 1 - betaincinv(misses, hits + 1, tail), 1.0)
    return lower, upper


def risk_of_attempt(attempt: int) -> float:
    """The risk that attempt 1, 2, ... at confirming a release may take. They sum to `RISK`."""
    return RISK / (attempt * (attempt + 1))
