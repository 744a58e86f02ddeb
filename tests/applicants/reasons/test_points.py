"""Reasons as points below the average, on a scale that does not saturate."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit, ndtr
from sklearn.linear_model import LogisticRegression

import vsexplore as vs
from vsexplore.applicants.reasons.given import Reasoner
from vsexplore.applicants.reasons.shown import ShownReasons
from vsexplore.binding.population import bind
from vsexplore.core import Evidence, Problem

RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {"home": RNG.choice(["rent", "own"], 400, p=[0.6, 0.4]), "age": RNG.integers(20, 80, 400)}
)
BINS = {"rent": 0, "own": 100, "[18, 40)": 0, "[40, 60)": 5, "[60, inf)": 10}
CARD = pd.DataFrame(
    {"column": ["home"] * 2 + ["age"] * 3, "bin": BINS.keys(), "points": BINS.values()}
)


def explained(model, table, reasons, model_class="mlp"):
    population = bind(model, table, vs.FeatureSpace(), model_class)
    refused = population.table[~population.table.favourable]
    return Reasoner.of(reasons, population, None).explain(refused)


def listed(told):
    return [[label for label in row if label] for row in zip(*told.columns().values(), strict=True)]


def below_average(points, rows, count, among=None):
    shortfalls = (points if among is None else among).mean() - points.loc[rows]
    return [list(row[row > 1e-9].nlargest(count).index) for _, row in shortfalls.iterrows()]


def test_the_worse_of_two_bins_is_a_reason_although_it_is_the_commoner():
    told = explained(vs.PointsTable(CARD, 50), PEOPLE, vs.Reasons(2))
    points = pd.DataFrame({"home": 100 * (PEOPLE.home == "own"), "age": 5 * (PEOPLE.age // 20 - 1)})
    assert listed(told) == below_average(points, told.names, 2)
    assert {reasons[0] for reasons in listed(told)} == {"home"}


def test_scorecards_that_fit_a_reason_put_its_bin_below_the_average():
    told = explained(vs.PointsTable(CARD, 50), PEOPLE, vs.Reasons(1), None)
    population, accepted = told.reasoner.population, []
    points = population.encoding.points(pd.DataFrame({"home": ["rent", "own"], "age": 50}))
    for compared in (told.comparisons([0]), None):
        evidence = Evidence(points[:0], np.empty(0, bool), comparisons=compared)
        problem = Problem(evidence, population.model_class, np.empty((0, 2, points.shape[1])), 1)
        draws = vs.Forest(400).sample(problem, 0)
        renter, owner = draws.accepts(points[:1])[0], draws.accepts_after(points[:1], points[1:])[0]
        accepted.append((renter & ~owner).mean())
    assert accepted[0] == 0 and accepted[1] > 0.1


def far_out():
    """Two rows differ in how far they are from the cut-off, and the third in two columns."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"income": rng.normal(50, 15, 600), "late": rng.poisson(0.5, 600) * 1.0})
    table["debt"] = rng.normal(20, 5, 600)
    table.iloc[:3] = [[20, 5, 20], [20, 40, 15], [45, 40, 600]]
    return table


WEIGHTS = pd.Series({"income": 1 / 15, "late": -1.2, "debt": -0.1})


def log_odds(rows):
    return (rows[WEIGHTS.index] @ WEIGHTS).to_numpy()


def by_scikit_learn(table):
    fitted = LogisticRegression().fit(table, log_odds(table) < 0)
    fitted.coef_, fitted.intercept_ = -WEIGHTS.to_numpy()[None], np.zeros(1)
    return vs.wrap(fitted, favourable=False, cutoff=0.4)


def by_torch(table):
    layer = torch.nn.Linear(3, 1, bias=False)
    layer.weight.data = -torch.tensor(WEIGHTS.to_numpy()[None], dtype=torch.float32)
    return vs.wrap(torch.nn.Sequential(layer, torch.nn.Sigmoid()), favourable=0)


