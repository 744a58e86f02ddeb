"""A version space on a plane through one profile: two columns vary, and the others are held."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from vsexplore.core import Draws, Examples
from vsexplore.data.encoding import Encoding, Numeric

N_BOUNDARIES = 10
_SHOWN_SHARE = (0.02, 0.98)  # of each column's amounts
_NEAR_THE_BOUNDARY, _LEAST_NEAR = 0.1, 50
_FEW_AMOUNTS = 10
_POINTS_AT_ONCE = 512

Margins = Callable[[np.ndarray], np.ndarray]
"""From profiles (n, features) to the real model's margins."""


@dataclass(frozen=True, eq=False)
class Slice:
    encoding: Encoding
    columns: tuple[Hashable, Hashable]
    profiles: np.ndarray
    """(size * size, features): a grid, along which the first column varies fastest."""

    @classmethod
    def of(
        cls,
        encoding: Encoding,
        values: np.ndarray,
        columns: Sequence[Hashable],
        at: np.ndarray,
        size: int,
    ) -> "Slice":
        """Through the profile `at`, and as wide as most of the table's `values`."""
        ranges = (_range(encoding, values, name) for name in columns)
        grid = np.meshgrid(*(np.linspace(low, high, size) for low, high in ranges))
        start = np.tile(at, (size * size, 1))
        end = start.copy()
        end[:, [encoding.places[name] for name in columns]] = np.reshape(grid, (2, -1)).T
        return cls(encoding, (columns[0], columns[1]), encoding.follow(start, end))

    @property
    def labels(self) -> list[str]:
        return [self.encoding.label(name) for name in self.columns]

    def table(self, draws: Draws, margins: Margins | None) -> pd.DataFrame:
        """For each point, its `rho`, the real model's `margin` and the scores of a few draws."""
        points, n_draws = self.encoding.encode(self.profiles), draws.diagnostics.n_draws
        shown = np.unique(np.linspace(0, n_draws - 1, N_BOUNDARIES).astype(int))
        rho, scores = [], []
        for part in np.array_split(points, -(-len(points) // _POINTS_AT_ONCE)):
            scored = draws.scored(part)
            rho.append((scored >= 0).mean(axis=1))
            scores.append(scored[:, shown])
        across, up = (self.profiles[:, self.encoding.places[name]] for name in self.columns)
        real = np.nan if margins is None else margins(self.profiles)
        table = pd.DataFrame({"across": across, "up": up, "rho": np.hstack(rho), "margin": real})
        return table.assign(**{f"draw_{i}": x for i, x in enumerate(np.vstack(scores).T, 1)})


def can_vary(encoding: Encoding, values: np.ndarray) -> list[Hashable]:
    """The columns that can be a slice's axes."""
    amounts = (f.name for f in encoding.features if isinstance(f, Numeric))
    typed = (name for name in amounts if name not in encoding.formulas)
    return [name for name in typed if np.ptp(_range(encoding, values, name)) > 0]


def borderline_profile(encoding: Encoding, table: Examples) -> np.ndarray:
    """The medians and commonest categories of the rows nearest the boundary. It is nobody's row."""
    count = max(int(_NEAR_THE_BOUNDARY * len(table)), _LEAST_NEAR)
    values = encoding.values(table[np.argsort(np.abs(table.margins), kind="stable")[:count]].rows)
    typical = [
        np.median(feature.amounts_or_fill(column))
        if isinstance(feature, Numeric)
        else np.bincount(column.astype(int)).argmax()
        for feature, column in zip(encoding.features, values.T, strict=True)
    ]
    return encoding.worked_out(np.array([typical], dtype=np.float64))[0][0]


def telling_columns(
    encoding: Encoding, values: np.ndarray, at: np.ndarray, margins: Margins | None
) -> list[Hashable]:
    """Up to two columns, those along which the model's margin changes most. Counts and other
    columns of few amounts come last, since most of their slice would hold no applicant."""

    def rank(name: Hashable) -> tuple[bool, float]:
        place, ends = encoding.places[name], np.array([at, at])
        ends[:, place] = _range(encoding, values, name)
        change = np.ptp(margins(encoding.follow(np.array([at, at]), ends))) if margins else 0
        return len(np.unique(values[:, place])) <= _FEW_AMOUNTS, -float(np.nan_to_num(change))

    return sorted(can_vary(encoding, values), key=rank)[:2]


def _range(encoding: Encoding, values: np.ndarray, name: Hashable) -> np.ndarray:
    place = encoding.places[name]
    feature = encoding.features[place]
    assert isinstance(feature, Numeric)
    return np.quantile(feature.amounts_or_fill(values[:, place]), _SHOWN_SHARE)
