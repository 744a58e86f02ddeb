"""Whether the output of a module, a booster or a function is a probability, a logit or a label."""

import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
import torch

from vsexplore.errors import VsexploreError, VsexploreWarning
from vsexplore.models.boosters import objective_of
from vsexplore.models.calling import blaming_the_model
from vsexplore.models.structure import call_names, is_booster, name_of

_RESHAPING = {
    "squeeze", "unsqueeze", "flatten", "view", "reshape", "__getitem__", "select", "slice", "to",
    "float", "double", "contiguous", "clone", "detach", "__get", "size", "dim",
}  # fmt: skip
_LAST_CALLS = {
    **dict.fromkeys(("linear", "addmm", "log_softmax"), "logit"),
    **dict.fromkeys(("sigmoid", "softmax"), "probability"),
}
_MOST_LABELS = 10


def stated_output(estimator: Any, data: Any) -> str | None:
    """What the model itself says: a booster's objective, or a network's last layer."""
    if is_booster(estimator):
        objective, output = objective_of(estimator)
        if output is None:
            raise _doubt(estimator, f"its objective, {objective}, does not say")
        return output
    if isinstance(estimator, torch.nn.Module):
        with blaming_the_model(estimator, data):
            calls = [name for name in call_names(estimator, data) if name not in _RESHAPING]
        return _LAST_CALLS.get(calls[-1]) if calls else None
    return getattr(estimator, "output_meaning", None)


def evident_output(
    estimator: Any, values: np.ndarray, favourable: Hashable, *, ruled: bool, whole: bool
) -> str:
    """What the values leave no doubt of.

    Args:
        ruled: a threshold or a cut-off was given, and those are probabilities.
        whole: the values are those of the whole table. A logit that is within 0 and 1 on all of
            it accepts everyone, but on some of the rows it proves nothing.
    """
    if values.dtype.kind not in "iuf":
        return "label"
    if values.ndim == 2:
        if are_probabilities(values) and np.allclose(values.sum(axis=1), 1, atol=1e-3):
            return "probability"
        if values.shape[1] > 2:
            raise _doubt(estimator, "it has the shape neither (n,) nor (n, 2), nor sums to 1")
    elif values.dtype.kind != "f" and _are_labels(values, favourable, whole):
        return "label"
    elif values.dtype.kind != "f" and values.min() >= -1 and values.max() < _MOST_LABELS:
        raise _doubt(estimator, "it is a small whole number")

    is_module = isinstance(estimator, torch.nn.Module)
    if are_probabilities(values):
        if not (whole or (ruled and not is_module)):
            warnings.warn(
                f"The output of the model ({name_of(estimator)}) is within 0 and 1 on these rows, "
                "so it is read as a probability from now on. Say output='probability' or 'logit'.",
                VsexploreWarning,
                stacklevel=5,
            )
        return "probability"
    if ruled and not is_module:
        raise VsexploreError(
            "The model's output is not always within 0 and 1, but threshold and cutoff are "
            "probabilities. Say output='logit', or return your score less its cut-off."
        )
    known = values[~np.isnan(values)]
    # A regression on 0 and 1 strays a little outside them, and is still cut at 0.5.
    if np.mean((known >= 0) & (known <= 1)) >= 0.75:
        raise _doubt(estimator, "on these rows it lies mostly within 0 and 1, as either can")
    return "logit"


def _are_labels(values: np.ndarray, favourable: Hashable, whole: bool) -> bool:
    labels = set(np.unique(values).tolist())
    if str(favourable) not in ("0", "1", "False", "True"):
        return True  # a score is that of class 1 against class 0
    if labels <= {0, 1, 2} or labels <= {-1, 1}:
        return True
    return whole and (len(labels | {favourable}) <= 2 or labels <= set(range(_MOST_LABELS)))


def are_probabilities(values: np.ndarray) -> bool:
    return not ((values < 0) | (values > 1)).any()


def _doubt(estimator: Any, why: str) -> VsexploreError:
    return VsexploreError(
        f"What the output of the model ({name_of(estimator)}) means is in doubt: {why}. Say "
        "output='probability' (cut at 0.5), output='logit' (cut at 0) or output='label'. For any "
        "other score, wrap a function that returns it less its cut-off, with output='logit'."
    )
