"""Releases that table pairs alone would pass, and things that must not sway the measure."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from cases import RAW, Rows, linear_case, quick_explore

import vsexplore as vs
from vsexplore.data.codes import likely_codes

WIDE = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 12))).add_prefix("x")
STEEP = vs.LinearModel([3.0] + [1.0] * 11, 2.0)
SMALL = {"sampler": vs.Polytope(1000), "gaming": False}


def worst(result, table="lies"):
    rows = result.curve if table == "curve" else result.tables[table]
    return rows.query("metric == 'max'")["value"].iloc[-1]


@pytest.mark.slow
def test_a_table_without_pairs_is_measured_by_invented_lies(tmp_path):
    options = {"space": RAW, "explainer": vs.KMedoids(200), "levels": [0, 70], **SMALL}
    result = quick_explore(STEEP, WIDE, **options)
    assert (result.summary["within_kappa"], result.summary["omitted_pct"]) == (True, 70)
    assert result.summary["data"]["n_pairs"] == 0 and result.curve["value"].isna().all()
    at_levels = result.tables["lies"].query("metric == 'max'")
    assert at_levels["omitted_pct"].tolist() == [0, 70] and at_levels["lower"].iloc[0] > 0.5
    assert result.summary["certainty"][0]["upper"] == at_levels["upper"].iloc[1] <= 0.3
    assert "A search can miss" in " ".join(result.summary["distancing"]["assumptions"])
    assert vs.load(result.save(tmp_path)).tables.keys() == result.tables.keys()
    assert quick_explore(STEEP, WIDE, lies="table", **options).summary["within_kappa"] is None


def test_the_papers_measure_says_first_how_few_it_saw():
    model, X = linear_case()
    n_seen = len(set(vs.boundary_pairs(X, model.margin(X) >= 0, 0.3)[0]))
    table, invented = (quick_explore(model, X, space=RAW, lies=lies) for lies in ("table", "any"))
    n_refused = (model.margin(X) < 0).sum()
    assert (
        f"the {n_seen} of {n_refused} refused"
        in table.summary["distancing"]["reason"].split(". ")[0]
    )
    assert table.summary["distancing"]["n_could_flip"] == n_seen and "lies" not in table.tables
    pd.testing.assert_frame_equal(table.curve, invented.curve, check_exact=True)


@pytest.mark.slow
@pytest.mark.parametrize("lies", ["any", "table"])
@pytest.mark.parametrize("earlier", [0, 1])
def test_a_refused_row_beside_its_accepted_edit_is_certain(lies, earlier):
    row = WIDE[:1] + 0.01
    row["x0"] -= (STEEP.margin(row) + 0.3) / 3
    advice = pd.concat([row, row.assign(x0=row["x0"] + 0.29)], ignore_index=True)
    rows = {"release": advice[earlier:], "published": advice[:earlier]}
    result = vs.audit(STEEP, WIDE, radius=0.3, space=RAW, lies=lies, **rows, **SMALL)
    assert result.summary["within_kappa"] is False and worst(result) == 1
    assert result.tables["riskiest_lies"]["refused_row"][0] == "0"


def test_an_immutable_amount_hides_no_lie():
    model, X = linear_case()
    release, space = X[:25], vs.FeatureSpace(immutable=["c"])
    free, fixed = (
        vs.audit(model, X, release, 0.3, 1, space=each, gaming=False) for each in (None, space)
    )
    assert fixed.summary["data"]["n_pairs"] == 0
    assert worst(fixed) == pytest.approx(worst(free), abs=0.05)
    assert "c:" not in " ".join(fixed.tables["riskiest_lies"]["change"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["function", "weights", "scores"])
def test_columns_that_the_model_ignores_change_nothing(kind):
    linear, X = linear_case()
    noise = {"u": WIDE["x0"][:600].to_numpy(), "v": np.resize(["p", "q", "r"], 600)}
    model, X = {
        "function": (vs.wrap(lambda t: 3 * linear.margin(t), 1), X),
        "weights": (linear, X),
        "scores": (
            vs.Scores("pd", cutoff=0.5, favourable="below"),
            X.assign(pd=(1 / (1 + np.exp(linear.margin(X)))).round(5)),
        ),
    }[kind]
    padded = (
        vs.LinearModel({"a": 1, "b": -0.5, "c": 0.25, "u": 0}, 0.2) if kind == "weights" else model
    )
    plain, wide = (
        vs.audit(each, table, table[:20], 0.3, 1, model_class="linear", **SMALL)
        for each, table in ((model, X), (padded, X.assign(**noise)))
    )
    pd.testing.assert_frame_equal(wide.curve, plain.curve)
    assert worst(wide) == pytest.approx(worst(plain), abs=0.02)
    assert list(wide.judged) == list(plain.judged)
    assert "seems to ignore 'u'" in " ".join(wide.summary["notes"])


def test_a_column_that_matters_for_few_rows_is_not_ignored():
    _, X = linear_case()
    rare = X["b"].nlargest(2).iloc[-1]
    model = vs.wrap(lambda t: np.where((t["a"] > 0) & (t["b"] < rare), "yes", "no"), "yes")
    roles = vs.audit(model, X, [], kappa=1, model_class="linear", **SMALL).summary["data"][
        "features"
    ]
    assert [name for name, role in roles.items() if "ignored" in role] == ["c"]


@pytest.mark.slow
@pytest.mark.parametrize("augmentation", [None, vs.Anchors(0.05)], ids=["rows", "anchors"])
def test_the_prior_does_not_depend_on_steps(augmentation):
    """Steps ten times as long at a tenth of the radius allow the very same lies."""
    model, X = linear_case()
    rows = X[abs(model.margin(X)) > 0.5][:12]
    long = vs.FeatureSpace("none", steps=dict.fromkeys(X, 10))
    short = augmentation and vs.Anchors(0.005)
    plain = vs.audit(model, X, rows, 0.5, 1, space=RAW, augmentation=augmentation, gaming=False)
    stepped = vs.audit(model, X, rows, 0.05, 1, space=long, augmentation=short, gaming=False)
    for table in ("curve", "lies"):
        assert worst(stepped, table) == pytest.approx(worst(plain, table), abs=0.02)


def test_a_code_that_sets_the_scale_rules_out_safe_until_it_is_declared():
    model, X = linear_case()
    X.iloc[::50, 0] = 9_999_999

    def audit(**rules):
        return vs.audit(model, X, [], 0.3, 1, space=vs.FeatureSpace(**rules), **SMALL)

    unsure, declared = audit(), audit(special={"A": 9_999_999})
    assert (unsure.verdict, unsure.summary["within_kappa"]) == ("inconclusive", None)
    assert "special={'a': [9999999]}" in repr(unsure)
    for result in (declared, audit(special={"a": []})):
        assert (result.verdict, result.summary["within_kappa"]) == ("safe", True)
    step = float(declared.summary["data"]["features"]["a"].split()[0])
    assert step == pytest.approx(X["a"][X["a"] < 9].std(ddof=0), rel=1e-5)


@pytest.mark.parametrize(
    ("extra", "codes"),
    [
        ([-9] * 30 + [-8] * 3, [-9, -8]),
        ([-9] * 20 + [999] * 20, [-9, 999]),
        ([123_456] * 20, [123_456]),
        ([999] * 2, []),
        ([-1, -2] * 50, []),
        ([60] * 300, []),
        ([360] * 200, []),
    ],
)
def test_likely_codes_are_repeated_and_stand_apart(extra, codes):
    assert likely_codes(np.array([*range(60)] * 15 + extra, dtype=float)) == codes


@pytest.mark.slow
def test_a_leak_names_a_higher_level_that_passes():
    options = {"space": RAW, "explainer": vs.KMedoids(150), "kappa": 0.25}
    result = quick_explore(*linear_case(), levels=[0, 10], **options)
    level = result.summary["would_pass"]["omitted_pct"]
    assert result.summary["within_kappa"] is False and f"levels=[{level:g}]" in repr(result)
    assert quick_explore(*linear_case(), levels=[level], **options).summary["within_kappa"] is True


@pytest.mark.slow
def test_a_leak_names_the_largest_radius_that_passes():
    model, X = linear_case()

    def audit(radius):
        return vs.audit(model, X, X[:20], radius, 0.4, space=RAW, gaming=False)

    result = audit(0.5)
    radius = result.summary["would_pass"]["radius"]
    assert result.summary["within_kappa"] is False and f"pass is {radius:g}" in repr(result)
    assert (
        audit(radius).summary["within_kappa"] is True
        and not audit(radius + 0.05).summary["within_kappa"]
    )


@pytest.mark.slow
def test_a_targeted_release_shows_a_fifth_of_each_decision():
    def n_shown(kappa, level, **options):
        """How many rows of each decision, the fewer first. There are 20 candidates of each."""
        options |= {"strategy": "targeted", "kappa": kappa, "levels": [level], "lies": "table"}
        options |= {"explainer": Rows(range(40)), "sampler": vs.Polytope(16_000)}
        result = quick_explore(*linear_case(), **options)
        decisions = result.judged["decision"].drop(result.withheld.index, errors="ignore")
        return sorted([(decisions == "refused").sum(), (decisions != "refused").sum()])

    # At this kappa the largest release shows one decision only, and the next has fewer rows.
    assert n_shown(0.125, 75, min_shown=0) == [0, 20]
    assert n_shown(0.125, 75)[0] >= 4
    # Here the percentile rule keeps one row of each, so less than a fifth is enough.
    fewer, more = n_shown(0.1, 95)
    assert 1 <= fewer < 4 <= more
    assert n_shown(0.08, 75) == [0, 0]
    result = quick_explore(*linear_case(), strategy="targeted", kappa=0.08, lies="table")
    assert len(result.withheld) == 40


@pytest.mark.slow
def test_a_targeted_release_holds_against_invented_lies():
    model, X = linear_case()
    result = quick_explore(model, X, strategy="targeted", kappa=0.45)
    assert result.summary["within_kappa"] is True
    assert len(result.judged) > result.summary["n_released_by_margin"]
    again = vs.audit(model, X, result.judged, 0.3, 0.45, seed=1, gaming=False)
    assert again.summary["within_kappa"] is True and worst(again) > worst(again, "curve")


@pytest.mark.slow
def test_a_targeted_release_holds_for_returning_applicants():
    model, X = linear_case(300)
    options = {"kappa": 0.55, "applicants": "returning", **SMALL}
    result = quick_explore(
        model, X, strategy="targeted", explainer=vs.KMedoids(20), levels=[0, 75], **options
    )
    assert result.summary["within_kappa"] is True
    assert len(result.judged) > (result.summary["n_released_by_margin"] or 0)
    again = vs.audit(model, X, result.judged, 0.3, seed=1, **options)
    assert again.summary["within_kappa"] is not False


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{}, {"lies": "table"}, {"applicants": "returning", "lies": "table"}],
    ids=["any", "table", "returning"],
)
def test_explore_and_audit_measure_the_same_applicants(options):
    """A withheld blend is nobody, and a published one is no real applicant."""
    model, X = linear_case()
    options = options | SMALL | {"kappa": 1, "radius": 0.4, "space": RAW}
    explored = quick_explore(model, X, levels=[60], profiles=vs.Profiles(blend=5), **options)
    audit = vs.audit(model, X, explored.judged, **options)
    assert len(explored.judged) > 0 and ("lies" in explored.tables) == ("lies" in audit.tables)
    if "lies" in audit.tables:
        first, second = (each.tables["lies"][["value", "n_pairs"]] for each in (explored, audit))
        pd.testing.assert_frame_equal(first, second, check_exact=False, atol=0.05)
        named = set(explored.tables["riskiest_lies"]["refused_row"])
        assert not named & set(explored.withheld.index)


def test_liars_without_a_release_follow_the_stated_directions():
    model, X = linear_case()

    def gaming(space):
        options = {"space": space, "budget": 1000}
        table = vs.audit(model, X, X[:200], 0.3, 0.1, **options).tables["gaming"]
        return table.groupby("release")[["could_flip", "flipped"]].max()

    blind = gaming(RAW)
    guided = gaming(vs.FeatureSpace("none", mutable="a", directions={"a": "up"}))
    able = ((model.margin(X) < 0) & (model.margin(X) > -0.3)).sum()
    assert guided.loc["no release"].tolist() == [able] * 2
    in_reach = blind["could_flip"].iloc[0]
    assert blind["flipped"]["no release"] < 0.5 * in_reach
    assert blind["flipped"]["this release"] > 0.9 * in_reach


@dataclass(frozen=True)
class TwoModes:
    """Its chains agree on all lies but one pair's, which only the first two know."""

    mixed: bool
    exact = True

    def prior(self, model_class):
        return "scripted"

    def sample(self, problem, seed):
        knows = np.arange(4000) < 500
        knows = np.random.default_rng(seed).permutation(knows) if self.mixed else knows

        def accepts(points):
            return (points[:, :1] > 0) & (points[:, 1:] > 50) & knows

        return vs.Draws(accepts, vs.Diagnostics(4000, 4000, 1.0), chains=[250] * 16)


