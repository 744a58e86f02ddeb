"""A decision tree, read out as labelled boxes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vsexplore.adapters.wrapping.wrapped import Wrapped, adapter_of, wrap
from vsexplore.coverage.bounds import Bounds, Goal
from vsexplore.coverage.linear import ROUNDING
from vsexplore.coverage.obstacles import Obstacles
from vsexplore.coverage.pipelines import Inputs
from vsexplore.coverage.trees import BUDGET, RivalLeaves, cover_tree


@dataclass(frozen=True)
class Leaves:
    """A leaf takes the inputs with `low < float32(input) <= high`."""

    sides: np.ndarray  # (2, leaves, inputs): low, then high
    takes_missing: np.ndarray  # (leaves, inputs) bool
    labels: np.ndarray  # (leaves,)
    inputs: Inputs
    method = "tree"

    def predict(self, rows: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Labels, and where they are beyond rounding: everywhere, since it is reproduced."""
        values = self.inputs.at(rows, offsets)
        holds = np.array([self._admits(point).all(axis=1) for point in values])
        return self.labels[holds.argmax(axis=1)], np.ones(len(rows), dtype=bool)

    def cover(self, rows: np.ndarray, labels: np.ndarray, free: np.ndarray, goal: Goal) -> Bounds:
        hairs = _rounding_of(self.sides)
        rivals = (
            self._rivals(self.inputs.at_rows[row], label, spanned, hairs)
            for row, label, spanned in zip(rows, labels, free, strict=True)
        )
        return cover_tree(rivals, free, goal.reach, BUDGET if goal.thorough else None)

    def _admits(self, values: np.ndarray) -> np.ndarray:
        """(leaves, inputs): whether each leaf takes each of one point's inputs."""
        rounded = values.astype(np.float32).astype(np.float64)
        within = (self.sides[0] < rounded) & (rounded <= self.sides[1])
        return np.where(np.isnan(values), self.takes_missing, within)

    def _rivals(
        self, values: np.ndarray, label: Any, spanned: np.ndarray, hairs: np.ndarray
    ) -> RivalLeaves:
        slopes = self.inputs.slopes[:, spanned]
        moving = slopes.any(axis=1)
        rival = (self.labels != label) & self._admits(values)[:, ~moving].all(axis=1)
        rival &= (self.sides[0] < self.sides[1])[:, moving].all(axis=1)

        # (low or high, widened or narrowed, leaves, coordinates)
        boxes = np.full((2, 2, rival.sum(), slopes.shape[1]), np.inf)
        boxes[0] = -np.inf
        for column, axis in zip(*np.nonzero(slopes), strict=True):
            hair = hairs[:, rival, column] + ROUNDING * abs(values[column])
            outward = np.array([[-1], [1]]) * hair
            sides = self.sides[:, rival, column] - values[column]
            ends = np.stack([sides + outward, sides - outward], axis=1) / slopes[column, axis]
            low, high = ends if slopes[column, axis] > 0 else ends[::-1]
            boxes[0, ..., axis] = np.maximum(boxes[0, ..., axis], low)
            boxes[1, ..., axis] = np.minimum(boxes[1, ..., axis], high)
        widened, narrowed = Obstacles(*boxes[:, 0]), Obstacles(*boxes[:, 1])
        real = (widened.low <= widened.high).all(axis=1)
        return RivalLeaves(widened[real], narrowed[real])


def _rounding_of(thresholds: np.ndarray) -> np.ndarray:
    """How far from each threshold the decision really changes, once inputs are cast to float32."""
    finite = np.where(np.isfinite(thresholds), thresholds, 0.0)
    below = finite.astype(np.float32)
    below = np.where(below > finite, np.nextafter(below, np.float32(-np.inf)), below)
    change = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.abs(change - finite) + ROUNDING * np.abs(finite)


def read_leaves(model: Any, inputs: Inputs) -> Leaves | None:
    """The model as boxes, if it is one tree whose splits are along the feature space's axes."""
    if (tree := adapter_of(model).steps[-1].tree) is None:
        return None
    if (np.count_nonzero(inputs.slopes, axis=1) > 1).any() or tree.n_features != len(inputs.slopes):
        return None

    sides = np.full((2, tree.node_count, tree.n_features), np.inf)
    sides[0] = -np.inf
    takes_missing = np.ones(sides.shape[1:], dtype=bool)
    splits = zip(
        tree.children_left,
        tree.children_right,
        tree.feature,
        tree.threshold,
        tree.missing_go_to_left,
        strict=True,
    )
    for node, (left, right, column, threshold, missing_left) in enumerate(splits):
        if left >= 0:  # parents come before their children
            sides[:, left] = sides[:, right] = sides[:, node]
            takes_missing[[left, right]] = takes_missing[node]
            sides[1, left, column] = min(threshold, sides[1, node, column])
            sides[0, right, column] = max(threshold, sides[0, node, column])
            takes_missing[right if missing_left else left, column] = False
    leaves = tree.children_left < 0
    labels = _leaf_labels(model, tree.value[leaves, 0])
    return (
        None if labels is None else Leaves(sides[:, leaves], takes_missing[leaves], labels, inputs)
    )


def _leaf_labels(model: Any, chances: np.ndarray) -> np.ndarray | None:
    """Labels from the leaves' class probabilities (leaves, classes), by the model's own rule."""
    facts = adapter_of(model).facts
    classes = np.asarray(facts.labels)
    if len(classes) != 2 and isinstance(model, Wrapped):
        return None  # one label against the rest is left to probing
    if len(classes) != 2:
        return classes[chances.argmax(axis=1)]
    rule = model if isinstance(model, Wrapped) else wrap(model, classes[1])
    side = rule.classes.index(rule.favourable)
    if rule.cutoff is not None:
        favoured = chances[:, 1 - side] < rule.cutoff
    elif rule.threshold is not None:
        favoured = chances[:, side] >= rule.threshold
    elif facts.threshold is None:
        favoured = chances.argmax(axis=1) == side
    elif np.isclose(chances[:, side], rule.required_probability, rtol=1e-12, atol=0).any():
        return None  # a threshold classifier breaks ties in a way of its own
    else:
        favoured = chances[:, side] > rule.required_probability
    return favoured.astype(float) if isinstance(model, Wrapped) else classes[favoured.astype(int)]
