"""The sampler of linear version spaces."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np
import torch

from vsexplore._checks import check_choice, check_count, check_draws
from vsexplore._rows import distinct_rows
from vsexplore.core import Draws, Evidence, ModelClass, Problem
from vsexplore.errors import EmptyVersionSpaceError
from vsexplore.models.classes import LinearClass, require_class
from vsexplore.samplers.conflicts import conflict
from vsexplore.samplers.linear.cone import WALKS, draw_directions
from vsexplore.samplers.linear.constraints import Cone, unit


@dataclass(frozen=True)
class Polytope:
    """Linear models, uniform on the unit sphere among those that fit every label.

    Args:
        n_samples: how many models to draw.
        walk: `"billiard"`, whose draws are nearly independent, or `"john"`, the far slower walk
            that Yan & Zhang used. Both draw from the same distribution.
        backend: `"torch"` walks in batched torch operations, as a GPU always does. With `"auto"`
            a CPU takes compiled kernels, which are quicker there.
    """

    n_samples: int = 4000
    walk: str = "billiard"
    _: KW_ONLY
    backend: str = "auto"

    exact: ClassVar[bool] = True
    verdict_effort: ClassVar[float] = 4
    honours: ClassVar[tuple[str, ...]] = ("points", "balls", "region", "comparisons")

    @property
    def name(self) -> str:
        return "John's walk" if self.walk == "john" else "polytope"

    @property
    def cheap(self) -> bool:
        return self.walk == "billiard"

    def __post_init__(self) -> None:
        check_count("n_samples", self.n_samples)
        check_choice("walk", self.walk, WALKS)
        check_choice("backend", self.backend, ("auto", "torch"))

    def prior(self, model_class: ModelClass) -> str:
        parameters = (
            "weights and bias"
            if require_class(model_class, LinearClass, "linear models").bias
            else "weights"
        )
        return f"{parameters} uniform on the unit sphere, in the feature space's coordinates"

    def sample(self, problem: Problem, seed: int) -> Draws:
        bias, evidence = (
            require_class(problem.model_class, LinearClass, "linear models").bias,
            problem.evidence,
        )
        n = max(1, round(self.n_samples * problem.effort))
        check_draws(n, evidence.points.shape[1])
        cone, sources = _cone_of(evidence, bias, problem.device)
        try:
            in_torch = self.backend == "torch"
            models, diagnostics, chains = draw_directions(
                cone, n, seed, self.walk, in_torch=in_torch
            )
        except EmptyVersionSpaceError as error:
            raise _conflict(evidence, sources[np.array(error.rows)], problem.model_class) from None

        def accepts(points: np.ndarray) -> np.ndarray:
            rows = torch.from_numpy(_lifted(points, bias)).to(models.device)
            votes = np.empty((len(rows), n), dtype=bool)
            block = max(16, (1 << 17) // n)  # the scores stay in cache
            for part in (slice(first, first + block) for first in range(0, len(rows), block)):
                # NumPy compares several times as fast as torch.
                np.greater_equal((rows[part] @ models.T).cpu().numpy(), 0, out=votes[part])
            return votes

        weights = np.pad(models.T.cpu().numpy(), [(0, int(not bias)), (0, 0)])
        return Draws(accepts, diagnostics, chains, weights)


def _lifted(points: np.ndarray, bias: bool, fill: float = 1.0) -> np.ndarray:
    """A float64 copy, with a last column for the bias if there is one."""
    return np.hstack([points, np.full((len(points), int(bias)), fill)])


def _cone_of(evidence: Evidence, bias: bool, device: torch.device) -> tuple[Cone, np.ndarray]:
    """The version space, and each row's position among the points, comparisons and balls."""
    rows = _lifted(evidence.points, bias) * np.where(evidence.favourable, 1, -1)[:, None]
    # A score of 0 is favourable: all models accept a zero row, and none can refuse it.
    zero = ~rows.any(1)
    refused = np.flatnonzero(zero & np.logical_not(evidence.favourable))
    if len(refused):
        raise _conflict(evidence, refused[:1], LinearClass(bias))
    sources = np.flatnonzero(~zero)
    if (compared := evidence.comparisons) is not None:
        walls = unit(torch.from_numpy(_lifted(compared.above - compared.below, bias, 0.0))).numpy()
        distinct = distinct_rows(walls)[0]  # all the comparisons of one sign are the same wall
        sources = np.concatenate([sources, len(rows) + distinct[walls[distinct].any(1)]])
        rows = np.vstack([rows, walls])
    cone = Cone.polyhedral(torch.from_numpy(rows[sources]).to(device))
    if (balls := evidence.balls) is None:
        return cone, sources

    centres = _lifted(balls.centres, bias) * np.where(balls.favourable, 1, -1)[:, None]
    spans = _lifted(balls.radii[:, None] * balls.free * balls.stretch, bias, fill=0.0)
    binding = np.flatnonzero(centres.any(1) | spans.any(1))
    curved = unit(torch.from_numpy(np.hstack([centres, spans])[binding]).to(device))
    curved_rows, curved_spans = curved.chunk(2, dim=1)
    cone = Cone(torch.cat([cone.rows, curved_rows]), curved_spans)
    return cone, np.concatenate([sources, len(rows) + binding])


def _conflict(
    evidence: Evidence, sources: np.ndarray, model_class: ModelClass
) -> EmptyVersionSpaceError:
    """The error that names the released rows and the comparisons behind these constraints."""
    n_points, n_released = len(evidence.points), len(evidence.names) or len(evidence.points)
    first_ball = n_points + len(evidence.comparisons or ())
    is_comparison = (sources >= n_points) & (sources < first_ball)
    positions = set(sources[sources < n_released].tolist())
    if evidence.balls is not None:
        for ball in sources[sources >= first_ball] - first_ball:
            at_centre = (evidence.points[:n_released] == evidence.balls.centres[ball]).all(1)
            positions.update(np.flatnonzero(at_centre)[:1].tolist())
    return conflict(
        evidence,
        str(model_class),
        "a richer model class",
        rows=sorted(positions),
        compared=sources[is_comparison] - n_points,
        augmented=bool((sources[~is_comparison] >= n_released).any()),
    )
