import json
import math
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsexplore import theory
from vsexplore.errors import VsexploreError

pytestmark = pytest.mark.filterwarnings("error::scipy.integrate.IntegrationWarning")

VALUES = json.loads(Path(__file__).with_name("values.json").read_text())
exactly = partial(pytest.approx, abs=1e-9)

dimensions = st.integers(2, 12) | st.integers(2, 10_000)
alphas = st.floats(0, 0.999) | st.floats(1, 15).map(lambda digits: 1 - 10**-digits)
radii = st.floats(1e-4, 0.1) | st.floats(1e-4, 2)


def sphere(n, d, seed=0):
    points = np.random.default_rng(seed).normal(size=(n, d))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def circle(n):
    angles = (np.arange(n) + 0.5) * 2 * np.pi / n
    return np.column_stack([np.cos(angles), np.sin(angles)])


def assert_gain(models, pair, expected):
    refused, accepted = pair @ models.T >= 0
    gains = accepted.astype(float) - refused
    assert len(gains) > 3000
    assert gains.mean() == pytest.approx(expected, abs=4 * gains.std() / len(gains) ** 0.5)


@pytest.mark.parametrize("case", VALUES["theorem1"], ids=str)
def test_theorem_1_matches_the_reference(case):
    assert theory.boundary_certainty(case["d"], case["alpha"], case["r"]) == exactly(case["value"])


@pytest.mark.parametrize(("d", "alpha", "r"), [(2, 0.6, 0.3), (3, 0.5, 0.2), (8, 0.9, 0.4)])
def test_theorem_1_matches_rejection_sampling(d, alpha, r):
    models = sphere(200_000, d)
    pair = np.zeros((2, d))
    pair[:, 0], pair[:, 1] = (-r / 2, r / 2), math.sqrt(1 - r * r / 4)
    fitting = models[models[:, 0] >= math.sqrt(1 - alpha**2)]
    assert_gain(fitting, pair, theory.boundary_certainty(d, alpha, r))


@given(alphas, radii)
def test_theorem_1_matches_its_elementary_form_in_four_dimensions(alpha, r):
    if alpha > max(r / 2, 0.01):
        phi = math.asin(alpha)
        area = [t - math.cos(phi) ** 2 * math.tan(t) for t in (math.asin(r / 2), phi)]
        assert theory.boundary_certainty(4, alpha, r) == exactly(area[0] / area[1])


def test_lemma_1_matches_checking_every_released_point():
    points, models, w_star = sphere(20_000, 3), sphere(500, 3, seed=1), np.array([0.6, 0, 0.8])
    released = points[points @ w_star > 0.7]
    fits = (released @ models.T > 0).all(axis=0)
    clear = np.abs(models @ w_star - math.sqrt(1 - 0.7**2)) > 0.005
    assert 30 < fits.sum() < 200
    assert (theory.in_version_space(3 * models, 2 * w_star, 0.7) == fits)[clear].all()


@given(dimensions, alphas, alphas, radii)
def test_certainty_falls_with_alpha(d, first, second, r):
    less, more = (theory.boundary_certainty(d, alpha, r) for alpha in sorted([first, second]))
    assert theory.certainty_floor(r) - 1e-10 <= more <= less + 1e-10


@pytest.mark.parametrize("d", [2, 3, 100, 10_000])
def test_certainty_nears_its_floor_within_the_bounds(d):
    for alpha in 1 - np.logspace(0, -15, 31):
        value = theory.boundary_certainty(d, alpha, 0.02)
        assert theory.lower_bound(d, alpha, 0.02) <= value + 1e-10
        assert value <= theory.upper_bound(d, alpha, 0.02)
        assert value <= theory.upper_bound(d, alpha, 0.02, refined=False)
    assert value == pytest.approx(theory.certainty_floor(0.02), rel=1e-4)


def test_upper_bounds_start_where_the_theorems_say():
    r = 2 * math.sin(0.005)  # psi = 0.01
    assert theory.upper_bound(16, 1 - 1 / 128, r, refined=False) == exactly(0.09)
    assert theory.upper_bound(16, 1 - 1 / 127, r, refined=False) == 1
    assert theory.upper_bound(16, math.sqrt(1 - 0.24**2), r) == exactly(0.06 * 1.96)
    assert theory.upper_bound(16, math.sqrt(1 - 0.26**2), r) == 1


@pytest.mark.parametrize(("d", "c1"), [(100, 0.5), (1000, 0.3), (10_000, 0.05)])
def test_theorem_3_holds_with_the_stated_constant(d, c1):
    psi = 2 / math.sqrt(c1) / d**0.25
    assert theory.lower_bound(d, 1 - d**-0.5, 2 * math.sin(psi / 2)) >= 1 - c1


@given(dimensions, st.floats(0.01, 0.3), st.floats(0.1, 0.99))
def test_smallest_alpha_is_safe_and_nothing_smaller_is(d, r, kappa):
    alpha = theory.smallest_alpha(d, r, kappa)
    assert theory.boundary_certainty(d, alpha, r) <= kappa
    assert theory.boundary_certainty(d, alpha - 1e-8, r) > kappa


