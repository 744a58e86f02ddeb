"""A table as people really have it gives the study of the clean one, or an error that says why."""

import datetime
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from cases import applicants, linear_case, quick_explore
from hypothesis import given, settings
from hypothesis import strategies as st

import vsexplore as vs
from vsexplore._warnings import silenced
from vsexplore.binding.population import bind

TABLE = applicants(300)[0].drop(columns="applicant_id")
TABLE["income"] = TABLE["income"].round(-2)
RISK = -TABLE["income"] / 12_000 + 2 * TABLE["debt ratio"] - (TABLE["housing"] == "own") + 3.7
SCORED = TABLE.assign(pd=1 / (1 + np.exp(-RISK)))
SCORES = vs.Scores("pd", cutoff=0.5, favourable="below")
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(300) * 7 % 45, "D")
QUICK = {"model_class": "linear", "sampler": vs.Polytope(1000), "gaming": False, "lies": "table"}


def features(table, model=SCORES, **space):
    return bind(model, table, vs.FeatureSpace(**space), "linear").decisions.features


def function(rows):
    return rows["income"] / 12_000 - 2 * rows["debt ratio"] + (rows["housing"] == "own") - 3.7


SPELLINGS = [
    *["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%b %d, %Y", "%d %B %Y", "%b-%y"],
    *["%Y-%m", "%Y%m%d", "%d%b%Y", "%A, %B %d, %Y", "%Y-%m-%dT10:05:00+01:00", "%d-%b", "%YQ1"],
    *["%m/%d/%Y 3:05 PM", "%d. März %Y", "%d de enero de %Y", "%Y年%m月%d日", "%d:30:00"],
    *["%m/%y", "%d/%m", "%d/%m/%Y - 10:30"],
]
DATES = {spelling: DAYS.strftime(spelling) for spelling in SPELLINGS} | {
    "timestamps": DAYS.tz_localize("UTC"),
    "date objects": DAYS.date,
    "categories": pd.Categorical(DAYS.strftime("%d/%m/%Y")),
    "whole numbers": DAYS.strftime("%Y%m%d").astype(int),
    "mostly not yet": np.where(np.arange(300) % 4, "not yet", DAYS.strftime("%d/%m/%Y")),
}


@pytest.mark.parametrize("form", DATES)
def test_dates_beside_scores_are_left_out_with_a_note(form):
    population = bind(SCORES, SCORED.assign(x=DATES[form]), vs.FeatureSpace(), "linear")
    assert population.decisions.features == list(TABLE)
    assert "neither used nor published: 'pd', 'x'" in " ".join(population.notes)


def test_a_plain_number_is_a_date_only_under_a_dates_name():
    serial = (DAYS - datetime.datetime(1899, 12, 30)).days
    table = SCORED.assign(ApplicationDate=serial, created_at=serial * 36_000, paid_to_date=serial)
    assert features(table) == [*TABLE, "paid_to_date"]
    assert "band" in features(SCORED.assign(band=np.resize(["1-5", "6-10", "11-20"], 300)))


@pytest.mark.parametrize("name", ["application_date", "APPDATE", "Antragsdatum"])
def test_under_a_dates_name_any_spelling_is_a_date(name):
    for spelling in ("%d%m%Y", "%y%m%d", "%B", "%d.%m.%Y %H.%M"):
        assert features(SCORED.assign(**{name: DAYS.strftime(spelling)})) == list(TABLE)
    assert features(SCORED.assign(**{name: DAYS.strftime("%d%m%Y").astype(int)})) == list(TABLE)
    counts = {"days_since_due_date": 1000 + DAYS.day, "last_update": 1000 + DAYS.day}
    assert features(SCORED.assign(**counts)) == [*TABLE, *counts]


