"""What a pipeline hands to its classifier, where that is an affine function of the offsets."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from vsexplore.binding.schema import estimator_of
from vsexplore.coverage.oracle import LabelOracle
from vsexplore.models.calling import outputs
from vsexplore.models.structure import library_of, steps_of, transformed

# Probing cannot rule out a bend far away, so a step must also be one of these by type.
_AFFINE = {
    "StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "PCA", "TruncatedSVD",
    "SelectKBest", "SelectPercentile", "SelectFromModel", "VarianceThreshold",
}  # fmt: skip
# These are constant on a ball if they read only fixed columns, and else fail the probes.
_ENCODERS = {"OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}


@dataclass(frozen=True)
class Inputs:
    """The classifier reads `at_rows[row] + slopes @ offset`."""

    at_rows: np.ndarray  # (rows, inputs)
    slopes: np.ndarray  # (inputs, dims)

    def at(self, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return self.at_rows[rows] + offsets @ self.slopes.T


def affine_inputs(oracle: LabelOracle, covered: np.ndarray) -> Inputs | None:
    """None if the pipeline may bend. `at_rows` is filled for the `covered` rows and the probes."""
    if not all(map(_is_affine, steps_of(estimator_of(oracle.model))[:-1])):
        return None
    free, dims = oracle.free, oracle.free.shape[1]
    probed, offsets = oracle.probes()
    axes = np.flatnonzero(free.any(axis=0))
    bases = free[:, axes].argmax(axis=0)
    rows = np.unique(np.concatenate([covered, probed, bases]))
    values = _transform(oracle, rows, np.zeros((len(rows), dims)))
    at_rows = np.zeros((len(free), values.shape[1]))
    at_rows[rows] = values

    # A long stride keeps rounding out of the differences.
    stride = 2.0 ** np.ceil(20 + np.log2(1 + np.abs(oracle.points[bases, axes])))
    ahead = _transform(oracle, bases, np.eye(dims)[axes] * stride[:, None])
    slopes = np.zeros((values.shape[1], dims))
    slopes[:, axes] = np.nan_to_num(ahead - at_rows[bases]).T / stride

    inputs = Inputs(at_rows, slopes)
    expected, found = inputs.at(probed, offsets), _transform(oracle, probed, offsets)
    size = np.abs(at_rows[probed]) + np.abs(offsets) @ np.abs(slopes.T)
    agree = (np.abs(expected - found) <= 1e-9 * size) | (np.isnan(expected) & np.isnan(found))
    return inputs if agree.all() else None


def _is_affine(step: Any) -> bool:
    if isinstance(step, str):
        return step in ("drop", "passthrough")
    name = type(step).__name__
    if library_of(step) != "sklearn":
        return False
    if name == "ColumnTransformer":
        return all(
            _is_affine(part) for _, inner, _ in step.transformers_ for part in steps_of(inner)
        )
    if name == "FunctionTransformer":
        return step.func is None
    if name == "SimpleImputer":
        return not isinstance(step.missing_values, int | float) or np.isnan(step.missing_values)
    return name in _AFFINE | _ENCODERS and not getattr(step, "clip", False)


def _transform(oracle: LabelOracle, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    estimator = estimator_of(oracle.model)
    data = oracle.signature(oracle.moved(rows, offsets))

    def front(data: Any) -> np.ndarray:
        data = transformed(steps_of(estimator)[:-1], data)
        return np.asarray(data.toarray() if sparse.issparse(data) else data, dtype=np.float64)

    return outputs(front, data)
