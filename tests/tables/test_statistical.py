"""SAS, Stata and SPSS files, through `read_table` and through pandas."""

import datetime
import gzip
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from sas_files import write_sas7bdat
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import vsexplore as vs
from vsexplore.binding.population import bind
from vsexplore.cli.sources import TableFile
from vsexplore.tables import limits
from vsexplore.tables.frames import as_frame
from vsexplore.tables.labels import codes_among
from vsexplore.tables.reading import Form, read_rows_like
from vsexplore.tables.remnants import came_as_bytes

CLEAN = pd.DataFrame(
    {
        "INCOME": [49380.25, 0, np.nan, -1250.5],
        "ARREARS": [0, 2, 0, 11],
        "HOUSING": ["own", None, "rent", "NA"],
        "BRANCH": ["007", "012", "120", "007"],
    }
)
WRITERS = {
    "sas7bdat": write_sas7bdat,
    "xpt 5": lambda table, path: pyreadstat.write_xport(table, path, file_format_version=5),
    "xpt 8": pyreadstat.write_xport,
    "dta 114": lambda table, path: table.to_stata(path, write_index=False),
    "dta 118": lambda table, path: table.to_stata(path, write_index=False, version=118),
    "sav": pyreadstat.write_sav,
    "zsav": lambda table, path: pyreadstat.write_sav(table, path, compress=True),
    "por": pyreadstat.write_por,
}
SCORES = vs.Scores("pd", cutoff=0.12, favourable="below")
HOUSING = {1: "own", 2: "rent", 3: "other"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def applicants(n=300):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "income": rng.normal(48_000, 11_000, n).round(2),
            "months": np.where(rng.random(n) < 0.1, -9.0, rng.integers(0, 60, n)),
            "housing": rng.integers(1, 4, n),
        }
    )
    risk = (48_000 - table.income) / 11_000 + (30 - table.months.clip(0)) / 20 + table.housing % 2
    return table.assign(pd=1 / (1 + np.exp(2.5 - risk)))


def write_labelled(table, path, package, **labels):
    if package == "stata":
        table.to_stata(path, write_index=False, value_labels=labels)
    else:
        pyreadstat.write_sav(table, path, variable_value_labels=labels)


def features(table, model=SCORES, **options):
    encoding = bind(model, table, vs.FeatureSpace(**options)).encoding
    return {feature.name: feature for feature in encoding.features}


@pytest.mark.parametrize("form", WRITERS)
def test_each_form_reads_as_the_clean_table_whatever_its_name(form, path):
    WRITERS[form](CLEAN.fillna({"HOUSING": ""}), path)
    pd.testing.assert_frame_equal(vs.read_table(path), CLEAN)
    path.write_bytes(gzip.compress(path.read_bytes()))
    pd.testing.assert_frame_equal(vs.read_table(path), CLEAN)


@pytest.mark.parametrize("form", WRITERS)
def test_a_file_that_is_cut_short_or_too_large_is_refused(form, path, monkeypatch):
    WRITERS[form](pd.concat([CLEAN.fillna({"HOUSING": ""})] * 50), path)
    monkeypatch.setattr(limits, "MAX_ROWS", 199)
    with pytest.raises(vs.VsexploreError, match="more than 199 rows"):
        vs.read_table(path)
    monkeypatch.undo()
    path.write_bytes(path.read_bytes()[:-333])
    with pytest.raises(vs.VsexploreError, match="export it again"):
        vs.read_table(path)


def test_a_transport_file_must_hold_one_table_in_a_known_encoding(path):
    pyreadstat.write_xport(pd.DataFrame({"city": ["Zxrich"]}), path, file_format_version=5)
    content = path.read_bytes().replace(b"Zxrich", "Zürich".encode("cp1252"))
    path.write_bytes(content)
    with pytest.raises(vs.VsexploreError, match="give encoding"):
        vs.read_table(path)
    assert vs.read_table(path, encoding="cp1252").city.tolist() == ["Zürich"]
    path.write_bytes(content + content[240:])
    with pytest.raises(vs.VsexploreError, match="several tables"):
        vs.read_table(path)


