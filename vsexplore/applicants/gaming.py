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
from vsexplore.certainty.neighbours import close_pairs
from vsexplore.core import Examples, Moves
from vsexplore.data.groups import memberships
from vsexplore.models.classes import LinearClass, NetworkClass
from vsexplore.models.population import Population

Score = Callable[[np.ndarray], np.ndarray]

_MAX_APPLICANTS = 5_000
_MAX_OPTIONS = 200_000
_RANKED_PAIRS = 20_000


@dataclass(frozen=True)
class Scenario:
    shown: Examples
    rho: Score | None
    """The share of the version space that accepts each point; None if it could not be sampled."""


def play_out(
    population: Population, moves: Moves, scenarios: Mapping[str, Scenario], kappa: float, seed: int
) -> pd.DataFrame:
    """For each release, kind of applicant and group: how many try, and how many succeed."""
    table, rng = population.table, np.random.default_rng(child_seed(seed, "gaming"))
    applicants, mover, target = _neighbours(population, moves.radius, seed)
    rows, ends = np.unique([applicants[mover], target], return_inverse=True)
    (start, end), succeeds = ends.reshape(2, -1), table.favourable[target]
    pairs = moves.ends(moves.spread(_RANKED_PAIRS))
    could_flip = applicants[np.unique(mover[succeeds])]

    records = []
    for name, scenario in scenarios.items():
        score = _refit(scenario.shown, population, int(rng.integers(2**31)))
        if score is None or len(rows) == 0:  # nothing to fit, so any neighbour is as good
            kinds = {"refitter": (np.zeros(len(rows)), -np.inf, 0.5)}
        else:
            ranked = np.mean(np.sign(score(pairs[:, 1]) - score(pairs[:, 0])) + 1) / 2
            kinds = {"refitter": (score(table.points[rows]), 0.0, ranked)}
        if scenario.rho is not None:
            kinds = {"cautious": (scenario.rho(table.points[rows]), kappa, np.nan), **kinds}
        for kind, (values, hurdle, direction) in kinds.items():
            gains = values[end] - values[start]
            order = np.lexsort((rng.random(len(gains)), -gains, mover))  # ties go at random
            best = order[np.diff(mover[order], prepend=-1) > 0]
            made = best[gains[best] > hurdle]
            tried = applicants[mover[made]]
            counted = (applicants, could_flip, tried, tried[succeeds[made]])
            for attribute, group, members in memberships(population.groups, len(table)):
                totals = [int(members[who].sum()) for who in counted]
                records.append((name, kind, attribute, group, *totals, direction))
    names = ["release", "applicant", "attribute", "group"]
    counts = ["simulated", "could_flip", "tried", "flipped"]
    return pd.DataFrame(records, columns=[*names, *counts, "pairs_ranked_right"])


def _neighbours(population: Population, radius: float, seed: int) -> tuple[np.ndarray, ...]:
    """A sample of refused applicants; then, for each option, whose it is and the row claimed."""
    points, rng = population.table.points, np.random.default_rng(child_seed(seed, "applicants"))
    refused = rng.permutation(np.flatnonzero(~population.table.favourable))[:_MAX_APPLICANTS]
    targets, size = distinct_rows(points)[0], 32
    while True:
        size *= 2
        mover, place = close_pairs(points, population.cells, refused[:size], targets, radius)
        if size >= len(refused) or len(mover) >= _MAX_OPTIONS:
            moved = (points[refused[mover]] != points[targets[place]]).any(axis=1)
            return refused[:size], mover[moved], targets[place[moved]]


def _refit(shown: Examples, population: Population, seed: int) -> Score | None:
    """The score of a model fitted to the published rows: linear, or else a small network."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier
    from sklearn.preprocessing import StandardScaler

    if shown.favourable.all() or not shown.favourable.any():
        return None
    # The population's scale: prototypes favour outliers, and their scale gives a worse fit.
    scaled = StandardScaler().fit(population.table.points).transform
    inputs = scaled(shown.points)
    with warnings.catch_warnings(action="ignore"):
        if isinstance(population.model_class, LinearClass):
            linear = LogisticRegression(C=100, max_iter=500).fit(inputs, shown.favourable)
            return lambda points: linear.decision_function(scaled(points))
        hidden = (
            population.model_class.hidden
            if isinstance(population.model_class, NetworkClass)
            else (32,)
        )
        network = MLPClassifier(hidden, solver="lbfgs", alpha=0.01, random_state=seed)
        network.fit(inputs, shown.favourable)
    network.out_activation_ = "identity"  # probabilities round to 0 or 1, and then rank nothing
    return lambda points: network.predict_proba(scaled(points))[:, 1]
