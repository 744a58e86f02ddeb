"""Further columns of a release."""

import numpy as np
import pandas as pd
import pytest
from cases import linear_case
from sklearn.ensemble import HistGradientBoostingClassifier

import vsexplore as vs
from vsexplore.binding.population import bind

MODEL, X = linear_case()
X = X.set_axis(["income", "debt", "age"], axis=1)
MODEL = vs.LinearModel(MODEL.weights, MODEL.bias)
ROWS = X[abs(MODEL.margin(X)) > 1][:24]
MARGINS = MODEL.margin(ROWS)
NOISE = np.random.default_rng(0).permutation(24)


def audit(release, model=MODEL, table=X, **options):
    options |= {
        "sampler": vs.Polytope(100),
        "lies": "table",
        "model_class": "linear",
        "gaming": False,
        "allow_real_rows": True,
    }
    return vs.audit(model, table, release, kappa=1, **options)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("score", MARGINS),
        ("x9", 1 / (1 + np.exp(MARGINS))),
        ("Punkte", (600 + 40 * MARGINS).round(-1).astype(int)),
        ("ref", (600 + 40 * MARGINS).round().astype(int)),
        (
            "rate offered",
            [
                f"{9 - margin + noise / 240:.1f}%"
                for margin, noise in zip(MARGINS, NOISE, strict=True)
            ],
        ),
        ("Stufe", pd.qcut(MARGINS, 5, labels=list("EDCBA")).astype(str)),
        ("ReasonCode1", np.resize(["R01", "R07"], 24)),
        ("Hinweis", np.where(MARGINS < 0, "Your income is too low", None)),
        ("Grund", np.where(MARGINS < 0, np.where(NOISE % 2, "Schulden", "Einkommen"), None)),
        (
            "note",
            np.char.add(np.where(MARGINS < 0, "low ", "good "), np.resize(["pay", "past"], 24)),
        ),
        ("comment", [f"PD {1 / (1 + np.exp(margin)):.3%}" for margin in MARGINS]),
        ("limit", [f"{1500 + 300 * margin:,.2f}" for margin in MARGINS]),
        ("result", ["pending", *MARGINS[1:]]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_score_a_band_or_a_reason_rules_out_safe(name, values):
    release = ROWS.assign(**{name: values})
    result = audit(release)
    assert result.verdict == "inconclusive" and repr(name) in repr(result) and result.release.empty
    earlier = audit([], published=release)
    assert earlier.verdict == "inconclusive"
    assert f"{name!r} of the rows published earlier" in earlier.summary["reason"]


@pytest.mark.parametrize(
    ("name", "text", "labels"),
    [
        ("reason_1", "Too little earned", {}),
        ("Reason 2", "R07", {}),
        ("why", "Yearly pay is too low", {"income": "Yearly pay"}),
    ],
)
def test_one_reason_for_every_refusal_is_no_copy_of_the_decision(name, text, labels):
    listed = ROWS.assign(**{name: np.where(MARGINS < 0, text, None)})
    space = vs.FeatureSpace(labels=labels)
    assert audit(listed, space=space).verdict == "inconclusive"
    if labels:
        assert audit([], published=listed, space=space).verdict == "inconclusive"
    else:  # Reasons that are public already are counted, so they must name a column.
        with pytest.raises(vs.VsexploreError, match=f"has the reason '{text}', which is not"):
            audit([], published=listed, space=space)
    assert audit(listed[MARGINS >= 0], space=space).verdict == "safe"


@pytest.mark.parametrize(
    ("index", "verdict"),
    [
        (pd.Index((600 + 40 * MARGINS).round().astype(int), name="Punkte"), "inconclusive"),
        (pd.Index(MARGINS), "inconclusive"),
        (pd.MultiIndex.from_arrays([NOISE, MARGINS]), "inconclusive"),
        (pd.Index(10_000 + 7 * NOISE, name="customer"), "inconclusive"),
        (pd.Index([f"profile {n}" for n in NOISE]), "safe"),
        (pd.Index([f"C-{n}" for n in NOISE]), "safe"),
    ],
)
def test_an_index_is_examined_as_a_column_is(index, verdict):
    assert audit(ROWS.set_axis(index)).verdict == verdict


@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_a_very_short_list_of_scores_cannot_be_cleared(n_rows):
    assert audit(ROWS.assign(x9=MARGINS)[:n_rows]).verdict == "inconclusive"


RNG = np.random.default_rng(1)
FACTS = {
    "REASON": RNG.choice(["Debt Consolidation", "Home Improvement"], len(X)),
    "operating_unit": RNG.choice(["north", "south", "west"], len(X)),
    "risk_appetite_score": (X["age"] + RNG.normal(size=len(X))).round(2),
}
NEEDED = (X["income"] - MODEL.margin(X)).round(3)
NAMED = vs.LinearModel(dict(zip(X, MODEL.weights, strict=True)), MODEL.bias)


@pytest.mark.slow_after_the_first
@pytest.mark.parametrize("n_rows", [2, 5, 24])
def test_harmless_columns_change_nothing(n_rows):
    harmless = {
        "customer": 10_000 + 7 * NOISE,
        "score_sheet": [f"C-{n}" for n in NOISE],
        "no.": range(1, 25),
        "example": [f"Example {n}" for n in NOISE],
        "who": [f"Applicant {letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWX"],
        "approved": np.where(MARGINS >= 0, "yes", "no"),
        "year": 2026,
    }
    table, space = X.assign(**FACTS), vs.FeatureSpace(identifiers=["customer"])
    listed = table.loc[ROWS.index].assign(**harmless)[:n_rows]
    plain, padded = audit(ROWS[:n_rows], NAMED), audit(listed, NAMED, table, space=space)
    assert padded.verdict == "safe" and padded.release.equals(plain.release)
    assert len(padded.release) == n_rows
    assert audit([], NAMED, table, space=space, published=listed).verdict == "safe"
    assert padded.curve.equals(plain.curve)


@pytest.mark.slow_after_the_first
@pytest.mark.parametrize("in_the_table", [False, True])
@pytest.mark.parametrize(
    "values",
    [
        NEEDED,
        NEEDED.round(1),
        NEEDED.map("EUR {:.3f}".format),
        (1000 * NEEDED + 9000).map("{:.0f}GBP".format),
        (1000 * NEEDED + 9000).map("earn-{:.0f}".format),
        (2 * X["income"]).clip(0, 1),
        np.sin(3 * X["debt"]),
        (X["income"] < X["debt"]).map({True: "earnings", False: "obligations"}),
        (1 + (X["income"] < -1)) * (MODEL.margin(X) < 0),
    ],
    ids=range(9),
)
def test_a_column_that_draws_the_boundary_is_never_safe_whatever_its_name(values, in_the_table):
    table = X.assign(branch=values) if in_the_table else X
    assert audit(X.assign(branch=values)[:24], NAMED, table).verdict == "inconclusive"


def test_a_rank_is_no_line_number_and_a_short_list_of_scores_no_reference():
    ranked = ROWS.iloc[np.argsort(MARGINS)][::2].assign(line=range(1, 13))
    coded = ROWS.assign(case=[f"PD{500 - 100 * margin:04.0f}" for margin in MARGINS])[:6]
    assert audit(ranked).verdict == audit(coded).verdict == "inconclusive"


def test_an_unknown_column_is_in_doubt_and_so_is_a_score_among_the_identifiers():
    assert audit(ROWS.assign(branch=np.resize(["north", "west"], 24))).verdict == "inconclusive"
    space = vs.FeatureSpace(identifiers=["pd"])
    assert audit(ROWS.assign(pd=MARGINS), space=space).verdict == "inconclusive"


@pytest.mark.slow_after_the_first
@pytest.mark.parametrize(
    ("values", "verdict"),
    [(MODEL.margin(X), "inconclusive"), (NEEDED, "inconclusive"), (FACTS["REASON"], "safe")],
    ids=["score", "income needed", "purpose"],
)
def test_a_column_that_the_model_ignores_is_not_published_and_is_examined_in_a_list(
    values, verdict
):
    model = vs.wrap(lambda t: MODEL.margin(t[list(X)]), 1)
    table = X.assign(REASON=values)
    result = audit(ROWS, model, table)
    assert result.verdict == "safe" and list(result.release) == [*X, "decision"]
    result = audit(table.loc[ROWS.index], model, table)
    assert result.verdict == verdict
    assert ("'REASON'" in " ".join(result.summary["doubts"])) == (verdict != "safe")


@pytest.mark.parametrize("name", ["hmeq", "heloc"])
def test_no_ordinary_column_of_a_real_table_tracks_a_model_of_the_others(shared, name):
    table = vs.read_table(shared(f"data/{name}.csv.gz"))
    defaults = table.pop("BAD") if name == "hmeq" else table.pop("RiskPerformance") == "Bad"
    read = list(table.select_dtypes("number"))[::2]
    trees = HistGradientBoostingClassifier(max_iter=20, random_state=0).fit(table[read], defaults)
    population = bind(vs.wrap(trees, 0), table, vs.FeatureSpace(), release=table[:100])
    assert population.doubts == ()
