"""Exact coverage of linear classifiers, whose labels are polyhedra.

With unit normals `a` and the row's distances `s` to the faces, coverage is the cone programme

    max R  such that  a_i . u + R <= s_i  and  |u| <= R.

Any weights `w >= 0` bound it by `w . s / (sum(w) - |sum(w_i a_i)|)`, and the best weights attain
it. Dinkelbach's iteration finds them, each step a least-distance problem that non-negative least
squares solves. Both bounds are read off the iterates, so neither rests on convergence.
"""

import numpy as np
from scipy.optimize import nnls

from vsexplore.coverage.bounds import REACH, Anchor, Bounds

ROUNDING = 8 * float(np.finfo(np.float64).eps)
CLEARANCE = 2e-7
"""The largest ball has the row on its surface. This share of the radius buys a place inside."""


def cover_linear(
    margins: np.ndarray, slopes: np.ndarray, free: np.ndarray, reach: float = REACH
) -> Bounds:
    """Coverage of rows that keep their label while `margins + slopes @ offset > 0`.

    margins: (rows, rivals), the lead of the row's label over each other label.
    slopes: (rows, rivals, dims). free: (rows, dims) bool, the coordinates that a ball spans.
    """
    bounds = Bounds.trivial(*free.shape)
    for row, spanned in enumerate(free):
        faces = slopes[row][:, spanned]
        lengths = np.linalg.norm(faces, axis=1)
        within_reach = lengths > 0
        if not within_reach.any():
            bounds.radius[row] = reach
            bounds.lower[row] = bounds.centred[row] = np.inf
            continue
        normals = -faces[within_reach] / lengths[within_reach, None]
        distances = margins[row, within_reach] / lengths[within_reach]
        bounds.centred_upper[row] = max(distances.min(), 0) * (1 + ROUNDING)
        if distances.min() <= 0:
            bounds.upper[row] = 0.0
            continue
        anchor, bounds.upper[row] = largest_ball(normals, distances, reach)
        bounds.record(row, spanned, anchor)
        bounds.centred[row] = min(distances.min() * (1 - ROUNDING), anchor.radius)
        if _is_half_space(normals):
            bounds.lower[row] = np.inf
    return bounds


def largest_ball(normals: np.ndarray, distances: np.ndarray, reach: float) -> tuple[Anchor, float]:
    """The largest ball around the origin in `normals @ z <= distances`, and an upper bound.

    normals: (faces, dims), of length 1. distances: (faces,), positive.
    A half-space has no largest ball, and gives one of radius `reach` or more.
    """
    nearest = distances.min()
    if _is_half_space(normals):
        return _strictly_inside(-reach * normals[0], normals, distances), np.inf

    offset, lower, upper = np.zeros(normals.shape[1]), nearest, np.inf
    system = np.vstack([-normals.T, np.empty(len(normals))])
    target = np.append(offset, 1.0)
    for _ in range(40):
        # Aim just under the bound: at the bound itself the centres may have no interior.
        system[-1] = 1 - distances / upper * (1 + 1e-9)
        weights = non_negative_fit(system, target)
        residual = target - system @ weights
        if residual[-1] > 1e-9:
            lean = -residual[:-1] / residual[-1]
            lean /= max(1.0, float(np.linalg.norm(lean)))
            radius = np.min(distances / np.maximum(1 + normals @ lean, ROUNDING))
            if radius > lower:
                offset, lower = radius * lean, radius
        spread = weights.sum() * (1 - ROUNDING) - np.linalg.norm(weights @ normals)
        bound = weights @ distances / spread if spread > 0 else np.inf
        if bound >= upper:
            break
        upper = bound
        if upper <= lower * (1 + 1e-8):
            break
    return _strictly_inside(offset, normals, distances), upper


def non_negative_fit(system: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Least-squares weights, or zeros if the solver cycles: callers verify whatever they get."""
    try:
        return nnls(system, target, maxiter=10 * sum(system.shape))[0]
    except (RuntimeError, np.linalg.LinAlgError):
        return np.zeros(system.shape[1])


def _is_half_space(normals: np.ndarray) -> bool:
    return bool((normals == normals[0]).all())


def _strictly_inside(offset: np.ndarray, normals: np.ndarray, distances: np.ndarray) -> Anchor:
    """Draw the centre back until, beyond rounding, the ball holds the origin and meets no face."""
    for retreat in CLEARANCE * 4.0 ** np.arange(12):
        centre = offset * (1 - retreat)
        length = np.linalg.norm(centre)
        radius = np.min(distances - normals @ centre)
        room = radius - length
        if room > 2 * ROUNDING * radius:
            return Anchor(centre, float(radius * (1 - ROUNDING)))
    if np.linalg.norm(offset) > distances.min():
        return _strictly_inside(offset / 100, normals, distances)
    return Anchor(np.zeros_like(offset), float(distances.min() * (1 - ROUNDING)))
