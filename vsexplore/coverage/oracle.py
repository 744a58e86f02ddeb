"""A model and some rows of a table, seen as labels at offsets from those rows."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from vsexplore._checks import listing
from vsexplore._runtime import child_seed
from vsexplore.adapters.base import margins_from
from vsexplore.adapters.scores import Scores
from vsexplore.adapters.wrapping.wrapped import Wrapped, adapter_of, labels_of, signature_of, wrap
from vsexplore.core import Model
from vsexplore.data.encoding import Encoding, Numeric, numbers_of
from vsexplore.errors import VsexploreError

_PROBES = 256


def check_classifier(model: Any) -> None:
    """Refuse what cannot label a new point."""
    if isinstance(model, Scores):
        raise VsexploreError(
            "Coverage asks the model about points between the rows, and exported scores cannot "
            "answer. Give the model itself."
        )
    adapter = adapter_of(model)
    can_answer = isinstance(model, Model) or callable(model) or adapter.library
    if isinstance(model, type) or not can_answer:
        raise VsexploreError(
            f"Coverage takes a fitted classifier, a torch module or a function, not {model!r:.60}."
        )
    if hasattr(model, "fit"):
        labels_of(adapter)  # which refuses a model that is not fitted


class LabelOracle:
    """Calls the model. Offsets are in feature-space units, and move free coordinates only."""

    def __init__(self, model: Any, rows: pd.DataFrame, encoding: Encoding, seed: int) -> None:
        check_classifier(model)
        self.rows, self.encoding, self.seed = rows[encoding.columns], encoding, seed
        self.points = encoding.points(self.rows)
        encoding.check_nothing_follows()
        self.free = encoding.free(self.points)
        moving = self.points[:, self.free.any(axis=0)]
        self.scale = float(np.linalg.norm(moving.std(axis=0))) or 1.0
        """A typical distance between rows."""
        self.model = model.settled(self.rows) if isinstance(model, Wrapped) else model
        self.adapter = adapter_of(self.model)
        self.input = (
            self.model.input if isinstance(model, Wrapped) else signature_of(model, self.rows)
        )
        """Turns rows into what the model takes."""
        self._label = self._labeller()
        self.labels = self._label(self.rows)
        if self.labels.shape != (len(rows),):
            raise VsexploreError(
                f"For {len(rows)} rows the model must give one label each, not {self.labels.shape}."
            )
        if pd.isna(self.labels).any():
            raise VsexploreError(
                f"The model gives no label for rows {listing(rows.index[pd.isna(self.labels)])}. "
                "Fill their missing values, or drop them."
            )

    def moved(self, rows: np.ndarray, offsets: np.ndarray) -> pd.DataFrame:
        """Rows at these positions, moved by (n, dims). What is fixed keeps its exact value."""
        columns: dict[Hashable, Any] = {}
        for feature in self.encoding.features:
            column, at = self.rows[feature.name], self.encoding.blocks[feature.name].start
            if isinstance(feature, Numeric) and feature.name not in self.encoding.immutable:
                columns[feature.name] = numbers_of(column)[rows] + feature.step * offsets[:, at]
            else:
                columns[feature.name] = column.iloc[rows].reset_index(drop=True)
        return pd.DataFrame(columns)

    def labels_at(self, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """NaN where the model has no answer."""
        with np.errstate(all="ignore"):
            return self._label(self.moved(rows, offsets))

    def differs(self, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        labels = self.labels_at(rows, offsets)
        return (labels != self.labels[rows]) & ~pd.isna(labels)

    def probes(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows and offsets that scatter from near the table to far outside it."""
        rng = np.random.default_rng(child_seed(self.seed, "probes"))
        rows = rng.integers(len(self.rows), size=_PROBES)
        lengths = self.scale * np.geomspace(0.03, 1000, _PROBES)[:, None]
        return rows, lengths * rng.standard_normal((_PROBES, self.free.shape[1])) * self.free[rows]

    def spelled(self, labels: np.ndarray) -> np.ndarray:
        """Labels as the model's owner would spell them."""
        if not isinstance(self.model, Model):
            return labels
        names: list[Hashable] = ["unfavourable", "favourable"]
        if isinstance(self.model, Wrapped) and len(self.model.classes) == 2:
            names = sorted(self.model.classes, key=lambda name: name == self.model.favourable)
        return pd.Series(labels).map(pd.Series(names, index=[0.0, 1.0])).to_numpy()

    def _labeller(self) -> Callable[[pd.DataFrame], np.ndarray]:
        """Labels are 0 and 1 (favourable) for a model with a margin, and else the model's own."""
        model = self.model

        def call(rows: pd.DataFrame, method: str = "") -> np.ndarray:
            values = self.adapter.outputs(self.input(rows), method)
            return values[:, 0] if values.shape == (len(rows), 1) else values

        if not isinstance(model, Model):
            if self.adapter.facts.gives_labels:
                return lambda rows: call(rows, "predict")
            # On the table alone, a score can pass for a label or a probability.
            with np.errstate(all="ignore"):
                scattered = pd.concat([self.rows, self.moved(*self.probes())], ignore_index=True)
                values = call(scattered)
            if values.ndim == 2:
                return lambda rows: _highest(call(rows))
            if values.dtype.kind != "f":
                return call
            if _are_few_whole_numbers(values) and self.adapter.facts.takes != "numbers":
                return lambda rows: _whole(call(rows))
            with np.errstate(all="ignore"):
                self.model = wrap(model, favourable=1).settled(scattered)
        return lambda rows: np.heaviside(margins_from(self.model, rows), 1.0)


def _highest(scores: np.ndarray) -> np.ndarray:
    unknown = np.isnan(scores).any(axis=1)
    return np.where(unknown, np.nan, scores.argmax(axis=1)) if unknown.any() else scores.argmax(1)


def _whole(labels: np.ndarray) -> np.ndarray:
    """A steep probability can pass for labels, and its values in between are none."""
    return np.where(labels == labels.round(), labels, np.nan)


def _are_few_whole_numbers(values: np.ndarray) -> bool:
    known = np.unique(values[~np.isnan(values)])
    return len(known) <= _PROBES // 4 and bool((known == known.round()).all())
