"""Lies under derived columns, values, valid and dummies, against brute force."""

import numpy as np
import pandas as pd
import pytest
from loans import LINEAR, RATIO, STEPS, boosted, every_lie, loans

import vsexplore as vs
from vsexplore._cache import NO_CACHE
from vsexplore.applicants.liars import find_liars
from vsexplore.applicants.personal import SearchPlan
from vsexplore.applicants.table_pairs import table_pairs
from vsexplore.binding.population import bind
from vsexplore.explain.candidates import Candidates
from vsexplore.explain.profiles import as_profiles
from vsexplore.privacy.exposure import Examiner
from vsexplore.privacy.people import People

RADIUS = 0.4


def liars_of(model, table, space, radius=RADIUS):
    population = bind(model, table, space)
    pairs = table_pairs(population, [radius], NO_CACHE)
    return find_liars(population, population.proposed, pairs, 0, invent=True)


def assert_close(found, expected):
    assert expected.sum() > 100
    assert (found != expected).sum() <= 0.02 * expected.sum()


def by_brute_force(model, table, lies_of):
    refused = np.flatnonzero(model.margin(table) < 0)
    found = np.zeros(len(table), dtype=bool)
    found[refused] = [len(x := lies_of(row)) and model.margin(x).max() >= 0 for row in refused]
    return found


@pytest.mark.slow
@pytest.mark.parametrize("decimals", [None, 0])
@pytest.mark.parametrize("kind", ["linear", "trees"])
def test_the_ratio_follows_whoever_is_in_reach(kind, decimals):
    table = loans(1000, decimals=decimals)
    model = LINEAR if kind == "linear" else boosted(table)
    liars = liars_of(model, table, vs.FeatureSpace(steps=STEPS, derived=RATIO))
    expected = by_brute_force(model, table, lambda row: every_lie(table, row, RADIUS, decimals))
    assert_close(liars.of_row >= 0, expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    "valid", ["debt >= 0.2 * income + 3000 or dti < 24", "debt + income < 7e4"]
)
def test_lies_go_as_far_as_valid_lets_them(valid):
    table = loans(2000).query(valid)
    liars = liars_of(LINEAR, table, vs.FeatureSpace(steps=STEPS, derived=RATIO, valid=valid))
    expected = by_brute_force(LINEAR, table, lambda row: every_lie(table, row, RADIUS).query(valid))
    assert_close(liars.of_row >= 0, expected)


def test_stated_values_share_the_radius_with_amounts():
    rng, terms = np.random.default_rng(0), np.array([12, 18, 36, 48, 60])
    table = pd.DataFrame({"a": rng.normal(size=2000), "term": rng.choice(terms, 2000)})
    model = vs.LinearModel({"a": 1, "term": 0.03}, bias=-1.2)
    space = vs.FeatureSpace("none", steps={"term": 50}, values={"term": terms})
    shifts = terms - table[["term"]].to_numpy()
    spare = RADIUS**2 - (shifts / 50) ** 2
    gains = np.where(spare > 0, 0.03 * shifts + np.sqrt(spare.clip(0)), 0).max(axis=1)
    margins = model.margin(table)
    assert_close(liars_of(model, table, space).of_row >= 0, (margins < 0) & (margins + gains > 0))


@pytest.mark.parametrize("options", [{"dtype": int}, {"dtype": bool}, {"drop_first": True}])
def test_dummies_move_as_one(options):
    rng, worth = np.random.default_rng(0), pd.Series({"free": 0, "own": 0.6, "rent": -0.5})
    plain = pd.DataFrame({"a": rng.normal(size=2000), "home": rng.choice(worth.index, 2000)})
    table = pd.get_dummies(plain, **options)
    model = vs.wrap(lambda t: t.a + 0.6 * t.home_own - 0.5 * t.home_rent + 1e-9 * t.iloc[:, 1], 1)
    liars = liars_of(
        model, table, vs.FeatureSpace("none", steps=dict.fromkeys(table.columns[1:], 5))
    )
    n_changed = np.where((plain["home"] == "free") & ("home_free" not in table), 1, 2)
    to_own = 0.6 - plain["home"].map(worth) + np.sqrt(RADIUS**2 - n_changed / 25)
    margins = plain["a"] + plain["home"].map(worth)
    expected = (margins < 0) & (margins + np.maximum(to_own, RADIUS) > 0)
    assert_close(liars.of_row >= 0, expected)


