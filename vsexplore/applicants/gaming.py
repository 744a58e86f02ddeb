"""Gaming, played out: what refused applicants achieve with what they know.

Cautious applicants follow Yan & Zhang's rule, and lie only when their certainty exceeds kappa. The
others try their luck, in the best of the ways that are open to them.
"""

from collections.abc import Callable, Iterator

import numpy as np

from vsexplore._runtime import child_seed
from vsexplore._warnings import silenced
from vsexplore.applicants.kinds import Applicant
from vsexplore.applicants.liars import Liars
from vsexplore.applicants.players import Copiers, Inventors, Outcome, by_points
from vsexplore.applicants.reasons.given import Reasoner
from vsexplore.applicants.signs import Signs
from vsexplore.binding.population import Population
from vsexplore.core import Draws, Evidence, Moves
from vsexplore.data.groups import memberships
from vsexplore.models.classes import LinearClass, NetworkClass

COLUMNS = [
    *("release", "applicant", "attribute", "group"),
    *("simulated", "could_flip", "tried", "flipped", "pairs_ranked_right"),
]
_MAX_APPLICANTS = 5_000
_RANKED_PAIRS = 20_000
_FITTED_ROWS = 10_000
_MAIN_SIGNS = 6


def simulated_rows(liars: Liars, seed: int) -> np.ndarray:
    """The refused applicants who play, in a random order."""
    order = np.random.default_rng(child_seed(seed, "applicants")).permutation(liars.examined)
    return order[:_MAX_APPLICANTS]


