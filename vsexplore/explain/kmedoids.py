"""k-medoids: the rows to which all others are nearest on average."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np
import torch

from vsexplore._checks import check_choice, check_count
from vsexplore.explain import medoid_search, sklearn_extra
from vsexplore.explain.base import Selector, WeightedRows


@dataclass(frozen=True)
class KMedoids(Selector):
    """`k` distinct rows that make the mean Euclidean distance to the nearest of them small.

    Args:
        k: How many rows to choose.
        backend: `"native"` needs no matrix of all distances. `"sklearn_extra"` and `"clara"` are
            scikit-learn-extra's `KMedoids` and `CLARA`, which come with the `sklearn-extra`
            extra and run on the CPU.
        per_class: Choose half among the refused and half among the accepted. Otherwise a rare
            decision may get few explanations.
        extra_rounds: Further rounds of swaps, which trade time for a lower mean distance. With
            40 it comes close to a full PAM search's.

    `select` gives their positions in ascending order.

    >>> KMedoids(2).select([[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]]).tolist()
    [1, 4]
    """

    k: int
    _: KW_ONLY
    backend: Literal["native", "sklearn_extra", "clara"] = "native"
    per_class: bool = False
    extra_rounds: int = 0

    _in_ascending_order = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("backend", self.backend, ("native", "sklearn_extra", "clara"))
        check_count("extra_rounds", self.extra_rounds, minimum=0)

    def _choose(
        self, rows: WeightedRows, k: int, rng: np.random.Generator, device: torch.device
    ) -> np.ndarray:
        if self.backend == "native":
            medoids = medoid_search.find_medoids(rows, k, rng, device)
        else:
            medoids = sklearn_extra.find_medoids(rows, k, rng, clara=self.backend == "clara")
        if self.extra_rounds:
            medoids = medoid_search.refine(rows, medoids, self.extra_rounds, rng, device)
        return rows.positions[medoids]
