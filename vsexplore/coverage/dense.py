"""Linear models and ReLU networks, read out of users' models as dense layers."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.special import logit

from vsexplore.binding.schema import estimator_of
from vsexplore.coverage.bounds import Bounds, Goal
from vsexplore.coverage.linear import ROUNDING, cover_linear
from vsexplore.coverage.networks import cover_network
from vsexplore.coverage.pipelines import Inputs
from vsexplore.models.linear import LinearModel
from vsexplore.models.structure import library_of, network_layers, steps_of, traced_calls
from vsexplore.models.wrapped import Wrapped, wrap

Layer = tuple[np.ndarray, np.ndarray]

_RESHAPES = {
    "tensor", "__get", "dim", "size", "dropout", "squeeze", "flatten", "view", "reshape",
    "contiguous", "to", "float", "double",
}  # fmt: skip
_CHAIN = re.compile(
    r"linear( relu linear)*( __getitem)?( sigmoid| softmax| log_softmax)?( __getitem)?"
)


@dataclass(frozen=True)
class Dense:
    """Layers with ReLUs between them. The last scores each of `labels`, and the highest wins."""

    layers: list[Layer]  # (out, in) weights and (out,) biases
    labels: np.ndarray
    precision: float
    inputs: Inputs

    @property
    def method(self) -> str:
        return "linear" if len(self.layers) == 1 else "network"

    def predict(self, rows: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Labels, and where they are beyond rounding."""
        values = self.inputs.at(rows, offsets)
        size = np.abs(values)
        for depth, (weight, bias) in enumerate(self.layers):
            values = (np.maximum(values, 0) if depth else values) @ weight.T + bias
            size = size @ np.abs(weight.T) + np.abs(bias)
        lead = np.diff(np.sort(values, axis=1)[:, -2:])[:, 0]
        return self.labels[values.argmax(axis=1)], lead > 16 * self.precision * (1 + size.max(1))

    def cover(self, rows: np.ndarray, labels: np.ndarray, free: np.ndarray, goal: Goal) -> Bounds:
        own = (labels[:, None] == self.labels).argmax(axis=1)
        weight, bias = self.layers[0]
        start = self.inputs.at_rows[rows] @ weight.T + bias
        size = np.abs(self.inputs.at_rows[rows]) @ np.abs(weight.T) + np.abs(bias)
        if self.method == "network":
            layers = [(weight @ self.inputs.slopes, bias), *self.layers[1:]]
            return cover_network(start, size, layers, own, free, self.precision, goal)
        each = np.arange(len(rows))[:, None]
        rivals = np.array([np.delete(np.arange(len(bias)), label) for label in range(len(bias))])
        slopes = (weight[:, None] - weight[rivals]) @ self.inputs.slopes
        margins = start[each, own[:, None]] - start[each, rivals[own]]
        margins[margins <= ROUNDING * (size[each, own[:, None]] + size[each, rivals[own]])] = 0.0
        return cover_linear(margins, slopes[own], free, goal.reach)


def read_dense(model: Any, inputs: Inputs) -> Dense | None:
    """The model as dense layers, if its type says that it is one. The caller verifies them."""
    estimator = estimator_of(model)
    filled = inputs.at_rows.any(axis=1).argmax()
    found = _layers(estimator, inputs.at_rows[[filled, filled]])
    if found is None or found[0][0][0].shape[1] != len(inputs.slopes):
        return None
    layers, precision = found
    weight, bias = layers[-1]
    if len(bias) == 1:
        weight, bias = np.vstack([0 * weight, weight]), np.append(0.0, bias)
    labels = np.asarray(getattr(estimator, "classes_", np.arange(len(bias))))
    if len(labels) != len(bias):
        return None

    if isinstance(model, Wrapped) or (len(labels) == 2 and hasattr(estimator, "classes_")):
        rule = model if isinstance(model, Wrapped) else wrap(estimator, labels[1])
        if not 0 < rule.required_probability < 1 or not len(rule.classes) == len(labels) == 2:
            return None
        favoured = np.arange(2) == rule.classes.index(rule.favourable)
        bias = bias - favoured * logit(rule.required_probability)
        labels = favoured.astype(float) if isinstance(model, Wrapped) else labels
    return Dense([*layers[:-1], (weight, bias)], labels, precision, inputs)


def _layers(estimator: Any, rows: np.ndarray) -> tuple[list[Layer], float] | None:
    """The layers, and the machine epsilon of their arithmetic."""
    if isinstance(estimator, LinearModel):
        return [(estimator.weights[None], np.array([estimator.bias or 0.0]))], ROUNDING

    final = steps_of(estimator)[-1]
    if isinstance(estimator, torch.nn.Module):
        calls = traced_calls(estimator, rows)
        if not _CHAIN.fullmatch(" ".join(name for name, _ in calls if name not in _RESHAPES)):
            return None
        precision = max(torch.finfo(args[0].dtype).eps for name, args in calls if name == "linear")
    elif library_of(final) != "sklearn":
        return None
    elif hasattr(final, "coefs_"):
        if final.activation != "relu" and len(final.coefs_) > 1:
            return None
        precision = _epsilon(final.coefs_[0])
    elif hasattr(final, "coef_") and hasattr(final, "intercept_"):
        if hasattr(final, "support_") and len(final.classes_) > 2:  # one-against-one votes
            return None
        weight = np.atleast_2d(
            final.coef_.toarray() if sparse.issparse(final.coef_) else final.coef_
        )
        return [(weight.astype(float), np.zeros(len(weight)) + final.intercept_)], _epsilon(weight)
    else:
        return None
    network = network_layers(estimator, rows)
    if network is None:
        return None
    layers = [
        (weight.T, bias) for weight, bias in zip(network.weights, network.biases, strict=True)
    ]
    chained = all(len(a[1]) == b[0].shape[1] for a, b in pairwise(layers))
    return (layers, max(precision, ROUNDING)) if chained else None


def _epsilon(weights: np.ndarray) -> float:
    return float(np.finfo(np.float32).eps) if weights.dtype == np.float32 else ROUNDING
