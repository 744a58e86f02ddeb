"""Blended and rounded profiles, against loops over people."""

import math

import numpy as np
import pandas as pd
import pytest
from cases import RAW, Rows, applicants, linear_case, quick_explore
from hypothesis import given, settings
from hypothesis import strategies as st
from lenders import lender
from loans import RATIO, loans, with_ratio
from scipy.spatial.distance import cdist

import vsexplore as vs
from vsexplore.binding.population import bind
from vsexplore.explain.blending import Blender
from vsexplore.explain.candidates import Candidates
from vsexplore.explain.profiles import as_profiles
from vsexplore.models.reference import Logistic, fit_reference
from vsexplore.privacy.exposure import Examiner
from vsexplore.privacy.people import People


def profiles_of(model, X, positions, profiles, space=RAW):
    population, positions = bind(model, X, space), np.array(positions)
    prototypes = Candidates(population.table[positions], positions)
    return as_profiles(prototypes, Examiner(People(population)), profiles)


def winsorized_mean(rows):
    few = math.ceil(len(rows) / 5)
    ascending = np.sort(rows, axis=0)
    return ascending.clip(ascending[few], ascending[-few - 1]).mean(axis=0)


def blend_of(model, X, space, positions):
    """One blend, before any check of privacy, which so short a table could not pass."""
    people = People(population := bind(model, X, space))
    encoding = population.encoding.visible
    blend = Blender(encoding, people.values, {}).blend(np.array(positions))
    return population.typed_rows(blend[None], encoding)


def test_a_profile_is_the_winsorized_mean_of_every_third_neighbour_decided_anew():
    model, X = linear_case()
    made = profiles_of(model, X, range(200), vs.Profiles(blend=10))
    people, sizes = People(bind(model, X, RAW)), []
    for position, row in zip(made.positions, made.examples.rows.to_numpy(), strict=True):
        nearest = people.distinct(cdist(X, X.iloc[[position]])[:, 0].argsort()[:40], 40)
        n = len(nearest)
        nearest = nearest[[*range(3, n, 3), *range(2, n, 3), *range(1, n, 3), 0]]
        # A person would write no more than two decimals of a column whose spread is 1.
        means = (winsorized_mean(X.iloc[nearest[:size]]).round(2) for size in range(10, 41))
        sizes.append(next(size for size, mean in enumerate(means, 10) if (mean == row).all()))
    assert len(sizes) > 190 and np.mean(np.equal(sizes, 10)) > 0.85
    np.testing.assert_allclose(made.examples.margins, model.margin(made.examples.rows))


def test_an_amount_is_never_one_persons_own():
    X = pd.DataFrame({"income": [0.0, 0.5, 50, 60], "mortgage": [123.45, np.nan, 9, np.nan]})
    model = vs.wrap(lambda t: t["income"] + t["mortgage"].fillna(0) / 99 - 20, 1)
    rows = blend_of(model, X, RAW, [0, 1])
    assert rows["mortgage"].isna().all() and rows["income"].tolist() == [0.2]


def test_categories_codes_gaps_and_whole_numbers_stay_what_they_are():
    X = pd.DataFrame(
        {
            "count": [1, 2, 2, 4, 9],
            "ratio": [0.1, 0.2, 0.2, 0.7, -9],
            "coded": [-9, -9, -9, 5, 6],
            "gaps": [np.nan, 1.5, np.nan, np.nan, 2.5],
            "kind": pd.Categorical(["x", "y", "y", "z", "y"]),
            "unread": [10, 20, 30, 40, 51],
        }
    )
    model = vs.wrap(lambda t: t.iloc[:, :4].sum(axis=1) + 3 * (t["kind"] == "y"), 1)
    space = vs.FeatureSpace(special={"ratio": [-9], "coded": [-9]})
    rows = blend_of(model, X, space, range(5))
    expected = X[:1].assign(count=3, ratio=0.2, kind=X["kind"].array[1:2], unread=30)
    pd.testing.assert_frame_equal(rows, expected, check_exact=True)


def test_rounding_works_alone_and_leaves_codes_alone():
    X = pd.DataFrame({"income": [41_499, 52_600, -9], "ratio": [0.26, 0.349, 0.71]})
    profiles = vs.Profiles(1, {"Income": 1000, "ratio": 0.1})
    space = vs.FeatureSpace(special={"income": [-9]})
    rows = profiles_of(vs.LinearModel([1, 1]), X, range(3), profiles, space).examples.rows
    assert rows.to_numpy().tolist() == [[41_000, 0.3], [53_000, 0.3], [-9, 0.7]]


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(2, 6))
def test_no_profile_is_a_row_that_fewer_than_ten_share(seed, blend):
    X = pd.DataFrame(np.random.default_rng(seed).poisson(2, (300, 3)))
    rows = profiles_of(
        vs.LinearModel([1, -1, 1], -2), X, range(60), vs.Profiles(blend)
    ).examples.rows
    sharing = (cdist(rows, X) == 0).sum(axis=1)
    assert ((sharing == 0) | (sharing >= 10)).all() and not rows.duplicated().any()


