"""Classifiers as a whole, and the files that report them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from vsexplore.adapters.linear import LinearModel
from vsexplore.api.coverage import compare_coverage
from vsexplore.data.datasets import credit_default
from vsexplore.data.space import FeatureSpace
from vsexplore.errors import VsexploreError
from vsexplore.models.reference import MLP, Logistic, Tree, fit_reference
from vsexplore.report.coverage_page import save_coverage
from vsexplore.report.figures.coverage import coverage_figure

GRID = pd.DataFrame([(a, b) for a in range(-3, 4) for b in range(-3, 4)], columns=["a", "b"])
ISLAND = GRID.index[(GRID["a"] == -2) & (GRID["b"] == 0)][0]


@pytest.fixture(scope="module")
def comparison():
    labels = (GRID["a"] > 0) | (GRID.index == ISLAND)
    models = {
        "line": LinearModel([1.0, 0.0]),
        "constant": LinearModel([0.0, 0.0], bias=1.0),
        "tree": DecisionTreeClassifier(random_state=0).fit(GRID, labels),
    }
    return compare_coverage(models, GRID, space=FeatureSpace(scale="none"))


def test_refining_sets_the_boundary_aside(comparison):
    summary = comparison.summary.set_index(["model", "classifier"])
    shown = ["pointwise", "infimum_upper", "supremum_lower", "n_rows", "n_zero"]
    assert summary.loc[("line", "ordinary"), shown].tolist() == ["finite", 0, np.inf, 49, 7]
    assert summary.loc[("line", "refined"), shown].tolist() == ["infinite", np.inf, np.inf, 42, 0]
    assert summary.loc[("constant", "ordinary"), "pointwise"] == "infinite"
    # No row is on the tree's boundary, but it has one.
    assert summary.loc[("tree", "ordinary"), shown].tolist() == ["finite", 0, np.inf, 49, 0]
    least = summary.loc[("tree", "refined"), ["infimum_lower", "infimum_upper"]]
    assert least.tolist() == pytest.approx([0.5, 0.5], rel=0.01)


def test_the_lowest_row_is_the_island(comparison):
    assert comparison.lowest(1).loc["tree"].index.tolist() == [ISLAND]


def test_the_files_hold_the_tables(comparison, tmp_path):
    lines = save_coverage(tmp_path, comparison)
    assert lines[-1].endswith(
        "line (read as refined), constant (read as ordinary), constant (read as refined)."
    )
    saved = pd.read_csv(tmp_path / "coverage.csv")
    saved = saved.set_index(["model", "row"]).loc["tree"]
    assert saved["upper"].tolist() == pytest.approx(comparison.tables["tree"]["upper"].tolist())
    assert len(pd.read_csv(tmp_path / "coverage_summary.csv")) == 6
    assert (tmp_path / "coverage.png").read_bytes().startswith(b"\x89PNG")
    page = (tmp_path / "coverage.html").read_text(encoding="utf-8")
    assert lines[-1] in page and f"<td>tree</td><td>{ISLAND}</td><td>True</td><td>0.5" in page
    assert all(axis.images and axis.patches for axis in coverage_figure(comparison).axes)


@pytest.mark.slow
def test_a_black_box_in_many_dimensions_gets_a_labelled_estimate(tmp_path):
    X = np.random.default_rng(0).normal(size=(3, 70))
    comparison = compare_coverage({"ball": lambda at: (at**2).sum(axis=1) < 200}, X)
    assert any("estimate, not certified" in line for line in save_coverage(tmp_path, comparison))
    (axis,) = coverage_figure(comparison).axes
    assert "estimate" in [line.get_label() for line in axis.get_lines()]


def test_models_must_be_named():
    with pytest.raises(VsexploreError, match="map names"):
        compare_coverage([LinearModel([1.0, 0.0])], GRID)


@pytest.mark.slow
def test_on_the_credit_table_only_the_refined_linear_model_is_infinite():
    credit = credit_default()
    recipes = {"logistic": Logistic(), "tree": Tree(), "mlp": MLP()}
    models = {name: fit_reference(recipe, credit)[0] for name, recipe in recipes.items()}
    comparison = compare_coverage(models, credit.X, rows=40)
    assert comparison.summary["pointwise"].tolist() == ["finite", "infinite", *["finite"] * 4]
    mlp = comparison.tables["mlp"]
    assert mlp["lower"].median() >= 1.5 * mlp["centred"].median()
