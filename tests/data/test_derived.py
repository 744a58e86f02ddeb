"""Formulas, and derived columns against the table that they come from."""

import numpy as np
import pandas as pd
import pytest
from loans import RATIO, STEPS, loans, with_ratio
from scipy.spatial.distance import pdist

import vsexplore as vs
from vsexplore.data.space import fit_space


def fitted(table, **options):
    return fit_space(vs.FeatureSpace(**options), table, list(table))


def after(encoding, table, **typed):
    """The rows once these columns are typed in."""
    start, end = encoding.values(table), encoding.values(table.assign(**typed))
    return encoding.rows(encoding.follow(start, end))


def test_a_derived_column_has_no_distance_but_priors_see_it():
    table = loans(50).mask(lambda t: t.index.to_series() < 5, axis=0).fillna({"debt": 9000})
    encoding, plain = fitted(table, derived=RATIO, steps=STEPS), fitted(table)
    points = encoding.points(table)
    typed = fitted(table[list(STEPS)], steps=STEPS).points(table)
    np.testing.assert_allclose(pdist(points), pdist(typed), atol=1e-9)
    np.testing.assert_allclose(points * encoding.stretch, plain.points(table), atol=1e-12)
    np.testing.assert_allclose(encoding.prior.points(table), plain.points(table), atol=1e-12)
    np.testing.assert_allclose(encoding.decode(points), table)


@pytest.mark.parametrize("decimals", [None, -1, 0, 1])
@pytest.mark.parametrize("source", ["100*`Debt`/ Income", lambda t: 100 * t.debt / t.income])
def test_it_is_rounded_as_the_table_rounds_it(source, decimals):
    table = loans(decimals=decimals)
    lies = after(fitted(table, derived={"dti": source}), table, income=table.income + 777)
    pd.testing.assert_frame_equal(lies, with_ratio(lies, decimals))


def test_an_exact_sum_of_round_figures_is_not_rounded():
    table = loans().round(-2).eval("total = income + debt")[["income", "debt", "total"]]
    encoding = fitted(table, derived={"total": "income + debt"})
    assert after(encoding, table, debt=table.debt + 7).total.equals(table.total + 7)


def test_inputs_may_have_been_rounded_afterwards_and_then_only_a_lie_moves_the_result():
    table = loans(decimals=2).round({"income": -2, "debt": -2}).astype("float32").assign(age=30)
    assert (after(fitted(table, derived=RATIO), table, age=31).dti == table.dti).all()


def test_the_rows_that_disagree_are_listed():
    table = loans(decimals=1).rename(index="A{}".format)
    table.loc[["A7", "A90"], "dti"] += 0.2
    with pytest.raises(vs.VsexploreError, match=r"'dti' disagrees with 2 of .*: 'A7', 'A90'\."):
        fitted(table, derived=RATIO)


@pytest.mark.parametrize("for_zero", [np.nan, 0, 999])
@pytest.mark.parametrize("gap", [np.nan, -9])
@pytest.mark.parametrize("for_gap", [np.nan, -9, "as zero"])
def test_division_by_zero_and_gaps_follow_the_table(for_zero, gap, for_gap):
    def complete(t):
        is_gap = t.b.isna() | (t.b == -9)
        share = ((t.a + t.b.mask(is_gap, 0)) / t.n).round(2).mask(t.n == 0, for_zero)
        return t.assign(share=share if for_gap == "as zero" else share.mask(is_gap, for_gap))

    rng = np.random.default_rng(0)
    typed = pd.DataFrame(rng.integers([1, 0, 0], [99, 6, 4], (300, 3)), columns=["a", "b", "n"])
    table = complete(typed.astype(float).replace({"b": {5: gap}}))
    encoding = fitted(table, derived={"share": "(a + b) / n"}, special={"b": [-9]})
    lies = after(encoding, table, **{name: table[name].to_numpy()[::-1] for name in "bn"})
    pd.testing.assert_frame_equal(lies, complete(lies))