def test_without_pyreadstat_the_error_names_the_extra(path, monkeypatch):
    WRITERS["dta 118"](applicants(), path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(vs.VsexploreError, match=r"Stata file.*\[readstat\]"):
        vs.read_table(path)


@pytest.mark.parametrize("package", ["stata", "spss"])
def test_labelled_amounts_stay_amounts_with_named_codes(package, path):
    plain = applicants()
    write_labelled(plain, path, package, months={-9: "no record", 0: "new"}, housing=HOUSING)
    table = vs.read_table(path)
    assert table.months.tolist() == plain.months.tolist()
    assert table.housing.tolist() == plain.housing.map(HOUSING).tolist()
    declared = features(plain, special={"months": {-9: "no record"}})
    assert features(table)["months"] == declared["months"]
    assert features(table, special={"months": []})["months"].codes == ()
    table.to_parquet(path)
    assert features(pd.read_parquet(path))["months"] == declared["months"]


@pytest.mark.parametrize(
    ("amounts", "labelled", "codes"),
    [
        (range(120), [-1, -9], [-9, -1]),
        (range(300, 850), [0, 9999], [0, 9999]),
        (range(18, 98), [98, 99], [98, 99]),
        ([5e4, 7e4, 2e6], [999_999], [999_999]),
        (range(3, 9), [0, 1, 2], []),
        (range(-2, 3), [-3, 3], []),
        (range(120), [120], []),
    ],
)
def test_a_label_names_a_code_only_if_the_value_is_no_amount(amounts, labelled, codes):
    assert codes_among(pd.Series([*amounts, *labelled], dtype=float), labelled) == codes


def test_declared_missing_values_are_gaps_unless_their_codes_are_asked_for(path):
    stored = pd.DataFrame({"score": [650, -9, 700, 995], "home": [1, 2, 9, 1], "job": list("aXba")})
    pyreadstat.write_sav(
        stored,
        path,
        variable_value_labels={"score": {-9: "no record"}, "home": {**HOUSING, 9: "not asked"}},
        missing_ranges={"score": [-9, {"lo": 990, "hi": 999}], "home": [9], "job": ["X"]},
    )
    expected = {
        "score": [650, np.nan, 700, np.nan],
        "home": ["own", "rent", None, "own"],
        "job": ["a", None, "b", "a"],
    }
    pd.testing.assert_frame_equal(vs.read_table(path), pd.DataFrame(expected))
    kept = vs.read_table(path, codes=list(stored))
    pd.testing.assert_frame_equal(kept, stored)
    model = vs.LinearModel({"score": 1}, -660)
    assert features(kept, model)["score"].special == {-9: "no record", 995: "missing"}
    listed = read_rows_like(path, kept, Form(codes=list(stored)))
    pd.testing.assert_frame_equal(listed, stored)


def test_statas_lettered_missing_values_are_gaps_by_either_route(path):
    stored = pd.DataFrame({"months": [3.0, "a", 12.0, "b"], "age": [30.0, 41.0, np.nan, 52.0]})
    pyreadstat.write_dta(stored, path, missing_user_values={"months": ["a", "b"]})
    expected = stored.assign(months=[3, np.nan, 12, np.nan])
    pd.testing.assert_frame_equal(vs.read_table(path), expected)
    pd.testing.assert_frame_equal(as_frame(pd.read_stata(path, convert_missing=True)), expected)


def test_statas_single_floats_and_dates_keep_their_types(path):
    day = datetime.date(2024, 2, 1)
    stored = pd.DataFrame({"pd": np.float32([0.12, 0.1]), "day": pd.to_datetime([day, None])})
    stored.to_stata(path, write_index=False, convert_dates={"day": "td"})
    table = vs.read_table(path)
    assert (SCORES.margin(table) >= 0).tolist() == [False, True]
    assert table.day[0] == day and pd.isna(table.day[1])


def test_labels_that_are_amounts_or_shared_lose_nothing(path):
    stored = applicants().assign(term=lambda t: 12 * t.housing)
    terms = {x: f"{x} months" for x in (12, 24, 36)}
    write_labelled(stored, path, "spss", term=terms, housing={1: "own", 2: "other", 3: "other"})
    with pytest.warns(vs.VsexploreWarning, match=r"codes=\['term'\]"):
        table = vs.read_table(path)
    assert set(table.housing) == {"own", "other (2)", "other (3)"}
    with pytest.raises(vs.VsexploreError, match=r"codes=\['term'\]"):
        features(table)
    assert vs.read_table(path, codes="term").term.equals(stored.term)
    assert set(vs.read_table(path, text="term").term) == set(terms.values())
    with pytest.raises(vs.VsexploreError, match="codes names 'trem'"):
        vs.read_table(path, codes="trem")


@pytest.mark.parametrize("package", ["stata", "spss"])
@pytest.mark.parametrize("most", [5, 60])
@pytest.mark.parametrize("code", [-9, -8], ids=["a row has the label", "none has"])
def test_amounts_that_pandas_made_categories_are_refused(package, most, code, path):
    plain = applicants().assign(months=lambda t: t.months.clip(upper=most))
    write_labelled(plain, path, package, months={code: "no record"})
    table = (pd.read_stata if package == "stata" else pd.read_spss)(path)
    rows = plain[["income", "months"]]
    fitted = make_pipeline(StandardScaler(), LogisticRegression()).fit(rows, plain.pd < 0.12)
    for model in (SCORES, vs.wrap(fitted, True), vs.LinearModel({"income": 1, "months": 1}, 0)):
        with pytest.raises(vs.VsexploreError, match=r"'months' holds \d+ numbers as categories"):
            features(table, model)
    assert features(table, categorical=["months"])["months"].width == plain.months.nunique()
    assert "months" not in features(table, features=["income"])


def test_a_model_that_encodes_many_labelled_amounts_does_not_make_them_categories(path):
    plain = applicants()
    write_labelled(plain, path, "stata", months={-8: "no record"}, housing=HOUSING)
    table = pd.read_stata(path)

    def fitted_to(*names):
        steps = make_pipeline(OneHotEncoder(), LogisticRegression())
        return vs.wrap(steps.fit(table[list(names)], plain.pd < 0.12), True)

    assert features(table, fitted_to("housing"))["housing"].width == 3
    with pytest.raises(vs.VsexploreError, match=r"'months' holds \d+ numbers as categories"):
        features(table, fitted_to("housing", "months"))


@pytest.fixture
def through_pandas(path):
    """A clean table, and what `pandas.read_sas` makes of it."""
    clean = applicants().assign(
        months=lambda t: t.months.clip(0), housing=lambda t: t.housing.map(HOUSING)
    )
    WRITERS["xpt 5"](clean, path)
    return clean, pd.read_sas(path, format="xport", encoding=None)


def test_pandas_tiny_zeros_and_bytes_reach_neither_a_card_nor_a_release(through_pandas):
    clean, read = through_pandas
    bins = [("months", "(-inf, 0]", 30), ("months", "(0, inf)", 0)]
    bins += [("housing", name, 10 * code) for code, name in HOUSING.items()]
    card = vs.PointsTable(pd.DataFrame(bins, columns=["column", "bin", "points"]), cutoff=35)
    assert ((card.margin(read) >= 0) == (clean.months == 0)).all()
    population = bind(card, read, vs.FeatureSpace(), release=read[:40], groups="housing")
    for rows in (population.table.rows, population.proposed.rows):
        pd.testing.assert_frame_equal(rows, clean[["months", "housing"]][: len(rows)])
    assert set(population.groups.housing) == set(HOUSING.values())
    assert isinstance(read.housing[0], bytes) and read.months.min() > 0 and not read.attrs
    assert [came_as_bytes(as_frame(read), name) for name in ("housing", "months")] == [True, False]


def test_a_model_that_was_fitted_to_bytes_still_gets_them(through_pandas):
    clean, read = through_pandas
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["housing"]))
    fitted = make_pipeline(encoder, LogisticRegression()).fit(read, clean.housing == "rent")
    population = bind(vs.wrap(fitted, True), read, vs.FeatureSpace())
    assert (population.table.favourable == fitted.predict(read)).all()


