"""k-medoids: the rows to which all others are nearest on average."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

import numpy as np
import torch
from numpy.typing import ArrayLike

from vsexplore._checks import check_choice, check_count
from vsexplore._runtime import resolve_device
from vsexplore.explain import medoid_search, sklearn_extra
from vsexplore.explain.base import WeightedRows
from vsexplore.explain.per_class import check_per_class, select_per_class


@dataclass(frozen=True)
class KMedoids:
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

    >>> KMedoids(2).select([[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]]).tolist()
    [1, 4]
    """

    k: int
    _: KW_ONLY
    backend: Literal["native", "sklearn_extra", "clara"] = "native"
    per_class: bool = False
    extra_rounds: int = 0

    def __post_init__(self) -> None:
        check_count("k", self.k)
        check_choice("backend", self.backend, ("native", "sklearn_extra", "clara"))
        check_per_class(self.per_class, self.k)
        check_count("extra_rounds", self.extra_rounds, minimum=0)

    def select(
        self,
        X: ArrayLike,
        seed: int = 0,
        *,
        device: str | torch.device = "cpu",
        favourable: ArrayLike | None = None,
    ) -> np.ndarray:
        """The medoids' row positions, ascending. Of identical rows, the first stands for all.

        `favourable` is a mask of the accepted rows, which only `per_class` reads.
        """
        if self.per_class:

            def among(rows: np.ndarray, k: int) -> np.ndarray:
                return replace(self, k=k, per_class=False).select(rows, seed, device=device)

            return np.sort(select_per_class(X, favourable, self.k, among))
        rng = np.random.default_rng(check_count("seed", seed, minimum=0))
        device = resolve_device(device)
        rows = WeightedRows.of(X)
        if len(rows) <= self.k:
            return rows.all_of_them(self.k)
        if self.backend == "native":
            medoids = medoid_search.find_medoids(rows, self.k, rng, device)
        else:
            medoids = sklearn_extra.find_medoids(rows, self.k, rng, clara=self.backend == "clara")
        if self.extra_rounds:
            medoids = medoid_search.refine(rows, medoids, self.extra_rounds, rng, device)
        return np.sort(rows.positions[medoids])
