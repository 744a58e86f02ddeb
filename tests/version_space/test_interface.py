import numpy as np
import pandas as pd
import pytest
import torch
from cases import applicants
from sklearn.neighbors import KNeighborsClassifier
from torch import nn

import vsexplore as vs

X = np.random.default_rng(0).normal([50, 3], [10, 1], size=(120, 2))
TABLE = pd.DataFrame(X, columns=["income", "debt"])
MODEL = vs.LinearModel({"income": 0.1, "debt": -0.8}, bias=-2.4)
ACCEPTED = MODEL.margin(TABLE) >= 0
FEW = {"table": TABLE, "sampler": vs.Polytope(300)}


@pytest.fixture(scope="module")
def space():
    return vs.version_space(MODEL, TABLE[:12], **FEW)


def test_frames_arrays_tensors_and_single_rows_are_the_same_points(space):
    rho = space.rho(TABLE)
    assert ((rho > 0.05) & (rho < 0.95)).any()
    for points in (X, torch.tensor(X), X.tolist(), TABLE[["debt", "income"]].assign(other=1)):
        np.testing.assert_array_equal(space.rho(points), rho)
    for row in (TABLE.iloc[40], X[40], dict(TABLE.iloc[40])):
        assert space.rho(row).tolist() == [rho[40]]
    assert space.votes(TABLE[:0]).shape == (0, 300)


@pytest.mark.parametrize(
    "decisions",
    [ACCEPTED, 1 * ACCEPTED, 2 * ACCEPTED - 1, np.where(ACCEPTED, "accepted", "refused")],
)
def test_labels_of_any_usual_kind_say_the_same(space, decisions):
    given = vs.version_space(MODEL, TABLE[:12], decisions[:12], **FEW)
    np.testing.assert_array_equal(given.rho(TABLE), space.rho(TABLE))


def test_true_accepts_whichever_label_is_favourable_and_the_models_own_labels_keep_their_sense():
    model = vs.wrap(lambda rows: 1 * (MODEL.margin(rows) < 0), favourable=0, output="label")
    for decisions in (ACCEPTED, ACCEPTED.astype(object), 1 * ~ACCEPTED):
        given = vs.version_space(model, TABLE[:12], decisions[:12], model_class="linear", **FEW)
        np.testing.assert_array_equal(given.rho(TABLE[:12]), ACCEPTED[:12])


@pytest.mark.parametrize(("favourable", "decisions"), [(0, 2 * ACCEPTED - 1), (False, ACCEPTED)])
def test_labels_that_could_be_read_either_way_are_refused(favourable, decisions):
    fitted = KNeighborsClassifier(1).fit(TABLE, (~ACCEPTED).astype(type(favourable)))
    with pytest.raises(vs.VsexploreError, match="either way"):
        vs.version_space(vs.wrap(fitted, favourable), TABLE, decisions, model_class="linear")


def test_an_array_may_hold_all_of_the_tables_columns_and_a_label_may_come_alone():
    table = TABLE.assign(unused=np.arange(120) % 3)[["unused", "income", "debt"]]
    space = vs.version_space(MODEL, table[:12], table=table, sampler=vs.Polytope(300))
    np.testing.assert_array_equal(space.rho(table.to_numpy()), space.rho(X))
    whole, own = (space[0](torch.tensor(x)).detach() for x in (table.to_numpy(), X))
    np.testing.assert_allclose(whole, own)
    assert space.given(table.iloc[20], ACCEPTED[20]).rho(X[20]) == ACCEPTED[20]


def test_the_rows_of_a_release_bring_their_decisions():
    rows = TABLE[:12].assign(decision=np.where(ACCEPTED[:12], "refused", "accepted"))
    np.testing.assert_array_equal(vs.version_space(MODEL, rows).rho(rows), ~ACCEPTED[:12])


def test_more_evidence_is_the_same_as_all_of_it_at_once_and_leaves_the_first_as_it_was(space):
    before, more = space.rho(TABLE), space.given(TABLE[12:40])
    at_once = vs.version_space(MODEL, TABLE[:40], **FEW)
    np.testing.assert_array_equal(more.rho(TABLE), at_once.rho(TABLE))
    np.testing.assert_array_equal(space.rho(TABLE), before)
    with pytest.raises(vs.VsexploreError, match="no linear models fit"):
        space.given(TABLE[:1], ~ACCEPTED[:1])


def test_multiplicity_counts_against_the_real_model_or_else_the_majority(space):
    without = vs.version_space(None, TABLE[:12], ACCEPTED[:12], **FEW)
    for each, baseline in ((space, ACCEPTED), (without, without.rho(TABLE) >= 0.5)):
        differs = each.votes(TABLE) != baseline[:, None]
        found = each.multiplicity(TABLE)
        assert found["ambiguity"] == differs.any(axis=1).mean()
        assert found["discrepancy"] == differs.mean(axis=0).max() < found["ambiguity"]
    assert space.multiplicity(TABLE[:12]) == {"ambiguity": 0, "discrepancy": 0}


def test_with_no_rows_it_is_the_prior():
    assert abs(vs.version_space(MODEL, TABLE[:0], table=TABLE).rho(TABLE) - 0.5).max() < 0.04


