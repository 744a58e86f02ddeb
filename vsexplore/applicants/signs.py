"""Signs: knowing which way a column moves the decision, as comparisons between profiles."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from vsexplore._runtime import over_columns
from vsexplore.binding.population import Population
from vsexplore.core import Comparisons
from vsexplore.data.encoding import Encoding, Numeric

N_QUANTILES = 8


@dataclass(frozen=True, eq=False)
class Signs:
    ways: Mapping[Hashable, int]
    """By column: 1 if more helps, and -1 if less does."""
    direction: np.ndarray
    """(dims,): the same by coordinate, with 0 where nothing is known."""
    comparisons: Comparisons | None

    @classmethod
    def of(cls, ways: Mapping[Hashable, int], population: Population) -> "Signs":
        """Each sign compares neighbouring quantiles of its column, on a typical row of the table.

        A column that has no two amounts gives no sign.
        """
        encoding = population.encoding
        direction, known, pairs, names = np.zeros(encoding.dims), {}, [], []
        if not ways:
            return cls({}, direction, None)
        values = encoding.values(population.table.rows)
        typical = _typical_row(encoding, values)
        for place, feature in enumerate(encoding.features):
            if feature.name not in ways or not isinstance(feature, Numeric):
                continue
            way, amounts = ways[feature.name], feature.amounts_or_fill(values[:, place])
            shares = np.linspace(0, 1, N_QUANTILES)
            quantiles = np.unique(np.quantile(amounts, shares, method="nearest"))[::way]
            if len(quantiles) > 1:
                profiles = np.tile(typical, (len(quantiles), 1))
                profiles[:, place] = quantiles
                if feature.name not in encoding.formulas:  # more income helps, ratios and all
                    profiles = encoding.follow(np.tile(typical, (len(quantiles), 1)), profiles)
                points = encoding.encode(profiles)
                pairs.append(np.stack([points[1:], points[:-1]]))
                names += [f"the sign of {feature.name!r}"] * (len(points) - 1)
                known[feature.name], axis = way, encoding.blocks[feature.name].start
                direction[axis] = way * (encoding.stretch[axis] if encoding.is_derived[axis] else 1)
        if not pairs:
            return cls(known, direction, None)
        above, below = np.concatenate(pairs, axis=1)
        return cls(known, direction, Comparisons(above, below, tuple(names)))

    def __len__(self) -> int:
        return len(self.ways)

    def in_words(self) -> dict[str, str]:
        return {str(name): "up" if way > 0 else "down" for name, way in self.ways.items()}


def _typical_row(encoding: Encoding, values: np.ndarray) -> np.ndarray:
    """Each column's median amount, or its commonest category. Derived columns follow."""

    def typical(place: int) -> float:
        if isinstance(feature := encoding.features[place], Numeric):
            amounts = feature.amounts_or_fill(values[:, place])
            return float(np.quantile(amounts, 0.5, method="nearest"))
        return float(np.bincount(values[:, place].astype(np.intp)).argmax())

    row = over_columns(typical, range(values.shape[1]), len(values))
    return encoding.worked_out(np.array([row]))[0][0]
