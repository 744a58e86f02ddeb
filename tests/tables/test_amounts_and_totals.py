import numpy as np
import openpyxl
import pandas as pd
import pytest
from cases import applicants, linear_case
from hypothesis import given, settings
from hypothesis import strategies as st

import vsexplore as vs
from vsexplore.binding.population import bind
from vsexplore.tables.export import write_csv
from vsexplore.tables.text_columns import check_no_numbers_as_text
from vsexplore.tables.totals import check_no_totals


@pytest.fixture
def read(tmp_path):
    def read(table, **options):
        frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame({"a": table, "b": 0.25})
        frame.to_csv(tmp_path / "table.csv", index=False)
        return vs.read_table(tmp_path / "table.csv", **options)

    return read


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$49,380", "-$5", "$-6", "($1,250)", "$ 7"], [49380, -5, -6, -1250, 7]),
        (["49,000 kr", "5 kr.", None, "N/A"], [49000, 5, np.nan, np.nan]),
        (["49k", "1.1K", "-2 k"], [49000, 1100, -2000]),
        (["£49k", "£0.5k"], [49000, 500]),
        (["49 k€", "2 k€"], [49000, 2000]),
        (["1.234,50 €", "7,25 €"], [1234.5, 7.25]),
        (["CHF 49'380", "CHF 5"], [49380, 5]),
        (["PHP 49,000.50", "PHP 5.00"], [49000.5, 5]),
        (["R$ 12", "R$ 1.5"], [12, 1.5]),
        (["49 000 zł", "5 zł"], [49000, 5]),
        (["5 Kč", "6 Kč"], [5, 6]),
        ([f"{age} years" for age in range(20, 40)], list(range(20, 40))),
    ],
    ids=lambda cells: str(cells[0]),
)
@pytest.mark.filterwarnings("error")
def test_amounts_in_one_unit_are_numbers(read, cells, values):
    np.testing.assert_array_equal(read(cells)["a"].to_numpy(), values)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["5%", "7%"], "line 2.*'5%'.*percent='fraction'.*percent='points'"),
        (["$5", "$6", "€7"], "line 4.*'€7'"),
        (["49k", "50k", "950"], "line 4.*'950'"),
        (["1", "2", "3+"], r"line 4.*'3\+'.*text="),
        (["49.000 kr", "50.000 kr"], "line 2.*decimal="),
        ([f"{i}M" for i in range(1, 30)], "line 2.*unit is unclear"),
        (["36 months", "60 months"], "line 2.*unit is unclear"),
    ],
    ids=lambda cells: cells[0],
)
def test_an_unclear_unit_is_named_and_is_no_category_unless_asked(read, cells, message):
    with pytest.warns(vs.VsexploreWarning, match=message):
        table = read(cells)
    assert table["a"].tolist() == cells
    with pytest.raises(vs.VsexploreError, match=message):
        check_no_numbers_as_text(table, ["a"])
    with pytest.raises(vs.VsexploreError, match="numbers as text"):
        check_no_numbers_as_text(pd.DataFrame({"a": cells}), ["a"])
    check_no_numbers_as_text(read(cells, text=["a"]), ["a"])


@pytest.mark.parametrize(
    "cells",
    [
        ["A001", "A002"],
        ["1st", "2nd", "3rd"],
        ["1st lien", "1st lien", "2nd lien"],
        ["4th grade", "5th grade", "6th grade"],
        ["1_own", "1_own", "2_rent"],
        ["401k", "401k", "IRA"],
        ["401k", "403b", "403b"],
        ["1-5", "6-10"],
        ["<25", "25-40", "40+"],
        ["0", "$1-$9k", "$10k+"],
        ["1A", "2B", "3C"],
        ["5 Jan", "6 Jan"],
    ],
    ids=str,
)
@pytest.mark.filterwarnings("error")
def test_text_with_digits_stays_text(read, cells):
    table = read(cells)
    assert table["a"].tolist() == cells
    check_no_numbers_as_text(table, ["a"])


def test_one_option_says_what_a_percentage_means(read, tmp_path):
    assert read(["12.3%", "-5 %"], percent="fraction")["a"].tolist() == [0.123, -0.05]
    assert read(["12,3%", "-5 %"], percent="points")["a"].tolist() == [12.3, -5]
    book = openpyxl.Workbook()
    book.active.append(["a", "b"])
    book.active.append([0.123, 0.5])
    book.active["A2"].number_format = "0.0%"
    book.save(tmp_path / "rates.xlsx")
    for percent, value in ((None, 0.123), ("fraction", 0.123), ("points", 12.3)):
        assert vs.read_table(tmp_path / "rates.xlsx", percent=percent).iloc[0].tolist() == [
            value,
            0.5,
        ]