def test_a_function_that_looks_for_bytes_is_refused(through_pandas):
    clean, read = through_pandas
    model = vs.wrap(lambda t: t.housing.map({b"own": 1}).fillna(-1), 1, output="logit")
    for use in (model.margin, lambda table: features(table, model)):
        with pytest.raises(vs.VsexploreError, match="'housing', the model looks for bytes"):
            use(read)
    model = vs.wrap(lambda t: (t.housing == "own") - 0.5, 1, output="logit")
    assert ((model.margin(read) >= 0) == (clean.housing == "own")).all()


def test_the_command_takes_a_labelled_outcome_by_its_codes(path):
    stored = applicants().assign(bad=lambda t: (t.pop("pd") > 0.12).astype(int))
    write_labelled(stored, path, "stata", bad={0: "repaid", 1: "default"})
    dataset = TableFile(path=str(path), outcome="bad", codes=["bad"]).read()
    assert dataset.outcome.tolist() == stored.bad.tolist()


def test_bytes_in_another_encoding_stop_a_study_only_as_a_feature():
    table = applicants().assign(city=np.array([b"Z\xfcrich", b"Bern"] * 150, dtype=object))
    with pytest.raises(vs.VsexploreError, match="'city' holds bytes"):
        features(table)
    space = vs.FeatureSpace(features=["income"])
    assert bind(SCORES, table, space).encoding.columns == ["income"]
    (doubt,) = bind(SCORES, table, space, release=table[["income", "city"]][:9]).doubts
    assert "'city'" in doubt


def test_a_serial_number_that_is_held_as_floats_is_no_feature():
    assert "serial" not in features(applicants().assign(serial=np.arange(300.0)))


@pytest.mark.parametrize(
    "read", [vs.read_table, lambda path: pd.read_sas(path, format="sas7bdat", encoding=None)]
)
def test_a_sas_data_set_is_the_same_by_either_route(read, path):
    write_sas7bdat(CLEAN.fillna({"HOUSING": ""}), path)
    pd.testing.assert_frame_equal(as_frame(read(path)), CLEAN, check_dtype=False)
