"""Gaming, played out: refused applicants report a neighbouring row's values in place of their own.

Cautious applicants follow Yan & Zhang's rule, and move only when their certainty exceeds kappa.
Refitters fit one model to the published rows and move wherever it scores higher.
"""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from vsexplore._rows import distinct_rows
from vsexplore._runtime import child_seed
from vsexplore.explain.augmentation import Examples
from vsexplore.models.classes import LinearClass, NetworkClass
from vsexplore.study.case import Case
from vsexplore.study.fairness import memberships
from vsexplore.study.gauge import Gauge, Reading

MAX_APPLICANTS = 5_000
_MAX_MOVES = 200_000
_DISTANCES_PER_PASS = 1 << 22
_RANKED_PAIRS = 20_000


@dataclass(frozen=True, eq=False)
class Moves:
    """A sample of refused applicants, and every distinct row that each could claim to be."""

    applicants: np.ndarray  # (applicants,) table positions
    rows: np.ndarray  # table positions of all that the moves start or end at
    mover: np.ndarray  # (moves,) index into `applicants`, ascending
    start: np.ndarray  # (moves,) index into `rows`
    end: np.ndarray  # (moves,) index into `rows`

    def best(self, gains: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The move with the highest gain of each applicant who has one. Ties go at random."""
        order = np.lexsort((rng.random(len(gains)), -gains, self.mover))
        return order[np.diff(self.mover[order], prepend=-1) > 0]


def possible_moves(case: Case, radius: float, seed: int, most: int = MAX_APPLICANTS) -> Moves:
    """Takes refused applicants in random order, until there are `most` or too many moves."""
    points, cells = case.table.points, case.cells
    refused = np.random.default_rng(seed).permutation(np.flatnonzero(~case.table.favourable))[:most]
    targets = distinct_rows(points)[0] if most else np.empty(0, np.intp)
    centre = points.mean(axis=0)
    shifted = points[targets] - centre
    half_squares = np.einsum("ij,ij->i", shifted, shifted) / 2

    movers, ends, taken = [np.empty(0, np.intp)], [np.empty(0, np.intp)], 0
    while taken < len(refused) and sum(map(len, ends)) < _MAX_MOVES:
        block = refused[taken : taken + max(1, _DISTANCES_PER_PASS // len(targets))]
        own = points[block] - centre
        half_own = np.einsum("ij,ij->i", own, own)[:, None] / 2
        # Products propose the neighbours, with room for rounding; differences then decide.
        near = own @ shifted.T - half_squares > half_own * (1 - 1e-9) - radius**2
        mover, place = np.nonzero(near)
        start, end = block[mover], targets[place]
        distance = np.linalg.norm(points[start] - points[end], axis=1)
        allowed = (distance > 0) & (distance < radius)
        if cells is not None:
            allowed &= cells[start] == cells[end]
        movers.append(taken + mover[allowed])
        ends.append(end[allowed])
        taken += len(block)
    mover = np.concatenate(movers)
    rows, places = np.unique([refused[mover], np.concatenate(ends)], return_inverse=True)
    return Moves(refused[:taken], rows, mover, *places.reshape(2, -1))


def play_out(gauge: Gauge, moves: Moves, scenarios: Mapping[str, Reading]) -> pd.DataFrame:
    """For each release, kind of applicant and group: how many try, and how many succeed."""
    case, options = gauge.case, gauge.options
    rng = np.random.default_rng(child_seed(options.seed, "gaming"))
    succeeds = case.table.favourable[moves.rows[moves.end]]
    pairs = gauge.boundary.ends(gauge.boundary.spread(_RANKED_PAIRS))
    could_flip = moves.applicants[np.unique(moves.mover[succeeds])]

    records = []
    for scenario, reading in scenarios.items():
        shown = gauge.scene.pool[gauge.shown(reading.release)]
        score = _refit(shown, case, int(rng.integers(2**31)))
        if score is None or len(moves.rows) == 0:  # nothing to fit, so any neighbour is as good
            kinds = {"refitter": (np.zeros(len(moves.rows)), -np.inf, 0.5)}
        else:
            ranked = np.mean(np.sign(score(pairs[:, 1]) - score(pairs[:, 0])) + 1) / 2
            kinds = {"refitter": (score(case.table.points[moves.rows]), 0.0, ranked)}
        if not np.isnan(reading.value):
            kinds = {"cautious": (reading.rho, options.kappa, np.nan), **kinds}
        for kind, (values, hurdle, direction) in kinds.items():
            gains = values[moves.end] - values[moves.start]
            best = moves.best(gains, rng)
            made = best[gains[best] > hurdle]
            tried = moves.applicants[moves.mover[made]]
            counted = (moves.applicants, could_flip, tried, tried[succeeds[made]])
            for attribute, group, members in memberships(case.groups, len(case.table)):
                totals = [int(members[who].sum()) for who in counted]
                records.append((scenario, kind, attribute, group, *totals, direction))
    names = ["release", "applicant", "attribute", "group"]
    counts = ["simulated", "could_flip", "tried", "flipped"]
    return pd.DataFrame(records, columns=[*names, *counts, "pairs_ranked_right"])


def _refit(shown: Examples, case: Case, seed: int) -> Callable[[np.ndarray], np.ndarray] | None:
    """The score of a model fitted to the published rows: linear, or else a small network."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier
    from sklearn.preprocessing import StandardScaler

    if shown.favourable.all() or not shown.favourable.any():
        return None
    # The population's scale: prototypes favour outliers, and their scale gives a worse fit.
    scaled = StandardScaler().fit(case.table.points).transform
    inputs = scaled(shown.points)
    with warnings.catch_warnings(action="ignore"):
        if isinstance(case.model_class, LinearClass):
            linear = LogisticRegression(C=100, max_iter=500).fit(inputs, shown.favourable)
            return lambda points: linear.decision_function(scaled(points))
        hidden = case.model_class.hidden if isinstance(case.model_class, NetworkClass) else (32,)
        network = MLPClassifier(hidden, solver="lbfgs", alpha=0.01, random_state=seed)
        network.fit(inputs, shown.favourable)
    network.out_activation_ = "identity"  # probabilities round to 0 or 1, and then rank nothing
    return lambda points: network.predict_proba(scaled(points))[:, 1]
