"""Further columns of a release."""

import numpy as np
import pandas as pd
import pytest
from cases import linear_case

import vsexplore as vs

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
    assert earlier.verdict == "safe" and "NOT judged" in " ".join(earlier.summary["notes"])


@pytest.mark.parametrize(
    ("index", "verdict"),
    [
        (pd.Index((600 + 40 * MARGINS).round().astype(int), name="Punkte"), "inconclusive"),
        (pd.Index(MARGINS), "inconclusive"),
        (pd.MultiIndex.from_arrays([NOISE, MARGINS]), "inconclusive"),
        (pd.Index(10_000 + 7 * NOISE, name="customer"), "safe"),
        (pd.Index([f"C-{n}" for n in NOISE]), "safe"),
    ],
)
def test_an_index_is_examined_as_a_column_is(index, verdict):
    assert audit(ROWS.set_axis(index)).verdict == verdict


@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_a_very_short_list_of_scores_cannot_be_cleared(n_rows):
    assert audit(ROWS.assign(x9=MARGINS)[:n_rows]).verdict == "inconclusive"


@pytest.mark.parametrize("n_rows", [2, 5, 24])
def test_harmless_columns_change_nothing(n_rows):
    harmless = {
        "reference": 10_000 + 7 * NOISE,
        "case": [f"C-{n}" for n in NOISE],
        "no.": range(1, 25),
        "branch": np.resize(["north", "south", "west"], 24),
        "approved": np.where(MARGINS >= 0, "yes", "no"),
        "year": 2026,
    }
    plain, padded = audit(ROWS[:n_rows]), audit(ROWS.assign(**harmless)[:n_rows])
    assert padded.verdict == "safe" and padded.release.equals(plain.release)
    assert padded.curve.equals(plain.curve)


def test_a_score_that_would_be_published_as_an_ignored_column_rules_out_safe():
    model = vs.wrap(lambda t: MODEL.margin(t[list(X)]), 1)
    result = audit([], model, X.assign(x9=MODEL.margin(X)))
    assert result.verdict == "inconclusive" and "'x9' tracks" in repr(result)