@pytest.mark.parametrize(("mixed", "within"), [(True, True), (False, None)])
@pytest.mark.parametrize("lies", ["any", "table"])
def test_mixing_is_checked_on_the_most_certain_lies(mixed, within, lies):
    X = np.array([[side, height] for height in range(52) for side in (-0.1, 0.1)], dtype=float)
    options = {"sampler": TwoModes(mixed), "space": RAW, "lies": lies, "gaming": False}
    result = vs.audit(vs.LinearModel([1, 0]), X, [], 0.3, **options)
    assert result.summary["within_kappa"] is within
    assert (result.tables["diagnostics"]["ess"] > 2000).all() == mixed


@pytest.mark.parametrize("n_samples", [5, 30, 100, 250])
def test_short_chains_of_independent_draws_are_no_cause_for_alarm(n_samples):
    """By chance R-hat still exceeds its limit: for one seed in 5 at 30 draws, and in 30 at 100.
    Taken on the chains as they are, without joining them, it would do so for every seed."""
    model, X = linear_case()
    options = {"kappa": 1, "sampler": vs.Polytope(n_samples), "gaming": False}
    assert any(
        vs.audit(model, X, X[:20], seed=s, **options).summary["within_kappa"] for s in range(5)
    )


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"mutable": ["a"], "immutable": ["b"]}, "immutable must be left out"),
        ({"mutable": ["z"]}, "mutable needs the column 'z'"),
        ({"directions": {"a": "upward"}}, "one of 'up', 'down'"),
        ({"directions": ["a"]}, "must go by column"),
        ({"directions": {"kind": "up"}}, "holds categories"),
        ({"limits": {"a": (3, 1)}}, "lowest, highest"),
        ({"limits": {"a": 3}}, "lowest, highest"),
        ({"special": {"a": ["none"]}}, "A code of 'a'"),
    ],
)
def test_bad_rules_name_their_cause(rules, message):
    linear, X = linear_case(100)
    model = vs.wrap(lambda t: linear.margin(t) + t["kind"], 1)
    with pytest.raises(vs.VsexploreError, match=message):
        vs.audit(model, X.assign(kind=X["a"] > 1), [], space=vs.FeatureSpace(**rules))


def test_the_cache_does_not_answer_for_other_rules(tmp_path):
    _, X = linear_case(400)
    table = X.assign(s=vs.LinearModel([0.05, 1, 0.3], 0).margin(X))
    scores = vs.Scores("s", cutoff=0, favourable="at_or_above")

    def within(*mutable):
        options = {"space": vs.FeatureSpace(mutable=mutable), "model_class": "linear", **SMALL}
        return vs.audit(scores, table, X[:60], 0.3, 0.5, cache=tmp_path, **options).summary[
            "within_kappa"
        ]

    assert (within("a"), within("a", "b")) == (True, False)


@pytest.mark.slow
def test_applicants_out_of_reach_do_not_dilute_an_average_over_exported_scores():
    scores, table = vs.Scores("s", cutoff=0, favourable="above"), WIDE.assign(s=STEEP.margin(WIDE))
    options = {"radius": 0.3, "metric": "mean", "model_class": "linear", **SMALL}
    assert vs.audit(STEEP, WIDE, WIDE[:150], **options).summary["within_kappa"] is False
    result = vs.audit(scores, table, WIDE[:150], **options)
    assert result.summary["within_kappa"] is False and result.tables["lies"]["value"].iloc[-1] < 0.3