def test_table_pairs_count_no_distance_in_a_derived_column():
    table = loans()
    population = bind(LINEAR, table, vs.FeatureSpace(steps=STEPS, derived=RATIO))
    typed = table[list(STEPS)] / pd.Series(STEPS)
    expected = vs.boundary_pairs(typed, LINEAR.margin(table) >= 0, RADIUS)[0]
    assert len(table_pairs(population, [RADIUS], NO_CACHE)) == len(expected) > 100


def random_case(seed):
    """A table, its space, and a check of rows against the rules that shares no code with them."""
    rng, n = np.random.default_rng(seed), 300
    decimals, terms = rng.integers(0, 3), np.sort(rng.choice(range(6, 85, 6), 4, replace=False))
    for_zero, most = rng.choice([np.nan, 0.0, -1.0]), rng.uniform(0.7, 1.5)
    typed = {
        "income": rng.lognormal(8, 0.4, n).round(rng.integers(-1, 3)),
        "debt": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(7, 0.5, n).round()),
        "cards": rng.poisson(2, n),
        "bureau": np.where(rng.random(n) < 0.15, -9, rng.integers(-30, 30, n)),
        "term": rng.choice(terms, n),
        "home": rng.choice(["free", "own", "rent"], n),
    }

    def complete(t):
        monthly = (t.debt / t.term).round(2)
        per_card = (t.income / t.cards).round(1).where(t.cards > 0, for_zero)
        burden = (1200 * monthly / t.income).round(decimals)
        return t.assign(monthly=monthly, per_card=per_card, burden=burden)

    table = complete(pd.get_dummies(pd.DataFrame(typed), dtype=rng.choice([int, bool])))
    homes, lowest = table.columns[5:8], table["income"].quantile(0.05).round() + 0.5
    as_function = rng.random() < 0.5
    space = vs.FeatureSpace(
        steps=dict.fromkeys(homes, rng.choice([1, 4])),
        derived={
            "burden": "1200 * monthly / income",
            "monthly": (lambda t: t.debt / t.term) if as_function else "debt / term",
            "per_card": "income / cards",
        },
        valid=(lambda t: ~(t.debt > most * t.income))
        if as_function
        else f"debt <= {most} * income",
        values={"term": terms},
        special={"bureau": [-9]},
        limits={"income": (lowest, None)},
        directions={"cards": "down"} if rng.random() < 0.5 else None,
        immutable=rng.choice(["debt", "term", "bureau"], rng.integers(2)).tolist(),
    )

    def check(rows, truths=None):
        derived = ["monthly", "per_card", "burden"]
        np.testing.assert_allclose(rows[derived], complete(rows)[derived], atol=1e-9)
        assert rows["term"].isin(terms).all() and (rows["cards"] % 1 == 0).all()
        assert not (rows["debt"] > most * rows["income"]).any()
        assert rows[homes].isin([0, 1]).all(axis=None) and (rows[homes].sum(axis=1) == 1).all()
        is_own = False if truths is None else rows["income"] == truths["income"]
        assert ((rows["income"] >= lowest) | is_own).all()
        if truths is not None:
            assert rows[list(space.immutable)].equals(truths[list(space.immutable)])
            assert not space.directions or (rows["cards"] <= truths["cards"]).all()

    weights = rng.normal(size=table.shape[1]) / table.astype(float).std()
    cutoff = (table.astype(float).fillna(0) @ weights).median()
    return (
        vs.wrap(lambda t: np.nan_to_num(t.to_numpy(float)) @ weights.to_numpy() - cutoff, 1),
        table,
        space,
        check,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed", [0, 1, 2, *(pytest.param(n, marks=pytest.mark.slow) for n in range(3, 24))]
)
def test_every_lie_and_every_profile_obeys_every_rule(seed):
    radius = (0.3, 0.8, 1.3)[seed % 3]
    model, table, space, check = random_case(seed)
    liars, rng = liars_of(model, table, space, radius), np.random.default_rng(seed)
    population, encoding = liars.population, liars.population.encoding
    direction = rng.normal(size=encoding.dims) * encoding.stretch
    best = liars.best_lies(lambda _, points: points @ direction, SearchPlan(n_climbed=20), seed)
    assert len(liars) > 0
    for lies in (liars.flips, best):
        check(encoding.rows(lies), encoding.rows(liars.start))
        assert (liars.rules.distance(liars.start, lies) < radius).all()
    positions = np.arange(40)
    profiles = vs.Profiles(int(rng.integers(1, 8)), {"income": 500, "bureau": 3, "term": 5})
    candidates = Candidates(population.table[positions], positions)
    made = as_profiles(candidates, Examiner(People(population)), profiles)
    assert len(made.examples) > 20 and (made.examples.rows["income"] % 500 == 0).all()
    check(made.examples.rows)
