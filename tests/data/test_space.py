import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import vsexplore as vs
from vsexplore.data.space import fit_space


def points(table, **options):
    return fit_space(vs.FeatureSpace(**options), table, list(table)).points(table)


@pytest.mark.parametrize(
    ("scale", "peer"), [("standard", StandardScaler), ("minmax", MinMaxScaler)]
)
def test_scales_match_scikit_learn(scale, peer):
    table = pd.DataFrame(np.random.default_rng(0).normal(1e6, [1, 50, 0], (40, 3)))
    np.testing.assert_allclose(points(table, scale=scale), peer().fit_transform(table), atol=1e-8)


def test_steps_are_business_units_whatever_the_letter_case():
    table = pd.DataFrame({"Income": [30_000, 35_000], "housing": ["own", "own"]})
    assert pdist(points(table, steps={"income": 5000})) == pytest.approx([1])


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_any_change_of_category_is_one_step_and_missing_is_a_category(dtype):
    table = pd.DataFrame({"housing": pd.Series(["own", "rent", None], dtype=dtype)})
    assert pdist(points(table)) == pytest.approx([1, 1, 1])
    assert pdist(points(table, steps={"housing": 5})) == pytest.approx([0.2] * 3)


def test_missing_numbers_are_together_and_a_step_from_any_value():
    table = pd.DataFrame({"n": pd.array([None, None, 4], dtype="Int64")})
    assert pdist(points(table)) == pytest.approx([0, 1, 1])


def test_decoding_gives_the_rows_back():
    table = pd.DataFrame(
        {
            "n": [1.5, np.nan, 7.0],
            "kind": pd.Categorical(["b", None, "a"]),
            "flag": [True, False, True],
        }
    )
    encoding = fit_space(vs.FeatureSpace(), table, list(table))
    pd.testing.assert_frame_equal(encoding.decode(encoding.points(table)), table)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"a": [1.0, np.inf]}, {}, "infinite in rows 1"),
        ({"a": pd.to_datetime(["2020-01-01"])}, {}, "no distance"),
        ({"name": [f"person {i}" for i in range(30)]}, {}, "identifiers"),
        ({"income": [1]}, {"immutable": ["incme"]}, "Did you mean 'income'"),
        ({"a": [1]}, {"steps": {"a": 0}}, "above 0"),
        ({"a": [1]}, {"scale": "standrad"}, "Did you mean 'standard'"),
    ],
)
def test_bad_input_names_its_cause(table, options, message):
    with pytest.raises(vs.VsexploreError, match=message):
        points(pd.DataFrame(table), **options)


INCOMES = pd.DataFrame({"income": np.arange(20_000.0, 80_000, 300)})


@pytest.mark.parametrize("cell", [1e300, -1.7e308, 1e20])
def test_an_extreme_cell_is_named_with_its_row_unless_it_is_a_code(cell):
    table = INCOMES.mask(INCOMES.index.to_series() == 100, cell, axis=0)
    with pytest.raises(vs.VsexploreError, match=r"'income' has amounts of size .* in rows 100,"):
        points(table)
    with pytest.raises(vs.VsexploreError, match="in rows 100,"):
        fit_space(vs.FeatureSpace(), INCOMES, ["income"], others=[table[99:]])
    assert len(np.unique(points(table, special={"income": [cell]}), axis=0)) == len(table)


def test_a_column_too_small_to_square_is_refused_but_one_tiny_cell_is_not():
    with pytest.raises(vs.VsexploreError, match="change the column's unit"):
        points(INCOMES * 1e-300)
    assert np.isfinite(points(pd.DataFrame({"share": [1e-320, 0.2, 0.3, 0.5]}))).all()


@pytest.mark.parametrize("step", [1e300, 1e-300])
def test_an_extreme_step_is_named(step):
    with pytest.raises(vs.VsexploreError, match="The step of 'income'"):
        points(INCOMES, steps={"income": step})


@pytest.mark.parametrize("limits", [(0, 250), (2e6, None), (20_000, 40_000)])
@pytest.mark.parametrize("n_zeros", [0, 600])
def test_limits_that_exclude_most_amounts_are_refused(limits, n_zeros):
    table = INCOMES.reindex(range(len(INCOMES) + n_zeros), fill_value=0)
    with pytest.raises(vs.VsexploreError, match=r"limits of 'income'.* exclude .* to 79,700"):
        points(table, limits={"income": limits})


def test_limits_may_leave_out_outliers_zeros_and_codes():
    table = pd.DataFrame({"income": [*INCOMES.income, *[0] * 300, *[-9] * 300]})
    options = {"limits": {"income": (25_000, 70_000)}, "special": {"income": [-9]}}
    assert points(table, **options).shape == (800, 2)