OUTPUTS = {
    "status": np.where(RISK < 0, "approved", "declined"),
    "flag": (RISK < 0).astype(int),
    "class": pd.qcut(RISK, 6, labels=list("ABCDEF")).astype(str),
    "Grund": np.where(RISK < 0, None, np.where(TABLE["income"] < 40_000, "Lohn", "Schulden")),
    "main_reason": np.where(TABLE["income"] < 40_000, "income too low", "debt ratio"),
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_the_models_output_beside_its_scores_is_no_feature_unasked(name):
    table = SCORED.assign(**{name: OUTPUTS[name]})
    with pytest.raises(vs.VsexploreError, match=f"'{name}' looks like the model's output"):
        features(table)
    assert features(table, identifiers=[name]) == list(TABLE)
    assert name in features(table, steps={name: 1})


def test_a_loans_reason_and_a_bureaus_grade_are_features():
    grade = pd.qcut(RISK + np.random.default_rng(0).normal(size=300), 4, labels=list("ABCD"))
    table = SCORED.assign(reason=np.resize(["DebtCon", "HomeImp"], 300), grade=grade)
    assert features(table) == [*TABLE, "reason", "grade"]


RNG = np.random.default_rng(0)
NAMESAKES = {
    "loan": RNG.integers(10, 900, 300) * 100,
    "Loan": RNG.normal(20_000, 4000, 300).round().astype(int),
    "key_rate": RNG.uniform(1, 5, 300).round(3),
    "house_price_index": RNG.normal(200, 25, 300).round(),
    "index": (RISK * 300 + RNG.uniform(0, 900, 300)).astype(int),
    "transaction_number": RNG.poisson(300, 300),
}


@pytest.mark.parametrize("name", NAMESAKES)
def test_a_feature_with_an_identifiers_name_is_a_feature(name):
    assert name in features(SCORED.assign(**{name: NAMESAKES[name]}))
    assert name in features(TABLE.assign(**{name: NAMESAKES[name]}), vs.wrap(function, 1))


def test_values_show_an_identifier_and_a_real_doubt_is_an_error():
    assert features(SCORED.assign(loan=np.arange(300) + 5000)) == list(TABLE)
    table = SCORED.assign(loan=np.random.default_rng(1).integers(10**7, 10**8, 300))
    with pytest.raises(vs.VsexploreError, match="'loan' looks like an identifier"):
        features(table)
    assert "loan" in features(table, steps={"loan": 1e7})
    assert "loan" not in features(table, identifiers=["loan"])
    with pytest.raises(vs.VsexploreError, match="'Kundennummer' looks like an identifier"):
        features(table.rename(columns={"loan": "Kundennummer"}))


@pytest.mark.parametrize("form", ["${:,.0f}", "{:,.0f} kr", "{:.0f}", "{:.0f}%"])
def test_amounts_in_a_dataframe_are_never_categories_unasked(form):
    for income in (TABLE["income"].round(-3), TABLE["income"] + np.arange(300) / 300 * 99):
        with pytest.raises(vs.VsexploreError, match="'income' holds numbers as text"):
            features(SCORED.assign(income=income.map(form.format)))
    bands = (TABLE["income"].round(-4)).map(form.format)
    assert "band" in features(SCORED.assign(band=bands), categorical=["band"])


@pytest.mark.parametrize("form", ["R{:.0f}", "TZS {:.0f}", "Ksh {:,.2f}"])
def test_nor_are_amounts_in_a_currency_that_is_not_known(form):
    with pytest.raises(vs.VsexploreError, match="'income' holds numbers as text"):
        features(SCORED.assign(income=TABLE["income"].round(-3).map(form.format)))


def test_one_word_among_many_counts_is_not_missed():
    table = SCORED.sample(12_000, replace=True, random_state=0, ignore_index=True)
    table["children"] = ["1", "unknown", *["0", "2"] * 5999]
    with pytest.raises(vs.VsexploreError, match="'children' holds numbers as text"):
        features(table)


def test_a_lists_percentages_name_their_option():
    release = SCORED[:3].assign(**{"debt ratio": ["5%", "6%", "7%"]})
    with pytest.raises(vs.VsexploreError, match=r"'debt ratio' holds numbers as text.*percent"):
        vs.audit(SCORES, SCORED, release)


def test_a_column_that_the_model_never_uses_does_not_stop_it():
    table = TABLE.assign(rate=TABLE["debt ratio"].map("{:.1%}".format), applied=DAYS)
    assert features(table, vs.LinearModel({"income": 1, "debt ratio": -9e4})) == list(TABLE)[:2]
    assert features(table, vs.wrap(function, 1)) == list(TABLE)
    with pytest.raises(vs.VsexploreError, match=r"'rate' holds numbers as text.*percent"):
        features(table, vs.wrap(lambda rows: function(rows) + (rows["rate"] == 0.1), 1))


@pytest.mark.parametrize("library", ["arrow", "batch", "polars", "records"])
def test_other_libraries_tables_are_read_by_name(library):
    convert = {
        "arrow": pa.table,
        "batch": pa.RecordBatch.from_pandas,
        "polars": lambda rows: pytest.importorskip("polars").from_pandas(rows),
        "records": lambda rows: rows.to_records(index=False),
    }[library]
    model, X = linear_case(200)
    X = X.reset_index(drop=True)
    groups = pd.DataFrame({"side": (X["a"] > 0).astype(int)})
    expected = vs.audit(model, X[["c", "a", "b"]], X[:5], kappa=1, groups=groups, **QUICK)
    table, release = convert(X[["c", "a", "b"]]), convert(X[:5][["b", "c", "a"]])
    result = vs.audit(model, table, release, kappa=1, groups=convert(groups), **QUICK)
    assert len(result.judged) == 5
    pd.testing.assert_frame_equal(result.judged, expected.judged)
    pd.testing.assert_frame_equal(result.tables["groups"], expected.tables["groups"])


def proposed(categories, listed):
    table = SCORED.assign(housing=np.where(TABLE["housing"] == "own", *categories))
    release = table[:4].assign(housing=listed)
    return bind(SCORES, table, vs.FeatureSpace(), "linear", release=release).proposed.rows


@pytest.mark.parametrize(
    ("categories", "altered"),
    [
        (["01", "02"], [1, 2]),
        (["01", "02"], ["1", "2.0"]),
        (["1E5", "x"], ["1.00E+05", " X"]),
        (["-x", "true"], ["'-x", True]),
        ([True, False], ["TRUE", "FALSE"]),
    ],
    ids=str,
)
def test_categories_that_a_spreadsheet_altered_are_matched(categories, altered):
    assert proposed(categories, altered * 2)["housing"].tolist() == categories * 2


@pytest.mark.parametrize(
    ("categories", "altered", "message"),
    [
        (["1-5", "6-10"], "05-Jan", "'05-Jan', which the table lacks"),
        (["1-5", "6-10"], 45296, "45296, which the table lacks"),
        (["01", "001"], 1, "could mean any of"),
        (["None", "some"], np.nan, "may have been 'None'"),
    ],
)
def test_categories_that_cannot_be_matched_are_refused(categories, altered, message):
    with pytest.raises(vs.VsexploreError, match=f"'housing' of release.*{message}"):
        proposed(categories, altered)


def test_unusual_columns_of_text_give_no_raw_error():
    table = SCORED.assign(x=pd.array(["a", "b", None] * 100, pd.ArrowDtype(pa.string())))
    space = vs.FeatureSpace(features=[*TABLE, "x"])
    rows = bind(SCORES, table, space, "linear", release=table[:3]).proposed.rows
    assert rows["x"].tolist() == ["a", "b", pd.NA]
    with pytest.raises(vs.VsexploreError, match="one plain value"):
        features(SCORED.assign(x=[[1]] * 300))


def study(table):
    return quick_explore(
        SCORES, table, explainer=vs.KMedoids(20), levels=[0, 50], kappa=0.45, **QUICK
    )


@pytest.fixture(scope="module")
def clean():
    result = study(SCORED)
    assert result.summary["within_kappa"] and len(result.judged) > 5
    return result


IRRELEVANT = {
    "applied": DAYS.strftime("%d/%m/%Y"),
    "decided": DAYS.strftime("%d %b %Y"),
    "customer_id": np.arange(300) * 3,
    "name": [f"Zoë {i}" for i in range(300)],
    "score": (850 - 550 * SCORED["pd"]).round(2),
}
INCOMES = ["{:.0f}", "${:,.0f}", "{:,.0f} kr", "EUR {:,.2f}", "k"]


@pytest.mark.slow
@settings(max_examples=20)
@given(
    income=st.sampled_from(INCOMES),
    ratio=st.sampled_from(["{:.3f}", "{:.1%}"]),
    marks=st.sampled_from([",.", ";,", "\t.", "|,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from([[], ["Applicants"], ["Applicants", "First quarter", "Confidential"]]),
    extra=st.lists(st.sampled_from(list(IRRELEVANT)), unique=True),
    totals=st.sampled_from([None, None, None, None, "", "Summe"]),
)
def test_every_form_gives_the_clean_study_or_names_its_cause(
    clean, tmp_path_factory, income, ratio, marks, encoding, line_end, title, extra, totals
):
    separator, decimal = marks
    table = SCORED.assign(**{name: IRRELEVANT[name] for name in extra})[[*extra, *SCORED]]
    if totals is not None:
        table.loc[300] = {"housing": totals, **SCORED.drop(columns="housing").sum()}
    amount = (lambda value: f"{value / 1000:.1f}k") if income == "k" else income.format
    swap = str.maketrans(".,", ",." if decimal == "," else ".,")
    for name, spell in (("income", amount), ("debt ratio", ratio.format)):
        table[name] = table[name].map(spell).str.translate(swap)
    text = table.to_csv(index=False, sep=separator, decimal=decimal, lineterminator=line_end)
    path = tmp_path_factory.mktemp("forms") / "table.csv"
    path.write_bytes((separator.join(title) + line_end + text).encode(encoding))

    if totals is not None:
        with pytest.raises(vs.VsexploreError, match="line 303 looks like totals"):
            vs.read_table(path, percent="fraction")
        return
    if "%" in ratio:
        with pytest.raises(vs.VsexploreError, match="percent="), pytest.warns(vs.VsexploreWarning):
            study(vs.read_table(path))
    result = study(vs.read_table(path, percent="fraction"))
    assert result.verdict == clean.verdict and result.curve["n_pairs"].max() > 0
    pd.testing.assert_frame_equal(result.curve, clean.curve)
    assert result.summary["within_kappa"]
    pd.testing.assert_frame_equal(result.judged, clean.judged, check_dtype=False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda *case: vs.explore(*case, explainer=np.arange(3)), "explainer"),
        (lambda *case: vs.explore(*case, sampler=np.arange(3)), "sampler"),
        (lambda *case: vs.explore(*case, augmentation=np.arange(3)), "augmentation"),
        (lambda *case: vs.explore(*case, groups=[["a"]]), "groups must be"),
        (lambda *case: quick_explore(*case, groups={"g": [[1]] * 600}), "groups must be"),
        (lambda *case: vs.FeatureSpace(immutable=[["a"]]), "flat list"),
        (lambda *case: vs.coverage(*case, rows=[[1], [2, 3]]), "rows must be"),
        (lambda *case: vs.Polytope(10**12), "limit is 1,000,000"),
        (lambda *case: vs.Posterior(10**12), "limit is 1,000,000"),
        (lambda *case: vs.Retrain(10**12), "limit is 100,000"),
        (lambda *case: vs.sample_cone([[1, 0]], 10**12), "limit"),
        (lambda *case: vs.explore(*case, repeats=10**12), "limit"),
        (lambda *case: vs.explore(*case, model_class=[4096, 4096]), "limit is 1,000,000"),
        (lambda *case: vs.explore(*case, model_class=[10**9]), "limit"),
        (
            lambda *case: quick_explore(*case, model_class=[900, 900], sampler=vs.Retrain(9000)),
            "limit",
        ),
        (lambda *case: quick_explore(*case, model_class=[900, 900], sampler="posterior"), "limit"),
    ],
)
def test_odd_and_oversized_arguments_are_refused_by_name(call, message):
    with pytest.raises(vs.VsexploreError, match=message):
        call(*linear_case())


def test_auto_is_the_default_sampler_and_a_tilde_is_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    model, X = linear_case()
    result = vs.audit(model, X, X[:5], sampler="auto", gaming=False, cache="~/c")
    assert result.summary["certainty"][0]["sampler"] == "polytope"
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_groups_may_be_a_set_of_names_or_series_in_any_order():
    table = SCORED.assign(sex=np.resize(["f", "m", "m"], 300))
    for rows, groups in ((table, {"sex"}), (SCORED, {"sex": table["sex"][::-1]})):
        found = bind(SCORES, rows, vs.FeatureSpace(), "linear", groups=groups).groups
        assert found["sex"].tolist() == table["sex"].tolist()


def test_one_threads_silence_is_not_anothers():
    inside, done = threading.Event(), threading.Event()

    def quiet():
        with silenced() as own:
            warnings.warn("hidden", vs.VsexploreWarning, stacklevel=1)
            inside.set()
            done.wait(10)
        return own

    with (
        warnings.catch_warnings(record=True, action="always") as shown,
        ThreadPoolExecutor() as pool,
    ):
        collected = pool.submit(quiet)
        inside.wait(10)
        warnings.warn("shown", vs.VsexploreWarning, stacklevel=1)
        done.set()
    assert [str(each.message) for each in shown] == ["shown"] and collected.result() == ["hidden"]


def test_threaded_studies_leave_warnings_on():
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    class Waiting:
        def __init__(self, arrived, awaited):
            self.arrived, self.awaited = arrived, awaited

        def select(self, X, seed=0):
            self.arrived.set()
            self.awaited.wait(10)
            return range(5)

    def run(*events):
        return quick_explore(*linear_case(100), explainer=Waiting(*events), levels=[0], gaming=True)

    with (
        warnings.catch_warnings(record=True, action="always") as shown,
        ThreadPoolExecutor() as pool,
    ):
        first = pool.submit(run, first_in, second_in)
        first_in.wait(10)
        second = pool.submit(run, second_in, first_out)
        first.result()
        first_out.set()
        second.result()
        warnings.warn("still heard", stacklevel=1)
    assert [str(each.message) for each in shown] == ["still heard"]


@pytest.mark.slow
def test_kernels_are_compiled_though_a_user_turns_numba_off(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    program = """
import numba, numpy as np, vsexplore as vs
X = np.array([[-0.1, 0], [0.1, 0], [2, 1]])
for sampler in vs.Retrain(60, steps=50), vs.Posterior(100, budget=0.05):
    options = {"sampler": sampler, "model_class": [4], "check": False, "lies": "table"}
    result = vs.audit(vs.LinearModel([1, 0]), X, X, 1, **options)
    print(result.curve["value"][0])
print(type(numba.njit(lambda: 0)).__name__)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.stdout.split(), run.stderr) == (["1.0", "1.0", "function"], "")
