"""Who can flip their decision, and with which lies, against closed forms and brute force."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import vsexplore as vs
from vsexplore._cache import NO_CACHE
from vsexplore._kernels.furthest import furthest_steps
from vsexplore.applicants import reach
from vsexplore.applicants.liars import find_liars
from vsexplore.applicants.rules import Rules
from vsexplore.applicants.table_pairs import table_pairs
from vsexplore.binding.population import bind

RADIUS = 0.5
WEIGHTS = pd.Series({"a": 1.0, "b": -0.7, "c": 0.4, "d": 0.8, "e": -0.3, "f": 0.5})
MODEL = vs.LinearModel(WEIGHTS, bias=0.2)
X = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 6)), columns=WEIGHTS.index)


def liars_of(model, table, radius=RADIUS, **rules):
    population = bind(model, table, vs.FeatureSpace(**{"scale": "none"} | rules))
    pairs = table_pairs(population, [radius], NO_CACHE)
    return find_liars(population, population.proposed, pairs, 0, invent=True)


def could_flip(*arguments, **rules):
    return liars_of(*arguments, **rules).of_row >= 0


def most_gain(slopes, room, radius):
    """The best step in a ball and a box is the slopes, scaled and clipped."""
    if np.linalg.norm(room[slopes > 0]) <= radius:
        return slopes @ room
    scale = brentq(lambda t: np.linalg.norm(np.minimum(t * slopes, room)) - radius, 0, 1e9)
    return slopes @ np.minimum(scale * slopes, room)


def in_reach(table, low, high, steps=1.0):
    low, high = np.broadcast_to(low, table.shape), np.broadcast_to(high, table.shape)
    room = np.where(WEIGHTS > 0, high - table, table - low).clip(0) / steps
    gains = [most_gain(abs(WEIGHTS.to_numpy()) * steps, row, RADIUS) for row in room]
    return (MODEL.margin(table) < 0) & (MODEL.margin(table) + gains > 0)


def assert_close(found, expected):
    assert expected.sum() > 100
    assert not (found & ~expected).any() and found.sum() >= 0.98 * expected.sum()


def share_of_the_furthest_step(seed):
    rng = np.random.default_rng(seed)
    slopes, units = rng.random(4), np.append(rng.uniform(0.1, 0.9, 3), 0)
    room = np.append(rng.integers(0, 6, 3) * units[:3], rng.uniform(0, 1.2))
    grid = np.array(list(itertools.product(*map(range, (room[:3] / units[:3] + 1.5).astype(int)))))
    whole = (grid * units[:3])[np.linalg.norm(grid * units[:3], axis=1) <= 1]
    rest = np.minimum(np.sqrt(1 - np.square(whole).sum(axis=1)), room[3])
    (step,) = furthest_steps(slopes[None], room[None], units, np.ones(1))
    assert np.linalg.norm(step) <= 1 + 1e-12 and (step <= room + 1e-12).all()
    np.testing.assert_allclose(step[:3] / units[:3], (step[:3] / units[:3]).round(), atol=1e-9)
    return slopes @ step / (np.column_stack([whole, rest]) @ slopes).max()


def test_the_furthest_step_is_nearly_always_the_best_of_a_coarse_grid():
    shares = np.array([share_of_the_furthest_step(seed) for seed in range(1000)])
    assert (shares > 0.999).mean() >= 0.98 and shares.min() > 0.8


@pytest.mark.parametrize(
    "model",
    [
        MODEL,
        vs.wrap(lambda t: 1 / (1 + np.exp(-4 * MODEL.margin(t))), 1),
        vs.wrap(lambda t: np.where(MODEL.margin(t) >= 0, "yes", "no"), "yes"),
    ],
    ids=["margin", "probability", "label"],
)
def test_without_rules_lies_stay_in_the_tables_range(model):
    assert_close(could_flip(model, X), in_reach(X, X.min(), X.max()))


@pytest.mark.parametrize("n_rows", [400, 3000])
def test_a_linear_model_on_smooth_amounts_gives_everyone_the_best_lie(n_rows):
    table = X[:n_rows].clip(-1, 1)
    population = bind(MODEL, table, vs.FeatureSpace(scale="none"))
    start = table[MODEL.margin(table) < 0].to_numpy()
    rules, rng = Rules(population.encoding, RADIUS), np.random.default_rng(0)
    lies, found = reach.flipping_lies(population, rules, start, rng)
    room = np.where(WEIGHTS > 0, 1 - start, start + 1)
    best = MODEL.margin(start) + [most_gain(abs(WEIGHTS.to_numpy()), x, RADIUS) for x in room]
    np.testing.assert_allclose(MODEL.margin(lies), best, atol=1e-3)
    assert (found == (best >= 0))[np.abs(best) > 1e-3].all()


@pytest.mark.parametrize("favourable", [True, False])
def test_a_steep_probability_hides_nobody_on_a_large_table(favourable, monkeypatch):
    monkeypatch.setattr(reach, "_THOROUGH_WORK", 0)
    table = np.random.default_rng(0).normal(size=(12_000, 6))
    weights, scale = np.array([3, -1, 0.5, 0.3, -0.3, 0.2]), 100 if favourable else -100
    scores = table @ weights - 3
    fitted = LogisticRegression().fit(table, (scores >= 0) == favourable)
    fitted.coef_, fitted.intercept_ = scale * weights[None], np.array([-3.0 * scale])
    population = bind(vs.wrap(fitted, favourable), table, vs.FeatureSpace(scale="none"))
    rules, rng = Rules(population.encoding, 1.0), np.random.default_rng(0)
    _, found = reach.flipping_lies(population, rules, table[scores < 0], rng)
    assert_close(found, scores[scores < 0] + np.linalg.norm(weights) > 0)


@pytest.mark.parametrize("rule", [{"mutable": ["a", "e"]}, {"immutable": list("bcdf")}])
def test_only_mutable_columns_move(rule):
    free = X.columns.isin(["a", "e"])
    expected = in_reach(X, np.where(free, X.min(), X), np.where(free, X.max(), X))
    assert_close(could_flip(MODEL, X, **rule), expected)


def test_directions():
    found = could_flip(MODEL, X, directions={"a": "down", "b": "down", "d": "up", "e": "up"})
    useless = X.columns.isin(["a", "e"])
    assert_close(found, in_reach(X, np.where(useless, X, X.min()), np.where(useless, X, X.max())))


def test_limits():
    table = X.clip(-0.6, 0.6)
    found = could_flip(MODEL, table, limits={"a": (None, 0.7), "b": (-5, 5)})
    assert_close(found, in_reach(table, [-9, -5, *[-0.6] * 4], [0.7, 5, *[0.6] * 4]))


def test_steps():
    steps = np.array([0.2, 3, 1, 1, 1, 1])
    found = could_flip(MODEL, X, steps={"a": 0.2, "b": 3})
    assert_close(found, in_reach(X, X.min(), X.max(), steps))


def test_a_special_code_sets_no_step_and_is_never_left():
    table, coded = X.copy(), np.arange(len(X)) % 3 == 0
    table.loc[coded, "c"] = -9
    high = np.where(coded[:, None] & (X.columns == "c"), -9, table.max())
    steps = table[table != -9].std(ddof=0).to_numpy()
    found = could_flip(MODEL, table, scale="standard", special={"c": [-9]})
    assert_close(found, in_reach(table, table.min(), high, steps))


def test_whole_numbers_stay_whole():
    steps = np.array([2.5, 4, 7, 1.5, 12, 3])
    table, model = (X * steps).round().astype(int), vs.LinearModel(WEIGHTS / steps, bias=0.2)
    shifts = np.array(
        list(itertools.product(*(range(-n, n + 1) for n in (steps // 2).astype(int))))
    )
    shifts = shifts[np.linalg.norm(shifts / steps, axis=1) < RADIUS]
    lies = table.to_numpy()[:, None] + shifts
    in_range = ((lies >= table.min().to_numpy()) & (lies <= table.max().to_numpy())).all(axis=2)
    expected = (model.margin(table) < 0) & (in_range & (lies @ model.weights >= -0.2)).any(axis=1)
    liars = liars_of(model, table, steps=dict(zip(X, steps, strict=True)))
    assert_close(liars.of_row >= 0, expected)
    assert (liars.flips % 1 == 0).all()


def test_changes_of_category_share_the_radius_with_amounts():
    rng = np.random.default_rng(1)
    table = X[["a"]].assign(job=rng.choice(list("xyz"), len(X)), owner=rng.random(len(X)) < 0.5)
    points = table["job"].map({"x": 0, "y": 0.1, "z": 0.45}), 0.3 * table["owner"]

    def score(t):
        return t["a"] + t["job"].map({"x": 0, "y": 0.1, "z": 0.45}) + 0.3 * t["owner"] - 0.5

    gains = [
        job * (0.45 - points[0]) + owner * (0.3 - points[1]) + np.sqrt(0.25 - (job + owner) / 9)
        for job, owner in np.ndindex(2, 2)
    ]
    expected = (score(table) < 0) & (score(table) + np.max(gains, axis=0) > 0)
    found = could_flip(vs.wrap(score, 1), table, steps={"job": 3, "owner": 3})
    assert_close(found, expected.to_numpy())


def test_a_large_radius_lets_a_value_go_missing():
    table = X[["a"]].abs().assign(b=np.where(X["b"] > 1, np.nan, X["b"] / 100))
    model = vs.wrap(lambda t: np.where(t["b"].isna(), 5.0, -5.0) - t["a"], 1)
    assert not could_flip(model, table, 0.9).any()
    assert (could_flip(model, table, 1.1) == table["b"].notna()).all()


def test_with_exported_scores_every_lie_counts_as_accepted():
    table = X.assign(score=MODEL.margin(X))
    found = could_flip(vs.Scores("score", cutoff=0, favourable="above"), table)
    assert (found == (table["score"] <= 0)).all()


def test_the_model_gets_lies_in_the_tables_own_types():
    table = pd.DataFrame({"grade": np.arange(200) % 10, "x": X["a"][:200].astype("float32")})

    def score(t):
        assert t["x"].dtype == "float32"
        return np.linspace(-2, 2, 10)[t["grade"]] + t["x"]

    assert could_flip(vs.wrap(score, 1), table, 1.5).any()


def test_table_pairs_keep_to_directions_and_limits():
    table = X[:800] / 3
    refused, accepted = vs.boundary_pairs(table, MODEL.margin(table) >= 0, RADIUS)
    start, end = table.to_numpy()[refused], table.to_numpy()[accepted]
    expected = (end[:, 2] <= start[:, 2]) & (end[:, 0] <= 0.1)
    space = vs.FeatureSpace("none", directions={"c": "down"}, limits={"a": (None, 0.1)})
    assert len(table_pairs(bind(MODEL, table, space), [RADIUS], NO_CACHE)) == expected.sum() > 20


def test_a_large_radius_lets_a_missing_value_be_filled_in_and_shifted():
    table = pd.DataFrame({"a": np.where(X["b"] > 1, np.nan, 10 * X["a"])})
    model = vs.wrap(lambda t: np.where(t["a"] > table["a"].median() + 6, "yes", "no"), "yes")
    missing = table["a"].isna()
    # Filling it in costs 1, which leaves 0.66 or 0.56 steps.
    assert could_flip(model, table, 1.2, steps={"a": 10})[missing].all()
    assert not could_flip(model, table, 1.15, steps={"a": 10})[missing].any()


@pytest.mark.parametrize("seed", [0, 1, 27])
def test_a_tree_is_in_reach_wherever_an_accepted_leaf_is(seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(200, 3))
    outcome = table[:, 0] + table[:, 1] + 0.7 * rng.normal(size=200) > 0
    tree = DecisionTreeClassifier(max_depth=4, random_state=0).fit(table, outcome)
    nodes, gaps, widths = tree.tree_, [], []

    def visit(node, low, high):
        if nodes.children_left[node] >= 0:
            split = np.arange(3) == nodes.feature[node]
            visit(nodes.children_left[node], low, np.where(split, nodes.threshold[node], high))
            visit(nodes.children_right[node], np.where(split, nodes.threshold[node], low), high)
        elif nodes.value[node].argmax() == 1:
            gaps.append(np.linalg.norm(table - table.clip(low, high), axis=1))
            widths.append((high - low).min())

    visit(0, table.min(axis=0), table.max(axis=0))
    near = (np.array(gaps) < 0.3) & ~tree.predict(table)
    found = could_flip(vs.wrap(tree, True), table, 0.3)
    assert not (found & ~near.any(axis=0)).any()
    # A search can step over a sliver of a leaf, or miss one that the radius barely touches.
    well_within = (near & (np.array(gaps) < 0.29))[np.array(widths) > 0.1].any(axis=0)
    assert found[well_within].all() and found.sum() > 20


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "pipeline"])
def test_a_wide_linear_model_keeps_to_its_closed_form(kind):
    """So many applicants and columns that most are only searched along the model's slopes."""
    rng = np.random.default_rng(2)
    table = pd.DataFrame(rng.uniform(-1, 1, (2000, 120))).add_prefix("x")
    weights = rng.normal(size=120) * rng.random(120) ** 4
    model = vs.LinearModel(pd.Series(weights, table.columns))
    margins = model.margin(table)
    if kind == "pipeline":
        fitted = make_pipeline(StandardScaler(), LogisticRegression()).fit(table, margins > 0)
        model, margins = vs.wrap(fitted, True), fitted.decision_function(table)
        weights = fitted[-1].coef_[0] / fitted[0].scale_
    room = np.where(weights > 0, table.max() - table, table - table.min())
    room[:, weights < 0] *= np.arange(120)[weights < 0] >= 30
    gains = np.array([most_gain(abs(weights), row, RADIUS) for row in room])
    found = could_flip(model, table, directions=dict.fromkeys(table.columns[:30], "up"))
    assert_close(found, (margins < 0) & (margins + gains > 0))
