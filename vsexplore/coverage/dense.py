"""Linear models and ReLU networks, read out of users' models as dense layers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from vsexplore.adapters.wrapping.wrapped import Wrapped, adapter_of, wrap
from vsexplore.coverage.bounds import Bounds, Goal
from vsexplore.coverage.linear import ROUNDING, cover_linear
from vsexplore.coverage.networks import cover_network
from vsexplore.coverage.pipelines import Inputs

Layer = tuple[np.ndarray, np.ndarray]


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
    adapter, filled = adapter_of(model), inputs.at_rows.any(axis=1).argmax()
    found = adapter.steps[-1].layers(inputs.at_rows[[filled, filled]])
    if found is None or found.precision is None:
        return None
    layers = list(zip(found.weights, found.biases, strict=True))
    widths = [len(inputs.slopes), *map(len, found.biases[:-1])]
    if [weight.shape[1] for weight in found.weights] != widths:
        return None
    weight, bias = layers[-1]
    if len(bias) == 1:
        weight, bias = np.vstack([0 * weight, weight]), np.append(0.0, bias)
    labels = np.asarray(adapter.facts.labels or range(len(bias)))
    if len(labels) != len(bias):
        return None

    if isinstance(model, Wrapped) or (len(labels) == 2 and adapter.facts.labels):
        rule = model if isinstance(model, Wrapped) else wrap(model, labels[1])
        if not 0 < rule.required_probability < 1 or not len(rule.classes) == len(labels) == 2:
            return None
        favoured = np.arange(2) == rule.classes.index(rule.favourable)
        bias = bias - favoured * logit(rule.required_probability)
        labels = favoured.astype(float) if isinstance(model, Wrapped) else labels
    return Dense([*layers[:-1], (weight, bias)], labels, max(found.precision, ROUNDING), inputs)