@pytest.mark.parametrize("augmentation", [vs.GaussianBall(0.6), "full_region", "anchors"])
def test_an_augmentation_narrows_it(augmentation):
    rows = TABLE[abs(MODEL.margin(TABLE)) > 1][:6]
    more, plain = (
        vs.version_space(MODEL, rows, table=TABLE, augmentation=x).rho(TABLE)
        for x in (augmentation, None)
    )
    assert (more * (1 - more)).mean() < 0.9 * (plain * (1 - plain)).mean()


@pytest.mark.parametrize(
    ("sampler", "model_class"),
    [(vs.Retrain(8, steps=100), [4]), (vs.Retrain(4), "clones"), (vs.Polytope(50), "linear")],
)
def test_draws_reproduce_their_votes_with_categories_gaps_and_steps(sampler, model_class):
    table = applicants(80)[0][["income", "debt ratio", "housing"]]
    table.loc[table.index[::9], "income"] = np.nan
    labels = (table["debt ratio"] < table["debt ratio"].median()).to_numpy()
    model = None
    if model_class == "clones":
        table = table[["debt ratio"]]
        model = vs.wrap(KNeighborsClassifier(1).fit(table, labels), favourable=True)
    steps = vs.FeatureSpace(steps={"debt ratio": 0.01})
    found = vs.version_space(model, table[:10], labels[:10], table, sampler, model_class, steps)
    votes = found.votes(table)
    assert (labels[:10] == votes[:10].T).all()
    for place, drawn in zip(range(3), found, strict=False):
        np.testing.assert_array_equal(drawn.margin(table) >= 0, votes[:, place])


def test_a_drawn_module_has_the_gradient_of_its_weights_in_original_units(space):
    rows = torch.tensor(X[:1], requires_grad=True)
    space[7](rows).sum().backward()
    moved = space.scores(X[0] + np.eye(2))[:, 7] - space.scores(X[0])[0, 7]
    np.testing.assert_allclose(rows.grad[0], moved)
    assert isinstance(space[7], nn.Module)
    again = vs.version_space(space[7], TABLE[:12], model_class="linear", **FEW)
    np.testing.assert_array_equal(again.rho(TABLE[:12]), ACCEPTED[:12])


def test_the_picture_is_rho_on_the_slice_with_the_real_boundary(space):
    figure = space.plot(columns=("debt", "income"))
    axis = figure.axes[0]
    field = axis.collections[0]
    debt, income = field.get_coordinates().data.reshape(-1, 2).T
    expected = space.rho(pd.DataFrame({"income": income, "debt": debt}))
    np.testing.assert_allclose(field.get_array().ravel(), expected)
    (real,) = [x for x in axis.collections if list(x.get_linewidth()) == [2]]
    on_it = pd.DataFrame(real.get_paths()[0].vertices, columns=["debt", "income"])
    np.testing.assert_allclose(MODEL.margin(on_it), 0, atol=1e-9)
    assert (axis.get_xlabel(), axis.get_ylabel()) == ("debt", "income")
    assert {"accepted rows", "refused rows"} <= {x.get_text() for x in figure.legends[0].texts}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda V: V.rho(TABLE[["income"]]), "debt"),
        (lambda V: V.rho(X[:, :1]), "needs these 2"),
        (lambda V: V.rho([[np.nan, 1]]), "'income' of points is missing"),
        (lambda V: V.pi(X[:3], X[:2]), "3 points and 2 lies"),
        (lambda V: V.given(X[:3], [True]), "one label for each of the 3"),
        (lambda V: V.given(X[:3], [0, 1, 2]), "holds 2"),
        (lambda V: V.plot(columns=("debt", "debt")), "two columns"),
        (lambda V: V.plot(at=X[:2]), "one row"),
        (lambda V: vs.version_space(None, X), "Give their decisions"),
        (lambda V: vs.version_space(MODEL, TABLE[:0]), "table=X"),
        (lambda V: vs.version_space(MODEL, TABLE, sampler="posterior"), "draws neural networks"),
        (lambda V: vs.version_space(None, X, ACCEPTED, augmentation="anchors"), "none to ask"),
    ],
)
def test_bad_input_names_its_cause(space, call, message):
    with pytest.raises(vs.VsexploreError, match=message):
        call(space)


def test_a_metric_of_ones_own_is_reported_without_a_bound_and_the_levels_get_a_slice(tmp_path):
    def largest(certainties):
        return certainties.max()

    options = {"explainer": vs.KMedoids(20), "levels": [0, 40, 80], "sampler": vs.Polytope(2000)}
    result = vs.explore(MODEL, TABLE, 0.5, metric=largest, baseline=False, **options)
    own, usual = (result.curve[result.curve.metric == name] for name in ("largest", "max"))
    np.testing.assert_allclose(own.value, usual.value)
    assert own.value.notna().all() and own[["lower", "upper"]].isna().all(axis=None)
    assert result.summary["metric"] == "max"

    sliced = result.tables["slice"]
    disputed = (sliced.rho * (1 - sliced.rho)).groupby(sliced.omitted_pct).mean()
    assert list(disputed.index) == [0, 40, 80] and disputed.is_monotonic_increasing
    assert {"slice.png", "curve.png"} <= {path.name for path in result.save(tmp_path).iterdir()}
