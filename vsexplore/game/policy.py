"""The knock-outs as applicants know them: which columns each reads, and which way they help."""

from dataclasses import dataclass, replace

import numpy as np

from vsexplore.adapters.base import knock_outs_of
from vsexplore.binding.population import Population
from vsexplore.core import Evidence
from vsexplore.game.crowd import Crowd
from vsexplore.game.fitting import LinearFit

_MOST_OF_EACH = 2000
_VARIANCE = 100.0


@dataclass(frozen=True, eq=False)
class Policy:
    names: list[str]
    weights: np.ndarray
    """(rules, dims): a point times a rule's weights is its *position*, and a higher one passes more
    easily. The crowd's positions have a spread of 1. The limits are not known."""

    @classmethod
    def of(cls, population: Population, crowd: Crowd, rng: np.random.Generator) -> "Policy":
        knock_outs, table = knock_outs_of(population.model), population.table
        encoding, fails = population.encoding, knock_outs.excess(table.rows) > 0
        weights = np.zeros((len(knock_outs), encoding.dims))
        for rule, formula in enumerate(knock_outs.formulas(table.rows)):
            sides = [np.flatnonzero(side) for side in (fails[:, rule], ~fails[:, rule])]
            if min(map(len, sides)) == 0:
                continue
            rows = np.concatenate([rng.permutation(side)[:_MOST_OF_EACH] for side in sides])
            is_read = encoding.covering(formula.inputs)
            own = replace(crowd, to_standard=crowd.to_standard * is_read)
            passing = Evidence(table.points[rows], ~fails[rows, rule])
            found = LinearFit.of(own, passing, None, _VARIANCE).weights
            weights[rule] = found / ((crowd.points @ found).std() or 1)
        return cls(knock_outs.names, weights)

    def edges(self, points: np.ndarray, hurdles: np.ndarray) -> np.ndarray:
        """(2, rules): the best position among the examples that fail each rule, and the worst among
        those that pass. A row that `hurdles` leaves open fails if it is below all that pass."""
        positions = points @ self.weights.T
        passing = np.where(hurdles > 0, positions, np.inf).min(axis=0, initial=np.inf)
        fails = (hurdles < 0) | ((hurdles == 0) & (positions < passing))
        return np.stack([np.where(fails, positions, -np.inf).max(axis=0, initial=-np.inf), passing])