@pytest.mark.parametrize(
    "model",
    [
        by_scikit_learn,
        by_torch,
        lambda table: vs.wrap(lambda rows: expit(-log_odds(rows)), favourable=0),
        lambda table: vs.wrap(log_odds, favourable=1, output="logit"),
    ],
    ids=["decision function", "float32", "probability", "logit"],
)
def test_reasons_stay_where_a_probability_saturates(model):
    table = far_out()
    told = explained(model(table), table, vs.Reasons(3))
    assert listed(told) == below_average(table * WEIGHTS, told.names, 3)
    assert listed(told)[1:3] == [["late", "income"], ["debt", "late", "income"]]


def test_a_probit_is_a_sum_too():
    points = pd.DataFrame({"home": 1.0 * (PEOPLE.home == "own"), "age": PEOPLE.age / 30})
    model = vs.wrap(lambda t: ndtr((t.home == "own") + t.age / 30 - 2), favourable=1)
    told = explained(model, PEOPLE, vs.Reasons(2))
    assert listed(told) == below_average(points, told.names, 2)


def test_a_score_that_is_no_sum_keeps_its_reasons_where_it_saturates():
    def risk(rows):
        return expit(-log_odds(rows) + np.tanh(rows.late * (50 - rows.income) / 30))

    told = explained(vs.wrap(risk, favourable=0), far_out(), vs.Reasons(2))
    assert not told.reasoner.reference.scale.is_sum
    assert listed(told)[1][:2] == ["late", "income"] and set(listed(told)[2]) == {"debt", "late"}


def test_two_rules_inside_a_function_are_both_reasons():
    def risk(rows):
        return np.where((rows.debt > 28) | (rows.income < 30), 1.0, expit(-log_odds(rows)))

    table = far_out()
    table.iloc[0] = [25, 0, 30]
    told = explained(vs.wrap(risk, favourable=0), table, vs.Reasons(2))
    assert set(listed(told)[0]) == {"debt", "income"} and not told.are_blank.any()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("reference", ["all", "passing"])
def test_a_scorecard_on_hmeq_gives_points_below_the_average(shared, reference):
    optbinning = pytest.importorskip("optbinning")
    table = vs.read_table(shared("data/hmeq.csv.gz"))
    bad, names = table.pop("BAD"), list(table)
    card = optbinning.Scorecard(
        optbinning.BinningProcess(names, max_n_prebins=8),
        LogisticRegression(),
        scaling_method="min_max",
        scaling_method_params={"min": 300, "max": 850},
    ).fit(table, bad, metric_missing="empirical")
    bins = card.binning_process_.transform(table, "indices", "empirical", "empirical")
    by_bin = card.table("detailed").set_index(["Variable", "Bin id"])["Points"]
    points = pd.DataFrame({x: by_bin[x].loc[bins[x]].to_numpy() for x in names}, table.index)
    score, passes = points.sum(axis=1), card.predict_proba(table)[:, 1] < 0.2
    assert np.allclose(score, card.score(table))
    lowest = passes & (score <= score[passes].quantile(0.1, "higher") + 1e-9)
    expected = below_average(points, ~passes, 4, points[lowest] if reference == "passing" else None)

    model, reasons = vs.wrap(card, favourable=0, cutoff=0.2), vs.Reasons(4, reference)
    assert listed(explained(model, table, reasons)) == expected and len(expected) > 1000

    headings = [f"reason_{n}" for n in range(1, 5)]
    letters = table[~passes].join(pd.DataFrame(expected, table.index[~passes], headings))
    population = bind(model, table, vs.FeatureSpace(), release=letters[names])
    supplied = {"release": letters[headings]}
    assert not ShownReasons.of(reasons, population, population.proposed, supplied).doubts

    rows, space = pd.concat([letters[:4], table[passes][:4]]), vs.FeatureSpace(mutable=["YOJ"])
    options = {"budget": 1000, "allow_real_rows": True, "gaming": False}
    assert (
        vs.audit(model, table, rows, 0.1, reasons=reasons, space=space, **options).verdict == "safe"
    )
