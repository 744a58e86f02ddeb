"""The counter-examples of Yan & Zhang (2022), section 5 and appendix A.2.

Each drops one assumption of Theorem 2. The true model is always sign(x[0]), and a model in the
plane is named by the polar angle of its weights.

Departure: Proposition 3's maximum is taken at the pair around (0, 1), which the paper leaves open.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from vsexplore._checks import check_count, check_matrix, check_number
from vsexplore.theory.sphere import (
    boundary_certainty,
    check_alpha,
    check_radius,
    in_version_space,
    wedge_mass,
)


@dataclass(frozen=True)
class Proposition1:
    """Off the sphere, withholding more can raise certainty: the paper's five points, with r = 1.

    >>> [round(Proposition1().certainty(alpha), 3) for alpha in (2.5, 7.5)]
    [0.6, 0.625]
    """

    @property
    def r(self) -> float:
        return 1.0

    @property
    def points(self) -> np.ndarray:
        """(5, 2): x1, x2, x3, z1 and z2."""
        gamma, mu, theta, nu = math.pi / 16, math.pi / 12, math.pi / 8, math.pi / 4
        across, up = self.r / 2 * math.sin(theta), self.r / 2 * math.cos(theta)
        far = [[10, -10 / math.tan(mu)], [10, 10 / math.tan(nu)], [5, -5 / math.tan(gamma)]]
        return np.array([*far, [across, up], [-across, up]])

    @property
    def labels(self) -> np.ndarray:
        """(5,): 1 for accepted and -1 for refused."""
        return np.sign(self.points[:, 0]).astype(int)

    @property
    def pair(self) -> np.ndarray:
        """(2, 2): the only boundary pair, refused then accepted."""
        return self.points[[4, 3]]

    def released(self, alpha: float) -> np.ndarray:
        """The positions of the points whose margin is above `alpha`."""
        return np.flatnonzero(np.abs(self.points[:, 0]) > check_number("alpha", alpha, at_least=0))

    def version_space(self, alpha: float) -> tuple[float, float]:
        """The first and last angle of the models that fit the release."""
        return _arc_that_fits(self.points[self.released(alpha)], (-math.pi, math.pi))

    def certainty(self, alpha: float) -> float:
        start, end = arc = self.version_space(alpha)
        right = [_arc_that_fits(point[None], arc) for point in self.pair]
        # P(accepts one) - P(accepts the other) = P(right on one) + P(right on the other) - 1.
        return sum(last - first for first, last in right) / (end - start) - 1


@dataclass(frozen=True, kw_only=True)
class Proposition2:
    """Under a prior that is not uniform, withholding more can raise certainty.

    The prior is flat on the version space at `alpha_small`, and on those models of the version
    space at `alpha_large` that separate `pair`. It is zero elsewhere.
    """

    d: int = 3
    r: float = 0.4
    alpha_small: float = 0.5
    alpha_large: float = 0.8

    def __post_init__(self) -> None:
        check_count("d", self.d, minimum=3)
        check_number("r", self.r, above=0, below=2)
        check_number("alpha_small", self.alpha_small, above=self.r / 2, below=1)
        check_number("alpha_large", self.alpha_large, above=self.alpha_small, below=1)

    @property
    def pair(self) -> np.ndarray:
        """(2, d): the pair that the prior favours, refused then accepted."""
        return _pair_around_second_axis(self.d, self.r)

    def in_prior(self, w: ArrayLike) -> np.ndarray:
        """Which of the (n, d) models the prior allows. Filter uniform draws by it to sample."""
        models, truth = check_matrix("w", w), np.eye(1, self.d)[0]
        inner = in_version_space(models, truth, self.alpha_small)
        outer = in_version_space(models, truth, self.alpha_large)
        refused, accepted = self.pair @ models.T
        return inner | (outer & (refused < 0) & (accepted >= 0))

    def certainty(self, alpha: float) -> float:
        """Exact for `pair`: the maximum up to `alpha_small`, and a lower bound on it beyond."""
        d, small = self.d, self.alpha_small
        alpha = min(check_alpha(alpha), self.alpha_large)
        if alpha <= small:
            return boundary_certainty(d, alpha, self.r)
        separating = wedge_mass(d, alpha, self.r / 2)
        others = wedge_mass(d, small, small) - wedge_mass(d, small, self.r / 2)
        # Each mass is in units of its own F(0) = alpha^(d - 2).
        return separating / (separating + others * (small / alpha) ** (d - 2))


@dataclass(frozen=True, kw_only=True)
class Proposition3:
    """With a bias, certainty can stay above 1/3 however much is withheld.

    Points lie on the unit circle. The prior picks one of two `pivots` by a fair coin, and a line
    through it at a uniform angle.
    """

    r: float = 0.2

    def __post_init__(self) -> None:
        check_radius(self.r)

    @property
    def pivots(self) -> np.ndarray:
        """(2, 2): the origin and (0, 1)."""
        return np.array([[0.0, 0.0], [0.0, 1.0]])

    @property
    def pair(self) -> np.ndarray:
        """(2, 2): the pair around (0, 1) that attains the maximum, refused then accepted."""
        return _pair_around_second_axis(2, self.r)

    def half_angles(self, alpha: float) -> tuple[float, float]:
        """How far a line can turn either way about each pivot, and still fit the release."""
        phi = math.asin(check_alpha(alpha))
        return phi, phi / 2  # an inscribed angle is half the central one

    def certainty(self, alpha: float) -> float:
        # A third of the version space passes through (0, 1), and all of that separates the pair.
        return 1 / 3 + 2 / 3 * boundary_certainty(2, alpha, self.r)


def _pair_around_second_axis(d: int, r: float) -> np.ndarray:
    pair = np.zeros((2, d))
    pair[:, 0] = -r / 2, r / 2
    pair[:, 1] = math.sqrt(1 - r**2 / 4)
    return pair


def _arc_that_fits(points: np.ndarray, within: tuple[float, float]) -> tuple[float, float]:
    """The part of an arc of models that labels the (n, 2) points as the true model does."""
    directions = np.arctan(points[:, 1] / points[:, 0])  # refused points are mirrored
    start = np.max(directions - math.pi / 2, initial=within[0])
    end = np.min(directions + math.pi / 2, initial=within[1])
    return float(start), float(end)
