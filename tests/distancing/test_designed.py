from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from cases import linear_case
from sklearn.tree import DecisionTreeClassifier

import vsexplore as vs
from vsexplore.binding.population import bind
from vsexplore.explain.match import readers
from vsexplore.explain.pool import Pool
from vsexplore.results.headline import decision

MODEL, X = linear_case(1200)
QUICK = {"radius": 0.3, "strategy": "designed", "gaming": False, "explainer": Pool(160)}
RETURNING = {"applicants": vs.Applicants(True, {"a": "up"}), "budget": 20}


def counts(result):
    return result.release["decision"].value_counts()


@pytest.fixture(scope="module")
def designed():
    return vs.explore(MODEL, X, groups=X["c"] > 0, **QUICK, **RETURNING)


def test_a_few_rows_explain_as_well_as_all_and_an_audit_agrees(designed):
    summary = designed.summary
    assert (
        designed.verdict == "safe" and counts(designed).min() >= 3 and len(designed.release) <= 30
    )
    assert summary["match"]["mean"] >= summary["match_of_candidates"]["mean"] - 0.02
    audit = vs.audit(MODEL, X, designed.release, 0.3, seed=1, gaming=False, **RETURNING)
    assert audit.verdict == "safe"
    # Each is measured on a random half of the table, which gives their gap an error of 0.02.
    assert audit.summary["match"]["mean"] == pytest.approx(summary["match"]["mean"], abs=0.07)


def test_the_frontier_and_the_first_screen_show_the_choice(designed, tmp_path):
    frontier, summary = designed.tables["frontier"], designed.summary
    assert set(frontier["kind"]) == {"designed", "margin-distancing", "all candidates"}
    (choice,) = frontier[frontier["chosen"]].to_dict("records")
    assert (choice["match"], choice["leak"]) == (
        summary["match"]["mean"],
        summary["tempted"]["added"],
    )
    assert frontier.query("kind == 'all candidates'")["leak"].item() > 20 >= choice["upper"]
    everyone, *groups = designed.tables["match"].to_dict("records")
    pooled = sum(group["refused"] * group["n_refused"] for group in groups) / everyone["n_refused"]
    assert pooled == pytest.approx(summary["match"]["refused"]) and len(groups) == 2
    first_screen = (designed.save(tmp_path) / "report.html").read_text().partition("<h2>")[0]
    for text in (first_screen, repr(designed)):
        assert f"{summary['match']['refused']:.0%} of refused applicants" in text
        assert "With all 160 candidates" in text
    assert (tmp_path / "frontier.png").exists()
    pd.testing.assert_frame_equal(vs.load(tmp_path).tables["frontier"], frontier)


@pytest.mark.parametrize(
    "options",
    [
        {"kappa": 0.2, "max_shown": 8},
        {"metric": "mean", "kappa": 0.12, "lies": "table"},
        {"profiles": vs.Profiles(5), "published": X[abs(MODEL.margin(X)) > 2][:4], **RETURNING},
        {
            "model": vs.wrap(DecisionTreeClassifier(max_depth=3).fit(X, MODEL.margin(X) > 0), True),
            "check": False,
        },
        pytest.param({"model_class": [8], **RETURNING}, marks=pytest.mark.slow),
    ],
    ids=["max", "mean of pairs", "profiles and earlier rows", "forest", "posterior"],
)
def test_it_serves_each_criterion_applicant_and_exact_sampler(options):
    result = vs.explore(**{"model": MODEL, "X": X, "baseline": False} | QUICK | options)
    assert result.verdict == "safe" and result.summary["match"]["mean"] > 0.8
    assert counts(result).min() >= 3 and len(result.release) <= options.get("max_shown", 30)


def test_where_nothing_passes_it_says_what_the_smallest_costs_and_why(tmp_path):
    public = X[abs(MODEL.margin(X)) < 0.3][:30]
    result = vs.explore(MODEL, X, published=public, baseline=False, **QUICK)
    assert result.verdict == "unsafe" and result.summary["would_pass"] is None
    assert "With the smallest, of 6 rows" in repr(result)
    assert "The cause is the 30 rows published earlier" in repr(result)
    assert (
        "rows published earlier: with no new row"
        in (result.save(tmp_path) / "report.html").read_text()
    )


