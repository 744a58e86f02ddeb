"""Gaming, played out: refused applicants choose a lie without knowing whether it will work.

Cautious applicants follow Yan & Zhang's rule, and lie only when their certainty exceeds kappa.
Refitters fit one model to the published rows and go wherever it scores higher.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from vsexplore._rows import distinct_rows
from vsexplore._runtime import child_seed
from vsexplore._warnings import silenced
from vsexplore.applicants.liars import Liars, each_alone, mean_slopes
from vsexplore.applicants.search import LieSearch, Score
from vsexplore.binding.population import Population
from vsexplore.certainty.neighbours import close_pairs
from vsexplore.core import Examples, Moves
from vsexplore.data.groups import memberships
from vsexplore.models.classes import LinearClass, NetworkClass

_MAX_APPLICANTS = 5_000
_MAX_OPTIONS = 200_000
_RANKED_PAIRS = 20_000
_CLIMBED = 300


@dataclass(frozen=True)
class Scenario:
    shown: Examples
    rho: Score | None
    """The share of the version space that accepts each point; None if it could not be sampled."""
    rough_rho: Score
    """The same from fewer draws, to search with."""


def play_out(
    liars: Liars, pairs: Moves, scenarios: Mapping[str, Scenario], kappa: float, seed: int
) -> pd.DataFrame:
    """For each release, kind of applicant and group: how many try, and how many succeed."""
    population, rng = liars.population, np.random.default_rng(child_seed(seed, "gaming"))
    order = np.random.default_rng(child_seed(seed, "applicants"))
    refused = order.permutation(np.flatnonzero(~population.table.favourable))[:_MAX_APPLICANTS]
    people = (
        _InventingLiars(liars, refused)
        if liars.invent
        else _TableLiars(population, refused, pairs.radius)
    )
    pairs = pairs if len(pairs) else liars.moves(liars.flips)
    ends = pairs.ends(pairs.spread(_RANKED_PAIRS))

    records = []
    for name, scenario in scenarios.items():
        outcomes, ranked = {}, 0.5
        score = _refit(scenario.shown, population, int(rng.integers(2**31)))
        if scenario.rho is not None:
            outcomes["cautious"] = people.lie(scenario.rho, scenario.rough_rho, kappa, rng)
        if score is None:
            outcomes["refitter"] = people.lie_blindly(rng)
        else:
            outcomes["refitter"] = people.lie(score, score, 0.0, rng)
            ranked = np.mean(np.sign(score(ends[:, 1]) - score(ends[:, 0])) + 1) / 2
        for kind, (tried, accepted) in outcomes.items():
            counted = (people.rows, people.could_flip, tried, tried[accepted])
            for attribute, group, members in memberships(population.groups, len(population.table)):
                totals = [int(members[who].sum()) for who in counted]
                records.append(
                    (
                        name,
                        kind,
                        attribute,
                        group,
                        *totals,
                        ranked if kind == "refitter" else np.nan,
                    )
                )
    names = ["release", "applicant", "attribute", "group"]
    counts = ["simulated", "could_flip", "tried", "flipped"]
    return pd.DataFrame(records, columns=[*names, *counts, "pairs_ranked_right"])


Outcome = tuple[np.ndarray, np.ndarray]
"""The table rows of those who lie, and whether each is then accepted."""


class _InventingLiars:
    """Applicants who may report any profile within the rules."""

    def __init__(self, liars: Liars, rows: np.ndarray) -> None:
        self._liars, self._population, self.rows = liars, liars.population, rows
        self._start = liars.rules.encoding.values(liars.population.table.rows.iloc[rows])
        self.could_flip = rows[liars.of_row[rows] >= 0]

    def lie(self, score: Score, rough: Score, hurdle: float, rng: np.random.Generator) -> Outcome:
        start, by_values = self._start, self._population.by_values
        rules = self._liars.rules
        search = LieSearch(rules, start, by_values(rough), each_alone=each_alone(rough, rules))
        search.aim(np.arange(len(start)), mean_slopes(search, start, rng))
        if hurdle:  # only those who come near it can gain from a better lie
            search.climb(search.leaders(_CLIMBED), 1 / 2)
        elif not isinstance(self._population.model_class, LinearClass):  # or one slope serves all
            search.climb(np.arange(len(start)), 1 / 2)
        made = search.gains > (hurdle if score is rough else hurdle / 2)
        if score is not rough and made.any():
            made[made] = (
                by_values(score)(search.lies[made]) - by_values(score)(start[made]) > hurdle
            )
        return self.rows[made], self._population.accepts(search.lies[made])

    def lie_blindly(self, rng: np.random.Generator) -> Outcome:
        """Any way at all, but along each stated direction."""
        rules, start = self._liars.rules, self._start
        slopes = rng.standard_normal((len(start), len(rules.places)))
        slopes = np.where(rules.directions, rules.directions * np.abs(slopes), slopes)
        lies = rules.furthest(start, start, slopes)
        made = rules.allow(start, lies)
        return self.rows[made], self._population.accepts(lies[made])


class _TableLiars:
    """Applicants who may report another row of the table."""

    def __init__(self, population: Population, rows: np.ndarray, radius: float) -> None:
        self._table, encoding = population.table, population.encoding
        points = self._table.points
        targets, size = distinct_rows(points)[0], 32
        while True:
            size *= 2
            mover, place = close_pairs(points, population.cells, rows[:size], targets, radius)
            if size >= len(rows) or len(mover) >= _MAX_OPTIONS:
                break
        self.rows, start, end = rows[:size], rows[mover], targets[place]
        values = encoding.values(self._table.rows)
        allowed = (points[start] != points[end]).any(axis=1) & encoding.obeys(
            values[start], values[end]
        )
        self._mover, self._start, self._end = mover[allowed], start[allowed], end[allowed]
        self.could_flip = np.unique(self._start[self._table.favourable[self._end]])

    def lie(self, score: Score, rough: Score, hurdle: float, rng: np.random.Generator) -> Outcome:
        rows, ends = np.unique([self._start, self._end], return_inverse=True)
        scores = score(self._table.points[rows]) if len(rows) else np.empty(0)
        before, after = scores[ends.reshape(2, -1)]
        order = np.lexsort((rng.random(len(after)), before - after, self._mover))  # ties at random
        best = order[np.diff(self._mover[order], prepend=-1) > 0]
        made = best[(after - before)[best] > hurdle]
        return self._start[made], self._table.favourable[self._end[made]]

    def lie_blindly(self, rng: np.random.Generator) -> Outcome:
        def nothing(points: np.ndarray) -> np.ndarray:
            return np.zeros(len(points))

        return self.lie(nothing, nothing, -np.inf, rng)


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
    with silenced():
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
