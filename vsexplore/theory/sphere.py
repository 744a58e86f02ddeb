"""Homogeneous linear models on the unit sphere: Yan & Zhang (2022), section 4.

Every point with |w* . x| > alpha is released, and the prior is uniform. As in the paper,
phi = asin(alpha) is the version space's half-angle and psi = 2 asin(r / 2) a move's angle.

Departures: Theorem 1's integrand is rescaled, since as printed it underflows near d = 1000, and
the lower bound is explicit where Theorem 3 only says that a constant exists.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from vsexplore._checks import check_count, check_matrix, check_number
from vsexplore.errors import VsexploreError

_NEGLIGIBLE_EXPONENT = 50  # the integral stops where its integrand is below exp(-50)


def in_version_space(w: ArrayLike, w_star: ArrayLike, alpha: float) -> np.ndarray:
    """Lemma 1: a model fits the release exactly when it is within asin(alpha) of `w_star`.

    `w` is (n, d) and `w_star` (d,), of any length. The result is (n,) booleans.
    """
    models, (truth,) = check_matrix("w", w), check_matrix("w_star, as one row,", [w_star])
    if models.shape[1] != len(truth):
        raise VsexploreError(f"w has {models.shape[1]} columns, so w_star needs as many numbers.")
    lengths = np.linalg.norm(models, axis=1) * np.linalg.norm(truth)
    if not lengths.all():
        raise VsexploreError("w and w_star must be directions, so none may be all zeros.")
    return models @ truth >= _cosine(check_alpha(alpha)) * lengths


def boundary_certainty(d: int, alpha: float, r: float) -> float:
    """Theorem 1: the largest gain in the chance of acceptance from a move shorter than `r`.

    >>> round(boundary_certainty(10, alpha=0.5, r=0.1), 4)
    0.2172
    """
    d, alpha, r = check_dimension(d), check_alpha(alpha), check_radius(r)
    if alpha <= r / 2:
        return 1.0
    return min(1.0, wedge_mass(d, alpha, r / 2) / wedge_mass(d, alpha, alpha))


def certainty_floor(r: float) -> float:
    """psi / pi, which boundary certainty nears as alpha nears 1, in every dimension."""
    return move_angle(check_radius(r)) / math.pi


def smallest_alpha(d: int, r: float, kappa: float) -> float:
    """The smallest cut-off whose boundary certainty is at most `kappa`.

    Raises:
        VsexploreError: if no cut-off reaches `kappa`.

    >>> round(smallest_alpha(2, r=0.2, kappa=0.5), 4)
    0.199
    """
    d, r = check_dimension(d), check_radius(r)
    kappa = check_number("kappa", kappa, at_least=0, at_most=1)
    if kappa == 1:
        return 0.0
    leaking, safe = r / 2, math.nextafter(1, 0)
    if boundary_certainty(d, safe, r) > kappa:
        raise VsexploreError(
            f"No alpha reaches kappa = {kappa:g} at r = {r:g}: however much is withheld, certainty "
            f"stays above {certainty_floor(r):.4g}. Raise kappa, or lower r."
        )
    # Theorem 2 allows bisection. Unlike a root finder, it always ends on the safe side.
    while leaking < (middle := (leaking + safe) / 2) < safe:
        if boundary_certainty(d, middle, r) <= kappa:
            safe = middle
        else:
            leaking = middle
    return safe


def upper_bound(d: int, alpha: float, r: float, *, refined: bool = True) -> float:
    """Theorem 3's upper bound on boundary certainty, or 1 where it says nothing.

    It is 9 psi once alpha >= 1 - 1 / (8 d). The refined form (Theorem 6) is
    6 psi (1 + sqrt(d) cos phi) once cos phi <= 1 / (2 d^(1/4)).
    """
    d, alpha, psi = check_dimension(d), check_alpha(alpha), move_angle(check_radius(r))
    if not refined:
        return min(1.0, 9 * psi) if alpha >= 1 - 1 / (8 * d) else 1.0
    applies = _cosine(alpha) <= 1 / (2 * d**0.25)
    return min(1.0, 6 * psi * (1 + math.sqrt(d) * _cosine(alpha))) if applies else 1.0


def lower_bound(d: int, alpha: float, r: float) -> float:
    """A lower bound on boundary certainty, which gives Theorem 3's second part.

    With t = tan(theta) / tan(phi), Theorem 1 integrates (1 - t^2)^(d/2 - 1) times a falling
    weight. Dropping the weight moves mass outwards, and leaves t^2 distributed as Beta(1/2, d/2).
    By Markov's inequality on that, the theorem's constant can be C2 = 2 / sqrt(C1).
    """
    from scipy.special import betainc

    d, alpha, r = check_dimension(d), check_alpha(alpha), check_radius(r)
    if alpha <= r / 2:
        return 1.0
    return float(betainc(0.5, d / 2, (_tangent(r / 2) / _tangent(alpha)) ** 2))


def wedge_mass(d: int, alpha: float, sine: float) -> float:
    """The integral of Theorem 1's F(theta) / F(0), from 0 to asin(sine) <= phi."""
    from scipy.integrate import quad

    power, edge = d / 2 - 1, _tangent(alpha)
    end = _tangent(sine)
    if power > _NEGLIGIBLE_EXPONENT:
        end = min(end, edge * math.sqrt(_NEGLIGIBLE_EXPONENT / power))

    # tan(theta) = sinh(u) spreads out the cliff that F has just before phi when alpha is near 1.
    def integrand(u: float) -> float:
        share = (math.sinh(u) / edge) ** 2
        return math.exp(power * math.log1p(-share)) / math.cosh(u) if share < 1 else 0.0

    return quad(integrand, 0, math.asinh(end), epsabs=0, epsrel=1e-11, limit=200)[0]


def move_angle(r: float) -> float:
    """psi: the angle between two unit vectors `r` apart."""
    return 2 * math.asin(r / 2)


def check_dimension(d: int) -> int:
    return check_count("d", d, minimum=2)


def check_alpha(alpha: float) -> float:
    return check_number("alpha", alpha, at_least=0, below=1)


def check_radius(r: float) -> float:
    return check_number("r", r, above=0, at_most=2)


def _cosine(sine: float) -> float:
    return math.sqrt((1 - sine) * (1 + sine))  # 1 - sine**2 loses its digits near 1


def _tangent(sine: float) -> float:
    return sine / _cosine(sine)