def test_categories_that_look_like_amounts_are_written_as_text(tmp_path):
    write_csv(pd.DataFrame({"band": ["10k", "20k"], "fee": ["5 kr", "6 kr"]}), tmp_path / "a.csv")
    assert vs.read_table(tmp_path / "a.csv").iloc[0].tolist() == ["10k", "5 kr"]


def summary(rows, label, how):
    numbers = rows.select_dtypes("number").agg(how).round(2)
    return pd.DataFrame([{rows.columns[0]: label, **numbers}])


TABLE = applicants(300)[0]
MIXED = {"income": "sum", "debt ratio": "mean"}


@pytest.mark.parametrize("label", [None, "Average", "Summe", "Total (300)", "合計", "A00300"])
@pytest.mark.parametrize("how", ["sum", "mean", MIXED, {"income": "sum"}], ids=str)
def test_a_totals_row_is_known_by_its_values(read, label, how):
    with pytest.raises(vs.VsexploreError, match="line 302 looks like totals"):
        read(pd.concat([TABLE, summary(TABLE, label, how)]))
    with pytest.raises(vs.VsexploreError, match="line 2 looks like totals"):
        read(pd.concat([summary(TABLE, label, how), TABLE]))


@pytest.mark.parametrize("how", ["sum", "mean", MIXED], ids=str)
@pytest.mark.parametrize("label", [None, "Zwischensumme"])
def test_subtotals_are_found(read, label, how):
    blocks = [TABLE[start : start + 100] for start in (0, 100, 200)]
    parts = [part for rows in blocks for part in (rows, summary(rows, label, how))]
    for kept in (parts, parts[:-1], [*parts[::2][:2], *parts[3:5]]):
        with pytest.raises(vs.VsexploreError, match=r"line (102|202|203|304) looks like totals"):
            read(pd.concat(kept))


def test_totals_of_some_rows_and_totals_in_odd_places_are_found(read):
    total, some = summary(TABLE, "Summe", "sum"), summary(TABLE[::3], "Summe A", "sum")
    for line, parts in {
        2: [total, summary(TABLE, "Mittel", "mean"), TABLE],
        302: [TABLE, some, summary(TABLE[1::3], "Summe B", "sum")],
        152: [TABLE[:150], total, TABLE[150:]],
    }.items():
        with pytest.raises(vs.VsexploreError, match=f"line {line} looks like totals"):
            read(pd.concat(parts))


def test_totals_are_found_among_numbers_alone_and_in_a_dataframe():
    X = TABLE[["income", "debt ratio"]]
    for how in ("sum", "mean"):
        with pytest.raises(vs.VsexploreError, match=f"Row '{how}' of the table looks like totals"):
            vs.explore(vs.LinearModel([1, 1]), pd.concat([X, X.agg([how])]))


@settings(max_examples=200)
@given(st.integers(0, 2**32), st.integers(4, 400), st.integers(1, 6))
def test_applicants_are_not_taken_for_totals(seed, n, width):
    rng = np.random.default_rng(seed)
    kinds = [
        rng.poisson(1, n),
        rng.lognormal(8, 2, n).round(-2),
        rng.normal(40, 9, n).round(),
        rng.normal(size=n),
        np.where(rng.random(n) < 0.05, np.nan, rng.random(n).round(2)),
        np.arange(n),
        rng.choice(["own", "rent", "other"], n, p=[0.6, 0.37, 0.03]),
    ]
    check_no_totals(pd.DataFrame({i: kinds[i] for i in rng.permutation(7)[:width]}), str)


def test_columns_that_are_declared_no_feature_show_no_totals():
    model, X = linear_case(300)
    X["batch amount"] = [*range(299), sum(range(299))]
    with pytest.raises(vs.VsexploreError, match="Row 1299 of the table looks like totals"):
        bind(model, X, vs.FeatureSpace())
    assert len(bind(model, X, vs.FeatureSpace(features=list(X)[:-1])).table) == 300


@pytest.mark.parametrize("name", ["hmeq", "heloc", "credit_raw"])
def test_real_tables_hold_no_totals_and_no_doubts(shared, name):
    assert not vs.read_table(shared(f"data/{name}.csv.gz")).attrs


@pytest.mark.parametrize("housing", ["own", "corporate", None])
def test_a_large_last_applicant_is_no_total(read, housing):
    rng = np.random.default_rng(0)
    table = TABLE.assign(amount=rng.normal(15_000, 4000, 300).round(-2))
    table.loc[300] = ["A00300", 600_000, 0.4, housing, 300_000]
    assert len(read(table)) == 301
