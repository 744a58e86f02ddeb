import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest

from vsexplore.data import datasets
from vsexplore.errors import VsexploreError
from vsexplore.tables.reading import read_table


def openml_table():
    table = pd.DataFrame(np.arange(30).reshape(3, 10), columns=datasets._GMSC_FEATURES)
    return table.assign(
        age=np.array([24, 25, 60], dtype="uint8"),
        MonthlyIncome=[1000.5, np.nan, 3000],
        FinancialDistressNextTwoYears=pd.Categorical(["Yes", "No", "No"]),
    )


@pytest.fixture(autouse=True)
def openml(monkeypatch, tmp_path):
    """A loopback stand-in for OpenML, in place for every test here."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.status, server.body, server.requests = 200, openml_table().to_parquet(), 0
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(datasets, "_GMSC_URL", f"http://127.0.0.1:{server.server_port}/data.pq")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("VSEXPLORE_CACHE", str(tmp_path / "cache"))
    yield server
    server.shutdown()
    server.server_close()


def test_credit_default_has_the_published_counts():
    credit = datasets.credit_default()
    assert credit.X.shape == (30_000, 11)
    assert credit.X.iloc[0].tolist() == [2, 120, 20, 0, 6, 0, 120, 0, 1, 4, 1]
    assert credit.outcome.sum() == 6636
    assert credit.groups["sex"].value_counts().to_dict() == {"female": 18112, "male": 11888}
    assert not credit.balanced


def test_credit_default_equals_the_reference_files(shared):
    raw = read_table(shared("data/credit_raw.csv.gz"))
    pd.testing.assert_frame_equal(datasets.bundled_clients(), raw, check_dtype=False)
    credit, expected = datasets.credit_default(), pd.read_csv(shared("data/credit_features.csv.gz"))
    pd.testing.assert_frame_equal(credit.X, expected.iloc[:, 7:])
    assert (credit.outcome == 1 - expected["NoDefaultNextMonth"]).all()
    assert ((credit.groups["marriage"] == "married") == expected["Married"]).all()
    assert ((credit.groups["age_band"] == "under 25") == expected["Age_lt_25"]).all()


def test_kaggle_file_loses_its_incomplete_rows(shared, openml):
    path = shared("data/give_me_some_credit.csv.gz")
    data = datasets.give_me_some_credit(path)
    expected = pd.read_csv(path, index_col=0).dropna()
    assert data.X.shape == (120_269, 10)
    pd.testing.assert_frame_equal(data.X, expected.iloc[:, 1:].astype(float), rtol=1e-12)
    assert (data.outcome == expected["SeriousDlqin2yrs"]).all()
    assert openml.requests == 0


def test_download_happens_once_and_again_if_the_copy_is_damaged(openml, tmp_path):
    for _ in range(2):
        data = datasets.give_me_some_credit()
        assert data.outcome.to_dict() == {0: 1, 2: 0}
        assert data.groups["age_band"].tolist() == ["under 25", "60 and over"]
        assert data.balanced
    assert openml.requests == 1
    (cached,) = (tmp_path / "cache").iterdir()
    cached.write_bytes(cached.read_bytes()[:100])
    assert len(datasets.give_me_some_credit().X) == 2
    assert openml.requests == 2


@pytest.mark.parametrize("fault", ["unavailable", "cut short", "a login page"])
def test_failed_download_says_what_to_do_and_keeps_nothing(openml, tmp_path, fault):
    openml.status = 503 if fault == "unavailable" else 200
    openml.body = openml.body[:500] if fault == "cut short" else b"<html>\nSign in\n</html>"
    with pytest.raises(VsexploreError, match=r"offline.*data\.path=FILE"):
        datasets.give_me_some_credit()
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"FinancialDistressNextTwoYears": np.nan}, "no row with all features"),
        ({"FinancialDistressNextTwoYears": "maybe"}, "'maybe'"),
        ({"age": "old"}, "text in the columns 'age'"),
        ({"AGE": 30}, "one each of the columns 'age'"),
    ],
)
def test_another_table_is_named_as_such(tmp_path, change, message):
    openml_table().assign(**change).to_csv(tmp_path / "table.csv")
    with pytest.raises(VsexploreError, match=message):
        datasets.give_me_some_credit(tmp_path / "table.csv")
