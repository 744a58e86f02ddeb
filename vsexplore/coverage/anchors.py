"""Anchors to publish beside example decisions."""

import numpy as np
import pandas as pd
import torch

from vsexplore._runtime import CPU
from vsexplore.core import Balls, Model
from vsexplore.coverage.bounds import Goal
from vsexplore.coverage.engine import certify
from vsexplore.coverage.oracle import LabelOracle
from vsexplore.data.encoding import Encoding


def find_anchors(
    model: Model,
    rows: pd.DataFrame,
    encoding: Encoding,
    *,
    max_radius: float,
    device: torch.device = CPU,
    seed: int = 0,
) -> Balls:
    """A certified anchor for each row, in the encoding's units, of radius `max_radius` at most.

    It is centred on the row where that reaches `max_radius`. Its radius is 0 where none is
    certified: on the boundary, or for a black box.
    """
    if len(rows) == 0:
        points = encoding.points(rows)
        return Balls(points, np.zeros(0), np.zeros(0, dtype=bool), encoding.free(points))
    oracle = LabelOracle(model, rows, encoding, seed)
    bounds, _ = certify(oracle, np.arange(len(rows)), Goal(device, 10 * max_radius, thorough=False))
    # Scaled about its row, a ball stays within itself and keeps the row.
    shrink = max_radius / np.maximum(bounds.radius, max_radius)
    offsets = bounds.offset * (shrink * (bounds.centred < max_radius))[:, None]
    radii = np.minimum(bounds.radius, max_radius)
    centres = oracle.points + offsets
    lost_to_rounding = np.linalg.norm(centres - oracle.points, axis=1) >= radii
    centres[lost_to_rounding] = oracle.points[lost_to_rounding]
    radii[lost_to_rounding] = np.minimum(bounds.centred, radii)[lost_to_rounding]
    return Balls(centres, radii, oracle.labels == 1, oracle.free)
