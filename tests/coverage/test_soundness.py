"""Random models: no certified ball holds another label, and no ball beats an upper bound."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.tree import DecisionTreeClassifier

from vsexplore.api.coverage import coverage
from vsexplore.coverage.linear import largest_ball
from vsexplore.coverage.obstacles import confine_centres
from vsexplore.data.space import FeatureSpace
from vsexplore.models.reference import dense_network

AS_GIVEN = FeatureSpace(scale="none")
seeds = st.integers(0, 10_000)


def anchors(table):
    return table.filter(like="centre_").to_numpy(), table["anchor_radius"].to_numpy()


def random_network(widths, rng):
    network = dense_network(widths)
    for parameter in network.parameters():
        parameter.data = torch.tensor(rng.normal(size=parameter.shape) / 2, dtype=torch.float32)
    return network


def least_lead_found(network, labels, centres, radii, rng):
    """Projected gradient descent on each label's lead, from many starts in each ball."""
    centres, radii = torch.tensor(centres)[:, None], torch.tensor(radii)[:, None, None]
    own = torch.nn.functional.one_hot(torch.tensor(labels), network[-1].out_features)[:, None]
    lean = torch.tensor(rng.normal(size=(len(centres), 24, centres.shape[2])))
    least = torch.inf
    for rate in np.geomspace(1, 0.01, 40):
        lean = (lean / lean.norm(dim=2, keepdim=True).clamp(min=1)).detach().requires_grad_()
        scores = network((centres + radii * lean).float())
        lead = (scores * own).sum(dim=2) - scores.masked_fill(own == 1, -torch.inf).amax(dim=2)
        least = min(least, lead.min().item())
        lean = lean - rate * torch.nn.functional.normalize(
            torch.autograd.grad(lead.sum(), lean)[0], dim=2
        )
    return least


@pytest.mark.slow
@settings(max_examples=8)
@given(
    seeds,
    st.integers(1, 5),
    st.lists(st.integers(2, 10), min_size=1, max_size=3),
    st.integers(2, 4),
)
def test_gradient_search_finds_no_other_label_in_a_networks_balls(seed, dims, hidden, n_labels):
    rng = np.random.default_rng(seed)
    network, X = random_network([dims, *hidden, n_labels], rng), 2 * rng.normal(size=(6, dims))
    table = coverage(network, X, space=AS_GIVEN)
    centres, radii = anchors(table)
    assert (table["method"] == "network").all()
    assert (np.linalg.norm(centres - X, axis=1) < radii).all()
    assert (table["centred"] <= table["lower"]).all()
    labels = table["label"].to_numpy()
    assert least_lead_found(network, labels, centres, radii, rng) > 0
    assert least_lead_found(network, labels, X, table["centred"].to_numpy(), rng) > 0


def test_the_gradient_search_does_refute_balls_that_are_too_large(device):
    rng = np.random.default_rng(3)
    network, X = random_network([3, 6, 3], rng), 2 * rng.normal(size=(8, 3))
    table = coverage(network, X, space=AS_GIVEN, device=device)
    centres, radii = anchors(table)
    assert least_lead_found(network, table["label"].to_numpy(), centres, radii, rng) > 0
    assert least_lead_found(network, table["label"].to_numpy(), centres, 1.1 * radii, rng) < 0


def distance_to_other_labels(tree, label, centres, node=0, low=-np.inf, high=np.inf):
    """By enumeration of the leaves."""
    t = tree.tree_
    low, high = (np.broadcast_to(side, t.n_features).copy() for side in (low, high))
    if t.children_left[node] < 0:
        distance = np.linalg.norm(centres - np.clip(centres, low, high), axis=1)
        return distance + (np.inf if tree.classes_[t.value[node].argmax()] == label else 0)
    left_high, right_low = high.copy(), low.copy()
    left_high[t.feature[node]] = right_low[t.feature[node]] = t.threshold[node]
    return np.minimum(
        distance_to_other_labels(tree, label, centres, t.children_left[node], low, left_high),
        distance_to_other_labels(tree, label, centres, t.children_right[node], right_low, high),
    )


