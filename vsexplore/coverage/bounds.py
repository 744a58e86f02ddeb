"""What every engine returns.

An anchor is an open ball that contains a row and carries the row's label throughout. Coverage is
the supremum of the anchors' radii. Engines put each row at the origin and speak of offsets from it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

KINDS = ("zero", "finite", "infinite", "unknown")

REACH = 1000.0
"""Infinite coverage has no largest anchor. The one reported has about this radius."""


class Goal(NamedTuple):
    """Unless `thorough`, only anchors are sought, and one of radius `reach` is enough."""

    device: torch.device
    reach: float = REACH
    thorough: bool = True


class Anchor(NamedTuple):
    offset: np.ndarray  # (dims,): from the row to the centre
    radius: float


@dataclass
class Bounds:
    """Certified facts about each row. All arrays are (rows,), but `offset` is (rows, dims)."""

    lower: np.ndarray
    upper: np.ndarray
    centred: np.ndarray
    centred_upper: np.ndarray
    """The distance to another label lies between `centred` and this."""
    radius: np.ndarray
    """The anchor's radius: `lower`, unless that is infinite."""
    offset: np.ndarray
    estimate: np.ndarray
    """A guess that certifies nothing; NaN for models whose structure is known."""

    @classmethod
    def trivial(cls, n_rows: int, dims: int) -> "Bounds":
        """The bounds that hold for any model."""
        return cls(
            lower=np.zeros(n_rows),
            upper=np.full(n_rows, np.inf),
            centred=np.zeros(n_rows),
            centred_upper=np.full(n_rows, np.inf),
            radius=np.zeros(n_rows),
            offset=np.zeros((n_rows, dims)),
            estimate=np.full(n_rows, np.nan),
        )

    def __setitem__(self, rows: np.ndarray, found: "Bounds") -> None:
        for name, values in vars(found).items():
            getattr(self, name)[rows] = values

    def record(self, row: int, spanned: np.ndarray, anchor: Anchor) -> None:
        """Take the lower bound from an anchor in the `spanned` coordinates."""
        self.lower[row] = self.radius[row] = anchor.radius
        self.offset[row, spanned] = anchor.offset

    @property
    def kind(self) -> np.ndarray:
        """What is proved of each row. "finite" leaves zero open where `lower` is 0."""
        proved = [self.upper == 0, np.isfinite(self.upper), np.isinf(self.lower)]
        return np.select(proved, KINDS[:-1], KINDS[-1])