def test_exported_scores_blend_those_who_share_a_decision():
    model, X = linear_case()
    table, scores = X.assign(pd=model.margin(X)), vs.Scores("pd", cutoff=0, favourable="above")
    nearest = np.argsort(abs(table["pd"]).to_numpy())[:30]
    made = profiles_of(scores, table, nearest, vs.Profiles(blend=10))
    assert (made.examples.favourable == (table["pd"].iloc[made.positions] > 0)).all()
    people, means = People(bind(scores, table, RAW)), []
    for position in made.positions:
        nearest = cdist(X, X.iloc[[position]])[:, 0].argsort()
        alike = nearest[(table["pd"].iloc[nearest] > 0) == (table["pd"].iloc[position] > 0)]
        means.append(table["pd"].iloc[people.distinct(alike[:40], 40)[3:31:3]].mean())
    assert np.isclose(made.examples.margins, means).mean() > 0.7  # the others have more people
    np.testing.assert_allclose(made.examples.margins, model.margin(made.examples.rows), atol=0.15)
    assert "its decision is inferred" in made.notes[-1]


def test_inferred_decisions_that_no_model_fits_rule_out_a_level_and_not_the_run():
    model, X = linear_case()
    table, scores = X.assign(pd=model.margin(X)), vs.Scores("pd", cutoff=0, favourable="above")
    options = {"model_class": "linear", "levels": [0, 90], "kappa": 0.9, "lies": "table"}
    profiles = vs.Profiles(1, dict.fromkeys(X, 0.7))
    result = quick_explore(scores, table, explainer=Rows(range(200)), profiles=profiles, **options)
    assert result.summary["omitted_pct"] == 90
    assert "inferred decisions" in result.tables["diagnostics"]["problem"][0]


def test_the_verdict_is_on_the_values_in_the_file(tmp_path):
    table = applicants()[0].drop(columns=["applicant_id", "housing"])
    model = vs.LinearModel({"income": 1 / 12_000, "debt ratio": -2}, -3)
    profiles = vs.Profiles(10, {"income": 5000, "debt ratio": 0.1})
    result = quick_explore(model, table, kappa=0.6, profiles=profiles)
    saved = vs.read_table(result.save(tmp_path) / "private" / "judged.csv")[list(result.judged)]
    assert (saved["income"] % 5000 == 0).all() and saved["debt ratio"].equals(
        saved["debt ratio"].round(1)
    )
    assert ((model.margin(saved) >= 0) == (saved["decision"] == "accepted")).all()
    again = vs.audit(model, table, saved, 0.3, 0.6, seed=1, gaming=False)
    ours, theirs = (each.summary["lie_certainty"][0]["value"] for each in (result, again))
    assert again.summary["within_kappa"] and theirs == pytest.approx(ours, abs=0.03)
    assert again.summary["privacy"]["n_exposed"] == result.summary["privacy"]["n_exposed"] == 0
    assert "profiles" not in " ".join(result.summary["notes"]).replace("profiles are left", "")


def test_every_run_says_how_near_its_rows_are_to_real_people():
    model, X = linear_case(200)
    X = pd.concat([X, X[:1]], ignore_index=True)
    rows = pd.concat([X[:3], X[3:4] + 0.01])
    result = vs.audit(model, X, rows, kappa=1, space=RAW, gaming=False, lies="table")
    to_real, between = cdist(rows, X), np.sort(cdist(X, X), axis=1)[:, 1]
    table, figures = result.tables["privacy"], result.summary["privacy"]
    assert table["shared_by"].tolist() == [2, 1, 1, 0] and (
        figures["n_real"],
        figures["n_unique"],
    ) == (3, 2)
    np.testing.assert_allclose(table["to_nearest_applicant"], to_real.min(axis=1), atol=1e-12)
    np.testing.assert_allclose(
        table["applicant_to_next"], between[to_real.argmin(axis=1)], atol=1e-12
    )
    assert figures["median_between_applicants"] == pytest.approx(np.median(between))
    assert result.verdict == "unsafe" and "Profiles(" in result.summary["reason"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blend": 0}, "blend must be"),
        ({"blend": 150}, "No blend of 150 people from these 100 rows"),
        ({"blend": 10**6}, "Lower blend to 200"),
        ({"rounding": 100}, "by column"),
        ({"rounding": {"income": 0}}, "rounding of 'income'"),
        ({"rounding": {"incom": 10}}, "Did you mean 'income'"),
        ({"rounding": {"housing": 10}}, "holds categories"),
    ],
)
def test_bad_settings_name_their_cause(options, message):
    table = applicants(100)[0].drop(columns="applicant_id")
    model = vs.wrap(lambda t: t["income"] - 50_000 + 999 * (t["housing"] == "own"), 1)
    with pytest.raises(vs.VsexploreError, match=message):
        quick_explore(model, table, profiles=vs.Profiles(**options))


