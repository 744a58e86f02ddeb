"""What a pipeline hands to its classifier, where that is an affine function of the offsets."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from vsexplore.adapters.base import transformed, users_code
from vsexplore.coverage.oracle import LabelOracle


@dataclass(frozen=True)
class Inputs:
    """The classifier reads `at_rows[row] + slopes @ offset`."""

    at_rows: np.ndarray  # (rows, inputs)
    slopes: np.ndarray  # (inputs, dims)

    def at(self, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return self.at_rows[rows] + offsets @ self.slopes.T


def affine_inputs(oracle: LabelOracle, covered: np.ndarray) -> Inputs | None:
    """None if the pipeline may bend. `at_rows` is filled for the `covered` rows and the probes."""
    if not all(step.is_affine() for step in oracle.adapter.steps[:-1]):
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


def _transform(oracle: LabelOracle, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    data = transformed(oracle.adapter.steps[:-1], oracle.input(oracle.moved(rows, offsets)))
    with users_code(oracle.adapter.facts.name, data):
        return np.asarray(data.toarray() if sparse.issparse(data) else data, dtype=np.float64)
