"""The rows from which a release is designed."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from vsexplore._checks import check_count
from vsexplore.errors import VsexploreError


@dataclass(frozen=True)
class Pool:
    """Random rows, half of each decision. The design does the choosing, so a large pool serves it
    better than a careful one, and costs the same on a table of any size."""

    k: int = 600

    per_class: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_count("k", self.k, minimum=2)

    def select(
        self, X: ArrayLike, seed: int = 0, *, favourable: np.ndarray | None = None, **_: object
    ) -> np.ndarray:
        if favourable is None:
            raise VsexploreError(
                "A pool needs the decisions. Pass favourable=, a mask of the rows."
            )
        rng = np.random.default_rng(seed)
        sides = [rng.permutation(np.flatnonzero(side)) for side in (~favourable, favourable)]
        # The other half of a small table is left to judge the match.
        return np.concatenate([side[: min(self.k, len(side) + 1) // 2] for side in sides])
