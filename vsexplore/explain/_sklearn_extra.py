"""scikit-learn-extra's k-medoids, behind the `sklearn-extra` extra."""

import numpy as np

from vsexplore.errors import VsexploreError
from vsexplore.explain.base import WeightedRows


def find_medoids(
    rows: WeightedRows, k: int, rng: np.random.Generator, *, clara: bool
) -> np.ndarray:
    try:
        from sklearn_extra import cluster
    except (ImportError, ValueError) as error:
        raise VsexploreError("This backend needs the sklearn-extra extra.") from error
    owner = np.repeat(np.arange(len(rows)), rows.weights)
    method = cluster.CLARA if clara else cluster.KMedoids
    model = method(k, random_state=int(rng.integers(2**31))).fit(rows.points[owner])
    return np.unique(owner[model.medoid_indices_])