@pytest.mark.slow
def test_blends_of_ten_represent_the_credit_table_nearly_as_well_as_medoids():
    credit = vs.credit_default()
    X = ((credit.X - credit.X.mean()) / credit.X.std(ddof=0)).to_numpy()
    medoids, model = vs.KMedoids(300).select(X), fit_reference(Logistic(), credit)[0]
    made = profiles_of(model, credit.X, medoids, vs.Profiles(10), vs.FeatureSpace())
    rows, medoids = made.examples.rows, made.positions  # A few are too like one person's row.
    blends = (rows - credit.X.mean()) / credit.X.std(ddof=0)
    own, blended = (cdist(X, each).min(axis=1).mean() for each in (X[medoids], blends))
    print(f"credit: mean distance {blended:.4f} to {len(rows)} blends, {own:.4f} to the medoids")
    assert len(rows) >= 295 and blended <= 1.04 * own


@pytest.mark.slow
def test_a_blended_and_rounded_hmeq_release_passes_a_fresh_audit(shared, tmp_path):
    model, X, _ = lender("hmeq", shared)
    rounding = {"LOAN": 1000, "MORTDUE": 5000, "VALUE": 5000, "CLAGE": 12, "DEBTINC": 1, "YOJ": 1}
    result = vs.explore(model, X, profiles=vs.Profiles(10, rounding), baseline=False, gaming=False)
    saved = vs.read_table(result.save(tmp_path) / "private" / "judged.csv")[list(result.judged)]
    for summary in (result.summary, vs.audit(model, X, saved, seed=1, gaming=False).summary):
        assert summary["within_kappa"] and summary["privacy"]["n_exposed"] == 0


def test_a_rounding_finer_than_any_digit_changes_nothing():
    model, X = linear_case()
    made = profiles_of(model, X, range(5), vs.Profiles(1, dict.fromkeys(X, 1e-320))).examples
    np.testing.assert_array_equal(made.rows, X[:5])


def blends(table, space=None, **options):
    model = vs.wrap(lambda t: np.sin(t.astype(float).fillna(-1)).sum(axis=1), 1)
    profiles = vs.Profiles(**options)
    return profiles_of(model, table, range(100), profiles, space or vs.FeatureSpace()).examples.rows


def noise(n=1000):
    rng = np.random.default_rng(0)
    return rng, pd.DataFrame(rng.normal(size=(n, 8))).add_prefix("x")


def test_a_column_with_few_values_keeps_to_them():
    rng, table = noise()
    assert set(blends(table.assign(term=rng.choice([36, 48, 84], 1000))).term) == {36, 48, 84}


@pytest.mark.parametrize("none", [0, 100])
def test_no_profile_has_a_pairing_that_hardly_any_row_has(none):
    rng, table = noise()
    is_late = rng.random(1000) < 0.35
    has_date = is_late & (rng.random(1000) < 0.96)
    table["late"] = np.where(is_late, rng.integers(1, 99, 1000), none)
    table["since"] = np.where(has_date, rng.integers(1, 60, 1000), np.nan)
    rows = blends(table, vs.FeatureSpace(steps=dict.fromkeys(table.columns[:8], 0.2)))
    assert len(rows) > 95 and 5 < rows.since.notna().sum() < 60
    assert (rows.late != none).equals(rows.since.notna())


def test_rounding_stays_within_the_limits_and_off_the_codes():
    rng, table = noise()
    table = table.assign(age=rng.integers(21, 28, 1000), savings=rng.integers(1, 700, 1000))
    space = vs.FeatureSpace(limits={"age": (21, 99)}, special={"savings": [0]})
    rows = blends(table, space, rounding={"age": 10, "savings": 1000})
    assert set(rows.age) == {30} and set(rows.savings) == {1000}
    with pytest.raises(vs.VsexploreError, match="No multiple of 100 is within the limits of 'age'"):
        blends(table, space, rounding={"age": 100})


def test_a_likely_code_is_never_averaged_into_an_amount():
    rng, table = noise()
    table["months"] = np.where(table.index % 20 == 0, 999_999, rng.integers(1, 90, 1000))
    rows = blends(table, vs.FeatureSpace(steps={"months": 1e8}))
    assert (rows.months < 90).all()


@pytest.mark.parametrize("dtype", [int, bool])
def test_dummies_blend_as_one(dtype):
    rng, table = noise()
    table = pd.get_dummies(table.assign(home=rng.choice(list("abcd"), 1000)), dtype=dtype)
    rows = blends(table, vs.FeatureSpace(steps=dict.fromkeys(table.columns[8:], 50)))
    assert len(rows) > 95 and (rows.iloc[:, 8:].sum(axis=1) == 1).all()


def test_figures_are_as_fine_as_a_person_would_write_them():
    table = loans().assign(
        share=lambda t: t.debt / t.debt.sum(), cents=lambda t: t.debt[::-1].array
    )
    rows = blends(table, vs.FeatureSpace(derived=RATIO), rounding={"income": 1000})
    assert rows.dti.equals(with_ratio(rows, 1).dti) and not rows.dti.equals(rows.dti.round())
    assert rows.share.equals(rows.share.round(5)) and rows.share.nunique() > 50
    assert rows.cents.equals(rows.cents.round(2)) and not rows.cents.equals(rows.cents.round(1))