@pytest.mark.parametrize("options", [{}, RETURNING, {"lies": "table"}])
def test_with_nobody_in_reach_it_is_inconclusive(options):
    result = vs.explore(MODEL, X[:300], **QUICK | {"radius": 1e-6} | options)
    assert (result.verdict, result.summary["obstacle"]) == ("inconclusive", "no lies")


def test_where_no_design_passes_full_ones_are_tried_too():
    result = vs.explore(MODEL, X[:400], kappa=0.01, baseline=False, **QUICK, max_shown=20)
    assert result.verdict == "unsafe" and "of the smallest design" in decision(result.summary).text
    assert (result.tables["frontier"]["n_released"] == 20).sum() >= 2


@pytest.mark.parametrize(
    "rows", [X[:0], X[MODEL.margin(X) > 2][:10]], ids=["empty", "one decision"]
)
def test_a_release_that_explains_nothing_is_safe_but_not_worth_publishing(rows, tmp_path):
    result = vs.audit(MODEL, X, rows, 0.3, gaming=False)
    assert repr(result).startswith("SAFE: Not worth publishing")
    assert result.summary["match"]["refused"] == 0
    page = (result.save(tmp_path) / "report.html").read_text()
    assert "Not worth publishing" in page and "Yes: safe" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_shown": 5}, "max_shown must be a whole number of at least 6"),
        ({"explainer": Pool(4)}, "2 refused and 2 accepted"),
        ({"sampler": vs.Retrain()}, "exact sampler"),
        ({"augmentation": "full_region"}, "a designed release has none"),
    ],
)
def test_bad_settings_name_their_cause(options, message):
    with pytest.raises(vs.VsexploreError, match=message):
        vs.explore(MODEL, X, **QUICK | options)


def leaks_by_rejection(table, accepted, candidates, releases, rng):
    """The largest gain on a table pair, among the random models that fit each release."""
    models = rng.normal(size=(3, 500_000))

    def accepts(points):
        return points @ models[:2] + models[2] >= 0

    # Models that fit the same candidates stand or fall together, so they are counted together.
    fits = accepts(candidates.points) == candidates.favourable[:, None]
    bits = 1 << np.arange(len(candidates))
    patterns, pattern = np.unique(bits @ fits, return_inverse=True)
    rows, ends = np.unique(vs.boundary_pairs(table, accepted, 0.1), return_inverse=True)
    votes = np.array([np.bincount(pattern, accepts(table[row])) for row in rows])
    n_models, leaks = np.bincount(pattern), []
    for kept in releases:
        alive = patterns & (bits @ kept) == bits @ kept
        before, after = (votes @ alive / (n_models @ alive))[ends.reshape(2, -1)]
        leaks.append((after - before).max())
    return np.array(leaks)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_it_comes_near_the_best_match_of_an_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    table, model = rng.normal(size=(4000, 2)), vs.LinearModel([1, -0.5], bias=0.2)
    population = bind(model, table, space := vs.FeatureSpace("none"))
    accepted = population.table.favourable
    chosen = Pool(14).select(table, seed, favourable=accepted)
    candidates = population.table[chosen]

    class Fixed(Pool):
        def select(self, X, seed=0, *, favourable):
            return chosen

    def match_at(kappa):
        options = QUICK | {"explainer": Fixed(14), "sampler": vs.Polytope(8000), "max_shown": 7}
        options |= {"space": space, "lies": "table", "baseline": False, "radius": 0.1}
        result = vs.explore(model, table, kappa=kappa, seed=seed, **options)
        assert result.verdict == "safe"
        return result.summary["match"]["mean"]

    masks = [np.isin(range(14), rows) for size in (6, 7) for rows in combinations(range(14), size)]
    releases = [kept for kept in masks if 3 <= accepted[chosen][kept].sum() <= kept.sum() - 3]
    judges = readers(population, candidates, seed)[1]
    matches = np.array([judges.match(kept).mean for kept in releases])
    assert match_at(1) >= matches.max() - 0.02

    # This limit rules out many releases. Those within a bound's width of it cannot be confirmed.
    leaks = leaks_by_rejection(table, accepted, candidates, releases, rng)
    kappa = float(np.quantile(leaks, 0.15)) + 0.03
    assert (leaks > kappa).mean() > 0.3
    assert match_at(kappa) >= matches[leaks <= kappa - 0.03].max() - 0.02
