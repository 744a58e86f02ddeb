"""Fresh copies of a user's classifier."""

from typing import Any

import numpy as np

from vsexplore._warnings import silenced
from vsexplore.adapters.base import adapter_for, users_code

_VARIED = (
    "C", "alpha", "depth", "gamma", "learning_rate", "max_depth", "max_leaf_nodes",
    "min_child_samples", "min_samples_leaf", "n_neighbors", "num_leaves", "reg_lambda",
)  # fmt: skip


def fresh_clone(recipe: Any, rng: np.random.Generator, vary_hyperparameters: bool) -> Any:
    changes: dict[str, Any] = {}
    for name, value in recipe.get_params().items():
        own_name = name.rpartition("__")[2]
        is_positive = isinstance(value, int | float) and not isinstance(value, bool) and value > 0
        if own_name == "random_state":
            changes[name] = int(rng.integers(2**31))
        elif vary_hyperparameters and own_name in _VARIED and is_positive:
            scaled = value * 2 ** rng.uniform(-1, 1)
            least = 2 if "leaves" in own_name or "nodes" in own_name else 1
            changes[name] = max(least, round(scaled)) if isinstance(value, int) else scaled
    return adapter_for(recipe).with_settings(changes)


def fit_clone(clone: Any, data: Any, labels: np.ndarray) -> None:
    with silenced(), users_code(type(clone).__name__, data):
        clone.fit(data, labels)


def labels_by(clone: Any, data: Any) -> np.ndarray:
    with silenced(), users_code(type(clone).__name__, data):
        return np.ravel(clone.predict(data))
