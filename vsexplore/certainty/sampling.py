"""From evidence to draws of its version space. Every certainty starts here."""

from dataclasses import dataclass

import numpy as np
import torch

from vsexplore._runtime import CPU
from vsexplore.core import Draws, Evidence, ModelClass, Problem, Sampler
from vsexplore.data.encoding import Encoding


@dataclass(frozen=True, eq=False)
class Prior:
    """A class of models on a feature space, and the sampler that weighs them."""

    sampler: Sampler
    model_class: ModelClass
    encoding: Encoding
    device: torch.device = CPU

    def given(
        self, evidence: Evidence, seed: int, effort: float = 1, probes: np.ndarray | None = None
    ) -> Draws:
        """The models that fit the evidence. They vote on points of the feature space, though
        samplers work in the prior's coordinates. `probes` are as a `Problem` takes them."""
        stretch = self.encoding.stretch
        watched = np.empty((0, 2, len(stretch))) if probes is None else probes * stretch
        problem = Problem(
            evidence.stretched(stretch), self.model_class, watched, effort, self.device
        )
        return self.sampler.sample(problem, seed).on_points_times(stretch)
