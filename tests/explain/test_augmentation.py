import numpy as np
import pandas as pd
import pytest
from cases import RAW, linear_case, quick_explore
from scipy.stats import ks_2samp

import vsexplore as vs
from vsexplore._runtime import CPU
from vsexplore.data.space import fit_space
from vsexplore.explain.augmentation import Examples, Scene


def scene(space=RAW):
    model, X = linear_case()
    encoding = fit_space(space, X, list(X))
    table = Examples(X, encoding.points(X), model.margin(X))
    return Scene(table[np.arange(20)], table, model, encoding, CPU)


def test_gaussian_draws_match_rejection_sampling_and_take_their_rows_label():
    given, shown = scene(), np.arange(20) % 2 == 0
    evidence = vs.GaussianBall(0.1, n_draws=300).prepare(given, 0)(shown, None)
    offsets = evidence.points[10:].reshape(10, 300, 3) - given.pool.points[shown, None]
    plain = np.linalg.norm(np.random.default_rng(1).normal(0, 0.1 / 3**0.5, (20_000, 3)), axis=1)
    assert ks_2samp(np.linalg.norm(offsets, axis=-1).ravel(), plain[plain < 0.1]).pvalue > 0.01
    assert (evidence.favourable[10:].reshape(10, 300) == given.pool.favourable[shown, None]).all()
    assert evidence.n_tolerated == 3000


def test_gaussian_draws_keep_immutable_columns():
    given = scene(vs.FeatureSpace(immutable=["b"]))
    evidence = vs.GaussianBall().prepare(given, 0)(np.ones(20, bool), None)
    assert set(evidence.points[:, 1]) == set(given.pool.points[:, 1])


def test_the_full_region_starts_at_each_classes_own_cut_off():
    given = scene()
    shown = abs(given.pool.margins) > 0.5
    evidence = vs.FullRegion().prepare(given, 0)(shown, None)
    kept, margins = given.pool.margins[shown], given.table.margins
    beyond = (margins >= kept[kept > 0].min()) | (margins <= kept[kept < 0].max())
    np.testing.assert_array_equal(evidence.points[shown.sum() :], given.table.points[beyond])
    assert evidence.n_tolerated == len(evidence.points)


def test_anchor_points_carry_true_labels_and_reach_towards_the_boundary():
    given = scene()
    evidence = vs.Anchors(0.5, n_surface=4).prepare(given, 0)(np.ones(20, bool), None)
    margins = given.model.margin(given.encoding.decode(evidence.points))
    assert ((margins >= 0) == evidence.favourable).all()
    centres = abs(given.model.margin(given.encoding.decode(evidence.balls.centres)))
    nearest = centres - evidence.balls.radii * np.linalg.norm(given.model.weights)
    np.testing.assert_allclose(abs(margins[20:100:4]), nearest, atol=1e-5)


def test_published_anchors_count_as_in_the_closed_form():
    # Lines through the origin that keep clear of a ball at distance 2 lie within acos(R / 2).
    X = pd.DataFrame({"a": [2.0, -0.1, 0.1], "b": [0.0, 1.0, 1.0]})
    common = {"radius": 0.3, "space": RAW, "gaming": False}
    for augmentation, half_angle in [("none", np.pi / 2), (vs.Anchors(1.6), np.arccos(0.8))]:
        result = vs.audit(
            vs.LinearModel([1, 0]), X, X.iloc[:1], augmentation=augmentation, **common
        )
        assert result.curve["value"][0] == pytest.approx(np.arctan(0.1) / half_angle, abs=0.01)
    assert result.tables["anchors"]["radius"].tolist() == pytest.approx([1.6])
    assert result.tables["groups"]["inside_an_anchor"][0] == pytest.approx(1 / 3)


def test_a_level_that_wrong_draws_make_impossible_is_never_safe():
    result = quick_explore(*linear_case(), augmentation=vs.GaussianBall(0.6), kappa=1)
    first = result.tables["diagnostics"].iloc[0]
    assert np.isnan(first["value"]) and "augmentation" in first["problem"]
    assert result.summary["omitted_pct"] > 0


def test_knowing_the_full_region_leaks_more():
    model, X = linear_case()
    near = X[abs(abs(model.margin(X)) - 0.15) < 0.05][:6]
    plain, full = (
        vs.audit(model, X, near, 0.3, augmentation=name, lies="table", gaming=False).curve
        for name in ("none", "full_region")
    )
    mean = "metric == 'mean'"
    assert full.query(mean)["lower"].item() > plain.query(mean)["upper"].item() + 0.3
