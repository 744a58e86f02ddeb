"""All that a lender may publish, and the evidence that each release of it gives."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vsexplore._runtime import Runtime, child_seed
from vsexplore.applicants.reasons.shown import ShownReasons
from vsexplore.binding.population import Population
from vsexplore.certainty.sampling import Prior
from vsexplore.core import Comparisons, Evidence, Examples, Sampler
from vsexplore.errors import VsexploreError
from vsexplore.explain.augmentation import Augmentation, Inference, Scene


@dataclass(frozen=True, eq=False)
class Publication:
    """A release is a mask of the candidates. The rows published earlier stand beside every one."""

    population: Population
    candidates: Examples
    reasons: ShownReasons
    augmentation: Augmentation
    runtime: Runtime

    @cached_property
    def scene(self) -> Scene:
        bound, device = self.population, self.runtime.device
        pool = self.candidates + bound.published
        return Scene(pool, bound.table, bound.model, bound.encoding, device)

    @property
    def augmentation_seed(self) -> int:
        return child_seed(self.runtime.seed, "augmentation")

    def prior(self, sampler: Sampler) -> Prior:
        model_class, encoding = self.population.model_class, self.population.encoding
        return Prior(sampler, model_class, encoding, self.runtime.device_for(model_class))

    def shown(self, kept: np.ndarray, *, earlier: bool = True) -> np.ndarray:
        """A mask of the scene's pool: the release and, if `earlier`, all that is public already."""
        if kept.shape != (len(self.candidates),) or kept.dtype != bool:
            raise VsexploreError(
                f"A release must be a mask of the {len(self.candidates):,} candidates."
            )
        return np.concatenate([kept, np.full(len(self.population.published), earlier)])

    def written(self, shown: np.ndarray) -> Evidence:
        """These rows of the pool, and their reasons."""
        return replace(self.scene.pool.evidence(shown), comparisons=self.reasons.comparisons(shown))

    def inferred(self, shown: np.ndarray, alpha: float | None = None) -> Evidence:
        """What is written, and all that the augmentation adds to it."""
        found = self._infer(shown, alpha)
        compared = Comparisons.joined([found.comparisons, self.reasons.comparisons(shown)])
        return replace(found, comparisons=compared)

    @cached_property
    def _infer(self) -> Inference:
        return self.augmentation.prepare(self.scene, self.augmentation_seed)
