import numpy as np
import pandas as pd
import pytest
from cases import skip_the_game
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata
from sklearn.tree import DecisionTreeClassifier

import vsexplore as vs
from vsexplore.binding.population import bind
from vsexplore.errors import EmptyVersionSpaceError
from vsexplore.samplers import orthant


def mixed_table(n=60, seed=0):
    """An amount, a coarse count, an amount with gaps and a special code, and a category."""
    rng = np.random.default_rng(seed)
    bureau = rng.normal(600, 50, n)
    bureau[:12] = [np.nan, -9] * 6
    return pd.DataFrame(
        {
            "income": rng.lognormal(size=n),
            "late": rng.poisson(0.7, n),
            "bureau": rng.permutation(bureau),
            "home": rng.choice(["own", "rent", "other"], n),
        }
    )


def mixed_score(t):
    return np.log(t["income"]) - t["late"] / 2 + (t["bureau"] > 600) - (t["home"] == "rent")


def population(table, score, model_class="trees", **space):
    return bind(vs.wrap(score, 1, output="logit"), table, vs.FeatureSpace(**space), model_class)


def draws(bound, shown, sampler, seed=0, device=None):
    evidence = bound.table.evidence(np.isin(np.arange(len(bound.table)), shown))
    probes = bound.table.points[:4].reshape(2, 2, -1)
    options = {} if device is None else {"device": device}
    return sampler.sample(vs.Problem(evidence, bound.model_class, probes, **options), seed)


def parted(column):
    """The chance that a random split on this column parts each two rows."""
    values = column.to_numpy()
    if values.dtype == object:
        return (values[:, None] != values) / 2
    code = np.select([np.isnan(values), values == -9], [1, 2], 0)
    shares = np.zeros(len(values))
    shares[code == 0] = (rankdata(values[code == 0]) - 0.5) / (code == 0).sum()
    return np.where(code[:, None] != code, 0.5, np.abs(shares[:, None] - shares))


