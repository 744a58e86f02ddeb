"""What the certainties of a release's lies are held to."""

from dataclasses import dataclass

import numpy as np

from vsexplore.applicants.personal import SearchPlan
from vsexplore.certainty.metrics import top_count


@dataclass(frozen=True)
class Criterion:
    """This metric of the lies' certainty is at most kappa."""

    metric: str
    kappa: float

    def plan(self, n_liars: int) -> SearchPlan:
        """How far lies must be searched for, if the metric is to be right."""
        return SearchPlan(max(SearchPlan.n_climbed, 2 * top_count(self.metric, n_liars)))

    def price(self, certainty: np.ndarray) -> np.ndarray:
        """The metric for each of many releases, from a rough certainty (releases, lies)."""
        top = top_count(self.metric, certainty.shape[1])
        return np.partition(certainty, -top, axis=1)[:, -top:].mean(axis=1)