def test_a_change_that_has_no_result_is_not_made():
    table = loans()
    pd.testing.assert_frame_equal(after(fitted(table, derived=RATIO), table, income=0.0), table)


def test_a_gap_that_the_inputs_do_not_explain_stays():
    table = loans()
    table.loc[:9, "dti"] = np.nan
    encoding = fitted(table, derived=RATIO)
    assert after(encoding, table, income=5e4).dti.isna().equals(table.dti.isna())
    values = encoding.values(table)
    assert encoding.obeys(values[[0, 0, 20]], values[[1, 20, 21]]).tolist() == [True, False, True]


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').getcwd()",
        "debt.mean()",
        "debt[0]",
        "debt if income else 0",
        "debt > income",
        "debt + 'a'",
        "(lambda: debt)",
        "debt /",
        "debt; income",
        "3",
        "",
        "-" * 100_000 + "debt",
    ],
    ids=lambda text: text[:20],
)
def test_anything_but_arithmetic_is_refused(text):
    with pytest.raises(vs.VsexploreError, match=r"The formula of 'dti', .* cannot be read"):
        fitted(loans(), derived={"dti": text})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"derived": {"dti": "debt / incom"}}, "Did you mean 'income'"),
        ({"derived": {"dti": 3}}, "a formula as text, or a function"),
        ({"derived": RATIO | {"debt": "dti * income"}}, "depend on themselves"),
        ({"derived": {"dti": lambda t: t.debt / t.debt.mean()}}, "that row's own columns"),
        ({"derived": {"dti": lambda t: t.dept}}, "failed on a table"),
        ({"derived": {"dti": lambda t: 3}}, "one value for each row"),
        ({"derived": RATIO, "categorical": ["dti"]}, "holds categories"),
        ({"derived": RATIO, "mutable": ["dti"]}, "follows from 'debt', 'income'"),
        ({"valid": "debt"}, "valid, 'debt', cannot be read"),
        ({"valid": "debt > income"}, "valid excludes 59"),
        ({"values": {"dti": []}}, "amounts that exist"),
        ({"values": {"dti": [3, 5]}}, "values of 'dti' exclude"),
        ({"labels": {"dept": "Debt"}}, "Did you mean 'debt'"),
        ({"special": {"debt": {-9: 1}}}, "name of a code"),
        ({"value_names": {"dept": {0: "none"}}}, "Did you mean 'debt'"),
        ({"value_names": {"debt": ["none"]}}, "value_names of 'debt' must be like"),
        ({"value_names": {"debt": {0: False}}}, "name of 0 in 'debt' must be some text"),
    ],
)
def test_bad_declarations_name_their_cause(options, message):
    with pytest.raises(vs.VsexploreError, match=message):
        fitted(loans(decimals=0), **options)


@pytest.mark.parametrize(
    ("valid", "expected"),
    [
        ("0 <= a < b", [1, 0, 1, 1]),
        ("not a > b", [1, 0, 1, 1]),
        ("a < b and `the home` != 'rent'", [1, 0, 1, 0]),
        ("a != -9 or b == 0", [1, 1, 1, 0]),
    ],
)
def test_valid_rules_nothing_out_by_comparing_a_gap_or_a_code(valid, expected):
    columns = {"a": [1, 3, np.nan, -9], "b": [2] * 4, "the home": ["own", "own", None, "rent"]}
    encoding = fitted(table := pd.DataFrame(columns), valid=valid, special={"a": [-9]})
    assert encoding.is_valid(encoding.values(table)).tolist() == expected


def test_a_function_that_excludes_everyone_with_a_gap_is_refused():
    table = loans().assign(debt=lambda t: t.debt.mask(t.index < 30))
    with pytest.raises(vs.VsexploreError, match="every row in which 'debt' is missing"):
        fitted(table, valid=lambda t: t.debt < 5 * t.income)