def rejection_rho(table, favourable, shown, weights, depth, n=400_000):
    """Draws every row's score from the prior, and keeps the draws that fit."""
    apart = sum(w * parted(table[name]) for name, w in zip(table, weights, strict=True))
    values, vectors = np.linalg.eigh((1 - apart) ** depth)
    root, rng, kept = vectors * np.sqrt(values.clip(0)), np.random.default_rng(1), []
    for _ in range(n // 50_000):
        normal = rng.standard_normal((50_000, len(table)))
        fits = ((normal @ root[shown].T >= 0) == favourable[shown]).all(axis=1)
        kept.append(normal[fits] @ root.T >= 0)
    kept = np.concatenate(kept)
    return kept.mean(axis=0), len(kept)


@pytest.mark.slow_after_the_first
@pytest.mark.parametrize("weights", ["model", "even"])
@pytest.mark.parametrize("depth", [1, 3])
def test_rho_matches_rejection_sampling(depth, weights, device):
    table, shown = mixed_table(), np.arange(7)
    bound = population(table, mixed_score, special={"bureau": [-9]})
    shares = bound.model_class.reliance if weights == "model" else np.full(4, 0.25)
    truth, n_kept = rejection_rho(table, bound.table.favourable, shown, shares, depth)
    found = draws(bound, shown, vs.Forest(20_000, depth, weights), device=device)
    rho = found.accepts(bound.table.points).mean(axis=1)
    error = np.sqrt(0.25 / n_kept + 0.25 / found.diagnostics.ess)
    assert n_kept > 2000 and truth[7:].std() > 0.1
    assert np.abs(rho - truth).max() < 3.5 * error
    assert found.diagnostics.rhat < 1.01 and found.diagnostics.ess > 5000
    assert sum(found.chains) == found.diagnostics.n_draws == 20_000


@pytest.mark.parametrize("depth", [1, 3])
def test_the_prior_is_that_of_random_trees(depth):
    """After one accepted row, rho is 1/2 + asin(k) / pi, where k is the chance of one leaf."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.lognormal(size=40), "b": rng.normal(size=40)})
    shares = (table.rank().to_numpy() - 0.5) / 40
    sides = shares[:, rng.integers(2, size=(50_000, depth))] < rng.random((50_000, depth))
    together = (sides == sides[0]).all(axis=2).mean(axis=1)
    bound = population(table, lambda t: 100 + t["a"] + t["b"])
    rho = draws(bound, [0], vs.Forest(40_000, depth, "even")).accepts(bound.table.points).mean(1)
    np.testing.assert_allclose(rho, 0.5 + np.arcsin(together) / np.pi, atol=0.012)


def test_a_singular_covariance_matches_rejection_sampling():
    cells = pd.DataFrame([(a, b) for a in range(3) for b in range(3)] * 2, columns=["a", "b"])
    bound = population(cells, lambda t: t["a"] + t["b"] - 1.5, "scorecard")
    shown = np.array([0, 1, 3, 4, 8, 9, 13])
    truth, n_kept = rejection_rho(cells, bound.table.favourable, shown, [0.5, 0.5], 1, 2_000_000)
    rho = draws(bound, shown, vs.Forest(20_000, weights="even")).accepts(bound.table.points).mean(1)
    assert n_kept > 2000
    np.testing.assert_allclose(rho, truth, atol=3.5 * np.sqrt(0.25 / n_kept + 0.25 / 5000))


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(1, 60))
def test_every_draw_fits_every_published_row(seed, depth, n_shown):
    bound = population(mixed_table(seed=seed), mixed_score, special={"bureau": [-9]})
    votes = draws(bound, np.arange(n_shown), vs.Forest(40, depth), seed).accepts(bound.table.points)
    assert (votes[:n_shown] == bound.table.favourable[:n_shown, None]).all()


def test_values_between_and_beyond_the_tables_own():
    bound = population(pd.DataFrame({"x": np.arange(10.0)}), lambda t: t["x"] - 4.5)
    found = draws(bound, [4, 5], vs.Forest(8000))
    probes = pd.DataFrame({"x": [4, 4.1, 4.5, 4.9, 5, 9, 1e9]})
    rho = found.accepts(bound.encoding.points(probes)).mean(axis=1)
    assert rho[0] == 0 < rho[1] < rho[2] < rho[3] < rho[4] == 1
    assert rho[2] == pytest.approx(0.5, abs=0.03) and rho[5] == rho[6]


def test_no_scorecard_fits_exclusive_or():
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, index=list("wxyz"))
    bound = population(table, lambda t: 10.0 * (t["a"] != t["b"]) - 5, "scorecard")
    with pytest.raises(EmptyVersionSpaceError, match="no scorecards fit") as error:
        draws(bound, range(4), vs.Forest(40))
    assert sorted(error.value.rows) == list("wxyz")
    assert draws(bound, range(4), vs.Forest(40, depth=2)).diagnostics.n_draws == 40


def test_a_space_too_thin_to_cross_is_never_within_kappa(monkeypatch):
    monkeypatch.setattr(orthant, "_BOUNCES_PER_FACET", 0)
    X = np.random.default_rng(0).normal(size=(200, 2))
    result = vs.audit(vs.LinearModel([1, 1], 0), X, X[:3], kappa=1, sampler="forest", gaming=False)
    assert result.summary["within_kappa"] is None and "too thin" in str(result)


def knock_out_table(n=1500):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(n, 4)), columns=list("abcd"))
    return X, lambda t: np.where(t["c"] > 1.5, -999, 2 * t["a"] + t["b"] + 0.02 * t["d"] + 0.5)


@pytest.mark.parametrize("exported", [False, True])
def test_weights_follow_the_model_and_are_reported(exported):
    X, score = knock_out_table()
    model = vs.Scores("s", cutoff=0, favourable="at_or_above") if exported else vs.wrap(score, 1)
    table = X.assign(s=score(X)) if exported else X
    a, b, c, d = bind(model, table, vs.FeatureSpace(), "trees").model_class.reliance
    assert a > 2 * b > 0.2 and c > 0.1 and 0 < d < 0.02 and a + b + c + d == pytest.approx(1)
    result = vs.audit(model, table, table[:20], sampler=vs.Forest(200), gaming=False)
    assert result.summary["model"]["assumed_class"] == "tree ensembles"
    assert f"a {a:.1%}, " in " ".join(result.summary["distancing"]["assumptions"])


def test_a_score_with_a_knock_out_rule_gets_a_targeted_release():
    X, score = knock_out_table(600)
    result = vs.explore(
        vs.Scores("s", cutoff=0, favourable="at_or_above"),
        X.assign(s=score(X)),
        radius=0.3,
        explainer=vs.KMedoids(40),
        kappa=0.6,
        sampler=vs.Forest(500),
        model_class="trees",
        strategy="targeted",
        levels=[0, 40, 75],
        baseline=False,
        gaming=False,
    )
    assert result.summary["within_kappa"] is True
    assert len(result.judged) > (result.summary["n_released_by_margin"] or 0)


@pytest.mark.slow
def test_a_single_tree_must_pass_under_clones_too():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=list("abc"))
    model = vs.wrap(DecisionTreeClassifier(max_depth=2).fit(X, X["a"] > 0), True)
    far, options = X[X["a"].abs() > 0.6][:40], {"sampler": vs.Forest(500), "gaming": False}
    assert (
        vs.audit(model, X, far, kappa=0.4, check=False, **options).summary["within_kappa"] is True
    )
    checked = vs.audit(model, X, far, kappa=0.4, **options)
    assert not checked.summary["within_kappa"] and "retraining" in str(checked)
    assert checked.tables["diagnostics"].query("role == 'lies'")["sampler"].nunique() == 2


def test_undeclared_codes_cast_no_doubt_on_trees_but_published_scores_do():
    X, score = knock_out_table(300)
    X.loc[:20, "b"] = -999
    model, space = vs.wrap(score, 1), vs.FeatureSpace()
    assert bind(model, X, space, "mlp").doubts and not bind(model, X, space, "trees").doubts
    assert bind(model, X, space, "trees", release=X.assign(score=score(X))[30:90]).doubts


def test_invented_lies_are_judged_as_rejection_sampling_would():
    """In one column the best lie is the longest, so its certainty can be found by brute force."""
    X = pd.DataFrame({"x": np.arange(41.0)})
    model, shown = vs.LinearModel([1.0], -20.5), np.array([8, 16, 27, 35])
    rho, n_kept = rejection_rho(X, model.margin(X) >= 0, shown, [1.0], 3)
    truth = max(rho[start + 4] - rho[start] for start in range(17, 21))
    options = {"sampler": "forest", "space": vs.FeatureSpace(scale="none"), "gaming": False}
    lies = vs.audit(model, X, X.iloc[shown], 4.5, **options).tables["lies"]
    assert n_kept > 10_000
    assert lies.query("metric == 'max'")["value"].item() == pytest.approx(truth, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda: {"sampler": vs.Forest(0)}, "n_samples"),
        (lambda: {"sampler": vs.Forest(depth=0)}, "depth"),
        (lambda: {"sampler": vs.Forest(weights="gain")}, "weights"),
        (lambda: {"sampler": "forest", "model_class": "linear"}, "model_class=trees"),
        (lambda: {"sampler": "forest", "augmentation": "gaussian_ball"}, "out of reach"),
        (lambda: {"sampler": vs.Retrain(), "model_class": "trees"}, "sampler=forest"),
        (lambda: {"sampler": "polytope", "model_class": "scorecard"}, "Use forest"),
    ],
)
def test_bad_settings_name_their_remedy(options, message):
    X, score = knock_out_table(100)
    with pytest.raises(vs.VsexploreError, match=message):
        vs.audit(vs.wrap(score, 1), X, X[:5], **options())


def audits(depth, shift, n):
    """Answers with kappa at `shift` from the truth, which rejection sampling gives."""
    X = pd.DataFrame(np.random.default_rng(depth).normal(size=(50, 2)), columns=["a", "b"])
    model, space = vs.LinearModel([1, 0.5], 0.1), vs.FeatureSpace(scale="none")
    favourable, rows = model.margin(X) >= 0, X.to_numpy()
    rho, n_kept = rejection_rho(X, favourable, np.arange(5), [0.5, 0.5], depth, 3_000_000)
    close = np.linalg.norm(rows[~favourable][:, None] - rows[favourable], axis=-1) < 0.6
    truth = (rho[favourable] - rho[~favourable][:, None])[close].max()
    assert n_kept > 40_000 and 0.15 < truth < 0.85
    options = {
        "sampler": vs.Forest(250, depth, "even"),
        "space": space,
        "gaming": False,
        "lies": "table",
    }
    results = (vs.audit(model, X, X[:5], 0.6, truth + shift, s, **options) for s in range(n))
    return [result.summary["within_kappa"] for result in results]


@pytest.mark.slow
@pytest.mark.parametrize("depth", [1, 3])
def test_two_hundred_audits_are_calibrated(depth, monkeypatch):
    skip_the_game(monkeypatch)
    assert audits(depth, -0.002, 200).count(True) <= 10
    assert audits(depth, 0.1, 50).count(True) >= 45
