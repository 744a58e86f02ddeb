"""Regions whose coverage has a closed form, expressed as each kind of model that can."""

import itertools
import json

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from vsexplore.api.coverage import coverage
from vsexplore.data.space import FeatureSpace

AS_GIVEN = FeatureSpace(scale="none")


@pytest.fixture(scope="module")
def cases(shared):
    return json.loads(shared("reference/coverage_cases.json").read_text())["cases"]


def of_type(cases, kind):
    chosen = [case for case in cases if case["region"]["type"] == kind]
    assert chosen
    return chosen


def truth(case):
    return np.inf if case["coverage"] is None else case["coverage"]


def cover(model, case, method):
    row = coverage(model, [case["x"]], space=AS_GIVEN).iloc[0]
    assert row.method == method, case["id"]
    assert row.lower <= truth(case) * (1 + 1e-12), case["id"]
    assert truth(case) <= row.upper * (1 + 1e-12), case["id"]
    assert row.centred <= case["centred_radius"] * (1 + 1e-11), case["id"]
    return row


def corners(region):
    def side(name, default):
        rows = [[default if x is None else x for x in box[name]] for box in region["boxes"]]
        return np.array(rows, dtype=float)

    return side("lo", -np.inf), side("hi", np.inf)


def within(region, points):
    points = np.asarray(points)
    if region["type"] == "polyhedron":
        return (points @ np.transpose(region["A"]) <= region["b"]).all(axis=1)
    if region["type"] == "shell":
        distance = np.linalg.norm(points - region["center"], axis=1)
        return (distance >= (region["inner"] or 0)) & (distance <= (region["outer"] or np.inf))
    low, high = corners(region)
    return ((points[:, None] >= low) & (points[:, None] <= high)).all(axis=2).any(axis=1)


def as_linear(region):
    """Class 0 scores 0, and each face is a class that wins beyond it."""
    model, A, b = LogisticRegression(), np.array(region["A"]), np.array(region["b"])
    model.classes_ = np.arange(len(b) + 1)
    model.coef_, model.intercept_ = np.vstack([0 * A[0], A]), np.append(0, -b)
    if len(b) == 1:
        model.coef_, model.intercept_ = A, -b
    return model


def as_network(region):
    """The same scores, each written as relu(score) - relu(-score)."""
    A, b = (torch.tensor(region[name], dtype=torch.float64) for name in "Ab")
    first = torch.nn.Linear(A.shape[1], 2 * len(b)).double()
    last = torch.nn.Linear(2 * len(b), len(b) + 1, bias=False).double()
    first.weight.data, first.bias.data = torch.cat([A, -A]), torch.cat([-b, b])
    faces = torch.eye(len(b) + 1, dtype=torch.float64)[:, 1:]
    last.weight.data = torch.cat([faces, -faces], dim=1)
    return torch.nn.Sequential(first, torch.nn.ReLU(), last)


def as_tree(region):
    """Fitted to points on both sides of every face, so that the thresholds are the faces."""
    faces = [np.unique(axis[np.isfinite(axis)]) for axis in np.vstack(corners(region)).T]
    if sum(len(axis) > 0 for axis in faces) <= 3:
        ticks = [np.r_[axis - 0.25, axis + 0.25] if len(axis) else [0.0] for axis in faces]
        points = np.array(list(itertools.product(*ticks)))
    else:  # a cube: its corners, each stepped over one face
        low, high = (side[0] for side in corners(region))
        steps = np.eye(len(low)) / 2
        points = np.vstack([low + 0.25, high - 0.25, low + 0.25 - steps, high - 0.25 + steps])
    return DecisionTreeClassifier(random_state=0).fit(points, within(region, points))


def test_linear_models_are_exact(cases):
    for case in of_type(cases, "polyhedron"):
        row = cover(as_linear(case["region"]), case, "linear")
        assert row.kind == case["kind"]
        assert [row.lower, row.upper] == pytest.approx([truth(case)] * 2, rel=1e-6), case["id"]
        assert row.centred == pytest.approx(case["centred_radius"], rel=1e-9)


def test_trees_close_to_one_percent(cases):
    for case in of_type(cases, "box_union"):
        row = cover(as_tree(case["region"]), case, "tree")
        assert row.kind == case["kind"], case["id"]
        assert row.lower == pytest.approx(truth(case), rel=0.01), case["id"]
        if case["dim"] <= 3:
            assert row.upper <= 1.01 * row.lower, case["id"]


@pytest.mark.slow
def test_networks_bracket_the_truth(cases):
    for case in of_type(cases, "polyhedron"):
        row = cover(as_network(case["region"]), case, "network")
        assert (row.lower > 0) == (case["kind"] != "zero")


@pytest.mark.slow
def test_black_boxes_bracket_the_truth(cases):
    for case in cases:
        row = cover(lambda X, region=case["region"]: within(region, X), case, "black box")
        assert row.lower == row.centred == row.anchor_radius == 0
        assert row.centred_upper >= case["centred_radius"] * (1 - 1e-11)
        if case["kind"] == "infinite":
            assert row.kind == "unknown"
        elif case["dim"] == 2 and 0 < truth(case) < 10:
            assert row.upper < 1.5 * truth(case), case["id"]
            assert row.estimate == pytest.approx(truth(case), rel=0.3), case["id"]
