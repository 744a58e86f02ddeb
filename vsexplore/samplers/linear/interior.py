"""A point deep inside a cone, or the constraints that leave no room for one."""

import torch
from scipy.optimize import nnls
from torch import Tensor

from vsexplore._checks import listing
from vsexplore.errors import EmptyVersionSpaceError
from vsexplore.samplers.linear.constraints import Cone, unit

_BATCH = 1500  # constraints taken on at once
_MAX_BATCHES = 100
_FLAT = 1e-13  # a slack below this share of its terms is rounding error


def find_centre(cone: Cone) -> tuple[Tensor, Tensor, Tensor]:
    """The analytic centre of enough of the constraints that it meets them all.

    Returns:
        The centre (d,), the axes (d, d) of an ellipsoid that fits round it, one a column, and
        the unit normals (k, d) of the planes used.

    Raises:
        EmptyVersionSpaceError: with the positions of rows that conflict.
    """
    index = torch.arange(0, len(cone.rows), -(-len(cone.rows) // _BATCH), device=cone.rows.device)
    index = index[cone.rows[index].any(1)]
    planes = unit(cone.rows[index])
    for _ in range(_MAX_BATCHES):
        direction, tightest = _widest_direction(planes)
        rows = index[tightest].unique().tolist()
        if direction is None:
            break
        centre, axes = _analytic_centre(planes, direction)
        slack = cone.slack(centre[None])[0]
        n_broken = int((slack <= 0).sum())
        if n_broken == 0:
            return centre, axes, planes
        broken = slack.topk(min(n_broken, _BATCH), largest=False).indices
        # The planes furthest from the centre go, or cuts of curved constraints would pile up.
        distance = planes @ centre / (planes @ axes).norm(dim=1)
        near = distance.argsort()[: 2 * _BATCH]
        index = torch.cat([index[near], broken])
        planes = torch.cat([planes[near], cone.planes(broken, centre)])
    raise EmptyVersionSpaceError(f"Constraints {listing(rows)} leave no room.", rows)


def _widest_direction(planes: Tensor) -> tuple[Tensor | None, Tensor]:
    """A direction strictly above all `planes` (k, d), or None, and the planes that hem it in.

    The point of the normals' convex hull nearest the origin is such a direction, unless it is the
    origin; then its at most d + 1 corners conflict (Gordan's theorem). A thin cone looks like a
    flat one, so space is stretched across the corners and the search repeated.
    """
    count, dims = planes.shape
    if count == 0:
        return planes.new_ones(dims), planes.new_zeros(0, dtype=torch.long)
    scale = planes.abs().amax(0)
    scale = torch.where(scale > 0, scale, 1.0)
    rows = unit(planes / scale)
    stretch = identity = torch.eye(dims, dtype=rows.dtype, device=rows.device)
    across = rows / count**0.5
    for _ in range(4):
        root = torch.linalg.qr(torch.cat([across, 1e-4 * identity]), mode="r").R
        stretch = torch.linalg.solve_triangular(root, stretch, upper=True, left=False)
        stretched = rows @ stretch
        lengths = stretched.norm(dim=1).clamp_min(1e-300)
        stretched /= lengths[:, None]
        weights = _nearest_in_hull(stretched)
        corners = (weights > 1e-12).nonzero()[:, 0]
        direction = stretch @ (weights @ stretched)
        if (rows @ direction > _FLAT * (rows.abs() @ direction.abs())).all():
            return direction / scale, corners
        proof = weights / lengths
        if ((proof @ rows).abs() <= _FLAT * proof.sum()).all():
            break
        across = weights[corners, None].sqrt() * stretched[corners]
    return None, corners


def _nearest_in_hull(points: Tensor) -> Tensor:
    """Weights (k,) of the mean of `points` (k, d) that is nearest the origin."""
    system = torch.cat([points.T, points.new_ones(1, len(points))]).cpu()
    target = system.new_zeros(len(system))
    target[-1] = 1
    weights, _ = nnls(system.numpy(), target.numpy(), maxiter=100 * sum(system.shape))
    return points.new_tensor(weights / weights.sum())


def _analytic_centre(planes: Tensor, point: Tensor) -> tuple[Tensor, Tensor]:
    """Newton's method on `k |w|² / 2 - sum(log(planes @ w))`: the minimum and its Dikin axes."""
    count, dims = max(len(planes), 1), len(point)
    identity = torch.eye(dims, dtype=point.dtype, device=point.device)
    lengths = 2 ** torch.arange(-14, 6, 0.5, dtype=point.dtype, device=point.device)
    for _ in range(200):
        point = unit(point)
        scaled = planes / (planes @ point)[:, None]
        # QR, since forming the Hessian would square a thin cone's condition number.
        root = torch.linalg.qr(torch.cat([scaled, count**0.5 * identity]), mode="r").R
        axes = torch.linalg.solve_triangular(root, identity, upper=True)
        descent = (scaled.sum(0) - len(planes) * point) @ axes
        if descent.norm() < 0.5:
            break
        step = axes @ descent
        trials = point + lengths[:, None] * step
        gain = torch.log1p(lengths[:, None] * (scaled @ step)).sum(1)
        gain -= count * trials.norm(dim=1).log()
        point = trials[gain.nan_to_num(-torch.inf).argmax()]
    return unit(point), axes