def test_smallest_alpha_at_its_extremes():
    assert theory.smallest_alpha(2, 0.2, 0.5) == exactly(math.sin(2 * math.asin(0.1)))
    assert theory.smallest_alpha(5, 0.2, 1) == 0
    with pytest.raises(VsexploreError, match=r"No alpha reaches.*above 0\.3333"):
        theory.smallest_alpha(5, 1, 0.3)


@pytest.mark.parametrize("r", [0.1, 0.6])
def test_threshold_example_matches_brute_force(r):
    thresholds, starts = np.linspace(0.3, 0.7, 2001), np.linspace(0, 1, 201)[:, None]
    best = ((starts < thresholds) & (thresholds <= starts + r)).mean(axis=1).max()
    assert theory.threshold_certainty(0.3, 0.7, r) == pytest.approx(best, abs=1e-3)


def test_proposition_1_matches_the_reference_and_sampling():
    example, reference = theory.Proposition1(), VALUES["proposition1"]
    np.testing.assert_allclose(example.points, reference["points"], atol=1e-12)
    assert (example.labels.tolist(), example.r) == (reference["labels"], reference["r"])
    distances = np.linalg.norm(example.points[:, None] - example.points, axis=2)
    pairs = np.argwhere((distances < example.r) & (example.labels[:, None] != example.labels))
    assert pairs.tolist() == reference["boundary_pairs"]
    models, signed = sphere(100_000, 2), example.labels[:, None] * example.points
    for case in reference["cases"]:
        assert example.released(case["alpha"]).tolist() == case["released"]
        assert example.certainty(case["alpha"]) == exactly(case["value"])
        fitting = models[(signed[case["released"]] @ models.T >= 0).all(axis=0)]
        assert_gain(fitting, example.pair, case["value"])


def test_proposition_2_matches_the_reference():
    reference = VALUES["proposition2"]
    settings = {key: reference[key] for key in ("d", "r", "alpha_small", "alpha_large")}
    example = theory.Proposition2(**settings)
    assert example == theory.Proposition2()
    np.testing.assert_allclose(example.pair, [reference["x_from"], reference["x_to"]])
    assert example.certainty(0.5) == exactly(reference["value_at_alpha_small"])
    assert example.certainty(0.8) == exactly(reference["pair_value_at_alpha_large"])
    uniform = reference["uniform_prior_value_at_alpha_large"]
    assert theory.boundary_certainty(3, 0.8, 0.4) == exactly(uniform)


@pytest.mark.parametrize("d", [3, 5])
def test_proposition_2_matches_sampling_its_prior(d):
    example, models = theory.Proposition2(d=d), sphere(400_000, d)
    prior = models[example.in_prior(models)]
    for alpha in (0.5, 0.65, 0.95):
        fitting = prior[theory.in_version_space(prior, np.eye(d)[0], alpha)]
        assert_gain(fitting, example.pair, example.certainty(alpha))


@pytest.mark.parametrize("case", VALUES["proposition3"]["cases"], ids=str)
def test_proposition_3_matches_the_reference_and_enumeration(case):
    example, alpha = theory.Proposition3(r=case["r"]), case["alpha"]
    assert example.certainty(alpha) == exactly(case["value"])

    # The corners of the released arcs decide which lines fit.
    corners = np.array([[alpha, 1], [alpha, -1]]) * [1, math.sqrt(1 - alpha**2)]
    normals, lines = circle(200_000), []
    for pivot, half_angle in zip(example.pivots, example.half_angles(alpha), strict=True):
        signed = np.vstack([corners - pivot, corners + pivot])
        fitting = normals[(signed @ normals.T >= 0).all(axis=0)]
        assert len(fitting) / len(normals) == pytest.approx(half_angle / math.pi, abs=2e-5)
        lines.append(np.column_stack([fitting, -fitting @ pivot]))
    for flip, key in ((1, "value"), (-1, "value_for_pair_around_0_minus1")):
        pair = np.column_stack([example.pair * [1, flip], [1, 1]])
        refused, accepted = (pair @ np.vstack(lines).T >= 0).mean(axis=1)
        assert accepted - refused == pytest.approx(case[key], abs=2e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.boundary_certainty(1, 0.5, 0.1), "d must"),
        (lambda: theory.boundary_certainty(3, 1, 0.1), "alpha must"),
        (lambda: theory.boundary_certainty(3, 0.5, 2.1), "r must"),
        (lambda: theory.smallest_alpha(3, 0.1, math.nan), "kappa must"),
        (lambda: theory.threshold_certainty(0.7, 0.3, 0.1), "accepted must"),
        (lambda: theory.in_version_space([[1, 0]], [1, 0, 0], 0.5), "2 columns"),
        (lambda: theory.in_version_space([[0, 0]], [1, 0], 0.5), "zeros"),
        (lambda: theory.Proposition2(alpha_large=0.4), "alpha_large must"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(VsexploreError, match=message):
        call()
