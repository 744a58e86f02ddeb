"""Whether the output of a module, a booster or a function is a probability, a logit or a label."""

import warnings
from collections.abc import Hashable

import numpy as np

from vsexplore.adapters.base import ModelFacts
from vsexplore.errors import VsexploreError, VsexploreWarning

_MOST_LABELS = 10


def evident_output(
    facts: ModelFacts, values: np.ndarray, favourable: Hashable, *, ruled: bool, whole: bool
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
            raise output_in_doubt(facts, "it has the shape neither (n,) nor (n, 2), nor sums to 1")
    elif values.dtype.kind != "f" and _are_labels(values, favourable, whole):
        return "label"
    elif values.dtype.kind != "f" and values.min() >= -1 and values.max() < _MOST_LABELS:
        raise output_in_doubt(facts, "it is a small whole number")

    is_network = facts.takes == "numbers"
    if ruled and whole and set(np.unique(values)) == {0, 1}:
        raise output_in_doubt(facts, "it is always 0 or 1, as labels are, which take no cut-off")
    if are_probabilities(values):
        if not (whole or (ruled and not is_network)):
            warnings.warn(
                f"The output of the model ({facts.name}) is within 0 and 1 on these rows, "
                "so it is read as a probability from now on. Say output='probability' or 'logit'.",
                VsexploreWarning,
                stacklevel=5,
            )
        return "probability"
    if ruled and not is_network:
        raise VsexploreError(
            "The model's output is not always within 0 and 1, but threshold and cutoff are "
            "probabilities. Say output='logit', or return your score less its cut-off."
        )
    check_no_regression(facts, values)
    return "logit"


def check_no_regression(facts: ModelFacts, values: np.ndarray) -> None:
    """A regression on 0 and 1 strays a little outside them, and is still cut at 0.5."""
    known = values[~np.isnan(values)]
    if np.mean((known >= 0) & (known <= 1)) >= 0.75:
        raise output_in_doubt(facts, "on these rows it lies mostly within 0 and 1, as either can")


def _are_labels(values: np.ndarray, favourable: Hashable, whole: bool) -> bool:
    labels = set(np.unique(values).tolist())
    if str(favourable) not in ("0", "1", "False", "True"):
        return True  # a score is that of class 1 against class 0
    if labels <= {0, 1, 2} or labels <= {-1, 1}:
        return True
    return whole and (len(labels | {favourable}) <= 2 or labels <= set(range(_MOST_LABELS)))


def are_probabilities(values: np.ndarray) -> bool:
    return not ((values < 0) | (values > 1)).any()


def output_in_doubt(facts: ModelFacts, why: str) -> VsexploreError:
    return VsexploreError(
        f"What the output of the model ({facts.name}) means is in doubt: {why}. Say "
        "output='probability' (cut at 0.5), output='logit' (cut at 0) or output='label'. For any "
        "other score, wrap a function that returns it less its cut-off, with output='logit'."
    )