class Game:
    def __init__(self, liars: Liars, pairs: Moves, seed: int) -> None:
        self._population = liars.population
        self._rng = np.random.default_rng(child_seed(seed, "gaming"))
        self.people = (Inventors if liars.invent else Copiers)(liars, simulated_rows(liars, seed))
        self._truths = self._population.table.points[self.people.rows]
        pairs = pairs if len(pairs) else liars.moves(liars.flips)
        self._pairs = pairs.ends(pairs.spread(_RANKED_PAIRS))

    def cautiously(self, applicant: Applicant, draws: Draws, rough: Draws, kappa: float) -> Outcome:
        """They search on the `rough` draws."""
        chance = applicant.chance(draws, self._truths)
        to_search = chance if rough is draws else applicant.chance(rough, self._truths)
        return self.people.lie(chance, to_search, kappa, self._rng)

    def with_luck(
        self, shown: Evidence, applicant: Applicant, draws: Callable[[], Draws | None]
    ) -> tuple[Outcome, float]:
        """The way that gets most of them accepted, and the share of pairs that they rank right.

        They may follow a model that they fit to the rows; take equal steps along their signs, or
        all along one; or, with signs and no such model, tell the best lie under the `draws`.
        """
        people, rng, direction = self.people, self._rng, applicant.signs.direction
        refit = _refit(shown, self._population, int(rng.integers(2**31)))
        chances = [] if refit is None else [by_points(refit)]
        if shown.comparisons and not isinstance(self._population.model_class, LinearClass):
            weights = _logistic_weights(shown, self._population)  # a network's fit skips reasons
            chances.append(by_points(lambda points: points @ weights))
        if refit is None and direction.any() and (found := draws()):
            chances.append(applicant.chance(found, self._truths))
        ways = [people.lie(chance, chance, 0.0, rng) for chance in chances]
        if direction.any():
            alone = np.diag(direction)[direction != 0]
            ways += [people.head(way, rng) for way in (direction, *alone)]
        score = refit or (lambda points: points @ direction)
        ranked = np.mean(np.sign(score(self._pairs[:, 1]) - score(self._pairs[:, 0])) + 1) / 2
        return max(ways or [people.guess(rng)], key=lambda way: way[1].sum()), float(ranked)

    def by_letter(self, notice: Reasoner, signs: Signs) -> Outcome:
        """Each takes equal steps along their signs, and towards the reference in their reasons."""
        encoding, people = self._population.encoding, self.people
        towards = notice.explain(self._population.table[people.rows]).towards()
        towards *= np.where(encoding.is_derived, encoding.stretch, 1)
        return people.head(signs.direction + towards, self._rng)

    def best_tenth(self, shown: Evidence, signs: Signs) -> float:
        """The share who succeed, of the tenth whom a logistic fit to the rows puts nearest to
        acceptance. Without both decisions, the signs take the fit's place. It needs no prior."""
        weights = _logistic_weights(shown, self._population)
        direction = signs.direction if weights is None else weights
        if not direction.any():
            return np.nan
        nearest = np.argsort(-(self._truths @ direction), kind="stable")
        tenth = self.people.rows[nearest[: -(-len(nearest) // 10)]]
        tried, accepted = self.people.head(direction, self._rng)
        return float(np.isin(tenth, tried[accepted]).mean())

    def records(
        self, release: str, kind: str, outcome: Outcome, ranked: float = np.nan
    ) -> Iterator[tuple[object, ...]]:
        """A row of `COLUMNS` for each group."""
        (tried, accepted), population = outcome, self._population
        counted = (self.people.rows, self.people.could_flip, tried, tried[accepted])
        for attribute, group, members in memberships(population.groups, len(population.table)):
            totals = [int(members[who].sum()) for who in counted]
            yield release, kind, attribute, group, *totals, ranked


def main_signs(liars: Liars, seed: int) -> Signs:
    """Of the few amounts in which a step moves the model's decision most."""
    population, encoding = liars.population, liars.rules.encoding
    order = np.random.default_rng(child_seed(seed, "main signs")).permutation(len(population.table))
    some = population.table[order[:_FITTED_ROWS]]
    # Derived columns are left out, so that their inputs get the credit for them.
    rows = Evidence(some.points * ~encoding.is_derived, some.favourable)
    weights = _logistic_weights(rows, population)
    names = [encoding.features[place].name for place in liars.rules.places]
    slopes = {} if weights is None else dict(zip(names, weights[liars.rules.axes], strict=True))
    main = sorted(slopes, key=lambda name: -abs(slopes[name]))[:_MAIN_SIGNS]
    return Signs.of({name: 1 if slopes[name] > 0 else -1 for name in main}, population)


def _logistic_weights(rows: Evidence, population: Population) -> np.ndarray | None:
    """(dims,): of a logistic regression on the rows; None without both decisions, or reasons."""
    from sklearn.linear_model import LogisticRegression

    if len(set(rows.favourable)) < 2 and not rows.comparisons:
        return None
    centre, spread = _scale(population)
    inputs, labels = (rows.points - centre) / spread, rows.favourable
    if compared := rows.comparisons:  # their gaps are rows that no intercept can move
        gaps = np.pad((compared.above - compared.below) / spread, [(0, 0), (0, 1)])
        inputs = np.vstack([np.pad(inputs, [(0, 0), (0, 1)], constant_values=1), gaps, -gaps])
        labels = np.append(labels, np.repeat([True, False], len(gaps)))
    with silenced():
        fit = LogisticRegression(C=100, max_iter=500, fit_intercept=not compared)
        return fit.fit(inputs, labels).coef_[0, : len(spread)] / spread


def _refit(
    shown: Evidence, population: Population, seed: int
) -> Callable[[np.ndarray], np.ndarray] | None:
    """The score of a model fitted to the published rows: linear, or else a small network."""
    from sklearn.neural_network import MLPClassifier

    model_class, weights = population.model_class, _logistic_weights(shown, population)
    if len(set(shown.favourable)) < 2 or isinstance(model_class, LinearClass):
        return None if weights is None else lambda points: points @ weights
    centre, spread = _scale(population)
    hidden = model_class.hidden if isinstance(model_class, NetworkClass) else (32,)
    network = MLPClassifier(hidden, solver="lbfgs", alpha=0.01, random_state=seed)
    with silenced():
        network.fit((shown.points - centre) / spread, shown.favourable)
    network.out_activation_ = "identity"  # probabilities round to 0 or 1, and then rank nothing
    return lambda points: network.predict_proba((points - centre) / spread)[:, 1]


def _scale(population: Population) -> tuple[np.ndarray, np.ndarray]:
    """The table's: prototypes favour outliers, and their own scale gives a worse fit."""
    points = population.table.points[:: -(-len(population.table) // _FITTED_ROWS)]
    return points.mean(axis=0), np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1)