@settings(max_examples=15)
@given(seeds, st.integers(1, 4), st.integers(1, 6), st.integers(2, 3))
def test_enumeration_agrees_with_a_trees_bounds(seed, dims, depth, n_labels):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, dims))
    tree = DecisionTreeClassifier(max_depth=depth, random_state=0)
    tree.fit(X, rng.integers(n_labels, size=len(X)))
    table = coverage(tree, X, space=AS_GIVEN, rows=range(4))
    assert (table["method"] == "tree").all()
    for x, centre, radius, row in zip(X, *anchors(table), table.itertuples(), strict=False):
        assert np.linalg.norm(centre - x) < radius
        assert distance_to_other_labels(tree, row.label, centre[None])[0] >= radius
        rivals = x + rng.normal(size=(3000, dims)) * np.geomspace(0.01, 100, 3000)[:, None]
        reach = distance_to_other_labels(tree, row.label, rivals)
        assert reach[reach > np.linalg.norm(rivals - x, axis=1)].max(initial=0) <= row.upper
        assert row.kind in ("finite", "infinite")
        if dims <= 3:
            assert row.upper <= 1.01 * row.lower


def test_a_trees_anchor_allows_for_float32_rounding():
    # Near 2**24 float32 holds even numbers only, so the label changes a whole unit early or late.
    X = 2.0**24 + np.array([[0.0], [4], [100], [104], [50]])
    tree = DecisionTreeClassifier().fit(X, [0, 1, 1, 0, 1])
    row = coverage(tree, X, space=AS_GIVEN).iloc[-1]
    ends = row.centre_0 + row.anchor_radius * np.array([[-1], [1]])
    assert tree.predict(ends).tolist() == [1, 1]
    assert 48.9 < row.lower <= 50 <= row.upper < 51.2


def test_a_slanted_half_space_proves_a_trees_coverage_infinite():
    ticks = [-2.5, -1.5, 0.5, 1.5]
    X = np.array([[a, b] for a in ticks for b in ticks])
    tree = DecisionTreeClassifier(random_state=0).fit(X, (X.max(1) < 1) & (X.min(1) < -2))
    table = coverage(tree, [[0, 0], [-1, -1]], space=AS_GIVEN)
    assert table["kind"].tolist() == ["infinite", "finite"]


@given(seeds, st.integers(2, 6), st.integers(2, 8))
def test_the_cone_programme_matches_a_general_solver(seed, dims, n_faces):
    rng = np.random.default_rng(seed)
    normals = rng.normal(size=(n_faces, dims))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    distances = 10 ** rng.uniform(-2, 1, n_faces)
    anchor, upper = largest_ball(normals, distances, reach=1.0)
    assert np.linalg.norm(anchor.offset) < anchor.radius
    assert (normals @ anchor.offset + anchor.radius <= distances).all()
    assert anchor.radius == pytest.approx(upper, rel=1e-6)

    # With v = centre / radius, the least 1 / radius is a smooth convex problem.
    limits = [lambda z: distances * z[0] - 1 - normals @ z[1:], lambda z: 1 - z[1:] @ z[1:]]
    peer = minimize(
        lambda z: z[0],
        np.append(1 / distances.min(), np.zeros(dims)),
        constraints=[{"type": "ineq", "fun": limit} for limit in limits],
        tol=1e-12,
    )
    assert upper == pytest.approx(1 / peer.fun, rel=1e-4)


def test_witnesses_confine_centres_only_when_they_surround_the_row():
    box, _ = confine_centres(np.array([[2.0, 0], [-4, 0], [0, 6], [0, -8]]))
    assert box == pytest.approx(np.array([[-2, -4], [1, 3]]), rel=1e-4)
    assert (np.abs(box) >= [[2, 4], [1, 3]]).all()
    assert confine_centres(np.array([[2.0, 0], [-4, 0], [0, 6]]))[0] is None
