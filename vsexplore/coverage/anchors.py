"""Anchors to publish beside example decisions."""

import numpy as np
import pandas as pd
import torch

from vsexplore._checks import check_number
from vsexplore._runtime import CPU, resolve_device
from vsexplore.coverage.engine import certify
from vsexplore.coverage.subject import Subject
from vsexplore.data.encoding import Encoding
from vsexplore.models.base import Model
from vsexplore.samplers.base import Balls


def find_anchors(
    model: Model,
    rows: pd.DataFrame,
    encoding: Encoding,
    *,
    max_radius: float,
    device: str | torch.device = CPU,
    seed: int = 0,
) -> Balls:
    """A certified anchor for each row, in the encoding's units, of radius `max_radius` at most.

    It is centred on the row where that reaches `max_radius`. Its radius is 0 where none is
    certified: on the boundary, or for a black box.
    """
    max_radius = check_number("max_radius", max_radius, above=0)
    if len(rows) == 0:
        points = encoding.points(rows)
        return Balls(points, np.zeros(0), np.zeros(0, dtype=bool), encoding.free(points))
    subject = Subject(model, rows, encoding, seed)
    bounds, _ = certify(
        subject,
        np.arange(len(rows)),
        device=resolve_device(device),
        reach=10 * max_radius,
        thorough=False,
    )
    # Scaled about its row, a ball stays within itself and keeps the row.
    shrink = max_radius / np.maximum(bounds.radius, max_radius)
    offsets = bounds.offset * (shrink * (bounds.centred < max_radius))[:, None]
    radii = np.minimum(bounds.radius, max_radius)
    centres = subject.points + offsets
    lost_to_rounding = np.linalg.norm(centres - subject.points, axis=1) >= radii
    centres[lost_to_rounding] = subject.points[lost_to_rounding]
    radii[lost_to_rounding] = np.minimum(bounds.centred, radii)[lost_to_rounding]
    return Balls(centres, radii, subject.labels == 1, subject.free)


def inside(balls: Balls, points: np.ndarray) -> np.ndarray:
    """(points,) bool: whether each of `points` (points, dims) lies in at least one ball.

    A point must match a ball exactly on the coordinates that the ball does not span.
    """
    found = np.zeros(len(points), dtype=bool)
    for centre, radius, free in zip(balls.centres, balls.radii, balls.free, strict=True):
        gaps = points - centre
        found |= (np.linalg.norm(gaps, axis=1) < radius) & ~gaps[:, ~free].any(axis=1)
    return found
